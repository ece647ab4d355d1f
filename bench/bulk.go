package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// runBulk times each action on the backlog of paused organisations, and a quiet organisation meanwhile.
func runBulk(ctx context.Context, w workload) error {
	w.endpoints = 1
	return withTrial(ctx, serverDoorstep, w, func(t *trial) error {
		if err := t.addOrgs(ctx, t.orgs+1, 0); err != nil {
			return err
		}
		if err := t.setPaused(ctx, true); err != nil {
			return err
		}
		if err := t.hold(ctx, t.stream(t.doorstep.publishing("bad.deploy", `"tags":["bad"],`), roundRobin(t.orgs))); err != nil {
			return err
		}
		// Each leaves the events as the next needs them.
		for _, job := range [][2]string{
			{"cancel", `{"type":"bad.deploy"}`},
			{"resend", `{"status":"cancelled"}`},
			{"recover", `{"type":"bad.deploy"}`},
			{"erase", `{"tag":"bad"}`},
		} {
			if err := t.timeJob(ctx, job[0], job[1]); err != nil {
				return fmt.Errorf("%s: %w", job[0], err)
			}
		}
		return nil
	})
}

func (t *trial) timeJob(ctx context.Context, action, filter string) error {
	var job struct {
		ID     string `json:"id"`
		Status string `json:"status"`
		Done   int    `json:"done"`
	}
	quiet, start := t.stream(t.driver, only(t.orgs)), time.Now()
	stop := quiet.startOpenLoop(ctx, t.rate)
	err := t.client.call(ctx, http.MethodPost, "/v1/bulk", fmt.Appendf(nil, `{"action":%q,"filter":%s}`, action, filter), &job)
	answered := time.Now()
	await(ctx, start.Add(t.wait), 100*time.Millisecond, func() bool {
		if err == nil {
			err = t.client.call(ctx, http.MethodGet, "/v1/bulk/"+job.ID, nil, &job)
		}
		return err != nil || job.Status != "running"
	})
	ended := time.Now()
	stop()
	if err != nil || job.Done != t.size {
		return errors.Join(fmt.Errorf("the job dealt with %d of %d events", job.Done, t.size), err)
	}
	arrived := t.collect(ctx, quiet)
	return errors.Join(arrived.check(), printResult(struct {
		Scenario string  `json:"scenario"`
		Action   string  `json:"action"`
		Events   int     `json:"events"`
		Answered float64 `json:"answered_s"`
		PerS     float64 `json:"events_per_s"`
		Quiet    outcome `json:"quiet"`
	}{t.name, action, job.Done, secondsBetween(start, answered), ratio(float64(job.Done), ended.Sub(start).Seconds()), arrived}))
}
