package harness

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Proxy is an address that leads to a server and can be moved to another, as a floating address can.
type Proxy struct {
	// URL is the server's, with the proxy's address.
	URL string

	t      testing.TB
	target atomic.Pointer[string]
}

// A Tap sees each piece that a client sends, and must call pass for it to go on.
type Tap func(sent []byte, pass func())

// NewProxy stands in front of the server at a URL. tap may be nil.
func NewProxy(t testing.TB, serverURL string, tap Tap) *Proxy {
	t.Helper()
	listener, err := listen(FreeAddr())
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	own, err := url.Parse(serverURL)
	require.NoError(t, err)
	own.Host = listener.Addr().String()
	p := &Proxy{URL: own.String(), t: t}
	p.Move(serverURL)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, tap)
		}
	}()
	return p
}

// Move sends new connections to another server. Those that are open stay where they are.
func (p *Proxy) Move(serverURL string) {
	p.t.Helper()
	target, err := url.Parse(serverURL)
	require.NoError(p.t, err)
	p.target.Store(&target.Host)
}

func (p *Proxy) serve(client net.Conn, tap Tap) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(p.t.Context(), "tcp", *p.target.Load())
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(tappedWriter{server, tap}, client) // either side's end ends both
	}()
	_, _ = io.Copy(client, server)
}

type tappedWriter struct {
	server io.Writer
	tap    Tap
}

func (w tappedWriter) Write(sent []byte) (n int, err error) {
	if w.tap == nil {
		return w.server.Write(sent)
	}
	w.tap(sent, func() { n, err = w.server.Write(sent) })
	return n, err
}
