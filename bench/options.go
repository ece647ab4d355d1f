package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"doorstep/bench/rig"
)

// endpointOptions are the fields that a workload gives each endpoint.
type endpointOptions struct {
	Filter    string `json:"filter,omitempty"`
	Transform string `json:"transform,omitempty"`
	Ordered   bool   `json:"ordered,omitempty"`
}

// usualExpressions read the data, and make a body as large as the envelope.
var usualExpressions = endpointOptions{
	Filter:    `data["!mark"].startsWith("` + marker + `") && type != "other"`,
	Transform: `{"payload": data, "text": "Got " + type + " " + id}`,
}

// costliest is, of the expressions that the benchmark in internal/expression tries, the one that allocates most.
var costliest = `[[data.pad.size()]]` + strings.Repeat(`.map(a, a+a+a+a+a+a+a+a+a+a)`, 12)

// runCostly times a quiet organisation while another's endpoints run the costliest transform on large events.
func runCostly(ctx context.Context, w workload) error {
	const costlyEndpoints = 100
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addOrgs(ctx, 1, 0); err != nil {
			return err
		}
		costly := t.doorstep
		costly.workload.options = endpointOptions{Transform: costliest}
		costly.payloads = payloads{randomBytes: 1<<20 - 64}
		urls := make([]string, costlyEndpoints)
		for i := range urls {
			urls[i] = t.receiver.url(i+1, false)
		}
		if err := addOrg(ctx, costly, 1, urls...); err != nil {
			return err
		}
		large, quiet := t.stream(costly, only(1)), t.stream(t.driver, only(0))
		t.publishBoth(ctx, large, quiet)
		result := struct {
			Scenario string `json:"scenario"`
			outcome
			PeakRSS rig.PerProcess `json:"peak_rss_mb"`
		}{t.name, t.collect(ctx, quiet), t.rig.PeakRSS()}
		result.Rejected += large.rejected
		return errors.Join(printResult(result), result.check())
	})
}

// runStuckKey measures an ordered endpoint's other keys, before and after one key has jammed.
func runStuckKey(ctx context.Context, w workload) error {
	const stuckType, stuckEvents = "bench.stuck", 100_000
	w.options.Transform = `type == "` + stuckType + `" ? data.missing : data`
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addOrgs(ctx, t.orgs, 0); err != nil {
			return err
		}
		rate := func() (float64, error) {
			burst, start := t.stream(t.driver, only(0)), time.Now()
			burst.closedLoop(ctx, t.size, t.batch, t.publishers)
			arrived := t.collect(ctx, burst)
			return ratio(float64(arrived.Delivered), t.receiver.tally().last.Sub(start).Seconds()), arrived.check()
		}
		free, freeErr := rate()
		stuck := t.doorstep.publishing(stuckType, `"ordering_key":"stuck",`)
		stuck.workload.orderingKeys = 0
		t.stream(stuck, only(0)).closedLoop(ctx, stuckEvents, fillBatch, fillPublishers)
		t.settleDown(ctx)
		jammed, jammedErr := rate()
		return errors.Join(freeErr, jammedErr, printResult(struct {
			Scenario string  `json:"scenario"`
			Free     float64 `json:"deliveries_per_s"`
			Jammed   float64 `json:"beside_stuck_key_per_s"`
		}{t.name, free, jammed}))
	})
}
