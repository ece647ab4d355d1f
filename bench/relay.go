package main

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/bench/rig"
)

// runRelay has a relay move a backlog from a product's own database, and then rows that come at a low rate.
func runRelay(ctx context.Context, w workload) error {
	if w.size < 1 || w.paced() < 1 {
		return errors.New("it needs both -size and -rate")
	}
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		pool, err := t.rig.InstallRelay(ctx, t.publishers)
		if err != nil {
			return err
		}
		defer pool.Close()
		if _, err := pool.Exec(ctx, createOrders); err != nil {
			return err
		}
		if err := t.addOrgs(ctx, t.orgs, 0); err != nil {
			return err
		}
		if err := t.timeBacklog(ctx, pool); err != nil {
			return err
		}
		t.settleDown(ctx)
		return t.timeTransactions(ctx, t.product(pool, false), t.product(pool, true))
	})
}

// timeBacklog fills the outbox, and times it from the relay's launch until it is empty. Deliveries go on meanwhile.
func (t *trial) timeBacklog(ctx context.Context, pool *pgxpool.Pool) error {
	rows := t.stream(t.product(pool, false), roundRobin(t.orgs))
	if err := t.fill(ctx, rows, t.size); err != nil {
		return err
	}
	start, before := time.Now(), t.rig.CPU()
	err := t.rig.StartRelay(ctx)
	emptied := err == nil && await(ctx, start.Add(t.wait), 50*time.Millisecond, func() bool {
		var head *int64
		err = pool.QueryRow(ctx, "SELECT min(pk) FROM doorstep.relay_outbox").Scan(&head)
		return err != nil || head == nil
	})
	if !emptied || err != nil {
		return errors.Join(errors.New("the relay did not empty the outbox: "+t.rig.Log("relay")), err)
	}
	took, cpu := time.Since(start), t.rig.CPU().Since(before)
	for name := range cpu {
		cpu[name] = round(cpu[name])
	}
	arrived := t.collect(ctx, rows)
	return errors.Join(arrived.check(), printResult(struct {
		Scenario string `json:"scenario"`
		counts
		RowsPerS float64        `json:"rows_per_s"`
		CPU      rig.PerProcess `json:"cpu_s"`
		PeakRSS  float64        `json:"relay_peak_rss_mb"`
	}{t.name, arrived.counts, ratio(float64(t.size), took.Seconds()), cpu, t.rig.PeakRSS()["relay"]}))
}
