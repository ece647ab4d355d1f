package faults

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// A process with fewDescriptors holds fewer than manyClients.
const (
	fewDescriptors = "256"
	manyClients    = 60
)

func TestIdleConnectionsMakeWay(t *testing.T) {
	t.Parallel()
	const probe = "GET /healthz HTTP/1.1\r\nHost: doorstep\r\n"
	server := h.Serve(t, h.Env{h.Descriptors: "1024"})
	for name, sent := range map[string]string{
		"silent":             "",
		"kept alive":         probe + "\r\n",
		"stopped halfway":    probe,
		"left open at close": probe + "Connection: close\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			conns := make([]net.Conn, 1100)
			for i := range conns {
				conns[i] = connect(t, server, sent)
			}
			app, receiver := h.NewClient(t, server.URL, h.AdminKey).NewApp(), h.NewReceiver(t)
			assert.Equal(t, http.StatusOK, startReading(t, server.URL+"/readyz", "").status)
			app.AddEndpoint(receiver.URL)
			delivery := app.WaitLog(app.Publish("invoice.paid", `1`), 1)
			assert.Equal(t, []string{"delivered"}, delivery.Outcomes())

			answer, err := io.ReadAll(conns[0])
			require.NoError(t, err, "the oldest is closed")
			assert.NotContains(t, string(answer), "408", "and not by its timeout")
			if sent == "" {
				newest := &exchange{t: t, conn: conns[len(conns)-1]}
				_, err := io.WriteString(newest.conn, probe+"\r\n")
				require.NoError(t, err)
				assert.Equal(t, http.StatusOK, newest.await().status)
			}
		})
	}
	assert.Contains(t, server.Output(), "too many connections")
	assert.NotContains(t, server.Output(), "too many open files")
}

func TestMoreReceiversThanDescriptorsUseNoAttempt(t *testing.T) {
	t.Parallel()
	const orgs, endpoints = 15, 100
	server := h.Serve(t, h.Env{h.Descriptors: "1024"})
	receiver := h.NewReceiver(t, h.Slow(2*time.Second))
	apps := h.Concurrently(t, orgs, func(int) *h.App {
		app := server.NewApp(h.Ceilings(endpoints, 0))
		for i := range endpoints {
			app.AddEndpoint(receiver.URL + "/" + strconv.Itoa(i))
		}
		return app
	})
	events := h.Map(apps, func(app *h.App) string { return app.Publish("invoice.paid", `1`) })
	for i, app := range apps {
		for _, delivery := range app.WaitStatus(events[i], "delivered").Deliveries {
			require.Equal(t, 1, delivery.Attempts)
		}
	}
	assert.Equal(t, orgs*endpoints, receiver.Count())
	assert.NotContains(t, server.Output(), "short of file descriptors")
}

func connect(t *testing.T, server *h.Server, sent string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(server.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(h.Patience)))
	_, err = io.WriteString(conn, sent)
	require.NoError(t, err)
	return conn
}

func TestBusyConnectionsAreKeptAndNewOnesRefused(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{h.Descriptors: fewDescriptors})
	app := server.NewApp()
	polls := make([]*exchange, manyClients)
	for i := range polls {
		polls[i] = begin(t, http.MethodGet, app.URL+"/events?wait=60", h.AdminKey, "\r\n")
	}
	assert.Equal(t, http.StatusServiceUnavailable, polls[manyClients-1].await().status)
	assert.Equal(t, "overloaded", server.Get("/healthz").Problem(http.StatusServiceUnavailable).Code)

	h.Query[string](t, server.Deployment.Env["DATABASE_URL"], "SELECT doorstep.publish($1, 'invoice.paid', '1')", app.ID)
	for _, poll := range polls[:manyClients/2] {
		assert.Equal(t, http.StatusOK, poll.await().status)
	}
	app.Publish("invoice.paid", `2`)
}

func TestClientsThatNeverRestLetOthersIn(t *testing.T) {
	t.Parallel()
	server := h.Serve(t, h.Env{h.Descriptors: fewDescriptors})
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+"/healthz", nil)
	require.NoError(t, err)

	var served atomic.Int64
	for range manyClients {
		clients.Go(func() {
			transport := &http.Transport{}
			defer transport.CloseIdleConnections()
			count := sync.OnceFunc(func() { served.Add(1) })
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				if response, err := transport.RoundTrip(request.Clone(ctx)); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
					if response.StatusCode == http.StatusOK {
						count()
					}
				}
			}
		})
	}
	h.Eventually(t, "every client to be served", func() bool { return served.Load() == manyClients })
}
