package send

import (
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func leaseFor(endpoint, url string, timeoutSeconds int) *models.Lease {
	route := &models.Route{URL: url, Format: models.BuiltInFormats[models.PlainFormat]}
	route.SealedFor = endpoint
	route.Retry.TimeoutSeconds = &timeoutSeconds
	return &models.Lease{Route: route, Event: &models.Event{Data: []byte("{}")}}
}

func TestEndpointsOwnConnectionsStayWithinTheirShare(t *testing.T) {
	t.Parallel()
	for _, offerHTTP2 := range []bool{false, true} {
		var open, opened atomic.Int64
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		server.EnableHTTP2 = offerHTTP2
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
				opened.Add(1)
			case http.StateClosed:
				open.Add(-1)
			default:
			}
		}
		server.StartTLS()
		t.Cleanup(server.Close)
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		credentials := models.Credentials{Secrets: []string{"secret"}, TLS: &models.TLS{CA: string(ca)}}

		const idle, endpoints = 16, 12
		sender := New(models.Guard{Allowed: loopback}, nil, "x-doorstep", idle)
		for i := range 2 * endpoints {
			report := sender.Send(leaseFor(strconv.Itoa(i/2), server.URL, 30), credentials)
			require.Equal(t, models.ReportDelivered, report.Kind, report.Error)
		}
		assert.GreaterOrEqual(t, opened.Load(), int64(endpoints))
		assert.Less(t, opened.Load(), int64(2*endpoints), "an endpoint uses its connection again")
		assert.Eventually(t, func() bool { return open.Load() <= idle/4 }, 30*time.Second, 5*time.Millisecond)
		sender.Close()
		assert.Eventually(t, func() bool { return open.Load() == 0 }, 30*time.Second, 5*time.Millisecond)
	}
}

func TestASilentProxyIsAFaultUntilItIsAskedForATunnel(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // the kernel accepts for it
	require.NoError(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	for scheme, want := range map[string]models.ReportKind{
		"socks5": models.ReportFault, "https": models.ReportFault, "http": models.ReportFailed,
	} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			proxy, err := ParseProxy(scheme + "://" + silent.Addr().String())
			require.NoError(t, err)
			sender := New(models.Guard{Allowed: loopback}, proxy, "x-doorstep", 16)
			report := sender.Send(leaseFor("", "http://"+silent.Addr().String(), 2), models.Credentials{Secrets: []string{"secret"}})
			assert.Equal(t, want, report.Kind, report.Error)
		})
	}
}
