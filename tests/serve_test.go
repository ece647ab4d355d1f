package tests

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	stripe "github.com/stripe/stripe-go/v87/webhook"

	h "doorstep/tests/harness"
)

func TestBadSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	good := h.NewDeployment(t).Env.With(h.Env{"DOORSTEP_LISTEN": h.FreeAddr()})
	for _, c := range [][2]string{
		{"DATABASE_URL", ""}, {"DATABASE_URL", "postgres://user:hidden@127.0.0.1:port/"},
		{"REDIS_URL", ""}, {"REDIS_URL", "hidden"},
		{"DOORSTEP_ADMIN_KEY", ""}, {"DOORSTEP_ADMIN_KEY", "hidden-but-only-23-long"},
		{"DOORSTEP_ENCRYPTION_KEY", ""}, {"DOORSTEP_ENCRYPTION_KEY", "hidden00"},
		{"DOORSTEP_LISTEN", "nowhere"}, {"DOORSTEP_LISTEN", strings.TrimPrefix(h.NewReceiver(t).URL, "http://")},
		{"DOORSTEP_PUBLIC_URL", "no-scheme"}, {"DOORSTEP_ALLOW_NETWORKS", "127.0.0.1/99"}, {"DOORSTEP_HEADER_PREFIX", "two words"},
		{"DOORSTEP_RETRY", "eager"}, {"DOORSTEP_MAX_ENDPOINTS", "many"}, {"DOORSTEP_PER_MINUTE", "-1"},
		{"DOORSTEP_MAX_IN_FLIGHT", "0"}, {"DOORSTEP_INLINE_MAX", "-1"},
		{"DOORSTEP_SWEEP_INTERVAL", "0s"}, {"DOORSTEP_HEALTH_INTERVAL", "15"}, {"DOORSTEP_WARN_AFTER", "soon"},
		{"DOORSTEP_DISABLE_AFTER", "-1h"}, {"DOORSTEP_RETENTION", "1 month"}, {"DOORSTEP_SMTP_URL", "hidden"},
	} {
		name, value := c[0], c[1]
		t.Run(name, func(t *testing.T) {
			program := h.Launch(t, h.Command{Args: []string{"serve"}, Env: good.With(h.Env{name: value})})
			assert.Positive(t, program.ExitCode())
			assert.Contains(t, program.Output(), name)
			assert.NotContains(t, program.Output(), "hidden")
		})
	}
	program := h.Launch(t, h.Command{Args: []string{"serve", "--role", "chef"}, Env: good})
	assert.Positive(t, program.ExitCode())
	assert.Contains(t, program.Output(), "role")
}

func TestOperatorsDefaultsFromADotEnvFile(t *testing.T) {
	t.Parallel()
	dir, addr, receiver := h.TempDir(t), h.FreeAddr(), h.NewReceiver(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".env"), []byte(`
DOORSTEP_RETRY=brief
DOORSTEP_MAX_ENDPOINTS=1
DOORSTEP_PER_MINUTE=111
DOORSTEP_MAX_IN_FLIGHT=5
DOORSTEP_HEADER_PREFIX=x-acme
`), 0o600))
	env := h.NewDeployment(t).Env.With(h.Env{"DOORSTEP_LISTEN": addr, "DOORSTEP_PER_MINUTE": "222"})
	app := h.Launch(t, h.Command{Args: []string{"serve"}, Env: env, Dir: dir}).WaitReady(addr).NewApp(h.JSON{"limits": h.JSON{"max_in_flight": 7}})
	assert.Equal(t, h.Limits{MaxEndpoints: 1, PerMinute: 222, MaxInFlight: 7}, app.Org().Limits)
	assert.Equal(t, "brief", app.Org().Retry.Preset)

	endpoint := app.AddEndpoint(receiver.URL)
	app.Post("/webhook-endpoints", h.JSON{"url": receiver.URL}).Problem(http.StatusConflict)
	request := deliver(t, app, receiver)
	require.NoError(t, stripe.ValidatePayload(request.Body, request.Header.Get("X-Acme-Signature"), endpoint.Secret))
	assert.Equal(t, request.EventID(), request.Header.Get("X-Acme-Event-Id"))
	assert.Empty(t, request.Header.Get("X-Doorstep-Signature"))
}

func TestServersStartTogetherOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	deployment, roles := h.NewDeployment(t), []h.Role{h.All, h.API, h.Worker}
	for i, server := range h.Concurrently(t, len(roles), func(i int) *h.Server { return deployment.Start(roles[i]) }) {
		server.WithKey("").Get("/healthz").Expect(http.StatusOK)
		server.WithKey("").Get("/readyz").Expect(http.StatusOK)
		assert.Equal(t, roles[i] != h.Worker, server.Get("/v1/orgs").Status == http.StatusOK, roles[i])
		server.Stop()
		for line := range strings.Lines(server.Output()) {
			assert.True(t, json.Valid([]byte(line)), "not a structured log line: %s", line)
		}
	}
	var elsewhere int
	require.NoError(t, deployment.Postgres().QueryRow(t.Context(), "SELECT count(*) FROM pg_class WHERE relnamespace = 'public'::regnamespace").Scan(&elsewhere))
	assert.Zero(t, elsewhere, "Doorstep keeps to its own schema")
}

func TestStopLetsARunningAttemptFinish(t *testing.T) {
	t.Parallel()
	held, release := h.Gate(200)
	server, receiver := h.Serve(t), h.NewReceiver(t, held)
	app := server.NewApp(h.RetriesWithTimeout(60))
	app.AddEndpoint(receiver.URL)
	ids := []string{app.Publish("invoice.paid", `1`), app.Publish("invoice.paid", `2`, h.JSON{"inline": false})}
	receiver.Wait(2)
	server.Signal(syscall.SIGTERM)
	h.Eventually(t, "the server not to be ready", func() bool {
		answer, err := server.Try(http.MethodGet, "/readyz", nil)
		return err != nil || answer.Status == http.StatusServiceUnavailable
	})
	release()
	assert.Zero(t, server.ExitCode())
	requireSameIDs(t, ids, app.Via(server.Deployment.Start(h.API)).EventIDs("status=delivered"))
}

func TestStopDoesNotWaitForAnUnusedConnection(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	spare, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(server.URL, "http://"))
	require.NoError(t, err)
	defer spare.Close()
	// The first call ends the client's pooled connection, so the second's is accepted after the spare.
	server.WithHeader("Connection", "close").Get("/healthz")
	server.Get("/healthz").Expect(http.StatusOK)

	server.Signal(syscall.SIGTERM)
	h.EventuallyWithin(t, 20*time.Second, "a stop before the connection times out", server.Exited)
}

func TestOpenAPIDescribesEveryCall(t *testing.T) {
	t.Parallel()
	document := h.Get[struct {
		Paths map[string]h.JSON `json:"paths"`
	}](h.Shared(t).WithKey(""), "/openapi.json")
	described, parameter := map[string][]string{}, regexp.MustCompile(`\{\w+\}`)
	for path, operations := range document.Paths {
		described[parameter.ReplaceAllString(path, "*")] = slices.Collect(maps.Keys(operations))
	}
	for path, methods := range map[string]string{
		"orgs": "post get", "orgs/*": "get patch delete", "orgs/*/apps": "post get", "orgs/*/notifications": "get",
		"keys": "post get", "keys/*": "delete", "event-types": "get", "event-types/*": "put delete",
		"apps/*": "get patch delete", "apps/*/events": "post get", "apps/*/events/batch": "post", "apps/*/events/*": "delete",
		"apps/*/webhook-endpoints": "post get", "apps/*/webhook-endpoints/*": "get patch delete",
		"apps/*/webhook-endpoints/*/rotate-secret": "post", "apps/*/webhook-endpoints/*/test": "post",
		"apps/*/webhook-endpoints/*/recover": "post", "apps/*/recoveries/*": "get", "apps/*/webhook/test": "post",
		"apps/*/webhook/deliveries": "get", "apps/*/webhook/deliveries/*/retry": "post", "apps/*/webhook/events/*": "get",
	} {
		assert.Subset(t, described["/v1/"+path], strings.Fields(methods), path)
	}
}
