package main

import (
	"context"
	"errors"
	"time"

	"doorstep/bench/rig"
)

// runHang times a quiet organisation from the moment that all the others start to hang.
func runHang(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addOrgs(ctx, t.orgs+1, t.orgs); err != nil {
			return err
		}
		return t.timeBesideHang(ctx, t.stream(t.driver, roundRobin(t.orgs)), t.stream(t.driver, only(t.orgs)))
	})
}

// runHangingSibling times a healthy endpoint that shares its organisation's slots with one that hangs.
func runHangingSibling(ctx context.Context, w workload) error {
	const hangingType = "bench.hanging"
	w.endpoints = 1
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addSiblings(ctx, hangingType, rig.EventType); err != nil {
			return err
		}
		return t.timeBesideHang(ctx, t.stream(t.doorstep.publishing(hangingType, ""), only(0)), t.stream(t.driver, only(0)))
	})
}

// addSiblings creates one organisation with a faulty endpoint and a healthy one, each for its own type of event.
func (t *trial) addSiblings(ctx context.Context, faultyType, healthyType string) error {
	if err := t.driver.addOrg(ctx, 0); err != nil {
		return err
	}
	for i, filter := range []string{faultyType, healthyType} {
		if _, err := t.doorstep.addFilteredEndpoint(ctx, 0, t.receiver.url(i, filter == faultyType), filter); err != nil {
			return err
		}
	}
	return t.ready(ctx)
}

func (t *trial) timeBesideHang(ctx context.Context, backlog, quiet *stream) error {
	t.receiver.setFault(hanging)
	t.publishBoth(ctx, backlog, quiet)
	result := struct {
		Scenario string `json:"scenario"`
		outcome
		Backlog      int   `json:"backlog"`
		HungRequests int64 `json:"hung_requests"`
	}{t.name, t.collect(ctx, quiet), len(backlog.accepted), t.receiver.faulted.Load()}
	result.Rejected += backlog.rejected
	return errors.Join(printResult(result), result.check())
}

// runOutage counts the requests that a receiver gets while it is down, then times its recovery.
func runOutage(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		backlog, err := t.faultyOrg(ctx, down)
		if err != nil {
			return err
		}
		start := time.Now()
		if err := t.fill(ctx, backlog, t.size); err != nil {
			return err
		}
		sleep(ctx, time.Until(start.Add(t.duration)))
		t.receiver.setFault(healthy)
		back := time.Now()
		arrived, tally := t.collect(ctx, backlog), t.receiver.tally()
		return errors.Join(arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			outcome
			Down         float64 `json:"down_s"`
			Requests     int64   `json:"requests_while_down"`
			FirstArrival float64 `json:"back_to_first_arrival_s"`
			LastArrival  float64 `json:"back_to_last_arrival_s"`
		}{
			t.name, arrived, secondsBetween(start, back), t.receiver.faulted.Load(),
			secondsBetween(back, tally.allServed), secondsBetween(back, tally.last),
		}))
	})
}

// runCampaign watches an idle stack that holds a tenth of the backlog, then all of it.
func runCampaign(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		backlog, err := t.faultyOrg(ctx, down)
		if err != nil {
			return err
		}
		for _, size := range []int{t.size / 10, t.size} {
			if err := t.fill(ctx, backlog, size-len(backlog.accepted)); err != nil {
				return err
			}
			t.settleDown(ctx)
			idle := t.idleCPU(ctx)
			stores, err := t.rig.Stores(ctx)
			if err != nil {
				return err
			}
			if err := printResult(struct {
				Scenario      string         `json:"scenario"`
				Backlog       int            `json:"backlog"`
				Requests      int64          `json:"requests_so_far"`
				RedisMB       float64        `json:"redis_used_mb"`
				RSS           rig.PerProcess `json:"rss_mb"`
				PeakRSS       rig.PerProcess `json:"peak_rss_mb"`
				Idle          float64        `json:"idle_percent_of_a_core"`
				IdleByProcess rig.PerProcess `json:"idle_percent_by_process"`
			}{
				t.name, size, t.receiver.faulted.Load(), ratio(stores.RedisBytes, 1<<20),
				t.rig.RSS(), t.rig.PeakRSS(), round(idle.Total()), idle,
			}); err != nil {
				return err
			}
		}
		return nil
	})
}

// runCrash kills the process that holds all of an organisation's slots, and times how soon another can use them.
func runCrash(ctx context.Context, w workload) error {
	const timeoutSeconds, leaseMarginSeconds = 10, 15 // of the default schedule
	w.workers = 0
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		backlog, err := t.faultyOrg(ctx, hanging)
		if err != nil {
			return err
		}
		if err := t.fill(ctx, backlog, t.size); err != nil {
			return err
		}
		if !await(ctx, time.Now().Add(timeoutSeconds*time.Second), time.Millisecond, func() bool { return t.receiver.faulted.Load() >= int64(t.inFlight) }) {
			return errors.New("the organisation's slots did not fill")
		}
		held := time.Now()
		if err := t.rig.Kill(rig.Server); err != nil {
			return err
		}
		t.receiver.setFault(healthy)
		if _, err := t.rig.Serve(ctx, "successor", "all"); err != nil {
			return err
		}
		arrived, tally := t.collect(ctx, backlog), t.receiver.tally()
		return errors.Join(arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			outcome
			LongestLease int     `json:"longest_lease_s"`
			FirstArrival float64 `json:"kill_to_first_arrival_s"`
			LastArrival  float64 `json:"kill_to_last_arrival_s"`
		}{t.name, arrived, timeoutSeconds + leaseMarginSeconds, secondsBetween(held, tally.allServed), secondsBetween(held, tally.last)}))
	})
}

// faultyOrg creates one organisation whose receiver has the fault, and returns a stream to it.
func (t *trial) faultyOrg(ctx context.Context, fault behaviour) (*stream, error) {
	t.receiver.setFault(fault)
	return t.stream(t.driver, only(0)), t.addOrgs(ctx, 1, 1)
}
