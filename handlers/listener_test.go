package handlers

import (
	"io"
	"log/slog"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A shortListener has no descriptor for its first few connections.
type shortListener struct {
	net.Listener
	failures int
}

func (l *shortListener) Accept() (net.Conn, error) {
	if l.failures > 0 {
		l.failures--
		return nil, &net.OpError{Op: "accept", Err: os.NewSyscallError("accept4", syscall.EMFILE)}
	}
	return l.Listener.Accept()
}

func TestAcceptOutlastsALackOfDescriptors(t *testing.T) {
	tcp, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener := LimitClients(&shortListener{Listener: tcp, failures: 3}, 8, slog.New(slog.DiscardHandler))
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", tcp.Addr().String())
	require.NoError(t, err)
	defer client.Close()

	accepted, err := listener.Accept()
	require.NoError(t, err)
	defer accepted.Close()
	assert.Equal(t, client.LocalAddr().String(), accepted.RemoteAddr().String())

	require.NoError(t, listener.Close())
	_, err = listener.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
}

func TestRequestThatIsNotReadYetKeepsItsPlace(t *testing.T) {
	tcp, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	const onePlace = 3
	listener := LimitClients(tcp, onePlace, slog.New(slog.DiscardHandler))
	defer listener.Close()
	ask := func() net.Conn {
		client, err := new(net.Dialer).DialContext(t.Context(), "tcp", tcp.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { _ = client.Close() })
		_, err = io.WriteString(client, "GET")
		require.NoError(t, err)
		return client
	}
	ask()
	unread, err := listener.Accept()
	require.NoError(t, err)
	defer unread.Close()

	go func() {
		if accepted, err := listener.Accept(); err == nil {
			_ = accepted.Close()
		}
	}()
	refusal, err := io.ReadAll(ask())
	require.NoError(t, err)
	assert.Contains(t, string(refusal), "HTTP/1.1 503")
	request := make([]byte, 3)
	_, err = io.ReadFull(unread, request)
	require.NoError(t, err)
	assert.Equal(t, "GET", string(request))
}
