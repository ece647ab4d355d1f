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
