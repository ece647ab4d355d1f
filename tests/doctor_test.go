package tests

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

type finding struct{ Check, Severity, Detail, Advice string }

// doctor returns the findings by their checks, and the exit code.
func doctor(t *testing.T, env h.Env) (map[string]finding, int) {
	t.Helper()
	program := h.Launch(t, h.Command{Args: []string{"doctor", "--json"}, Env: env})
	code := program.ExitCode()
	var report struct{ Checks []finding }
	require.NoError(t, json.NewDecoder(strings.NewReader(program.Output())).Decode(&report))
	findings := map[string]finding{}
	for _, f := range report.Checks {
		findings[f.Check] = f
		assert.Equal(t, f.Severity == "ok", f.Advice == "", "%+v", f)
	}
	return findings, code
}

func TestDoctorChangesNothing(t *testing.T) {
	t.Parallel()
	mail := h.NewMailServer(t)
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_SMTP_URL": mail.URL, "DOORSTEP_MAIL_FROM": "hooks@example.com"})
	program := h.Launch(t, h.Command{Args: []string{"doctor"}, Env: deployment.Env})
	assert.Zero(t, program.ExitCode())
	for _, line := range []string{
		`ok +Postgres version +\d+`, `ok +Postgres encoding +UTF8`, `ok +Postgres writable`, `ok +Postgres clock`,
		`warning +Postgres durable commits +with fsync off.*turn fsync on`, `ok +Postgres schema +none yet`,
		`ok +Redis version`, `ok +Redis rights`, `ok +Redis eviction`, `ok +Mail +.*the login was accepted`, `\w+ +Open files`,
	} {
		assert.Regexp(t, "(?m)^"+line, program.Output())
	}
	assert.True(t, h.Query[bool](t, deployment.Env["DATABASE_URL"], "SELECT to_regnamespace('doorstep') IS NULL"))
	assert.Zero(t, deployment.Redis().DBSize(t.Context()).Val())
	assert.Empty(t, mail.Mails())
}

func TestDoctorSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	env := server.Deployment.Env
	endpoint := server.NewApp().AddEndpoint("http://127.0.0.1:1")
	findings, code := doctor(t, env)
	assert.Zero(t, code, "beside a running server: %v", findings)
	assert.Contains(t, findings["Encryption key"].Detail, "endpoints: 1")

	otherKey := h.Env{"DOORSTEP_ENCRYPTION_KEY": h.NewEncryptionKey()}
	server.Deployment.Start(h.API, otherKey).WaitOutput(`"check":"Encryption key".*` + endpoint.ID)
	readOnly := h.NewDatabase(t, "")
	h.SetDefaults(t, readOnly, "default_transaction_read_only = on")
	for _, c := range []struct {
		env                   h.Env
		check, severity, says string
	}{
		{otherKey, "Encryption key", "failure", endpoint.ID},
		{h.Env{"DATABASE_URL": readOnly}, "Postgres writable", "fatal", "default_transaction_read_only"},
		{h.Env{"DATABASE_URL": "postgres://user:hidden@" + h.FreeAddr() + "/db"}, "Postgres", "fatal", "refused"},
		{h.Env{"REDIS_URL": "redis://:hidden@" + h.FreeAddr()}, "Redis connection", "failure", "refused"},
		{h.Env{"DOORSTEP_SMTP_URL": "smtp://u:hidden@" + h.FreeAddr(), "DOORSTEP_MAIL_FROM": "a@example.com"}, "Mail", "failure", "refused"},
	} {
		findings, code := doctor(t, env.With(c.env))
		found := findings[c.check]
		assert.Equal(t, 1, code, c.check)
		assert.Equal(t, c.severity, found.Severity, "%s in %v", c.check, findings)
		assert.Contains(t, found.Detail+found.Advice, c.says)
		assert.NotContains(t, found.Detail, "hidden")
	}
}
