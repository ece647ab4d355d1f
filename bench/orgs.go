package main

import (
	"context"
	"errors"
	"time"
)

// runIdleOrgs measures throughput on two fresh stacks, of which the second also has the idle organisations.
func runIdleOrgs(ctx context.Context, w workload) error {
	few := w
	few.name, few.idleOrgs = w.name+"-baseline", 0
	without, err := measureLoad(ctx, serverDoorstep, few)
	if err != nil {
		return err
	}
	with, err := measureLoad(ctx, serverDoorstep, w)
	if err != nil {
		return err
	}
	return printResult(struct {
		Scenario      string  `json:"scenario"`
		IdleOrgs      int     `json:"idle_orgs"`
		Throughput    float64 `json:"throughput_ratio"`
		ExtraPostgres int     `json:"extra_postgres_connections"`
		ExtraRedis    int     `json:"extra_redis_connections"`
	}{
		w.name, w.idleOrgs, ratio(with.DeliveriesPerS, without.DeliveriesPerS),
		with.PostgresConnections - without.PostgresConnections, with.RedisConnections - without.RedisConnections,
	})
}

// runBusyOrgs gives every organisation a backlog on a slow receiver, so that all have work due at once.
func runBusyOrgs(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		t.receiver.setFault(slow)
		if err := t.addOrgs(ctx, t.orgs, t.orgs); err != nil {
			return err
		}
		stopWatching := t.watchConnections(ctx)
		start := time.Now()
		backlog := t.stream(t.doorstep.publishing(t.doorstep.eventType, `"inline":false,`), roundRobin(t.orgs))
		backlog.closedLoop(ctx, t.size, t.batch, t.publishers)
		arrived, tally := t.collect(ctx, backlog), t.receiver.tally()
		peaks, err := stopWatching()
		return errors.Join(err, arrived.check(), printResult(struct {
			Scenario string `json:"scenario"`
			outcome
			connectionPeaks
			Served    int     `json:"endpoints_served"`
			AllServed float64 `json:"all_served_after_s"`
			Seconds   float64 `json:"seconds"`
		}{t.name, arrived, peaks, tally.endpoints, secondsBetween(start, tally.allServed), secondsBetween(start, tally.last)}))
	})
}

type connectionPeaks struct {
	Postgres int `json:"peak_postgres_connections"`
	Redis    int `json:"peak_redis_connections"`
}

// watchConnections samples the stores until the function that it returns is called.
func (t *trial) watchConnections(ctx context.Context) func() (connectionPeaks, error) {
	var peaks connectionPeaks
	stop, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			stores, err := t.rig.Stores(ctx)
			if err != nil {
				stopped <- err
				return
			}
			peaks = connectionPeaks{max(peaks.Postgres, stores.PostgresConnections), max(peaks.Redis, stores.RedisConnections)}
			select {
			case <-stop:
				stopped <- nil
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
	}()
	return func() (connectionPeaks, error) {
		close(stop)
		err := <-stopped
		return peaks, err
	}
}
