package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"doorstep/bench/rig"
)

// runWave has one retry of every organisation come due at one moment, and times a quiet organisation meanwhile.
func runWave(ctx context.Context, w workload) error {
	w.endpoints = 1
	w.workers = 0
	failing := startFailingReceiver(always)
	defer failing.Close()
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		quiet, err := t.prepareWave(ctx, failing)
		if err != nil {
			return err
		}
		parked, err := t.rig.DeliveryTasks(ctx)
		if err != nil {
			return err
		}
		due, err := t.ageRetries(ctx, 0)
		if err != nil {
			return err
		}
		// One event first, so that the quiet organisation's connections are open.
		if err := t.fill(ctx, t.stream(quiet.driver, quiet.org), 1); err != nil {
			return err
		}
		sleep(ctx, time.Until(due))
		if early := failing.retried(); len(early) > 0 && early[0].at.Before(due) {
			return errors.New("a retry arrived before it was due")
		}

		cpuBefore, rssBefore := t.rig.CPU().Total(), t.rig.RSS()[rig.Server]
		stop := quiet.startOpenLoop(ctx, t.rate)
		retries := failing.awaitRetries(ctx, t.orgs, due.Add(t.wait))
		stop()
		cpu := t.rig.CPU().Total() - cpuBefore
		if len(retries) == 0 {
			return fmt.Errorf("no retry arrived in %s", t.wait)
		}
		last := retries[len(retries)-1].at
		arrived := t.collect(ctx, quiet)
		return errors.Join(arrived.check(), counts{Lost: t.orgs - len(retries)}.check(), printResult(struct {
			Scenario  string  `json:"scenario"`
			Orgs      int     `json:"orgs"`
			Parked    int     `json:"parked_tasks"`
			Retried   int     `json:"retried"`
			PerS      float64 `json:"retries_per_s"`
			FirstLate float64 `json:"first_late_s"`
			LastLate  float64 `json:"last_late_s"`
			CPU       float64 `json:"cpu_s_per_1000"`
			RSSBefore float64 `json:"rss_mb_before"`
			PeakRSS   float64 `json:"peak_rss_mb"`
			Quiet     outcome `json:"quiet"`
		}{
			t.name, t.orgs, parked, len(retries), ratio(float64(len(retries)), last.Sub(due).Seconds()),
			secondsBetween(due, retries[0].at), secondsBetween(due, last), ratio(1000*cpu, float64(len(retries))),
			rssBefore, t.rig.PeakRSS()[rig.Server], arrived,
		}))
	})
}

// prepareWave gives each organisation a delivery that has failed once, and returns a stream to the quiet one.
func (t *trial) prepareWave(ctx context.Context, failing *failingReceiver) (*stream, error) {
	if err := t.addOrgsAt(ctx, t.orgs, failing.url); err != nil {
		return nil, err
	}
	if err := t.failOnce(ctx, t.stream(t.driver, roundRobin(t.orgs)), t.orgs); err != nil {
		return nil, err
	}
	unlimited := t.doorstep
	unlimited.workload.defaultLimits = false // the default budget would throttle it in a long wave
	if err := addOrg(ctx, unlimited, t.orgs, t.receiver.url(0, false)); err != nil {
		return nil, err
	}
	return t.stream(unlimited, only(t.orgs)), t.ready(ctx)
}
