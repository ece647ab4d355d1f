package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"

	"doorstep/sdk/doorstep"
)

func (s *site) environment() []string {
	return []string{"DOORSTEP_URL=" + s.url, "DOORSTEP_KEY=" + s.key, "DOORSTEP_APP=" + big}
}

// tourCommands runs each command that ends by itself with no worker, from its start to its exit.
func tourCommands(ctx context.Context, s *site) {
	var endpoint doorstep.Endpoint
	run := func(line string) (output []byte) {
		args := strings.Fields(strings.NewReplacer("{event}", s.event, "{url}", s.receiver.URL, "{endpoint}", endpoint.ID).Replace(line))
		s.time("doorstep "+line, func() (err error) {
			cmd, errors := exec.CommandContext(ctx, s.program, args...), new(strings.Builder)
			cmd.Env, cmd.Stderr = s.environment(), errors
			if output, err = cmd.Output(); err != nil {
				return fmt.Errorf("%w: %s", err, errors)
			}
			return nil
		})
		return output
	}
	for _, line := range []string{
		"version", "keygen", "openapi", "send --type type1.done --data 1", "endpoints list",
		"events list", "events list --status failed", "events list --tag invoice:42", "events show {event}", "events retry {event}",
	} {
		run(line)
	}
	// An app of its own for each round, since an app gets few tests a minute.
	client := doorstep.NewClient(s.url, s.key)
	if s.err == nil {
		s.err = errorOf(client.CreateApp(ctx, big, doorstep.NewApp{ID: "own"}))
	}
	if output := run("endpoints add {url} --app own --json"); s.err == nil {
		s.err = json.Unmarshal(output, &endpoint)
	}
	if run("endpoints test {endpoint} --app own"); s.err == nil {
		s.err = client.DeleteApp(ctx, "own")
	}
}
