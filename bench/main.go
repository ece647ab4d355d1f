// Command bench measures Doorstep on loopback, each scenario on a fresh stack, and prints a line of JSON for each.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, args []string) error {
	var given workload
	names, err := given.parse(args)
	if errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	if len(names) == 0 {
		names = []string{"throughput", "fanout", "latency"}
	}
	chosen := make([]scenario, len(names))
	for i, name := range names {
		if chosen[i], err = chooseScenario(name, args); err != nil {
			return err
		}
	}
	if given.outpost != "" {
		return compare(ctx, chosen)
	}
	for _, s := range chosen {
		if err := s.run(ctx, s.workload); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// chooseScenario returns a scenario with the flags applied over its own values.
func chooseScenario(name string, args []string) (scenario, error) {
	all := scenarios()
	i := slices.IndexFunc(all, func(s scenario) bool { return s.name == name })
	if i < 0 {
		return scenario{}, fmt.Errorf("there is no scenario %q; -help lists them", name)
	}
	s := all[i]
	if _, err := s.parse(args); err != nil {
		return s, err
	}
	return s, s.check()
}

func printResult(result any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
