package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"doorstep/bench/rig"
)

// The servers that can be measured.
const (
	serverDoorstep = "doorstep"
	serverOutpost  = "outpost"
)

// A trial is one server on a fresh stack, with a receiver.
type trial struct {
	workload
	server   string
	payloads payloads
	rig      *rig.Rig
	receiver *receiver
	client   *client
	driver   driver
	doorstep doorstep // the driver, for what only Doorstep can do
	seqs     atomic.Int64
}

// withTrial runs measure on a new trial, and leaves nothing of it.
func withTrial(ctx context.Context, server string, w workload, measure func(*trial) error) (err error) {
	t := &trial{workload: w, server: server}
	if t.payloads, err = newPayloads(w); err != nil {
		return err
	}
	if t.rig, err = rig.New(ctx, w.profileDir != ""); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.rig.Close()) }()
	if t.receiver, err = startReceiver(ctx, w); err != nil {
		return err
	}
	defer t.receiver.close() // first, so that no hanging attempt holds up the server's stop
	if err := t.start(ctx); err != nil {
		return err
	}
	defer t.client.closeIdleConnections()

	err = measure(t)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if text := t.rig.Log(rig.Server); err != nil && text != "" {
		log.Printf("the server's log ends:\n%s", text[max(0, len(text)-2000):])
	}
	return errors.Join(err, t.saveProfile(ctx))
}

func (t *trial) start(ctx context.Context) (err error) {
	if t.server == serverOutpost {
		err = t.rig.StartOutpost(ctx, t.outpost, cmp.Or(t.outpostDeliveries, rig.OutpostConcurrency))
	} else {
		err = t.rig.StartDoorstep(ctx, rig.DoorstepOptions{
			Program: t.program, Workers: t.workers, Delay: t.delay, TrustedPEM: t.receiver.certificatePEM, Environment: t.environment,
		})
	}
	t.client = newClient(t.rig.URL, t.rig.Key)
	if t.lean {
		t.client.lean = newLeanClient()
	}
	t.doorstep = doorstep{client: t.client, workload: t.workload, payloads: t.payloads, eventType: rig.EventType}
	t.driver = t.doorstep
	if t.server == serverOutpost {
		t.driver = outpost{client: t.client, payloads: t.payloads}
	}
	return err
}

// addOrgs creates organisations from 0 with their endpoints, of which those of the first few are faulty.
func (t *trial) addOrgs(ctx context.Context, orgs, faultyOrgs int) error {
	url := func(endpoint int) string { return t.receiver.url(endpoint, endpoint/t.endpoints < faultyOrgs) }
	if err := t.addOrgsAt(ctx, orgs, url); err != nil {
		return err
	}
	return t.ready(ctx)
}

// addOrgsAt creates organisations from 0, and asks url for the address of each of their endpoints.
func (t *trial) addOrgsAt(ctx context.Context, orgs int, url func(endpoint int) string) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for org := range orgs {
		urls := make([]string, t.endpoints)
		for i := range urls {
			urls[i] = url(org*t.endpoints + i)
		}
		group.Go(func() error { return addOrg(groupCtx, t.driver, org, urls...) })
	}
	return group.Wait()
}

// ready lets the work caused by setting up finish.
func (t *trial) ready(ctx context.Context) error {
	sleep(ctx, 2*time.Second)
	if t.profileDir == "" {
		return ctx.Err()
	}
	return t.rig.StartProfile(ctx)
}

func (t *trial) saveProfile(ctx context.Context) error {
	if t.profileDir == "" {
		return nil
	}
	report, err := t.rig.Profile(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(t.profileDir, 0o750); err != nil {
		return err
	}
	path := filepath.Join(t.profileDir, t.name+"-"+t.server+".txt")
	return os.WriteFile(path, []byte(report+"\n# Log\n"+t.rig.Log(rig.Server)+"\n"), 0o600)
}

func (t *trial) stream(d driver, org func(int) int) *stream {
	return &stream{driver: d, org: org, seqs: &t.seqs}
}

// fill publishes n events, all of which must be accepted.
func (t *trial) fill(ctx context.Context, s *stream, n int) error {
	s.closedLoop(ctx, n, t.batch, t.publishers)
	if s.rejected > 0 {
		return fmt.Errorf("%d events were rejected", s.rejected)
	}
	return ctx.Err()
}

// publishBoth runs the workload's burst and its paced events at the same time.
func (t *trial) publishBoth(ctx context.Context, burst, paced *stream) {
	var wg sync.WaitGroup
	wg.Go(func() { burst.closedLoop(ctx, t.size, t.batch, t.publishers) })
	wg.Go(func() { paced.openLoop(ctx, t.paced(), t.rate) })
	wg.Wait()
}

// settleDown waits for deferred work such as batched log writes: at least -settle,
// then until the stack uses under 15% of a core, for a minute at most.
func (t *trial) settleDown(ctx context.Context) {
	if t.settle == 0 {
		return
	}
	sleep(ctx, t.settle)
	await(ctx, time.Now().Add(time.Minute), 0, func() bool {
		before := t.rig.CPU().Total()
		sleep(ctx, time.Second)
		return t.rig.CPU().Total()-before < 0.15
	})
}

// idleCPU watches the stack for -duration, and returns each process's percentage of a core.
func (t *trial) idleCPU(ctx context.Context) rig.PerProcess {
	before := t.rig.CPU()
	sleep(ctx, t.duration)
	idle := t.rig.CPU()
	for name := range idle {
		idle[name] = ratio(100*(idle[name]-before[name]), t.duration.Seconds())
	}
	return idle
}

// restart replaces the server by one with further settings, as NAME=VALUE, and returns when that one was launched.
func (t *trial) restart(ctx context.Context, settings ...string) (launched time.Time, err error) {
	t.client.closeIdleConnections()
	if err := t.rig.Stop(rig.Server); err != nil {
		return launched, err
	}
	launched = time.Now()
	t.client.url, err = t.rig.Serve(ctx, rig.Server, "all", settings...)
	return launched, err
}

// counts are of events accepted and rejected, and of their deliveries.
type counts struct {
	Accepted  int `json:"accepted"`
	Rejected  int `json:"rejected"`
	Delivered int `json:"delivered"`
	Lost      int `json:"lost"`
}

// An outcome is what became of a stream's events. A percentile is null if it falls on a delivery that never arrived.
type outcome struct {
	counts
	P50 *float64 `json:"p50_ms"`
	P99 *float64 `json:"p99_ms"`
	Max *float64 `json:"max_ms"`
}

// collect waits for a stream's deliveries.
func (t *trial) collect(ctx context.Context, s *stream) outcome {
	expected := len(s.accepted) * t.endpoints
	await(ctx, s.last.Add(t.wait), 500*time.Millisecond, func() bool {
		// The tally comes first because it is cheap: going through a large stream holds up the receiver.
		return t.receiver.tally().delivered >= expected && len(t.receiver.latencies(s.accepted)) >= expected
	})
	got := t.receiver.latencies(s.accepted)
	if t.rate > 0 { // each paced event has -wait from its own send
		got = slices.DeleteFunc(got, func(d time.Duration) bool { return d > t.wait })
	}
	slices.Sort(got)
	return outcome{
		Accepted: len(s.accepted), Rejected: s.rejected, Delivered: len(got), Lost: expected - len(got),
		P50: percentile(got, expected, 0.50), P99: percentile(got, expected, 0.99), Max: percentile(got, expected, 1),
	}
}

func (c counts) check() error {
	if c.Rejected > 0 || c.Lost > 0 {
		return fmt.Errorf("%d events were rejected and %d deliveries did not arrive", c.Rejected, c.Lost)
	}
	return nil
}

// percentile ranks the deliveries that never arrived behind all that did.
func percentile(sorted []time.Duration, expected int, p float64) *float64 {
	if i := int(math.Ceil(p*float64(expected))) - 1; i >= 0 && i < len(sorted) {
		return new(milliseconds(sorted[i]))
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return round(d.Seconds() * 1000) }

// secondsBetween is 0 if the end never came.
func secondsBetween(start, end time.Time) float64 { return round(max(0, end.Sub(start).Seconds())) }

func round(x float64) float64 { return math.Round(x*100) / 100 }

// ratio is 0 where there is nothing to divide by, since JSON has no infinity.
func ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return round(a / b)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
