package faults

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// An exchange is a request on a connection of its own, which the test need not finish sending or reading.
type exchange struct {
	t      testing.TB
	conn   net.Conn
	status int
}

// smallBuffers keeps the kernel from taking a whole page off the server's hands, as it can with the
// huge segments of loopback, by which it sizes the sender's buffer.
func smallBuffers(_, _ string, conn syscall.RawConn) (err error) {
	unusable := conn.Control(func(socket uintptr) {
		err = cmp.Or(
			syscall.SetsockoptInt(int(socket), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1400),
			syscall.SetsockoptInt(int(socket), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 16<<10))
	})
	return cmp.Or(unusable, err)
}

func begin(t testing.TB, method, url, key, rest string) *exchange {
	t.Helper()
	host, path, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
	conn, err := (&net.Dialer{Control: smallBuffers}).DialContext(t.Context(), "tcp", host)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*h.Patience)))
	_, err = fmt.Fprintf(conn, "%s /%s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n%s", method, path, host, key, rest)
	require.NoError(t, err)
	return &exchange{t: t, conn: conn}
}

// await reads the answer's head, and leaves its body unread.
func (e *exchange) await() *exchange {
	e.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(e.conn), nil) //nolint:bodyclose // Closing would read it.
	require.NoError(e.t, err)
	if e.status = response.StatusCode; e.status == http.StatusServiceUnavailable {
		assert.NotEmpty(e.t, response.Header.Get("Retry-After"))
	}
	return e
}

func upload(t testing.TB, url, key, header, start string) *exchange {
	t.Helper()
	return begin(t, http.MethodPost, url, key, header+"\r\n\r\n"+start)
}

func startReading(t testing.TB, url, key string) *exchange {
	t.Helper()
	return begin(t, http.MethodGet, url, key, "\r\n").await()
}

func TestOversizedBodyIsRefusedBeforeItEnds(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for headers, start := range map[string]string{
		"Content-Length: 1000000000000": strings.Repeat(" ", 16<<10),
		"Transfer-Encoding: chunked":    "10000000\r\n" + strings.Repeat(" ", 2*mebibyte),
	} {
		assert.Equal(t, http.StatusRequestEntityTooLarge, upload(t, app.URL+"/events", h.AdminKey, headers, start).await().status, headers)
	}
}

func TestSlowSendersCannotHoldTheServer(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	app := server.NewApp()
	var stalled []*exchange
	stall := func(path, key string) {
		for range 40 { // more than there is room for
			stalled = append(stalled, upload(t, app.URL+path, key, fmt.Sprint("Content-Length: ", mebibyte), strings.Repeat(" ", 16<<10)))
		}
	}

	stall("/webhook-endpoints", server.NewKey("customer", h.JSON{"app_id": app.ID}))
	app.Publish("large", textOfSize(mebibyte))
	stall("/events", h.AdminKey)
	app.Publish("small", "1")

	seen := map[int]bool{}
	for _, e := range stalled {
		seen[e.await().status] = true
	}
	assert.Equal(t, []int{http.StatusRequestTimeout, http.StatusServiceUnavailable}, slices.Sorted(maps.Keys(seen)))
	app.Publish("large", textOfSize(mebibyte))
}

func TestSlowReadersHoldOnlyTheirOwnAppsShare(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	app := server.NewApp()
	for range 4 {
		app.Publish("large", textOfSize(mebibyte))
	}
	key := server.NewKey("feed", h.JSON{"app_id": app.ID})
	var readers []*exchange
	for len(readers) == 0 || readers[len(readers)-1].status == http.StatusOK {
		require.Less(t, len(readers), 20, "pages of 4 MiB that wait to be read")
		readers = append(readers, startReading(t, app.URL+"/events", key))
	}
	assert.Equal(t, http.StatusServiceUnavailable, readers[len(readers)-1].status)
	app.Get("/events").Expect(http.StatusOK)

	for _, reader := range readers {
		require.NoError(t, reader.conn.Close())
	}
	h.Eventually(t, "their room to be given back", func() bool { return app.As(key).Get("/events").Status == http.StatusOK })
}
