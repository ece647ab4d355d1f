package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"doorstep/bench/rig"
)

const idSamples = 201

// runIDs times what is done to one event, by Doorstep's id and by a caller's, in a store whose other events
// all have callers' ids. The two kinds take turns, so that both meet the same machine.
func runIDs(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addOrgs(ctx, 1, 0); err != nil {
			return err
		}
		withIDs := t.doorstep.publishing(rig.EventType, "")
		withIDs.callerIDs = true
		var samples [idSamples][2]string
		for i := range samples {
			for kind, publisher := range []doorstep{t.doorstep, withIDs} {
				var accepted struct{ ID string }
				event := publisher.event(int(t.seqs.Add(1)))
				if err := t.client.call(ctx, http.MethodPost, appPath(0)+"/events", event, &accepted); err != nil {
					return err
				}
				samples[i][kind] = accepted.ID
			}
		}
		others := t.stream(withIDs, only(0))
		if err := t.fill(ctx, others, t.size); err != nil {
			return err
		}
		if err := t.collect(ctx, others).check(); err != nil {
			return err
		}
		t.settleDown(ctx)
		for _, c := range []eventCall{
			{"read", http.MethodGet, "/webhook/events/%s"},
			{"send again", http.MethodPost, "/webhook/deliveries/%s/retry"},
			{"erase", http.MethodDelete, "/events/%s"},
		} {
			if err := t.compareIDs(ctx, c, samples[:]); err != nil {
				return err
			}
		}
		return nil
	})
}

// An eventCall is a request whose path takes an event's id.
type eventCall struct{ name, method, path string }

func (t *trial) compareIDs(ctx context.Context, c eventCall, samples [][2]string) error {
	var took [2][]float64
	for i, pair := range samples {
		for _, kind := range []int{i % 2, 1 - i%2} {
			start := time.Now()
			if err := t.client.call(ctx, c.method, appPath(0)+fmt.Sprintf(c.path, pair[kind]), nil, nil); err != nil {
				return err
			}
			took[kind] = append(took[kind], milliseconds(time.Since(start)))
		}
	}
	ours, callers := median(took[0]), median(took[1])
	return printResult(struct {
		Scenario string  `json:"scenario"`
		Call     string  `json:"call"`
		Ours     float64 `json:"by_doorsteps_id_ms"`
		Callers  float64 `json:"by_callers_id_ms"`
		Ratio    float64 `json:"ratio"`
	}{t.name, c.name, ours, callers, ratio(callers, ours)})
}
