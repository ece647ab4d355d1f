package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// runAPIs compares the publishes of four API processes with those of one, where commits are what they wait for.
func runAPIs(ctx context.Context, w workload) error {
	const processes = 4
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		apis := make([]doorstep, processes)
		for i := range apis {
			url, err := t.rig.Serve(ctx, fmt.Sprint("api", i), "api")
			if err != nil {
				return err
			}
			apis[i] = t.doorstep
			apis[i].client = newClient(url, t.rig.Key)
			defer apis[i].closeIdleConnections()
		}
		if err := errors.Join(t.addOrgs(ctx, t.orgs, 0), t.rig.SlowCommits(ctx, 2*time.Millisecond)); err != nil {
			return err
		}
		one, oneErr := t.publishRate(ctx, apis[:1])
		four, fourErr := t.publishRate(ctx, apis)
		return errors.Join(oneErr, fourErr, printResult(struct {
			Scenario string  `json:"scenario"`
			One      float64 `json:"one_process_per_s"`
			Four     float64 `json:"four_processes_per_s"`
			Ratio    float64 `json:"ratio"`
		}{t.name, one, four, ratio(four, one)}))
	})
}

// publishRate gives each process its own publishers and a quarter of the events, and returns the events accepted a second.
func (t *trial) publishRate(ctx context.Context, apis []doorstep) (rate float64, err error) {
	streams, start := make([]*stream, len(apis)), time.Now()
	var publishing sync.WaitGroup
	for i, api := range apis {
		streams[i] = t.stream(api, func(int) int { return rand.IntN(t.orgs) })
		publishing.Go(func() { streams[i].closedLoop(ctx, t.size/4, t.batch, t.publishers) })
	}
	publishing.Wait()
	took := time.Since(start)
	for _, s := range streams {
		rate += ratio(float64(len(s.accepted)), took.Seconds())
		err = errors.Join(err, t.collect(ctx, s).check())
	}
	return round(rate), err
}
