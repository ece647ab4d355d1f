package faults

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

func freePort(t *testing.T) int {
	t.Helper()
	return portOf(t, "//"+h.FreeAddr())
}

func portOf(t *testing.T, address string) int {
	t.Helper()
	port, err := strconv.Atoi(parseURL(t, address).Port())
	require.NoError(t, err)
	return port
}

func parseURL(t *testing.T, text string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(text)
	require.NoError(t, err)
	return parsed
}

func startRedis(t *testing.T, port int, args ...string) *stack.Redis {
	t.Helper()
	server, err := stack.StartRedis(t.Context(), stack.RedisOptions{Dir: h.TempDir(t), Port: port, Program: *redisProgram, Args: args})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	return server
}

// startDaemon runs a program whose first argument is a file with these settings, and waits until it listens.
func startDaemon(t *testing.T, port int, settings, program string, args ...string) *stack.Process {
	t.Helper()
	dir := h.TempDir(t)
	path := filepath.Join(dir, "settings")
	require.NoError(t, os.WriteFile(path, []byte(settings), 0o644)) //nolint:gosec // PgBouncer reads it as another user.
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), program, append([]string{path}, args...)...)
	cmd.Dir = dir
	process, err := stack.StartProcess(cmd, filepath.Join(dir, "log"), syscall.SIGQUIT)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, process.Stop()) })
	require.NoError(t, process.Await(t.Context(), func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && conn.Close() == nil
	}))
	return process
}

// startPgBouncer pools the database, by transaction, on fewer connections than Doorstep opens.
func startPgBouncer(t *testing.T, port int, databaseURL string) (process *stack.Process, pooledURL string) {
	t.Helper()
	database := parseURL(t, databaseURL)
	password, _ := database.User.Password()
	settings := fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s user=%s password=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
admin_users = postgres
pool_mode = transaction
default_pool_size = 4
server_round_robin = 1
`, database.Port(), database.User.Username(), password, port)
	if os.Geteuid() == 0 {
		settings += "user = nobody\n"
	}
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // where Debian keeps it, off a user's PATH
	}
	database.Host = fmt.Sprint("127.0.0.1:", port)
	return startDaemon(t, port, settings, program), database.String()
}

func redisClient(t *testing.T, server *stack.Redis) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: parseURL(t, server.URL()).Host})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// A link is a toxiproxy between Doorstep and one of its stores.
type link struct {
	t            *testing.T
	listen, host string
	proxy        *toxiproxy.Proxy
}

// interpose sends the connections of a setting's URL through a link.
func (tr *trial) interpose(variable string) *link {
	tr.t.Helper()
	target := parseURL(tr.t, tr.Env[variable])
	l := &link{t: tr.t, listen: h.FreeAddr(), host: target.Host}
	target.Host = l.listen
	tr.Env[variable] = target.String()
	l.open()
	tr.t.Cleanup(l.cut)
	return l
}

func (l *link) open() {
	l.t.Helper()
	l.proxy = toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), l.host, l.listen, l.host)
	require.NoError(l.t, l.proxy.Start())
}

// cut closes the link's connections and refuses new ones.
func (l *link) cut() { l.proxy.Stop() }

// The directions of a link.
const (
	requests = "upstream"
	replies  = "downstream"
)

// drop loses all that is sent in these directions, and closes nothing.
func (l *link) drop(directions ...string) {
	l.t.Helper()
	for _, direction := range directions {
		_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "timeout", "stream": "` + direction + `", "attributes": {"timeout": 0}}`))
		require.NoError(l.t, err)
	}
}

// silence is drop in both directions, and also keeps either side from learning that the other has closed.
func (l *link) silence() {
	l.t.Helper()
	l.drop(replies, requests)
	_, err := l.proxy.Toxics.AddToxicJson(strings.NewReader(`{"type": "slow_close", "attributes": {"delay": 60000}}`))
	require.NoError(l.t, err)
}

// mend ends a fault. The old connections do not come back.
func (l *link) mend() {
	l.cut()
	l.open()
}
