package faults

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

type delivery struct{ event, path string }

// A customer is an organisation and its receiver, which witnesses what Doorstep does.
type customer struct {
	app     *h.App
	limits  h.Limits
	timeout time.Duration
	secret  string
	paths   []string

	mu        sync.Mutex
	published map[string]time.Time // by event, when the request that got the 202 began
	arrivals  map[delivery][]time.Time
	refused   map[delivery]bool
	starts    []time.Time
	running   map[delivery]int
	active    int
	// What must not happen.
	peak, overlaps, unsigned int
}

func newCustomer(t *testing.T, api *h.Server, timeout int, limits h.Limits, endpoints int) *customer {
	t.Helper()
	c := &customer{
		limits: limits, timeout: time.Duration(timeout) * time.Second, secret: models.NewSecret(),
		published: map[string]time.Time{}, arrivals: map[delivery][]time.Time{}, refused: map[delivery]bool{}, running: map[delivery]int{},
		app: api.NewApp(h.Ceilings(limits.MaxInFlight, limits.PerMinute), h.RetriesWithTimeout(timeout, 2, 2, 2, 2, 2)),
	}
	receiver := httptest.NewServer(c)
	t.Cleanup(receiver.Close)
	for i := range endpoints {
		c.paths = append(c.paths, "/"+strconv.Itoa(i))
		c.app.AddEndpoint(receiver.URL+c.paths[i], h.JSON{"secret": c.secret})
	}
	return c
}

// ServeHTTP takes its time, so that a fault finds attempts running, and refuses some once, so that it finds retries waiting.
func (c *customer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	d := delivery{request.Header.Get("Webhook-Id"), request.URL.Path}
	event, err := webhook.ParseEvent(body, request.Header, c.secret)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unsigned++
		return
	}
	n, _ := strconv.Atoi(string(event.Data))
	// A process that was frozen may finish a request on waking, long after its lease and slot ended.
	signedAt, _ := strconv.ParseInt(request.Header.Get("Webhook-Timestamp"), 10, 64)
	if time.Since(time.Unix(signedAt, 0)) < c.timeout+time.Second {
		c.begin(d)
		defer c.end(d)
	}
	if c.arrive(d, n%7 == 0) {
		bell.Sleep(request.Context().Done(), time.Duration(n%5+1)*scaled(60*time.Millisecond, 30*time.Millisecond))
	} else {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func (c *customer) begin(d delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.starts = append(c.starts, time.Now())
	c.active++
	c.peak = max(c.peak, c.active)
	if c.running[d]++; c.running[d] > 1 {
		c.overlaps++
	}
}

func (c *customer) end(d delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active--
	c.running[d]--
}

func (c *customer) arrive(d delivery, refuseOnce bool) (taken bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if refuseOnce && !c.refused[d] {
		c.refused[d] = true
		return false
	}
	c.arrivals[d] = append(c.arrivals[d], time.Now())
	return true
}

func (c *customer) expect(event string, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.published[event] = at
}

func (c *customer) requests() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.starts) + c.unsigned
}

func (c *customer) inFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.active
}

// each visits every delivery that is owed, with the times at which it was taken.
func (c *customer) each(visit func(published time.Time, arrivals []time.Time)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for event, published := range c.published {
		for _, path := range c.paths {
			visit(published, c.arrivals[delivery{event, path}])
		}
	}
}

// distinct counts the pairs of event and endpoint that were taken.
func (c *customer) distinct() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.arrivals)
}

func (c *customer) tally() (events, missing, duplicates int) {
	deliveries := 0
	c.each(func(_ time.Time, arrivals []time.Time) {
		deliveries++
		missing += max(1-len(arrivals), 0)
		duplicates += max(len(arrivals)-1, 0)
	})
	return deliveries / len(c.paths), missing, duplicates
}

func (c *customer) gotEventSince(since time.Time) (got bool) {
	c.each(func(published time.Time, arrivals []time.Time) {
		got = got || (published.After(since) && len(arrivals) > 0)
	})
	return got
}

// resumption returns how long after a moment the next request came. One must have.
func (c *customer) resumption(since time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	next, _ := slices.BinarySearchFunc(c.starts, since, time.Time.Compare)
	return c.starts[next].Sub(since)
}

// catchUp returns how long after a moment the last request came for the events published before it.
func (c *customer) catchUp(since time.Time) (after time.Duration) {
	c.each(func(published time.Time, arrivals []time.Time) {
		if published.Before(since) && len(arrivals) > 0 {
			after = max(after, arrivals[len(arrivals)-1].Sub(since))
		}
	})
	return after
}

func (c *customer) mostInAMinute() (most int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, start := range c.starts {
		end, _ := slices.BinarySearchFunc(c.starts, start.Add(time.Minute), time.Time.Compare)
		most = max(most, end-i)
	}
	return most
}

func (c *customer) checkConduct(t *testing.T, maxInFlight int) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	assert.Zero(t, c.overlaps, "attempts that overlapped another of the same delivery")
	assert.Zero(t, c.unsigned, "requests without a valid signature")
	assert.LessOrEqual(t, c.peak, maxInFlight, "attempts in flight")
}
