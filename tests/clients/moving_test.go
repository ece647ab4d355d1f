package clients

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const movingPage = "moving.md"

// move runs the page's commands, but for those that name any of the other sender's things. The customer is 17.
func (r *reader) move(t *testing.T, others ...string) {
	t.Helper()
	var last string
	for _, e := range examplesOf(t, filepath.Join(h.Root(), "docs", movingPage)) {
		switch {
		case slices.ContainsFunc(others, func(word string) bool { return strings.Contains(e.code, word) }):
		case e.language == "js":
			writeFile(t, r.dir, "export.mjs", e.code)
		case strings.HasPrefix(e.code, "doorstep pause"):
			app := r.server.App("17", "17")
			assert.Equal(t, http.StatusOK, app.WaitLog("invoice-4711-paid", 1).Log[0].StatusCode, "the receiver's answer")
			app.UpdateOrg(h.JSON{"paused": true})
			last = app.Publish("invoice.paid", `{}`)
			assert.Contains(t, mustRun(t, command(t, r.dir, r.env, "bash", "-euc", e.code)), `"event_id":"`+last)
		default:
			mustRun(t, command(t, r.dir, r.env, "bash", "-euc", e.code))
		}
	}
	require.NotEmpty(t, last, "the page has a way back")
}

func TestMovingFromAHomeMadeSender(t *testing.T) {
	t.Parallel()
	r, url := newReader(t), verifying(t, handWritten("X-Acme-Signature"))
	product := h.NewDatabase(t, "")
	h.Exec(t, product, `CREATE TABLE webhook_endpoints (id serial, customer_id integer, url text, secret text, event_types text[], enabled boolean);
		INSERT INTO webhook_endpoints VALUES
			(1, 17, '`+url+`', '`+deployedSecret+`', '{invoice.paid}', true), (2, 17, '`+url+`', 'x', NULL, false)`)
	r.env = r.env.With(h.Env{"PRODUCT_DATABASE_URL": product, "PATH": r.env["PATH"] + ":" + h.PostgresBinDir()})
	r.move(t, "export.mjs", "Svix")
}

func TestMovingFromSvix(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	require.NoError(t, os.Symlink(filepath.Join(typeScriptPackage(t), "node_modules"), filepath.Join(r.dir, "node_modules")))
	endpoint := h.JSON{"id": "ep_1", "url": startOtherSenders(t) + "/svix", "description": "", "metadata": h.JSON{"plan": "pro"}}
	answers := map[string]h.JSON{
		"/app":                             {"data": []h.JSON{}, "iterator": "more", "done": false},
		"/app?iterator=more":               {"data": []h.JSON{{"id": "app_1", "uid": "17", "name": "Acme Ltd"}}, "done": true},
		"/app/app_1/endpoint":              {"data": []h.JSON{endpoint}, "done": true},
		"/app/app_1/endpoint/ep_1/secret":  {"key": deployedSecret},
		"/app/app_1/endpoint/ep_1/headers": {"headers": h.JSON{"X-Tenant": "17"}, "sensitive": []string{}},
	}
	svix := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(answers[strings.TrimPrefix(request.RequestURI, "/api/v1")]))
	}))
	t.Cleanup(svix.Close)
	r.env = r.env.With(h.Env{"SVIX_URL": svix.URL, "SVIX_TOKEN": "token"})
	r.move(t, "formats/acme", "psql")
}
