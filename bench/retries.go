package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

const (
	// farRetries is a schedule on which no retry comes due until a scenario ages it.
	farRetries = "[7200,7200]"
	// holdAfter is how many failures in a row start an endpoint's outage hold.
	holdAfter = 50
	always    = math.MaxInt
)

// A failingReceiver answers 500 to the first attempts of each delivery, and times the first retry.
type failingReceiver struct {
	*httptest.Server
	failures int // of each delivery

	mu       sync.Mutex
	attempts map[delivery]attempts
	retries  []retry // in the order of their arrival
}

type delivery struct {
	seq  int
	path string
}

type attempts struct {
	count int
	first time.Time
}

// A retry is the arrival of a delivery's second attempt.
type retry struct{ failedAt, at time.Time }

func startFailingReceiver(failures int) *failingReceiver {
	r := &failingReceiver{failures: failures, attempts: map[delivery]attempts{}}
	r.Server = httptest.NewServer(r)
	return r
}

func (r *failingReceiver) url(endpoint int) string { return fmt.Sprintf("%s/%d", r.URL, endpoint) }

func (r *failingReceiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // a body cut short has no marker, or is sent again
	seq, _, ok := readMark(body)
	switch {
	case !ok:
		http.Error(w, "no marker", http.StatusBadRequest)
	case r.count(delivery{seq, req.URL.Path}) <= r.failures:
		w.WriteHeader(http.StatusInternalServerError)
	default:
		w.WriteHeader(http.StatusNoContent)
	}
}

// count notes an attempt and returns its number.
func (r *failingReceiver) count(d delivery) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.attempts[d]
	switch seen.count++; seen.count {
	case 1:
		seen.first = time.Now()
	case 2:
		r.retries = append(r.retries, retry{seen.first, time.Now()})
	}
	r.attempts[d] = seen
	return seen.count
}

func (r *failingReceiver) retried() []retry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.retries)
}

// awaitRetries returns the retries that have arrived once there are n, or at the deadline.
func (r *failingReceiver) awaitRetries(ctx context.Context, n int, deadline time.Time) []retry {
	await(ctx, deadline, 20*time.Millisecond, func() bool { return len(r.retried()) >= n })
	return r.retried()
}

// awaitQuery polls until a query of Doorstep's database returns true, for -wait at most.
func (t *trial) awaitQuery(ctx context.Context, what, query string, args ...any) (err error) {
	var done bool
	await(ctx, time.Now().Add(t.wait), 200*time.Millisecond, func() bool {
		err = t.rig.DB().QueryRow(ctx, query, args...).Scan(&done)
		return done || err != nil
	})
	if err != nil {
		return fmt.Errorf("wait until %s: %w", what, err)
	}
	if !done {
		return fmt.Errorf("gave up waiting until %s", what)
	}
	return nil
}

// failOnce publishes events whose deliveries must all fail, and returns when those failures are recorded.
func (t *trial) failOnce(ctx context.Context, s *stream, events int) error {
	if err := t.fill(ctx, s, events); err != nil {
		return err
	}
	return t.awaitQuery(ctx, "every delivery has failed once",
		"SELECT count(*) = $1 FROM doorstep.backlog WHERE attempts = 1 AND lease IS NULL", events*t.endpoints)
}

// ageRetries makes the backlog come due evenly over a period, event after event, and returns that period's start.
// The start is -lead away. A new process takes over, which knows nothing of the old times and has used no memory yet.
func (t *trial) ageRetries(ctx context.Context, period time.Duration) (time.Time, error) {
	start := time.Now().Add(t.lead)
	_, err := t.rig.DB().Exec(ctx, `
		UPDATE doorstep.backlog b SET due_at = $1::timestamptz + make_interval(secs => $2 * ranked.place)
		FROM (SELECT event_id, endpoint_pk, percent_rank() OVER (ORDER BY event_id, endpoint_pk) AS place
			FROM doorstep.backlog) ranked
		WHERE (b.event_id, b.endpoint_pk) = (ranked.event_id, ranked.endpoint_pk)`, start, period.Seconds())
	if err != nil {
		return start, fmt.Errorf("age the retries: %w", err)
	}
	if err := t.rig.Vacuum(ctx); err != nil {
		return start, err
	}
	if _, err := t.restart(ctx); err != nil {
		return start, err
	}
	if err := t.ready(ctx); err != nil {
		return start, err
	}
	if left := time.Until(start); left < 2*time.Second {
		return start, fmt.Errorf("ageing the retries took %s; give a longer -lead", (t.lead - left).Round(time.Second))
	}
	return start, nil
}
