package send

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"

	"doorstep/models"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

// nameserver answers every name with the addresses, and returns where it listens. With none it is silent.
func nameserver(t *testing.T, addresses ...string) string {
	t.Helper()
	conn, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		packet := make([]byte, 1500)
		for n, from, err := conn.ReadFrom(packet); err == nil; n, from, err = conn.ReadFrom(packet) {
			var query dnsmessage.Message
			if len(addresses) > 0 && query.Unpack(packet[:n]) == nil {
				reply, _ := answer(query, addresses).Pack() // a failure shows as silence
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
	return conn.LocalAddr().String()
}

func answer(query dnsmessage.Message, addresses []string) *dnsmessage.Message {
	reply := &dnsmessage.Message{Header: query.Header, Questions: query.Questions}
	reply.Response = true
	reply.Authoritative = true
	question := query.Questions[0]
	header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
	for _, text := range addresses {
		switch address := netip.MustParseAddr(text); {
		case address.Is4() && question.Type == dnsmessage.TypeA:
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AResource{A: address.As4()}})
		case address.Is6() && question.Type == dnsmessage.TypeAAAA:
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: header, Body: &dnsmessage.AAAAResource{AAAA: address.As16()}})
		}
	}
	return reply
}

// resolver stands in for a resolv.conf with two nameservers. The first gets the questions with which a lookup starts,
// and the second those that Go asks once it has waited the system's timeout, 5 s by default.
func resolver(first, second string) *net.Resolver {
	start := sync.OnceValue(time.Now)
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		server := first
		if time.Since(start()) > 900*time.Millisecond {
			server = second
		}
		return new(net.Dialer).DialContext(ctx, "udp", server)
	}}
}

// namedReceiver listens on 127.0.0.1, and has a URL that only the test's nameservers know.
func namedReceiver(t *testing.T) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", "receiver.test.", 1), requests
}

func attempt(guard models.Guard, url string, timeoutSeconds int) *models.Report {
	sender := New(guard, nil, "x-doorstep", 16)
	defer sender.Close()
	route := &models.Route{URL: url, Format: models.BuiltInFormats[models.PlainFormat]}
	route.Retry.TimeoutSeconds = &timeoutSeconds
	event := &models.Event{ID: models.NewEventID(), Type: "invoice.paid", Data: []byte("1")}
	return sender.Send(&models.Lease{Route: route, Event: event}, models.Credentials{Secrets: []string{models.NewSecret()}})
}

func TestASilentFirstNameserverIsPassed(t *testing.T) {
	t.Parallel()
	url, _ := namedReceiver(t)
	newGuard := func() models.Guard {
		return models.Guard{Allowed: loopback, Resolver: resolver(nameserver(t), nameserver(t, "127.0.0.1"))}
	}
	var saving sync.WaitGroup
	defer saving.Wait()
	guard := newGuard()
	saving.Go(func() {
		_, err := guard.Target(t.Context(), url)
		assert.NoError(t, err, "saving the URL")
	})
	report := attempt(newGuard(), url, 10)
	assert.Equal(t, models.ReportDelivered, report.Kind, report.Error)
}

func TestATimeoutDuringTheLookupBlamesDNS(t *testing.T) {
	t.Parallel()
	url, _ := namedReceiver(t)
	silent := nameserver(t)
	report := attempt(models.Guard{Allowed: loopback, Resolver: resolver(silent, silent)}, url, 1)
	assert.Equal(t, "DNS: the host name could not be looked up within 1 s", report.Error)
}

func TestEachAddressOfAHostIsCheckedAndTried(t *testing.T) {
	t.Parallel()
	only := func(network string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(network)} }
	for name, c := range map[string]struct {
		addresses []string
		allowed   []netip.Prefix
		failure   string
	}{
		"nothing listens on IPv6":         {[]string{"::1", "127.0.0.1"}, loopback, ""},
		"the first is refused":            {[]string{"127.0.0.2", "127.0.0.1"}, only("127.0.0.1/32"), ""},
		"the other family is refused":     {[]string{"::1", "127.0.0.1"}, only("127.0.0.1/32"), ""},
		"the one that listens is refused": {[]string{"::1", "127.0.0.1"}, only("::1/128"), "refused"},
		"all are refused":                 {[]string{"::1", "127.0.0.1"}, nil, models.ErrNotPublic.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, requests := namedReceiver(t)
			server := nameserver(t, c.addresses...)
			report := attempt(models.Guard{Allowed: c.allowed, Resolver: resolver(server, server)}, url, 10)
			if c.failure == "" {
				assert.Equal(t, models.ReportDelivered, report.Kind, report.Error)
			} else {
				assert.Contains(t, report.Error, c.failure)
				assert.Zero(t, requests.Load())
			}
		})
	}
}
