package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/bench/rig"
)

const createOrders = "CREATE TABLE orders (id bigint PRIMARY KEY, created_at timestamptz DEFAULT now())"

// A product publishes from SQL. Each of its transactions inserts a row of its own.
type product struct {
	doorstep
	pool   *pgxpool.Pool
	silent bool // it leaves doorstep.publish out

	mu          sync.Mutex
	took        []float64             // milliseconds a transaction
	untilCommit map[int]time.Duration // event number -> from the time in its data to sending COMMIT
}

func (t *trial) product(pool *pgxpool.Pool, silent bool) *product {
	return &product{doorstep: t.doorstep, pool: pool, silent: silent, untilCommit: map[int]time.Duration{}}
}

func (p *product) publish(ctx context.Context, org int, seqs []int) error {
	data := make([]string, len(seqs))
	for i, seq := range seqs {
		data[i] = string(p.payloads.wrap("", seq, ""))
	}
	start := time.Now()
	var untilCommit time.Duration
	err := pgx.BeginFunc(ctx, p.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO orders (id) VALUES ($1)", seqs[0])
		for i := 0; i < len(data) && !p.silent && err == nil; i++ {
			_, err = tx.Exec(ctx, "SELECT doorstep.publish(app => $1, type => $2, data => $3::text)", orgID(org), rig.EventType, data[i])
		}
		untilCommit = time.Since(start)
		return err
	})
	took := time.Since(start)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.took, p.untilCommit[seqs[0]] = append(p.took, milliseconds(took)), untilCommit
	return err
}

// runSQL publishes with doorstep.publish: a burst from concurrent transactions, then at a low rate.
func runSQL(ctx context.Context, w workload) error {
	if w.size < 1 || w.paced() < 1 {
		return errors.New("it needs both -size and -rate")
	}
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		pool, err := t.rig.Pool(ctx, t.publishers)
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
		burst, start := t.stream(t.product(pool, false), roundRobin(t.orgs)), time.Now()
		burst.closedLoop(ctx, t.size, t.batch, t.publishers)
		arrived := t.collect(ctx, burst)
		if err := errors.Join(arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			counts
			AcceptedPerS float64 `json:"accepted_per_s"`
			pace
		}{t.name, arrived.counts, ratio(float64(arrived.Accepted), burst.last.Sub(start).Seconds()), t.receiver.paceSince(start)})); err != nil {
			return err
		}
		t.settleDown(ctx)
		return t.timeTransactions(ctx, t.product(pool, false), t.product(pool, true))
	})
}

// timeTransactions has the two kinds take turns, so that both meet the same machine.
func (t *trial) timeTransactions(ctx context.Context, with, without *product) error {
	paced, plain := t.stream(with, roundRobin(t.orgs)), t.stream(without, only(0))
	var wg sync.WaitGroup
	wg.Go(func() { paced.openLoop(ctx, t.paced(), t.rate) })
	sleep(ctx, time.Second/time.Duration(2*t.rate))
	plain.openLoop(ctx, t.paced(), t.rate)
	wg.Wait()
	if failed := paced.rejected + plain.rejected; failed > 0 || ctx.Err() != nil {
		return fmt.Errorf("%d transactions failed", failed)
	}
	arrived := t.collect(ctx, paced)
	var fromCommit []time.Duration
	for seq, untilCommit := range with.untilCommit {
		for _, latency := range t.receiver.latencies([]int{seq}) {
			fromCommit = append(fromCommit, latency-untilCommit)
		}
	}
	slices.Sort(fromCommit)
	expected, withMS, withoutMS := arrived.Delivered+arrived.Lost, median(with.took), median(without.took)
	return errors.Join(arrived.check(), printResult(struct {
		Scenario string `json:"scenario"`
		counts
		Without float64  `json:"transaction_without_ms"`
		With    float64  `json:"transaction_with_ms"`
		Added   float64  `json:"added_ms"`
		P50     *float64 `json:"commit_to_arrival_p50_ms"`
		P99     *float64 `json:"commit_to_arrival_p99_ms"`
	}{
		t.name + "-paced", arrived.counts, round(withoutMS), round(withMS), round(withMS - withoutMS),
		percentile(fromCommit, expected, 0.50), percentile(fromCommit, expected, 0.99),
	}))
}
