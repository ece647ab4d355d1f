package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"doorstep/bench/rig"
)

const fewEndpoints = 100

// runEndpoints compares the cost of a failing retry in an organisation with few endpoints and in one with many.
func runEndpoints(ctx context.Context, w workload) error {
	if w.size < 1 || w.size%fewEndpoints != 0 || w.size%w.endpoints != 0 {
		return fmt.Errorf("-size must be a multiple of %d and of -endpoints", fewEndpoints)
	}
	if w.size/min(fewEndpoints, w.endpoints) >= holdAfter {
		return fmt.Errorf("-size must give each endpoint fewer than the %d failures that start a hold", holdAfter)
	}
	w.workers = 0
	few := w
	few.name = w.name + "-baseline"
	few.endpoints = fewEndpoints
	cpuWithFew, err := measureRetryCost(ctx, few)
	if err != nil {
		return err
	}
	cpuWithMany, err := measureRetryCost(ctx, w)
	if err != nil {
		return err
	}
	return printResult(struct {
		Scenario string  `json:"scenario"`
		Ratio    float64 `json:"cpu_ratio"`
	}{w.name, ratio(cpuWithMany, cpuWithFew)})
}

// measureRetryCost has -size retries come due evenly over -duration, and returns the stack's CPU seconds for them.
func measureRetryCost(ctx context.Context, w workload) (cpu float64, err error) {
	failing := startFailingReceiver(always)
	defer failing.Close()
	err = withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		others, err := t.addBystanders(ctx, 1)
		if err != nil {
			return err
		}
		defer others.Close()
		start, err := t.prepareRetries(ctx, failing)
		if err != nil {
			return err
		}
		sleep(ctx, time.Until(start)-bystanderWait)

		var retries []retry
		var used rig.PerProcess
		late, err := others.timeDuring(ctx, func() error {
			before := t.rig.CPU()
			retries = failing.awaitRetries(ctx, t.size, start.Add(t.duration+t.wait))
			used = t.rig.CPU().Since(before)
			return counts{Lost: t.size - len(retries)}.check()
		})
		if err != nil {
			return err
		}
		cpu = used.Total()
		for name := range used {
			used[name] = ratio(1000*used[name], float64(t.size))
		}
		return errors.Join(late.check(), printResult(struct {
			Scenario     string         `json:"scenario"`
			Endpoints    int            `json:"endpoints"`
			Attempts     int            `json:"attempts"`
			CPU          float64        `json:"cpu_s_per_1000"`
			CPUByProcess rig.PerProcess `json:"cpu_s_per_1000_by_process"`
			LastLate     float64        `json:"last_late_s"`
			lateness
		}{
			t.name, t.endpoints, len(retries), ratio(1000*cpu, float64(t.size)), used,
			secondsBetween(start.Add(t.duration), retries[len(retries)-1].at), late,
		}))
	})
	return cpu, err
}

// prepareRetries gives one organisation -size deliveries that have failed once, and returns when the first is due.
func (t *trial) prepareRetries(ctx context.Context, failing *failingReceiver) (start time.Time, err error) {
	if err := t.addOrgsAt(ctx, 1, failing.url); err != nil {
		return start, err
	}
	if err := t.failOnce(ctx, t.stream(t.driver, only(0)), t.size/t.endpoints); err != nil {
		return start, err
	}
	// They stay failing, but the retries must not add up with the first attempts to a hold.
	if _, err := t.rig.DB().Exec(ctx, "UPDATE doorstep.endpoints SET failures_in_a_row = 0"); err != nil {
		return start, fmt.Errorf("shorten the runs of failures: %w", err)
	}
	return t.ageRetries(ctx, t.duration)
}
