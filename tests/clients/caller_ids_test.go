package clients

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

func TestGoSDKPublishesWithACallersID(t *testing.T) {
	t.Parallel()
	server, ctx := h.Shared(t), t.Context()
	app, client := server.NewApp(), doorstep.NewClient(server.URL, h.AdminKey)
	event := paid
	event.ID, event.OrderingKey = "rest:1", "k"
	for _, repeat := range []bool{false, true} {
		accepted, err := client.PublishWithResult(ctx, app.ID, event)
		require.NoError(t, err)
		assert.Equal(t, doorstep.Accepted{ID: "rest:1", Repeat: repeat}, accepted)
	}
	results, err := client.PublishBatchWithResults(ctx, app.ID, []doorstep.NewEvent{event, paid})
	require.NoError(t, err)
	assert.Equal(t, doorstep.Accepted{ID: "rest:1", Repeat: true}, results[0])

	event.ID = "sql:1"
	id, err := doorstep.PublishTx(ctx, server.Deployment.Postgres().QueryRow, app.ID, event)
	require.NoError(t, err)
	row, err := client.GetEvent(ctx, app.ID, id)
	require.NoError(t, err)
	assert.Equal(t, []any{"sql:1", new("k")}, []any{row.EventID, row.OrderingKey})
}

func TestCommandsTakeACallersID(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	app.AddEndpoint(h.NewReceiver(t).URL)
	env, send := envOf(app), strings.Fields("send --type orders/create --data 1 --id order:1 --ordering-key k7")
	assert.Equal(t, "order:1\n", succeed(t, env, "", send...))
	assert.Contains(t, run(t, env, "", send...).stderr, "already there")
	assert.Regexp(t, `(?s)Event +order:1.*Ordering key +k7`, succeed(t, env, "", "events", "show", "order:1"))
	assert.Contains(t, succeed(t, env, "", "events", "retry", "order:1"), "order:1 is queued")
}

func TestSendKeepsTheIDsOfAFile(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	file := writeFile(t, t.TempDir(), "events", line(`1,"id":"a:1","ordering_key":"own"`)+line(`2,"id":"a:2"`)+line("3"))
	assert.JSONEq(t, `{"published":3,"repeated":0}`, succeed(t, envOf(app), "", "send", file, "--json", "--ordering-key", "k"))
	assert.JSONEq(t, `{"published":1,"repeated":2}`, succeed(t, envOf(app), "", "send", file, "--json", "--name", "other"))
	for id, key := range map[string]string{"a:1": "own", "a:2": "k"} {
		assert.Equal(t, key, h.Get[h.JSON](app.Client, "/webhook/events/"+id)["ordering_key"])
	}
}
