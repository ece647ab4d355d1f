package stack

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPortIsFreeUntilSomethingListens(t *testing.T) {
	port, err := FreePort()
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address(port))
	require.NoError(t, err)
	defer listener.Close()
	_, err = TryPort(port)
	require.Error(t, err)
}
