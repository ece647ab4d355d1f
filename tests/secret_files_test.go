package tests

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// inFiles gives each of the settings as a file, saved as on Windows, and unsets its own variable.
func inFiles(t *testing.T, env h.Env, names ...string) h.Env {
	t.Helper()
	dir, filed := h.TempDir(t), env.With()
	for _, name := range names {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte("\ufeff"+env[name]+"\r\n"), 0o600))
		filed[name+"_FILE"] = path
		filed[name] = ""
	}
	return filed
}

func TestEveryCommandTakesItsSecretsFromFiles(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	deployment.Env = inFiles(t, deployment.Env, "DATABASE_URL", "REDIS_URL", "DOORSTEP_ADMIN_KEY", "DOORSTEP_ENCRYPTION_KEY")
	server := deployment.Start(h.API)
	app := server.NewApp()
	run := func(code int, env h.Env, args ...string) string {
		t.Helper()
		program := h.Launch(t, h.Command{Args: args, Env: env.With(h.Env{"DOORSTEP_URL": server.URL})})
		assert.Equal(t, code, program.ExitCode(), "%v: %s", args, program.Output())
		assert.NotContains(t, program.Output(), h.AdminKey)
		assert.NotContains(t, program.Output(), "is not a setting")
		return program.Output()
	}
	missing := filepath.Join(h.TempDir(t), "missing")
	noAdminKey := h.Env{"DOORSTEP_ADMIN_KEY_FILE": missing}
	run(0, deployment.Env, "reencrypt")
	run(0, deployment.Env.With(noAdminKey), "migrate") // it reads only what it needs
	assert.Contains(t, run(1, deployment.Env.With(noAdminKey), "serve"), "DOORSTEP_ADMIN_KEY_FILE: cannot read")

	ownKey := inFiles(t, h.Env{"DOORSTEP_KEY": h.AdminKey}, "DOORSTEP_KEY")
	run(0, deployment.Env, "audit")
	run(0, ownKey.With(noAdminKey), "audit")
	run(0, h.Env{"DOORSTEP_KEY_FILE": missing}, "audit", "--key", h.AdminKey)
	assert.Contains(t, run(2, deployment.Env.With(h.Env{"DOORSTEP_KEY_FILE": missing}), "audit"), "DOORSTEP_KEY_FILE: cannot read")
	assert.Contains(t, run(2, ownKey.With(h.Env{"DOORSTEP_KEY": h.AdminKey}), "audit"), "give only one")

	product := h.NewDatabase(t, "")
	from := inFiles(t, h.Env{"DOORSTEP_RELAY_FROM": product}, "DOORSTEP_RELAY_FROM")
	run(0, h.Env{"DOORSTEP_RELAY_FROM_FILE": missing}, "relay", "--install", "--from", product)
	assert.Contains(t, run(2, from.With(noAdminKey), "relay"), "DOORSTEP_ADMIN_KEY_FILE: cannot read")
	for i, key := range []h.Env{ownKey.With(noAdminKey), deployment.Env} {
		relay := h.Launch(t, h.Command{Args: []string{"relay", "--url", server.URL}, Env: from.With(key)})
		h.Exec(t, product, "SELECT doorstep.publish('"+app.ID+"', 'invoice.paid', '{}')")
		h.Eventually(t, "the relay to publish", func() bool { return len(app.Feed()) == i+1 })
		relay.Stop()
	}
}
