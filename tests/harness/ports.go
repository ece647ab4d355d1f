package harness

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync/atomic"

	"doorstep/stack"
)

// Ports come from below the range that the kernel hands out, so that no other listener or outgoing
// connection takes one between the moment it is chosen and the moment its server starts. Each test
// binary begins at its own place in the range.
const (
	firstPort      = 12_000
	portCount      = 20_000
	portsPerBinary = 500
)

var portsTaken atomic.Int64

// FreeAddr returns a loopback host:port that nothing listens on and that no other test is given.
func FreeAddr() string { return loopback(freePort()) }

func freePort() int {
	for {
		port := firstPort + (os.Getpid()*portsPerBinary+int(portsTaken.Add(1)))%portCount
		if _, err := stack.TryPort(port); err == nil {
			return port
		}
	}
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func listen(addr string) (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", addr)
}
