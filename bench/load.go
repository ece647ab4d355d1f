package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"doorstep/bench/rig"
)

// A loadResult holds the figures of one run of a workload.
type loadResult struct {
	Scenario string `json:"scenario"`
	Server   string `json:"server"`
	outcome
	Duplicates    int     `json:"duplicates"`
	Throttled     int64   `json:"throttled"`
	Verified      int64   `json:"signatures_verified,omitempty"`
	BadSignatures int64   `json:"bad_signatures,omitempty"`
	Seconds       float64 `json:"seconds"`
	AcceptedPerS  float64 `json:"accepted_per_s"`
	Load          string  `json:"load1"`
	costs
}

// costs are left out where most of the work is not among the deliveries counted.
type costs struct {
	DeliveriesPerS      float64        `json:"deliveries_per_s,omitempty"`
	CPU                 float64        `json:"cpu_s_per_1000,omitempty"`
	CPUByProcess        rig.PerProcess `json:"cpu_s_per_1000_by_process,omitempty"`
	OwnCPU              float64        `json:"bench_cpu_s_per_1000,omitempty"` // until the last arrival
	OtherCPU            float64        `json:"other_cpu_s,omitempty"`          // neither the stack's nor the benchmark's
	PeakRSS             rig.PerProcess `json:"peak_rss_mb,omitempty"`
	DatabaseBytes       float64        `json:"database_bytes_per_delivery,omitempty"`
	WALBytes            float64        `json:"wal_bytes_per_delivery,omitempty"`
	PostgresConnections int            `json:"postgres_connections,omitempty"` // as the last delivery arrived
	RedisConnections    int            `json:"redis_connections,omitempty"`
}

func runLoad(ctx context.Context, w workload) error {
	_, err := measureLoad(ctx, serverDoorstep, w)
	return err
}

// measureLoad runs a workload on a fresh stack and prints its figures. Anything lost is an error.
func measureLoad(ctx context.Context, server string, w workload) (result loadResult, err error) {
	err = withTrial(ctx, server, w, func(t *trial) error {
		if result, err = t.load(ctx); err != nil {
			return err
		}
		if err := printResult(result); err != nil || server == serverOutpost && w.slowFirstOrg {
			return err // Outpost makes no promise to a quiet organisation, so there a late event is a figure.
		}
		if result.BadSignatures > 0 {
			return fmt.Errorf("%d signatures were wrong", result.BadSignatures)
		}
		return result.check()
	})
	return result, err
}

func (t *trial) load(ctx context.Context) (loadResult, error) {
	result := loadResult{Scenario: t.name, Server: t.server}
	burst, paced := t.stream(t.driver, roundRobin(t.orgs)), t.stream(t.driver, roundRobin(t.orgs))
	faultyOrgs := 0
	if t.slowFirstOrg {
		t.receiver.setFault(slow)
		faultyOrgs, burst.org, paced.org = 1, only(0), only(1)
	}
	if err := t.addOrgs(ctx, t.orgs+t.idleOrgs, faultyOrgs); err != nil {
		return result, err
	}
	before, err := t.rig.Stores(ctx)
	if err != nil {
		return result, err
	}
	cpuBefore, othersBefore, loadBefore := t.rig.CPU(), rig.OtherCPU(), rig.LoadAverage()
	ownBefore := rig.OwnCPU()

	start := time.Now()
	t.publishBoth(ctx, burst, paced)
	reported := burst
	if t.rate > 0 {
		reported = paced
	}
	result.outcome = t.collect(ctx, reported)
	ownCPU := rig.OwnCPU() - ownBefore
	elapsed := t.receiver.tally().last.Sub(start).Seconds()
	result.Seconds, result.Load = round(max(0, elapsed)), loadBefore+" -> "+rig.LoadAverage()
	result.AcceptedPerS = ratio(float64(result.Accepted), reported.last.Sub(start).Seconds())
	busy, err := t.rig.Stores(ctx)
	if err != nil {
		return result, err
	}

	t.settleDown(ctx)
	result.Duplicates, result.Throttled = t.receiver.tally().duplicates, t.client.throttled.Load()
	result.Verified, result.BadSignatures = t.receiver.verified.Load(), t.receiver.badSignatures.Load()
	if t.slowFirstOrg || result.Delivered == 0 {
		return result, ctx.Err()
	}
	cpu, delivered := t.rig.CPU(), float64(result.Delivered)
	after, err := t.rig.Stores(ctx)
	result.costs = costs{
		DeliveriesPerS: ratio(delivered, elapsed),
		CPU:            math.Round((cpu.Total()-cpuBefore.Total())*1e7/delivered) / 1e4,
		CPUByProcess:   rig.PerProcess{},
		OwnCPU:         math.Round(ownCPU*1e6/delivered) / 1000,
		OtherCPU:       round(rig.OtherCPU() - othersBefore),
		PeakRSS:        t.rig.PeakRSS(),
		DatabaseBytes:  ratio(after.DatabaseBytes-before.DatabaseBytes, delivered),
		WALBytes:       ratio(after.WALBytes-before.WALBytes, delivered),

		PostgresConnections: busy.PostgresConnections,
		RedisConnections:    busy.RedisConnections,
	}
	for name := range cpu {
		result.CPUByProcess[name] = ratio((cpu[name]-cpuBefore[name])*1000, delivered)
	}
	return result, err
}
