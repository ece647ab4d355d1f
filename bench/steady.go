package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"doorstep/bench/rig"
)

// A steadyRun is a trial whose deliveries are counted in a ledger.
type steadyRun struct {
	*trial
	ledger *ledger
	events *stream
	fresh  float64 // deliveries a second on the empty store
}

// runSteady compares a long load on a full store, with retention at work, to the same load on an empty store.
// A machine's speed drifts in that time, so the empty store is measured both before and after.
func runSteady(ctx context.Context, w workload) error {
	if w.every <= 0 || w.duration < w.every {
		return errors.New("-every must be above 0, and no longer than -duration")
	}
	w.workers = 0
	var (
		freshBefore float64
		rates       []float64
		total       counts
		duplicates  int
	)
	err := withSteadyRun(ctx, w, func(s *steadyRun) (err error) {
		if err := s.fill(ctx); err != nil {
			return err
		}
		if rates, err = s.watch(ctx); err != nil {
			return err
		}
		err = s.catchUp(ctx)
		total, duplicates = s.ledger.read()
		freshBefore = s.fresh
		return err
	})
	if err != nil {
		return err
	}
	return withSteadyRun(ctx, w, func(s *steadyRun) error {
		mean := (freshBefore + s.fresh) / 2
		return printResult(struct {
			Scenario string `json:"scenario"`
			counts
			Duplicates int       `json:"duplicates"`
			Fresh      []float64 `json:"fresh_deliveries_per_s"`
			Median     float64   `json:"median_ratio"`
			Lowest     float64   `json:"lowest_ratio"`
		}{w.name + "-total", total, duplicates, []float64{freshBefore, s.fresh}, ratio(median(rates), mean), ratio(slices.Min(rates), mean)})
	})
}

// withSteadyRun starts a stack, measures its empty store, and hands it to then.
func withSteadyRun(ctx context.Context, w workload, then func(*steadyRun) error) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		s := &steadyRun{trial: t, ledger: newLedger(t.endpoints), events: t.stream(t.driver, roundRobin(t.orgs))}
		s.events.ledger = s.ledger
		t.receiver.ledger.Store(s.ledger)
		if err := s.addOrgs(ctx, s.orgs, 0); err != nil {
			return err
		}
		start := time.Now()
		s.events.closedLoopUntil(ctx, start.Add(s.every), s.batch, s.publishers)
		fresh, _ := s.ledger.read()
		s.fresh = ratio(float64(fresh.Delivered), time.Since(start).Seconds())
		return then(s)
	})
}

// fill fills the store. Retention is shortened only then, so that the load meets all of the fill.
func (s *steadyRun) fill(ctx context.Context) error {
	// In parts, so that the ledger never holds the whole fill.
	const part = 50_000
	for left := s.size; left > 0; left -= part {
		s.events.closedLoop(ctx, min(left, part), fillBatch, fillPublishers)
		if err := s.catchUp(ctx); err != nil {
			return err
		}
	}
	s.settleDown(ctx)
	if _, err := s.restart(ctx, "DOORSTEP_RETENTION="+s.retention.String(), "DOORSTEP_HEALTH_INTERVAL=10s"); err != nil {
		return err
	}
	return s.ready(ctx)
}

// catchUp waits for all that is owed.
func (s *steadyRun) catchUp(ctx context.Context) error {
	var now counts
	await(ctx, time.Now().Add(s.wait), 100*time.Millisecond, func() bool {
		now, _ = s.ledger.read()
		return now.Lost == 0
	})
	return errors.Join(now.check(), ctx.Err())
}

// watch runs the load, prints a line for each period, and returns their deliveries a second.
func (s *steadyRun) watch(ctx context.Context) (rates []float64, err error) {
	var wg sync.WaitGroup
	defer wg.Wait()
	loading, stop := context.WithCancel(ctx)
	defer func() {
		if err != nil {
			stop()
		}
	}()
	before, _ := s.ledger.read()
	start, ownBefore := time.Now(), rig.OwnCPU()
	wg.Go(func() {
		defer stop()
		s.events.closedLoopUntil(loading, start.Add(s.duration), s.batch, s.publishers)
	})
	for from, due := start, s.every; due <= s.duration; due += s.every {
		sleep(ctx, time.Until(start.Add(due)))
		now, _ := s.ledger.read()
		to, own, delivered := time.Now(), rig.OwnCPU(), float64(now.Delivered-before.Delivered)
		rate := ratio(delivered, to.Sub(from).Seconds())
		tables, indexes, err := s.rig.TableBytes(ctx)
		if err != nil {
			return nil, err
		}
		if err := printResult(struct {
			Scenario       string         `json:"scenario"`
			Seconds        float64        `json:"at_s"`
			DeliveriesPerS float64        `json:"deliveries_per_s"`
			Ratio          float64        `json:"ratio_to_fresh"`
			Backlog        int            `json:"backlog"`
			Tables         float64        `json:"tables_mb"`
			Indexes        float64        `json:"indexes_mb"`
			RSS            rig.PerProcess `json:"rss_mb"`
			OwnRSS         float64        `json:"bench_rss_mb"`
			OwnCPU         float64        `json:"bench_cpu_s_per_1000"`
		}{
			s.name, secondsBetween(start, to), rate, ratio(rate, s.fresh), now.Lost, ratio(tables, 1<<20), ratio(indexes, 1<<20),
			s.rig.RSS(), rig.OwnRSS(), ratio((own-ownBefore)*1000, delivered),
		}); err != nil {
			return nil, err
		}
		rates, before, from, ownBefore = append(rates, rate), now, to, own
	}
	return rates, nil
}
