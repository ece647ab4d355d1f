package redisdb

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
	"doorstep/stack"
)

// startRedis returns a server's host:port and a client with every right.
func startRedis(t *testing.T, args ...string) (addr string, admin *redis.Client) {
	t.Helper()
	server, err := stack.StartRedis(t.Context(), stack.RedisOptions{Dir: t.TempDir(), Args: args})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	addr = "127.0.0.1:" + strconv.Itoa(server.Port())
	admin = redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = admin.Close() })
	return addr, admin
}

func open(t *testing.T, url, installation string) *DB {
	t.Helper()
	address, err := ParseURL(url)
	require.NoError(t, err)
	r := Open(address, func() string { return installation }, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// problems returns the findings that are not fine.
func problems(t *testing.T, r *DB) []models.Finding {
	t.Helper()
	found := slices.DeleteFunc(r.Inspect(t.Context()), func(f models.Finding) bool { return f.Severity == models.Fine })
	for _, finding := range found {
		assert.NotEmpty(t, finding.Advice, finding.Detail)
	}
	return found
}

func requireProblem(t *testing.T, r *DB, severity models.Severity, words string) {
	t.Helper()
	found := problems(t, r)
	require.Len(t, found, 1, words)
	assert.Equal(t, severity, found[0].Severity, found[0].String())
	assert.Contains(t, found[0].String(), words)
	assert.NotContains(t, found[0].String(), "hidden")
}

func TestInspectChangesNothing(t *testing.T) {
	t.Parallel()
	addr, admin := startRedis(t)
	for _, query := range []string{"", "?protocol=2"} {
		assert.Empty(t, problems(t, open(t, "redis://"+addr+query, "one")))
	}
	assert.Equal(t, "0", admin.InfoMap(t.Context()).Item("Persistence", "rdb_changes_since_last_save"))
}

func TestInspectNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	free, err := stack.TryPort(0)
	require.NoError(t, err)
	requireProblem(t, open(t, "redis://:hidden@127.0.0.1:"+strconv.Itoa(free), "one"), models.Failure, "check that Redis runs")

	for name, c := range map[string]struct {
		args, url string
		severity  models.Severity
		words     string
	}{
		"no password":      {"--requirepass right", "redis://ADDR", models.Fatal, "correct the user and password"},
		"wrong password":   {"--requirepass right", "redis://:hidden@ADDR", models.Fatal, "correct the user and password"},
		"no such database": {"--databases 1", "redis://ADDR/1", models.Fatal, "lower database number"},
		"cluster":          {"--cluster-enabled yes --cluster-port PORT", "redis://ADDR", models.Fatal, "Redis Cluster"},
		"cluster, number":  {"--cluster-enabled yes --cluster-port PORT", "redis://ADDR/1", models.Fatal, "Redis Cluster"},
		"scripts off":      {"--rename-command EVAL other", "redis://ADDR", models.Fatal, "scripting"},
		"command off":      {"--rename-command TIME other", "redis://ADDR", models.Fatal, "the command TIME"},
		"full":             {"--maxmemory 1", "redis://ADDR", models.Failure, "raise maxmemory"},
		"replica":          {"--replicaof 127.0.0.1 PORT", "redis://ADDR", models.Failure, "at the primary"},
		"evicts":           {"--maxmemory 1gb --maxmemory-policy volatile-lru", "redis://ADDR", models.Warning, "volatile-lru"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port, err := stack.TryPort(0)
			require.NoError(t, err)
			addr, _ := startRedis(t, strings.Fields(strings.ReplaceAll(c.args, "PORT", strconv.Itoa(port)))...)
			requireProblem(t, open(t, strings.ReplaceAll(c.url, "ADDR", addr), "one"), c.severity, c.words)
		})
	}
}

func TestEachRightInTheManualIsMissedByName(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/services.md")
	require.NoError(t, err)
	rules := strings.Fields(string(regexp.MustCompile(`(?m)^ACL SETUSER doorstep on >PASSWORD (.*)$`).FindSubmatch(manual)[1]))
	addr, admin := startRedis(t)
	with := func(rules ...string) *DB {
		require.NoError(t, admin.ACLSetUser(t.Context(), "doorstep", append([]string{"reset", "on", ">hidden"}, rules...)...).Err())
		return open(t, "redis://doorstep:hidden@"+addr+"/1", "one")
	}
	require.Empty(t, problems(t, with(rules...)))

	for i, rule := range rules {
		r := with(slices.Delete(slices.Clone(rules), i, i+1)...)
		switch rule {
		case "+info":
			requireProblem(t, r, models.Warning, rule)
		case "+select":
			requireProblem(t, r, models.Fatal, "'select'")
		default:
			requireProblem(t, r, models.Fatal, rule)
		}
	}
	requireProblem(t, with("+@all", "allchannels", "~asynq:*"), models.Fatal, "may not use the keys doorstep:*; grant")
}

func TestEveryCommandOfAScriptIsAmongTheRights(t *testing.T) {
	t.Parallel()
	asynq, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/hibiken/asynq").Output()
	require.NoError(t, err)
	call := regexp.MustCompile(`redis\.p?call\(['"](\w+)`)
	for _, pattern := range []string{"*.go", "../../jobs/*/*.lua", "../../jobs/*/*.go", strings.TrimSpace(string(asynq)) + "/internal/rdb/*.go"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			for _, match := range call.FindAllSubmatch(source, -1) {
				command := strings.ToUpper(string(match[1]))
				listed := slices.ContainsFunc(rights, func(r right) bool { return strings.Fields(r.example)[0] == command })
				assert.True(t, listed, "%s calls %s", path, command)
			}
		}
	}
}

func TestClaimFollowsAnInstallationWhoseIDChanges(t *testing.T) {
	t.Parallel()
	addr, _ := startRedis(t)
	quick, slow := open(t, "redis://"+addr, "before"), open(t, "redis://"+addr, "before")
	require.NoError(t, quick.Check(t.Context()))
	require.NoError(t, slow.Check(t.Context()))
	requireProblem(t, open(t, "redis://"+addr, ""), models.Warning, "if it is not this one")

	quick.installation = func() string { return "after" }
	require.NoError(t, quick.Check(t.Context()))
	require.ErrorIs(t, slow.Check(t.Context()), ErrClaimed)
	assert.False(t, slow.Up())

	slow.installation = quick.installation
	require.NoError(t, slow.Check(t.Context()))
	assert.True(t, slow.Up())
}
