package faults

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const (
	memoryLimitMB = 512
	clients       = 200
)

// BenchmarkMemory reports the peak resident memory of one process with both roles. See make memory.
func BenchmarkMemory(b *testing.B) {
	for _, scenario := range []struct {
		name string
		run  func(*testing.B, *h.Server)
	}{{"LargeEvents", largeEvents}, {"BadRequests", floodOfBadRequests}, {"SlowReaders", slowReaders}} {
		b.Run(scenario.name, func(b *testing.B) {
			server := h.Serve(b)
			scenario.run(b, server)
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.PID()))
			require.NoError(b, err)
			kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			require.NoError(b, err)
			b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
			assert.Less(b, kibibytes*1024/1e6, float64(memoryLimitMB))
		})
	}
}

// largestEvent holds a mebibyte that does not compress.
func largestEvent() string {
	noise := make([]byte, mebibyte)
	_, _ = rand.Read(noise)
	return h.EventBody("large", `"`+base64.StdEncoding.EncodeToString(noise)[:mebibyte-2]+`"`)
}

// postPatiently repeats a request for as long as it is asked to.
func postPatiently(b *testing.B, client *h.Client, path, body string) *h.Response {
	for {
		response := client.Post(path, body)
		if response.Status != http.StatusServiceUnavailable {
			return response
		}
		require.NotEmpty(b, response.Header.Get("Retry-After"))
		time.Sleep(time.Second)
	}
}

// largeEvents has each publisher send 1 MiB events, for 100 endpoints that take two seconds each.
func largeEvents(b *testing.B, server *h.Server) {
	const orgs, endpointsEach, eventsEach = 50, 2, 3
	var arrived atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		time.Sleep(2 * time.Second)
		if _, err := io.Copy(io.Discard, request.Body); err == nil {
			arrived.Add(1)
		}
	}))
	defer receiver.Close()
	apps := make([]*h.App, orgs)
	for i := range apps {
		apps[i] = server.NewApp(h.Ceilings(100, 0), h.Retries(1, 1, 1))
		for range endpointsEach {
			apps[i].AddEndpoint(receiver.URL)
		}
	}
	event := largestEvent()
	h.Concurrently(b, clients, func(i int) bool {
		for range eventsEach {
			postPatiently(b, apps[i%orgs].Client, "/events", event).Expect(http.StatusAccepted)
		}
		return true
	})
	h.EventuallyWithin(b, 5*time.Minute, "every delivery", func() bool { return arrived.Load() >= clients*eventsEach*endpointsEach })
}

// floodOfBadRequests sends each bad request from many clients at once, compressed, which costs them nothing.
func floodOfBadRequests(b *testing.B, server *h.Server) {
	packed := server.NewApp().WithHeader("Content-Encoding", "gzip")
	all := badRequests()
	all["500 MiB"] = badRequest{"/events", strings.Repeat(" ", 500*mebibyte), 413, "1 MiB"}
	var slowest time.Duration
	for _, c := range all {
		body, start := zipped(c.body), time.Now()
		packed.Post(c.path, body).Problem(c.status)
		slowest = max(slowest, time.Since(start))
		h.Concurrently(b, clients, func(int) h.Problem { return postPatiently(b, packed, c.path, body).Problem(c.status) })
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-refusal-ms")
}

// slowReaders ask for pages of 4 MiB and read none of the body.
func slowReaders(b *testing.B, server *h.Server) {
	app, event := server.NewApp(), largestEvent()
	for range 4 {
		app.Post("/events", event).Expect(http.StatusAccepted)
	}
	h.Concurrently(b, clients, func(i int) int {
		return startReading(b, app.URL+[]string{"/events", "/webhook/deliveries"}[i%2], h.AdminKey).status
	})
	app.Publish("small", "1")
}
