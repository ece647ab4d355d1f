// Command imports measures `doorstep import` on a fresh stack: a dry run, an import, the same again, and one in
// which every URL has changed. Nothing is sent to the endpoints.
//
//	make build && go run ./bench/imports -lines 100000 -per-org 1
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"doorstep/bench/rig"
)

type benchmark struct {
	program, file string
	lines, perOrg int
	secret        string
}

// A pass is one run of the command, in which every line must have the effect.
type pass struct {
	name, path, effect string
	flags              []string
}

var passes = []pass{
	{name: "dry run", path: "hooks", effect: "created", flags: []string{"--dry-run"}},
	{name: "first", path: "hooks", effect: "created"},
	{name: "again", path: "hooks", effect: "unchanged"},
	{name: "new URLs", path: "webhooks", effect: "changed"},
}

func main() {
	b := benchmark{secret: rand.Text()}
	flag.StringVar(&b.program, "doorstep", "bin/doorstep", "the program to measure")
	flag.IntVar(&b.lines, "lines", 100_000, "endpoints to import")
	flag.IntVar(&b.perOrg, "per-org", 1, "endpoints in each organisation")
	flag.Parse()
	b.perOrg = max(b.perOrg, 1)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "imports:", err)
		os.Exit(1)
	}
}

func (b *benchmark) run(ctx context.Context) (err error) {
	if b.program, err = filepath.Abs(b.program); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "doorstep-imports-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b.file = filepath.Join(dir, "endpoints.jsonl")
	r, err := rig.New(ctx, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	limit := fmt.Sprint("DOORSTEP_MAX_ENDPOINTS=", b.perOrg)
	if err := r.StartDoorstep(ctx, rig.DoorstepOptions{Program: b.program, Environment: []string{limit}}); err != nil {
		return err
	}
	for _, p := range passes {
		if err := b.measure(ctx, r, p); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

func (b *benchmark) writeInput(path string) error {
	file, err := os.Create(b.file)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	for n := range b.lines {
		fmt.Fprintf(w, `{"org":"org-%[1]d","org_name":"Customer %[1]d Ltd","id":"hook-%[2]d","url":"https://127.0.0.1/%[3]s/%[4]d",`+
			`"secret":"%[5]s%[4]d","event_types":["invoice.*"],"headers":{"X-Token":"%[5]s"},"metadata":{"plan":"pro"}}`+"\n",
			n/b.perOrg, n%b.perOrg, path, n, b.secret)
	}
	return errors.Join(w.Flush(), file.Close())
}

func (b *benchmark) measure(ctx context.Context, r *rig.Rig, p pass) error {
	if err := b.writeInput(p.path); err != nil {
		return fmt.Errorf("write the input: %w", err)
	}
	cmd := exec.CommandContext(ctx, b.program, append([]string{"import", b.file, "--json"}, p.flags...)...)
	cmd.Env = []string{"DOORSTEP_URL=" + r.URL, "DOORSTEP_KEY=" + r.Key}
	cmd.Stderr = os.Stderr
	start, cpu := time.Now(), r.CPU()
	output, err := cmd.Output()
	if err != nil {
		return err
	}
	took := time.Since(start)
	var summary map[string]any
	if json.Unmarshal(output, &summary) != nil || summary[p.effect] != float64(b.lines) {
		return fmt.Errorf("not every line is %s: %s", p.effect, output)
	}
	usage, _ := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"pass": p.name, "lines": b.lines, "seconds": math.Round(10*took.Seconds()) / 10, "cpu_s": r.CPU().Since(cpu),
		"command_peak_mb": usage.Maxrss >> 10, "peak_mb": r.PeakRSS(), "load": rig.LoadAverage(),
	})
}
