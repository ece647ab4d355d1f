package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"doorstep/sdk/webhook"
)

const (
	endpointSecret = "whsec_YmVuY2htYXJrLWVuZHBvaW50LXNlY3JldC0wMTIzNDU="
	slowAnswer     = 5 * time.Second
	longestAnswer  = 3 * time.Second // of those that vary
)

// A behaviour is how the endpoints under /faulty/ answer at the moment. All others are healthy.
type behaviour int32

const (
	healthy behaviour = iota
	slow              // takes the webhook, and answers after slowAnswer
	hanging           // never answers
	down              // answers 503
)

// A receiver answers webhooks with 204 and records the first arrival of each event at each endpoint.
type receiver struct {
	failEvery, verifyEvery int64
	answerIn               time.Duration
	answerSigma            float64
	origins                []string
	certificatePEM         []byte
	server                 *http.Server
	lean                   *fasthttp.Server // if set, it serves in its place

	fault                   atomic.Int32
	requests, faulted       atomic.Int64
	verified, badSignatures atomic.Int64
	ledger                  atomic.Pointer[ledger] // if set, it takes the arrivals in place of what follows

	mu         sync.Mutex
	arrivals   map[int]map[string]time.Duration // event number -> endpoint path -> latency
	firsts     map[string]time.Time             // endpoint path -> its first arrival
	times      []time.Time                      // of the distinct arrivals, in order
	duplicates int
}

func startReceiver(ctx context.Context, w workload) (*receiver, error) {
	r := &receiver{
		failEvery: int64(w.failEvery), verifyEvery: int64(w.verifyEvery), answerIn: w.answerIn, answerSigma: w.answerSigma,
		arrivals: map[int]map[string]time.Duration{}, firsts: map[string]time.Time{},
	}
	r.server = &http.Server{Handler: r, ErrorLog: log.New(io.Discard, "", 0)} //nolint:gosec // On loopback, and a timeout would add a timer to each request.
	serve := r.server.Serve
	if w.lean && !w.https && w.failEvery == 0 && w.verifyEvery == 0 {
		r.lean = r.leanServer()
		serve = r.lean.Serve
	}
	hosts := make([]net.IP, w.hosts)
	for i := range hosts {
		hosts[i] = net.ParseIP(fmt.Sprintf("127.0.%d.%d", i/250, 1+i%250))
	}
	scheme, secure := "http://", func(l net.Listener) net.Listener { return l }
	if w.https {
		certificate, pem, err := selfSigned(hosts)
		if err != nil {
			return nil, err
		}
		config := &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
		r.certificatePEM = pem
		scheme, secure = "https://", func(l net.Listener) net.Listener { return tls.NewListener(l, config) }
	}
	for _, host := range hosts {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", host.String()+":0")
		if err != nil {
			r.close()
			return nil, err
		}
		r.origins = append(r.origins, scheme+listener.Addr().String())
		go serve(secure(listener)) //nolint:errcheck // It returns only when closed.
	}
	return r, nil
}

func (r *receiver) close() {
	_ = r.server.Close()
	if r.lean != nil {
		_ = r.lean.Shutdown()
	}
}

// url returns the address of the nth endpoint.
func (r *receiver) url(n int, faulty bool) string {
	origin := r.origins[n%len(r.origins)]
	if faulty {
		origin += "/faulty"
	}
	return fmt.Sprintf("%s/%d", origin, n)
}

func (r *receiver) setFault(b behaviour) { r.fault.Store(int32(b)) }

func (r *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // a body cut short has no marker, or is sent again
	now, n := time.Now(), r.requests.Add(1)
	fault := healthy
	if strings.HasPrefix(req.URL.Path, "/faulty/") {
		fault = behaviour(r.fault.Load())
	}
	if fault != healthy {
		r.faulted.Add(1)
	}
	switch {
	case fault == hanging:
		<-req.Context().Done()
		panic(http.ErrAbortHandler) // returning would answer 200
	case fault == down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.failEvery > 0 && n%r.failEvery == 0:
		w.WriteHeader(http.StatusInternalServerError)
	case !r.record(body, req.URL.Path, now):
		http.Error(w, "no marker", http.StatusBadRequest)
	default:
		if r.verifyEvery > 0 && n%r.verifyEvery == 0 {
			r.verify(body, req.Header)
		}
		if fault == slow {
			sleep(req.Context(), slowAnswer)
		} else if r.answerIn > 0 {
			sleep(req.Context(), r.answerTime())
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

// answerTime is answerIn, or with a sigma a log-normal time that has it as its median.
func (r *receiver) answerTime() time.Duration {
	if r.answerSigma == 0 {
		return r.answerIn
	}
	drawn := float64(r.answerIn) * math.Exp(r.answerSigma*rand.NormFloat64())
	return time.Duration(min(drawn, float64(longestAnswer)))
}

func (r *receiver) verify(body []byte, header http.Header) {
	if _, err := webhook.ParseEvent(body, header, endpointSecret); err == nil {
		r.verified.Add(1)
	} else if r.badSignatures.Add(1) == 1 {
		log.Print("first bad signature: ", err)
	}
}

func (r *receiver) record(body []byte, path string, now time.Time) bool {
	seq, sent, ok := readMark(body)
	if !ok {
		return false
	}
	if l := r.ledger.Load(); l != nil {
		l.arrive(seq, path)
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.arrivals[seq] == nil {
		r.arrivals[seq] = map[string]time.Duration{}
	}
	if _, seen := r.arrivals[seq][path]; seen {
		r.duplicates++
		return true
	}
	r.arrivals[seq][path], r.times = now.Sub(sent), append(r.times, now)
	if _, seen := r.firsts[path]; !seen {
		r.firsts[path] = now
	}
	return true
}

// latencies returns one entry for each distinct delivery of the given events.
func (r *receiver) latencies(seqs []int) (all []time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, seq := range seqs {
		for _, latency := range r.arrivals[seq] {
			all = append(all, latency)
		}
	}
	return all
}

// A tally is what has arrived so far, at all endpoints.
type tally struct {
	endpoints, delivered, duplicates int
	allServed                        time.Time // when the last of those endpoints got its first webhook
	last                             time.Time
}

func (r *receiver) tally() tally {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := tally{endpoints: len(r.firsts), delivered: len(r.times), duplicates: r.duplicates}
	if t.delivered > 0 {
		t.last = r.times[t.delivered-1]
	}
	for _, first := range r.firsts {
		if first.After(t.allServed) {
			t.allServed = first
		}
	}
	return t
}
