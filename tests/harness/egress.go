package harness

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"doorstep/stack"
)

// ProxyUser is the one user of an EgressProxy.
const ProxyUser = "doorstep"

// An EgressProxy is a real proxy on loopback.
type EgressProxy struct {
	t       testing.TB
	process *stack.Process
	log     string
}

// StartTinyproxy starts an HTTP proxy that asks for the password.
func StartTinyproxy(t testing.TB, addr, password string) *EgressProxy {
	t.Helper()
	host, port, _ := net.SplitHostPort(addr)
	config := filepath.Join(TempDir(t), "tinyproxy.conf")
	text := fmt.Sprintf("Listen %s\nPort %s\nTimeout 60\nLogLevel Connect\nBasicAuth %s %s\n", host, port, ProxyUser, password)
	require.NoError(t, os.WriteFile(config, []byte(text), 0o600))
	return startEgressProxy(t, addr, "tinyproxy", "-d", "-c", config)
}

// StartSOCKS starts a SOCKS5 server that asks for the password.
func StartSOCKS(t testing.TB, addr, password string) *EgressProxy {
	t.Helper()
	host, port, _ := net.SplitHostPort(addr)
	return startEgressProxy(t, addr, "microsocks", "-i", host, "-p", port, "-u", ProxyUser, "-P", password)
}

func startEgressProxy(t testing.TB, addr, name string, args ...string) *EgressProxy {
	t.Helper()
	program, err := exec.LookPath(name)
	require.NoError(t, err, "find %s; make test installs it", name)
	proxy := &EgressProxy{t: t, log: filepath.Join(TempDir(t), name+".log")}
	proxy.process, err = stack.StartProcess(exec.CommandContext(context.Background(), program, args...), proxy.log, syscall.SIGKILL)
	require.NoError(t, err)
	t.Cleanup(proxy.Stop)
	require.NoError(t, proxy.process.Await(t.Context(), func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
		return err == nil && conn.Close() == nil
	}))
	return proxy
}

// Stop ends the proxy and its tunnels.
func (p *EgressProxy) Stop() { _ = p.process.Stop() } // it is killed, which is no clean exit

// Log returns what the proxy has logged, which names each tunnel's target.
func (p *EgressProxy) Log() string {
	p.t.Helper()
	log, err := os.ReadFile(p.log)
	require.NoError(p.t, err)
	return string(log)
}
