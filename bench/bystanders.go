package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// There are several, so that retries can be very late before any endpoint has the failures for a hold.
	bystanderOrgs = 10
	bystanderWait = time.Second
)

// bystanders are organisations whose every delivery fails once, and is retried after bystanderWait.
type bystanders struct {
	*failingReceiver
	events *stream
	rate   int
	wait   time.Duration
}

// addBystanders creates them as the organisations from first. The caller closes them.
func (t *trial) addBystanders(ctx context.Context, first int) (*bystanders, error) {
	d := t.doorstep
	d.workload.defaultLimits = false
	d.workload.retryDelays = fmt.Sprintf("[%.0f]", bystanderWait.Seconds())
	b := &bystanders{failingReceiver: startFailingReceiver(1), rate: t.rate, wait: t.wait}
	b.events = t.stream(d, func(request int) int { return first + request%bystanderOrgs })
	for org := first; org < first+bystanderOrgs; org++ {
		if err := addOrg(ctx, d, org, b.url(org)); err != nil {
			b.Close()
			return nil, err
		}
	}
	return b, nil
}

// lateness is how long after their wait the bystanders' retries arrived.
type lateness struct {
	Retries  int      `json:"bystander_retries"`
	Rejected int      `json:"bystander_rejected"`
	Lost     int      `json:"bystander_lost"`
	P50      *float64 `json:"bystander_late_p50_ms"`
	P99      *float64 `json:"bystander_late_p99_ms"`
	Max      *float64 `json:"bystander_late_max_ms"`
}

// timeDuring has the bystanders publish while work runs. They start earlier, so that retries are due from the start.
func (b *bystanders) timeDuring(ctx context.Context, work func() error) (lateness, error) {
	stop := b.events.startOpenLoop(ctx, b.rate)
	sleep(ctx, bystanderWait)
	err := work()
	stop()
	if err != nil {
		return lateness{}, err
	}
	expected := len(b.events.accepted)
	var late []time.Duration
	for _, r := range b.awaitRetries(ctx, expected, time.Now().Add(b.wait)) {
		late = append(late, r.at.Sub(r.failedAt)-bystanderWait)
	}
	slices.Sort(late)
	return lateness{
		Retries:  len(late),
		Rejected: b.events.rejected,
		Lost:     expected - len(late),
		P50:      percentile(late, expected, 0.50),
		P99:      percentile(late, expected, 0.99),
		Max:      percentile(late, expected, 1),
	}, nil
}

func (l lateness) check() error { return counts{Rejected: l.Rejected, Lost: l.Lost}.check() }
