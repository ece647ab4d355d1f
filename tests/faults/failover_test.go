package faults

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

// A pair is two Postgres servers, of which one follows the other.
type pair struct {
	t                *testing.T
	primary, standby *node
}

type node struct {
	*stack.Postgres
	options stack.PostgresOptions
}

func (n *node) url() string { return n.URL("postgres") }

func startPair(t *testing.T) *pair {
	t.Helper()
	p := &pair{t: t, primary: &node{}, standby: &node{}}
	for _, n := range []*node{p.primary, p.standby} {
		n.options = stack.PostgresOptions{Dir: h.TempDir(t), Port: freePort(t), Settings: map[string]string{"wal_keep_size": "256MB"}}
	}
	require.NoError(t, h.StartPostgres(t, p.primary.options).Stop())
	output, err := exec.CommandContext(t.Context(), "cp", "-pR", filepath.Join(p.primary.options.Dir, "cluster"), p.standby.options.Dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
	p.primary.Postgres = h.StartPostgres(t, p.primary.options)
	p.startStandby()
	return p
}

func (p *pair) startStandby() {
	p.t.Helper()
	signal := filepath.Join(p.standby.options.Dir, "cluster", "data", "standby.signal")
	require.NoError(p.t, os.WriteFile(signal, nil, 0o666)) //nolint:gosec // Postgres may run as another user.
	require.NoError(p.t, os.Chmod(signal, 0o666))          //nolint:gosec // As above.
	p.standby.options.Settings["primary_conninfo"] = p.primary.url()
	p.standby.Postgres = h.StartPostgres(p.t, p.standby.options)
	h.Eventually(p.t, "the standby to follow", func() bool {
		return h.Query[bool](p.t, p.primary.url(), "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')")
	})
}

// swap stops the primary, which hands over all that it committed, promotes the standby, and has the other follow it.
func (p *pair) swap() {
	p.t.Helper()
	require.NoError(p.t, p.primary.Stop())
	require.True(p.t, h.Query[bool](p.t, p.standby.url(), "SELECT pg_promote()"))
	p.primary, p.standby = p.standby, p.primary
	p.startStandby()
}

// awaitPublishing requires a 202 soon after a writable node has become reachable.
func (tr *trial) awaitPublishing() {
	tr.t.Helper()
	from := time.Now()
	// The short run shares its cores with many tests. Its limit is still below the time after which a silent statement ends.
	h.EventuallyWithin(tr.t, scaled(18*time.Second, 10*time.Second), "publishing to resume", func() bool {
		return slices.Contains(statuses(tr.load.answersSince(from)), http.StatusAccepted)
	})
	tr.t.Logf("publishing resumed after %s", time.Since(from).Round(100*time.Millisecond))
}

func TestPostgresFailsOverAndTheAddressMovesLater(t *testing.T) {
	tr := newTrial(t)
	nodes := startPair(t)
	address := h.NewProxy(t, nodes.primary.url(), nil)
	tr.use(address.URL)
	tr.start(1)
	tr.repeat(func() {
		nodes.swap()
		tr.endureWithoutPostgres()
		assert.Contains(t, string(tr.api.Get("/readyz").Body), `"postgres":"read-only"`)
		address.Move(nodes.primary.url())
		tr.awaitPublishing()
	})
	tr.finish("Postgres: failover, and the address moves later")
}

func TestPostgresFailsOverFromASilentPrimary(t *testing.T) {
	tr := newTrial(t)
	nodes := startPair(t)
	links := map[*node]*link{}
	for _, n := range []*node{nodes.primary, nodes.standby} {
		tr.Env["DATABASE_URL"] = n.url()
		links[n] = tr.interpose("DATABASE_URL")
	}
	both := parseURL(t, nodes.primary.url())
	both.Host = fmt.Sprint(links[nodes.primary].listen, ",", links[nodes.standby].listen)
	tr.Env["DATABASE_URL"] = both.String()
	tr.start(1)
	tr.repeat(func() {
		links[nodes.standby].mend()
		links[nodes.primary].silence()
		nodes.swap()
		tr.awaitPublishing()
		tr.databaseURL = nodes.primary.url()
	})
	tr.finish("Postgres: failover from a primary that falls silent")
}
