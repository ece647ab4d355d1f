package clients

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

func TestAuditCommand(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	app.As(server.NewKey("admin", h.JSON{"name": "night\x1b[2J shift"})).RotateSecret(endpoint)

	lines := strings.Split(strings.TrimSpace(succeed(t, envOf(app), "", "audit", "--app", app.ID, "--since", "1h")), "\n")
	require.Len(t, lines, 4)
	assert.Regexp(t, `endpoint.secret_rotated .* `+endpoint.ID+` +secret +key_\w+ +night\\x1b\[2J shift +127.0.0.1`, lines[1])
	created := succeed(t, envOf(app), "", "audit", "--org", app.OrgID, "--action", "org.created", "--json")
	assert.Equal(t, 1, strings.Count(created, `"action":`))
	assert.Contains(t, succeed(t, envOf(app), "", "events", "list", "--app", doorstep.SystemApp), "endpoint.")
}
