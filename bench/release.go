package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// runRelease ends an outage hold on a large backlog of waiting retries, and times other organisations' retries.
func runRelease(ctx context.Context, w workload) error {
	if w.size < holdAfter {
		return fmt.Errorf("-size must be at least the %d failures that start a hold", holdAfter)
	}
	w.endpoints = 1
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		others, err := t.addBystanders(ctx, 1)
		if err != nil {
			return err
		}
		defer others.Close()
		endpointPK, err := t.prepareHold(ctx)
		if err != nil {
			return err
		}
		var allDue time.Time
		late, err := others.timeDuring(ctx, func() error {
			// The one delivery that is due goes as the probe, and its success ends the hold.
			t.receiver.setFault(healthy)
			if err := t.fill(ctx, t.stream(t.driver, only(0)), 1); err != nil {
				return err
			}
			err := t.awaitQuery(ctx, "all the retries are due", `SELECT coalesce(max(due_at) <= clock_timestamp(), true)
				FROM doorstep.backlog WHERE endpoint_pk = $1`, endpointPK)
			allDue = time.Now()
			sleep(ctx, t.duration) // the server now has all of them to look at
			return err
		})
		if err != nil {
			return err
		}
		probed := t.receiver.tally().allServed
		if probed.IsZero() {
			return errors.New("the retries came due, but no probe arrived")
		}
		return errors.Join(late.check(), printResult(struct {
			Scenario string  `json:"scenario"`
			Released int     `json:"released"`
			AllDue   float64 `json:"all_due_s"`
			lateness
		}{t.name, t.size, secondsBetween(probed, allDue), late}))
	})
}

// prepareHold makes an endpoint fail until it is held, and copies a failed delivery until -size wait for a retry.
func (t *trial) prepareHold(ctx context.Context) (endpointPK int64, err error) {
	failing, err := t.faultyOrg(ctx, down)
	if err != nil {
		return 0, err
	}
	if err := t.failOnce(ctx, failing, holdAfter); err != nil {
		return 0, err
	}
	db := t.rig.DB()
	if err := db.QueryRow(ctx, "SELECT pk FROM doorstep.endpoints WHERE probe_at IS NOT NULL").Scan(&endpointPK); err != nil {
		return 0, fmt.Errorf("find the held endpoint: %w", err)
	}
	_, err = db.Exec(ctx, `
		WITH model AS (
			SELECT e.app_pk, e.environment, e.type, e.data, b.endpoint_pk, b.due_at, b.size, b.tried_at
			FROM doorstep.backlog b JOIN doorstep.events e ON e.id = b.event_id LIMIT 1
		), copies AS MATERIALIZED (
			SELECT doorstep.new_event_id() AS id, n FROM generate_series(1, $1::integer) n
		), stored AS (
			INSERT INTO doorstep.events (id, app_pk, unrouted, environment, type, data)
			SELECT id, app_pk, false, environment, type, data FROM copies, model
		)
		INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size, attempts, tried_at)
		SELECT id, endpoint_pk, due_at + n * interval '1 ms', size, 1, tried_at FROM copies, model`, t.size-holdAfter)
	if err != nil {
		return 0, fmt.Errorf("copy the retries: %w", err)
	}
	if err := t.rig.Vacuum(ctx); err != nil {
		return 0, err
	}
	err = t.awaitQuery(ctx, "a probe may go", "SELECT probe_at <= now() FROM doorstep.endpoints WHERE pk = $1", endpointPK)
	if err != nil {
		return 0, err
	}
	return endpointPK, t.ready(ctx)
}
