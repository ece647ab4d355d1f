package clients

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"doorstep/sdk/doorstep"
	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

func provisionerOf(server *h.Server) h.Env {
	return h.Env{"DOORSTEP_URL": server.URL, "DOORSTEP_KEY": server.NewKey("provisioner")}
}

func TestImportCanBeRehearsedAndRunAgain(t *testing.T) {
	t.Parallel()
	server, receiver, org := h.Shared(t), h.NewReceiver(t), h.NewID("org")
	env := provisionerOf(server)
	input := strings.NewReplacer("ORG", org, "URL", strings.Replace(receiver.URL, "127.0.0.1", "u:sesame@localhost", 1)).Replace(`
{"org": "ORG", "org_name": "Müller", "id": "main", "url": "URL", "secret": "sesame", "headers": {"X-Token": "sesame"}}
{"org": "ORG", "app": "ORG-shop", "id": "main", "url": "URL", "event_types": ["a.*"], "metadata": {"a": "b"}, "status": "active"}
`)
	assert.Contains(t, succeed(t, env, input, "import", "--dry-run"), "2 created, 0 changed, 0 unchanged")
	server.Get("/v1/orgs/" + org).Problem(http.StatusNotFound)
	assert.JSONEq(t, `{"dry_run": false, "created": 2, "changed": 0, "unchanged": 0, "orgs_created": 1, "secrets_generated": 1,
		"secrets_kept": 0, "left_auto_disabled": 0}`, succeed(t, env, input, "import", "--json"))

	app := server.App(org, org)
	assert.Equal(t, "Müller", h.Get[h.Named](app.Client, "").Name)
	app.Publish("invoice.paid", `{}`)
	request := receiver.Wait(1)[0]
	_, err := webhook.ParseEvent(request.Body, request.Header, "sesame")
	require.NoError(t, err)
	assert.Equal(t, "sesame", request.Header.Get("X-Token"))

	app.RotateSecret(h.Endpoint{ID: "main"})
	_, err = server.Deployment.Postgres().Exec(t.Context(), `UPDATE doorstep.endpoints SET status = 'auto_disabled'
		WHERE app_pk = (SELECT pk FROM doorstep.apps WHERE id = $1)`, org+"-shop")
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(input)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "endpoints.jsonl")
	require.NoError(t, os.WriteFile(file, []byte(utf16), 0o600))
	again := run(t, env, "", "import", file)
	assert.Contains(t, again.stdout, "0 created, 0 changed, 2 unchanged")
	assert.Regexp(t, "line 2: the secret is left alone.*\nline 3: .* is left auto_disabled", again.stderr)
	assert.NotContains(t, again.stdout+again.stderr, "sesame")

	edited := strings.NewReplacer("Müller", "Miller", `"a.*"`, `"b.*"`).Replace(input)
	assert.Contains(t, succeed(t, env, edited, "import"), "0 created, 2 changed, 0 unchanged")
	assert.Equal(t, "Miller", h.Get[h.Named](app.Client, "").Name)
	assert.Equal(t, []string{"b.*"}, h.Get[h.Endpoint](server.Client, "/v1/apps/"+org+"-shop/webhook-endpoints/main").EventTypes)
}

func TestImportReportsEveryBadLineAndWritesNothing(t *testing.T) {
	t.Parallel()
	server, org := h.Shared(t), h.NewID("org")
	small, large := server.NewApp(h.JSON{"limits": h.JSON{"max_endpoints": 1}}), server.NewApp(h.JSON{"limits": h.JSON{"max_endpoints": 600}})
	lines := []string{
		`{"org": "ORG", "org_name": "A", "app": "ORG-shop", "id": "a", URL}`,
		`{"org": "SMALL", "id": "a", URL}`,
		`{"org": "LARGE", "app": "SMALL-shop", "id": "a", URL}`,
	}
	for i := range 500 { // so that the rest is in another batch
		lines = append(lines, fmt.Sprintf(`{"org": "LARGE", "id": "e%d", URL}`, i))
	}
	var want []string
	for _, bad := range [][2]string{
		{`{"org": "SMALL", "id": "a", URL}`, "from line 2"},
		{`{"org": "SMALL", "id": "b", URL}`, "limit of 1 endpoints"},
		{`{"org": "ORG", "id": "b", "secret": "sesame",`, "not valid JSON"},
		{`sesame`, "not valid JSON"},
		{`{"org": "ORG", "id": "c", "secrt": "sesame", URL}`, "secrt is not a known field"},
		{`{"org": "ORG", "id": "d", "url": "http://u:sesame@"}`, "url must be"},
		{`{"org": "ORG", URL}`, "id is required"},
		{`{"org": "ORG", "id": "e"}`, "url is required"},
		{`{"org": 17, "id": "f", URL}`, "org must be a string"},
		{`{"org": "ORG", "app": "SMALL", "id": "g", URL}`, "belongs to another organisation"},
		{`{"org": "LARGE", "app": "ORG-shop", "id": "h", URL}`, "that of line 1"},
		{`{"org": "SMALL-shop", "id": "i", URL}`, "that of line 3"},
		{`{"org": "ORG", "org_name": "B", "id": "j", URL}`, "org_name differs"},
		{"{\"org\": \"ORG\", \"id\": \"k\", \"description\": \"caf\xe9\", URL}", "not UTF-8"},
		{`"sesame"`, "must be an object"},
	} {
		lines = append(lines, bad[0])
		want = append(want, fmt.Sprintf("line %d: .*%s.*\n", len(lines), regexp.QuoteMeta(bad[1])))
	}
	fill := strings.NewReplacer("ORG", org, "SMALL", small.ID, "LARGE", large.ID, "URL", `"url": "`+h.NewReceiver(t).URL+`"`)
	result := run(t, provisionerOf(server), fill.Replace(strings.Join(lines, "\n")), "import")
	assert.Equal(t, 2, result.code)
	assert.Regexp(t, "^"+strings.Join(want, "")+"doorstep: 15 of 518 lines are bad, so nothing was imported", result.stderr)
	assert.NotContains(t, result.stdout+result.stderr, "sesame")
	server.Get("/v1/orgs/" + org).Problem(http.StatusNotFound)
	assert.Empty(t, h.List[h.Endpoint](large.Client, "/webhook-endpoints"))

	array := "[\n {\n  \"org\": oops,\n  \"id\": \"a\"\n },\n {\"org\": \"ORG\", URL},\n {\"org\": \"ORG\", \"id\": \"a\", URL}\n]"
	assert.Regexp(t, "^line 2: it is not valid JSON.*\nline 6: id is required\ndoorstep: 2 of 3 ",
		run(t, provisionerOf(server), fill.Replace(array), "import").stderr)
}

func TestImportsThatRaceCreateEachThingOnce(t *testing.T) {
	t.Parallel()
	server, org := h.Shared(t), h.NewID("org")
	line := h.JSON{"org": org, "app": org + "-shop", "id": "main", "url": h.NewReceiver(t).URL}
	put := func(lines ...h.JSON) doorstep.ImportReport {
		return h.Decode[doorstep.ImportReport](server.Put("/v1/import", h.JSON{"lines": lines}), http.StatusOK)
	}
	assert.False(t, put(line, line).Stored)
	server.Get("/v1/orgs/" + org).Problem(http.StatusNotFound)
	effects := h.Concurrently(t, 4, func(int) string { return string(put(line).Data[0].Effect) })
	assert.ElementsMatch(t, []string{"created", "unchanged", "unchanged", "unchanged"}, effects)
}

func TestAddingAnEndpointOutlastsALostAnswer(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	env := envOf(app).With(h.Env{"DOORSTEP_URL": newProxy(t, app, loseFirstAnswer)})
	assert.Contains(t, succeed(t, env, "", "endpoints", "add", h.NewReceiver(t).URL, "--id", "billing", "--metadata", "a=b=c"), "whsec_")
	assert.Equal(t, map[string]string{"a": "b=c"}, h.Get[doorstep.Endpoint](app.Client, "/webhook-endpoints/billing").Metadata)
}
