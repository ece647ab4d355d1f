package harness

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Request is a webhook as a receiver got it.
type Request struct {
	At     time.Time
	Method string
	URI    string
	Header http.Header
	Body   []byte
}

// EventID returns the webhook-id header.
func (r Request) EventID() string { return r.Header.Get("Webhook-Id") }

// Event decodes the body.
func (r Request) Event(t testing.TB) Event {
	t.Helper()
	var event Event
	require.NoError(t, json.Unmarshal(r.Body, &event))
	return event
}

// Receiver is an HTTP server on loopback that records what it gets.
type Receiver struct {
	URL string

	t    testing.TB
	addr string

	mu          sync.Mutex
	script      []http.HandlerFunc
	requests    []Request
	inFlight    int
	peak        int
	connections int
}

// NewReceiver starts a receiver that follows the script, as in Answer.
func NewReceiver(t testing.TB, script ...http.HandlerFunc) *Receiver {
	t.Helper()
	r := NewDownReceiver(t, script...)
	r.Start()
	return r
}

// NewDownReceiver returns a receiver whose address refuses connections until Start.
func NewDownReceiver(t testing.TB, script ...http.HandlerFunc) *Receiver {
	addr := FreeAddr()
	return &Receiver{URL: "http://" + addr, t: t, addr: addr, script: script}
}

// Start starts listening.
func (r *Receiver) Start() {
	r.t.Helper()
	listener, err := listen(r.addr)
	require.NoError(r.t, err)
	server := &http.Server{Handler: http.HandlerFunc(r.serve), ReadHeaderTimeout: Patience, ConnState: r.countConnection}
	go func() { _ = server.Serve(listener) }()
	r.t.Cleanup(func() { _ = server.Close() })
}

// Answer replaces the script. Each handler answers one request, and the last answers all the rest.
// With none, the answer is 200.
func (r *Receiver) Answer(script ...http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

// Requests returns what has arrived, in order.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// EventIDs returns the event id of each request, in order.
func (r *Receiver) EventIDs() []string { return Map(r.Requests(), Request.EventID) }

// Count returns how many requests have arrived.
func (r *Receiver) Count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.requests)
}

// Peak returns the most requests that were ever being answered at once.
func (r *Receiver) Peak() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}

// Connections returns how many connections were ever accepted.
func (r *Receiver) Connections() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.connections
}

// Wait waits for n requests or more, for as long as they keep coming, and returns all that have arrived.
func (r *Receiver) Wait(n int) []Request {
	r.t.Helper()
	for seen := r.Count(); seen < n; seen = r.Count() {
		if !poll(Patience, func() bool { return r.Count() > seen }) {
			r.t.Fatalf("waited %s for %d requests; %d arrived", Patience, n, seen)
		}
	}
	return r.Requests()
}

func (r *Receiver) serve(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	answer := r.record(Request{Method: request.Method, URI: request.RequestURI, Header: request.Header, Body: body})
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.inFlight--
	}()
	answer(w, request)
}

func (r *Receiver) record(request Request) http.HandlerFunc {
	r.mu.Lock()
	defer r.mu.Unlock()
	request.At = time.Now()
	r.requests = append(r.requests, request)
	r.inFlight++
	r.peak = max(r.peak, r.inFlight)
	if len(r.script) == 0 {
		return Status(http.StatusOK)
	}
	answer := r.script[0]
	if len(r.script) > 1 {
		r.script = r.script[1:]
	}
	return answer
}

func (r *Receiver) countConnection(_ net.Conn, state http.ConnState) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if state == http.StateNew {
		r.connections++
	}
}
