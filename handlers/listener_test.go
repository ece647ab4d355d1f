package handlers

import (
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
