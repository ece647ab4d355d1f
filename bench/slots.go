package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"doorstep/bench/rig"
)

// runSlots keeps a great many slots full beside an idle sibling endpoint, and times Redis's scripts.
func runSlots(ctx context.Context, w workload) error {
	const (
		shortestLogged = 100 * time.Microsecond
		tooLong        = 10 * time.Millisecond
	)
	w.endpoints = 1
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		t.receiver.setFault(slow)
		if err := t.addSiblings(ctx, rig.EventType, "bench.unused"); err != nil {
			return err
		}
		if err := t.rig.StartSlowLog(ctx, shortestLogged); err != nil {
			return err
		}
		backlog, start := t.stream(t.driver, only(0)), time.Now()
		backlog.closedLoop(ctx, t.size, t.batch, t.publishers)
		arrived := t.collect(ctx, backlog)
		scripts, err := t.rig.SlowScripts(ctx)
		if err != nil {
			return err
		}
		longest := slices.Max(append(scripts, 0))
		long := slices.DeleteFunc(scripts, func(took time.Duration) bool { return took <= tooLong })
		return errors.Join(arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			counts
			Seconds float64 `json:"seconds"`
			Longest float64 `json:"longest_script_ms"`
			Long    int     `json:"scripts_over_10_ms"`
		}{t.name, arrived.counts, secondsBetween(start, t.receiver.tally().last), milliseconds(longest), len(long)}))
	})
}
