package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"doorstep/bench/rig"
)

// runDrain builds a backlog while the organisations are paused, and times it from their release.
func runDrain(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addOrgs(ctx, t.orgs, 0); err != nil {
			return err
		}
		if err := t.setPaused(ctx, true); err != nil {
			return err
		}
		backlog := t.stream(t.driver, roundRobin(t.orgs))
		if err := t.hold(ctx, backlog); err != nil {
			return err
		}
		peakBefore, released := t.rig.PeakRSS(), time.Now()
		if err := t.setPaused(ctx, false); err != nil {
			return err
		}
		backlog.last = released
		arrived := t.collect(ctx, backlog)
		return errors.Join(arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			counts
			pace
			PeakBefore rig.PerProcess `json:"peak_rss_mb_before_release"`
			PeakRSS    rig.PerProcess `json:"peak_rss_mb"`
		}{t.name, arrived.counts, t.receiver.paceSince(released), peakBefore, t.rig.PeakRSS()}))
	})
}

func (t *trial) setPaused(ctx context.Context, paused bool) error {
	for org := range t.orgs {
		if err := t.client.call(ctx, http.MethodPatch, orgPath(org), fmt.Appendf(nil, `{"paused":%t}`, paused), nil); err != nil {
			return err
		}
	}
	return nil
}

// hold publishes the workload's events, none of which may arrive yet.
func (t *trial) hold(ctx context.Context, s *stream) error {
	if err := t.fill(ctx, s, t.size); err != nil {
		return err
	}
	t.settleDown(ctx)
	if early := t.receiver.requests.Load(); early > 0 {
		return fmt.Errorf("%d requests arrived while the events should have been held back", early)
	}
	return ctx.Err()
}

// runRecover times the recovery of the events that came while an endpoint was off.
func runRecover(ctx context.Context, w workload) error {
	w.endpoints = 1
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		since, missed := time.Now().Add(-time.Minute), t.stream(t.driver, only(0))
		endpoint, err := t.missEvents(ctx, missed)
		if err != nil {
			return err
		}
		var recovery struct {
			ID     string `json:"id"`
			Status string `json:"status"`
			Queued int    `json:"queued"`
		}
		start := time.Now()
		if err := t.client.call(ctx, http.MethodPost, endpoint+"/recover", fmt.Appendf(nil, `{"since":%q}`, since.Format(time.RFC3339)), &recovery); err != nil {
			return err
		}
		if !await(ctx, start.Add(t.wait), 100*time.Millisecond, func() bool {
			err = t.client.call(ctx, http.MethodGet, appPath(0)+"/recoveries/"+recovery.ID, nil, &recovery)
			return err != nil || recovery.Status == "done"
		}) || err != nil {
			return errors.Join(fmt.Errorf("the recovery was not done after %s", time.Since(start).Round(time.Second)), err)
		}
		missed.last = time.Now()
		arrived := t.collect(ctx, missed)
		return errors.Join(arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			counts
			Queued int     `json:"queued"`
			Done   float64 `json:"recovery_done_s"`
			pace
			PeakRSS rig.PerProcess `json:"peak_rss_mb"`
		}{t.name, arrived.counts, recovery.Queued, secondsBetween(start, missed.last), t.receiver.paceSince(start), t.rig.PeakRSS()}))
	})
}

// missEvents publishes while a new endpoint is off, turns it on again, and returns its path.
func (t *trial) missEvents(ctx context.Context, missed *stream) (string, error) {
	if err := t.driver.addOrg(ctx, 0); err != nil {
		return "", err
	}
	id, err := t.doorstep.addFilteredEndpoint(ctx, 0, t.receiver.url(0, false), "*")
	if err != nil {
		return "", err
	}
	path := appPath(0) + "/webhook-endpoints/" + id
	if err := t.client.call(ctx, http.MethodPatch, path, []byte(`{"status":"disabled"}`), nil); err != nil {
		return "", err
	}
	if err := t.hold(ctx, missed); err != nil {
		return "", err
	}
	if err := t.client.call(ctx, http.MethodPatch, path, []byte(`{"status":"active"}`), nil); err != nil {
		return "", err
	}
	return path, t.ready(ctx)
}

// A pace is how fast deliveries arrived. The first tenth includes the wait for the first of them.
type pace struct {
	Seconds    float64 `json:"all_arrived_s"`
	Overall    float64 `json:"deliveries_per_s"`
	FirstTenth float64 `json:"first_tenth_per_s"`
	LastTenth  float64 `json:"last_tenth_per_s"`
}

func (r *receiver) paceSince(start time.Time) pace {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := len(r.times)
	nth := func(i int) time.Time {
		if i == 0 {
			return start
		}
		return r.times[i-1]
	}
	between := func(from, to int) float64 { return ratio(float64(to-from), nth(to).Sub(nth(from)).Seconds()) }
	return pace{secondsBetween(start, nth(n)), between(0, n), between(0, n/10), between(n-n/10, n)}
}
