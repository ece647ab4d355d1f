package harness

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
)

// AdminKey is every deployment's DOORSTEP_ADMIN_KEY.
const AdminKey = "admin-key-that-only-tests-use"

// Role is the value of `doorstep serve --role`.
type Role string

// The roles that a server can have.
const (
	All    Role = "all"
	API    Role = "api"
	Worker Role = "worker"
)

// Deployment is a database and a Redis, and the settings of the servers that run on them.
type Deployment struct {
	// Env is what each server starts with. It allows deliveries to loopback.
	Env Env

	t     testing.TB
	owner *cleanups
}

// Server is a `doorstep serve` process, and a client of its API that holds the admin key.
type Server struct {
	*Program
	*Client
	Deployment *Deployment
}

// NewDeployment makes an empty database and starts a Redis. No server runs until Start.
func NewDeployment(t testing.TB, env ...Env) *Deployment {
	t.Helper()
	return newDeployment(t, newCleanups(t), env...)
}

// Serve starts one server, with both roles, in a deployment of its own.
func Serve(t testing.TB, env ...Env) *Server {
	t.Helper()
	return NewDeployment(t, env...).Start(All)
}

var shared struct {
	once   sync.Once
	server *Server
}

// Shared returns the server, with default settings, that tests use when an organisation of their own
// is isolation enough. It must not be stopped. It does not sweep, so a lost wake fails the test.
func Shared(t testing.TB) *Server {
	t.Helper()
	shared.once.Do(func() {
		server := newDeployment(t, &suite.cleanups).Start(All)
		server.Deployment.StopSweeping()
		shared.server = server
	})
	require.NotNil(t, shared.server, "the shared server did not start")
	return &Server{
		Program:    shared.server.watchedBy(t),
		Client:     NewClient(t, shared.server.URL, AdminKey),
		Deployment: &Deployment{Env: shared.server.Deployment.Env, t: t, owner: newCleanups(t)},
	}
}

func newDeployment(t testing.TB, owner *cleanups, env ...Env) *Deployment {
	t.Helper()
	queues, err := stack.StartRedis(context.Background(), stack.RedisOptions{Dir: TempDir(t), Port: freePort()})
	require.NoError(t, err)
	owner.add(queues.Stop)

	return &Deployment{t: t, owner: owner, Env: Env{
		"DATABASE_URL":            NewDatabase(t, ""),
		"REDIS_URL":               queues.URL(),
		"DOORSTEP_ADMIN_KEY":      AdminKey,
		"DOORSTEP_ENCRYPTION_KEY": NewEncryptionKey(),
		"DOORSTEP_ALLOW_NETWORKS": "127.0.0.0/8,::1/128",
		// On a loaded machine, a connection can take longer than the default allows.
		"PGCONNECT_TIMEOUT": fmt.Sprint(Patience.Seconds()),
	}.With(env...)}
}

// Start starts a server, with the deployment's settings and these over them, and waits until it is ready.
func (d *Deployment) Start(role Role, env ...Env) *Server {
	d.t.Helper()
	settings := d.Env.With(Env{"DOORSTEP_LISTEN": FreeAddr()}).With(env...)
	process := launch(d.t, d.owner, Command{Args: []string{"serve", "--role", string(role)}, Env: settings})
	program := process.watchedBy(d.t)
	return &Server{Program: program, Client: program.WaitReady(settings["DOORSTEP_LISTEN"]), Deployment: d}
}

// WaitReady waits until the program serves on addr, and returns a client that holds the admin key.
func (p *Program) WaitReady(addr string) *Client {
	p.t.Helper()
	client := NewClient(p.t, "http://"+addr, AdminKey)
	Eventually(p.t, "the server to be ready", func() bool {
		require.False(p.t, p.Exited(), "the server ended before it was ready")
		response, err := client.Try(http.MethodGet, "/readyz", nil)
		return err == nil && response.Status == http.StatusOK
	})
	return client
}

// StopSweeping makes the sweep find nothing, so that work is done only if a worker is told of it.
// A server must have started.
func (d *Deployment) StopSweeping() {
	d.t.Helper()
	Exec(d.t, d.Env["DATABASE_URL"], `CREATE OR REPLACE FUNCTION doorstep.sweep() RETURNS TABLE (org_pk bigint, due_in float8)
		LANGUAGE plpgsql AS 'BEGIN END'`)
}

// Postgres opens a superuser's connection to the deployment's database.
func (d *Deployment) Postgres() *pgx.Conn {
	d.t.Helper()
	conn, err := pgx.Connect(d.t.Context(), d.Env["DATABASE_URL"])
	require.NoError(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Redis opens a client of the deployment's Redis.
func (d *Deployment) Redis() *redis.Client {
	d.t.Helper()
	options, err := redis.ParseURL(d.Env["REDIS_URL"])
	require.NoError(d.t, err)
	client := redis.NewClient(options)
	d.t.Cleanup(func() { _ = client.Close() })
	return client
}

// NewID returns a unique name that suits an organisation, an app or a database.
func NewID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:10]) }

// NewEncryptionKey returns a value for DOORSTEP_ENCRYPTION_KEY.
func NewEncryptionKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return base64.StdEncoding.EncodeToString(key)
}
