package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"doorstep/bench/rig"
)

const pollSeconds = 20 // within the client's timeout

// runPolls reads the Events API with long polls, which take the place of the workload's endpoints.
func runPolls(ctx context.Context, w workload) error {
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		for org := range t.orgs {
			if err := t.driver.addOrg(ctx, org); err != nil {
				return err
			}
		}
		polling, stop := context.WithCancel(ctx)
		defer stop()
		readers, polling := errgroup.WithContext(polling)
		for reader := range t.orgs * t.endpoints {
			readers.Go(func() error { return t.follow(polling, reader) })
		}
		err := t.timePolls(polling)
		stop()
		return errors.Join(readers.Wait(), err)
	})
}

func (t *trial) timePolls(ctx context.Context) error {
	if err := t.ready(ctx); err != nil {
		return err
	}
	idle := t.idleCPU(ctx)
	paced := t.stream(t.driver, roundRobin(t.orgs))
	paced.openLoop(ctx, t.paced(), t.rate)
	answered := t.collect(ctx, paced)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(answered.check(), printResult(struct {
		Scenario string `json:"scenario"`
		Polls    int    `json:"polls"`
		outcome
		Duplicates    int            `json:"duplicates"`
		Throttled     int64          `json:"throttled"`
		Idle          float64        `json:"idle_percent_of_a_core"`
		IdleByProcess rig.PerProcess `json:"idle_percent_by_process"`
	}{t.name, t.orgs * t.endpoints, answered, t.receiver.tally().duplicates, t.client.throttled.Load(), round(idle.Total()), idle}))
}

// follow keeps a poll open on an app's feed until ctx ends, and records each event as an arrival.
func (t *trial) follow(ctx context.Context, reader int) error {
	query := url.Values{"wait": {fmt.Sprint(pollSeconds)}}
	for {
		var page struct {
			Data       []json.RawMessage `json:"data"`
			NextCursor string            `json:"next_cursor"`
		}
		err := t.client.call(ctx, http.MethodGet, appPath(reader%t.orgs)+feedPath+"?"+query.Encode(), nil, &page)
		now := time.Now()
		select {
		case <-ctx.Done():
			return nil
		default:
		}
		if err != nil {
			return err
		}
		for _, body := range page.Data {
			if !t.receiver.record(body, fmt.Sprint("poll", reader), now) {
				return fmt.Errorf("the feed holds an event that was not published: %.300s", body)
			}
		}
		query.Set("cursor", page.NextCursor)
	}
}
