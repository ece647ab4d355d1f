package faults

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// asManualsUser returns a deployment whose Redis user is made by the manual's line, and a client with every right.
func asManualsUser(t *testing.T, env ...h.Env) (*h.Deployment, *redis.Client) {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(h.Root(), "docs", "services.md"))
	require.NoError(t, err)
	line := regexp.MustCompile("```text\n(ACL SETUSER .*)\n```").FindStringSubmatch(string(manual))
	require.NotNil(t, line)
	deployment := h.NewDeployment(t, env...)
	admin := deployment.Redis()
	require.NoError(t, admin.Do(t.Context(), h.Map(strings.Fields(line[1]), func(word string) any { return word })...).Err())
	deployment.Env["REDIS_URL"] = "redis://doorstep:PASSWORD@" + admin.Options().Addr + "/2"
	return deployment, admin
}

func TestManualsRedisRightsAreEnough(t *testing.T) {
	t.Parallel()
	mail := h.NewMailServer(t)
	deployment, admin := asManualsUser(t, h.Env{
		"DOORSTEP_HEALTH_INTERVAL": "1s", "DOORSTEP_WARN_AFTER": "1s",
		"DOORSTEP_SMTP_URL": mail.URL, "DOORSTEP_MAIL_FROM": "webhooks@example.com",
	})
	server := deployment.Start(h.All)
	deliverAfterARetry(t, server.Client)

	app := server.NewApp(h.Retries(3600), h.JSON{"admin_emails": []string{"ops@example.com"}})
	app.AddEndpoint(h.NewReceiver(t, h.Status(500)).URL)
	app.PublishMany(8, "invoice.paid") // more than go inline
	mail.Wait(1)
	app.Org()

	const monitor = "/dashboard/queues/api/"
	queue := "queues/org:" + app.OrgID
	for _, view := range []string{
		"queues", "queue_stats", "servers", "scheduler_entries", "redis_info", queue, queue + "/groups", "queues/doorstep:chores",
		queue + "/active_tasks", queue + "/pending_tasks", queue + "/scheduled_tasks", queue + "/retry_tasks",
		queue + "/archived_tasks", queue + "/completed_tasks",
	} {
		server.Get(monitor + view).Expect(http.StatusOK)
	}
	for _, button := range []string{":pause", "/scheduled_tasks:archive_all", "/archived_tasks:run_all", ":resume"} {
		assert.Less(t, server.Post(monitor+queue+button, nil).Status, 300, button)
	}
	server.Stop()

	denials, err := admin.ACLLog(t.Context(), 100).Result()
	require.NoError(t, err)
	for _, denial := range denials {
		// go-redis introduces itself to the servers that know this, and goes on if it may not.
		assert.Regexp(t, `^client\|`, denial.Object)
	}
	assert.NotRegexp(t, `"level":"ERROR"|Redis \w+: `, server.Output())
}

func TestMissingRedisRightStopsTheStart(t *testing.T) {
	t.Parallel()
	deployment, admin := asManualsUser(t)
	for rules, named := range map[string]string{
		"allkeys allchannels +@all -@scripting": "scripting",
		"~doorstep:* allchannels +@all":         "the keys asynq:*",
		"allkeys +@all":                         "the channels doorstep:*",
	} {
		require.NoError(t, admin.ACLSetUser(t.Context(), "doorstep", strings.Fields("reset on >PASSWORD "+rules)...).Err())
		output := refusedStart(t, deployment.Env)
		assert.Contains(t, output, named)
		assert.NotContains(t, output, "PASSWORD")
	}
}

func TestRedisIsDownWhileARightIsTakenAway(t *testing.T) {
	t.Parallel()
	deployment, admin := asManualsUser(t)
	server := deployment.Start(h.All)
	require.NoError(t, admin.ACLSetUser(t.Context(), "doorstep", "-lpush").Err())
	awaitRedis(t, server, "down")
	server.WaitOutput(`Redis is unavailable.*the command LPUSH`)

	require.NoError(t, admin.ACLSetUser(t.Context(), "doorstep", "+lpush").Err())
	awaitRedis(t, server, "ok")
	deliverAfterARetry(t, server.Client)
}

// The Redis that is built in cannot be asked about rights or eviction.
func TestDevDeliversWithNoRedisInstalled(t *testing.T) {
	t.Parallel()
	path := h.TempDir(t)
	if postgres, err := exec.LookPath("postgres"); err == nil { // elsewhere it is found without PATH
		require.NoError(t, os.Symlink(postgres, filepath.Join(path, "postgres")))
	}
	addr := h.FreeAddr()
	env := h.Env{"PATH": path, "DOORSTEP_LISTEN": addr, "DOORSTEP_ADMIN_KEY": h.AdminKey}
	env[h.Descriptors] = "" // a low limit rightly brings a warning
	dev := h.Launch(t, h.Command{Args: []string{"dev"}, Env: env})
	client := dev.WaitReady(addr)
	assert.NotContains(t, string(client.Get("/dashboard/queues/api/redis_info").Expect(http.StatusOK).Body), "redis_version")
	deliverAfterARetry(t, client)
	assert.NotRegexp(t, `WARN|ERROR|unavailable`, dev.Output())
}
