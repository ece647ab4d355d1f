package clients

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func decodeLines[T any](t *testing.T, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		require.NoError(t, json.Unmarshal([]byte(line), &value), line)
		values = append(values, value)
	}
	return values
}

func TestFindingAndMendingAFailure(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(h.Retries()), h.NewReceiver(t, h.Reply(500, "\x1b]0;title\x07out of\ndisk"))
	env := envOf(app)
	endpoint := decodeLines[h.Endpoint](t, succeed(t, env, "", "endpoints", "add", receiver.URL, "--type", "invoice.*", "--header", "X-Team: a, b", "--json"))[0]
	require.NotEmpty(t, endpoint.Secret)
	ids := app.PublishMany(3, "invoice.paid")
	app.Publish("other", "\"\u009b2J\"")
	app.WaitSettled()
	assert.Equal(t, "a, b", receiver.Requests()[0].Header.Get("X-Team"))
	assert.Regexp(t, endpoint.ID+` +live +active +20\S+ +invoice\.\* +`+receiver.URL, succeed(t, env, "", "endpoints", "list"))

	failed := decodeLines[h.Row](t, succeed(t, env, "", "events", "list", "--status", "failed", "--since", "1d", "--json"))
	assert.ElementsMatch(t, ids, h.Map(failed, func(row h.Row) string { return row.EventID }))
	limited := run(t, env, "", "events", "list", "--limit", "2")
	assert.Equal(t, 2, strings.Count(limited.stdout, "evt_"))
	assert.Contains(t, limited.stderr, "There are more")
	assert.Regexp(t, `failed +HTTP 500 in \d+ ms .*out of\\ndisk`, succeed(t, env, "", "events", "show", ids[0]))
	assert.Contains(t, succeed(t, env, "", "events", "show", app.EventIDs("type=other")[0]), `"\u009b2J"`)
	test := run(t, env, "", "endpoints", "test")
	assert.Equal(t, 1, test.code)
	assert.Contains(t, test.stdout, "HTTP 500")

	receiver.Answer()
	assert.Contains(t, succeed(t, env, "", "endpoints", "test", endpoint.ID), "HTTP 200")
	succeed(t, env, "", "events", "retry", ids[0])
	app.WaitStatus(ids[0], "delivered")
	assert.Contains(t, succeed(t, env, "", "recover", endpoint.ID), ", and released ")
	app.WaitStatus(ids[1], "delivered")
	app.WaitStatus(ids[2], "delivered")
}

func TestExitCodes(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for _, c := range []struct {
		args, says string
		env        h.Env
		code       int
	}{
		{args: "sned", code: 2, says: "send"},
		{args: "events lsit", code: 2, says: "unknown command"},
		{args: "events show", code: 2, says: "give one event id"},
		{args: "events list --status lost", code: 2, says: "pending, delivered"},
		{args: "events list --since 2027-01-04T10:00:00", code: 2, says: "needs an offset"},
		{args: "events list --tag=", code: 2, says: "--tag is empty"},
		{args: "events list --type=", code: 2, says: "--type is empty"},
		{args: "events list --since 1h --since 2h", code: 2, says: "--since is given more than once"},
		{args: "send --type a.x --type b.x --data 1", code: 2, says: "--type is given more than once"},
		{args: "serve --role api --role worker", code: 2, says: "--role is given more than once"},
		{args: "endpoints add http://127.0.0.1:1 --header A:1 --header A:2", code: 2, says: "twice"},
		{args: "events list --since yesterday", code: 2, says: "90m"},
		{args: "events retry evt_1 --endpoint=", code: 2, says: "--endpoint is empty"},
		{args: "recover ep_1 --since soon", code: 2, says: "--since"},
		{args: "send --type a.b --data {oops", code: 2, says: "--data must be JSON"},
		{args: "send missing.jsonl", code: 2, says: "missing.jsonl"},
		{args: "events list", env: h.Env{"DOORSTEP_KEY": ""}, code: 2, says: "DOORSTEP_KEY"},
		{args: "events list", env: h.Env{"DOORSTEP_APP": ""}, code: 2, says: "--app"},
		{args: "events list --url localhost:8080", code: 2, says: "must be a URL"},
		{args: "events list --app nobody", code: 1, says: `no app "nobody"`},
		{args: "events list --key wrong", code: 3, says: "unauthorized"},
		{args: "events list --url " + h.NewDownReceiver(t).URL, code: 4, says: "connection refused"},
	} {
		result := run(t, envOf(app).With(c.env), "", strings.Fields(c.args)...)
		assert.Equal(t, c.code, result.code, c.args)
		assert.Contains(t, result.stderr, c.says, c.args)
		assert.Empty(t, result.stdout, c.args)
	}
}

func TestHelpHasExamplesAndNoKey(t *testing.T) {
	t.Parallel()
	env := h.Env{"DOORSTEP_KEY": h.AdminKey}
	for _, name := range []string{"send", "listen", "events", "events retry", "endpoints add", "recover", "keygen", "migrate", "version"} {
		help := succeed(t, env, "", append(strings.Fields(name), "--help")...)
		assert.Contains(t, help, "Examples:", name)
		assert.NotContains(t, help, h.AdminKey, name)
	}
	assert.Contains(t, succeed(t, env, "", "__complete", "events", "list", "--status", ""), "skipped\n")
	assert.NotEmpty(t, decodeLines[map[string]string](t, succeed(t, env, "", "version", "--json"))[0]["version"])
}

func TestKeygenAndMigratePrepareAServer(t *testing.T) {
	t.Parallel()
	keys := h.Env{}
	for line := range strings.Lines(succeed(t, nil, "", "keygen")) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		keys[name] = value
	}
	assert.NotContains(t, succeed(t, nil, "", "keygen"), keys["DOORSTEP_ENCRYPTION_KEY"])
	deployment := h.NewDeployment(t)
	database := h.Env{"DATABASE_URL": deployment.Env["DATABASE_URL"]}
	printed := decodeLines[map[string]int](t, succeed(t, database, "", "migrate", "--json"))[0]
	var version int
	require.NoError(t, deployment.Postgres().QueryRow(t.Context(), "SELECT max(version) FROM doorstep.migrations").Scan(&version))
	assert.Equal(t, version, printed["schema_version"])
	assert.Contains(t, run(t, h.Env{"DATABASE_URL": ""}, "", "migrate").stderr, "DATABASE_URL: must be set")

	deployment.Start(h.API, keys).WithKey(keys["DOORSTEP_ADMIN_KEY"]).Get("/v1/orgs").Expect(200)
}
