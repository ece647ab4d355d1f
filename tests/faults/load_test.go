package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"doorstep/internal/bell"
	"doorstep/models"
	h "doorstep/tests/harness"
)

const (
	// mostEvents bounds the load of a trial that hangs.
	mostEvents  = 50_000
	repeatPause = 200 * time.Millisecond
)

// An answer is what came of one request to publish.
type answer struct {
	at   time.Time
	took time.Duration
	// status is 0 if there was no answer.
	status int
	// stored is whether the event turned out to be stored by an earlier request, which was not answered with 202.
	stored bool
}

// A load publishes as a careful product would: it repeats each event, with its idempotency key, until it gets a 202.
type load struct {
	t *testing.T
	// stop returns once every event that was begun has been accepted.
	stop func()

	mu      sync.Mutex
	answers []answer
}

func startLoad(t *testing.T, busy, thrifty *customer) *load {
	l, done := &load{t: t}, make(chan struct{})
	var publishers sync.WaitGroup
	var serial atomic.Int64
	ticks := time.Tick(scaled(150*time.Millisecond, 25*time.Millisecond))
	for range scaled(2, 8) {
		publishers.Go(func() {
			for serial.Load() < mostEvents {
				select {
				case <-done:
					return
				case <-ticks:
				}
				if n := serial.Add(1); n%scaled[int64](4, 25) == 0 {
					l.publish(thrifty, n)
				} else {
					l.publish(busy, n)
				}
			}
		})
	}
	l.stop = sync.OnceFunc(func() {
		close(done)
		publishers.Wait()
	})
	t.Cleanup(l.stop)
	return l
}

func (l *load) publish(c *customer, n int64) {
	// Two events in three go to the workers, whatever room the API process has.
	body := h.EventBody("load", fmt.Sprint(n), h.JSON{"idempotency_key": fmt.Sprint(n), "inline": n%3 == 0})
	for began := time.Now(); ; {
		a := answer{at: time.Now()}
		var accepted struct{ ID models.EventID }
		if response, err := c.app.Try(http.MethodPost, "/events", body); err == nil && response.Status == http.StatusRequestTimeout {
			continue // the server was closing a spare connection that the client had opened and left unused
		} else if err == nil {
			if a.status = response.Status; a.status == http.StatusAccepted {
				assert.NoError(l.t, json.Unmarshal(response.Body, &accepted)) //nolint:testifylint // This is not the test's goroutine.
				a.stored = accepted.ID.Time().Before(a.at.Add(-repeatPause / 2))
			} else {
				assert.Equal(l.t, http.StatusServiceUnavailable, a.status, "%s", response.Body)
				assert.NotEmpty(l.t, response.Header.Get("Retry-After"))
			}
		}
		a.took = time.Since(a.at)
		l.mu.Lock()
		l.answers = append(l.answers, a)
		l.mu.Unlock()
		if a.status == http.StatusAccepted {
			c.expect(accepted.ID.String(), a.at)
			return
		}
		if !assert.Less(l.t, time.Since(began), 3*h.Patience, "time without a 202") || !bell.Sleep(l.t.Context().Done(), repeatPause) {
			return
		}
	}
}

func (l *load) answersSince(from time.Time) []answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.answers), func(a answer) bool { return a.at.Before(from) })
}

// statuses returns the different statuses among the answers.
func statuses(answers []answer) []int {
	return slices.Compact(slices.Sorted(slices.Values(h.Map(answers, func(a answer) int { return a.status }))))
}
