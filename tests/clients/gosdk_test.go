package clients

import (
	"context"
	"database/sql"
	"iter"
	"net/http"
	"slices"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	"doorstep/sdk/webhook"
	h "doorstep/tests/harness"
)

var paid = doorstep.NewEvent{Type: "invoice.paid", Data: []byte(awkwardData)}

func clientOf(app *h.App) *doorstep.Client { return doorstep.NewClient(serverOf(app)+"/", h.AdminKey) }

func collect[T any](t *testing.T, items iter.Seq2[T, error], id func(T) string) (ids []string) {
	t.Helper()
	for item, err := range items {
		require.NoError(t, err)
		ids = append(ids, id(item))
	}
	return ids
}

func TestGoSDKDeliversDataByteForByte(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	client := clientOf(app)
	endpoint, err := client.CreateEndpoint(t.Context(), app.ID, doorstep.NewEndpoint{URL: receiver.URL})
	require.NoError(t, err)
	_, err = client.Publish(t.Context(), app.ID, paid)
	require.NoError(t, err)
	_, err = client.PublishBatch(t.Context(), app.ID, []doorstep.NewEvent{paid})
	require.NoError(t, err)

	var bodies []string
	for _, request := range receiver.Wait(2) {
		event, err := webhook.ParseEvent(request.Body, request.Header, endpoint.Secret)
		require.NoError(t, err)
		assert.Equal(t, awkwardData, string(event.Data)) //nolint:testifylint // The bytes matter, not only their meaning.
		bodies = append(bodies, string(request.Body))
	}
	events := client.AllEvents(t.Context(), app.ID, doorstep.ListEventsParams{})
	assert.ElementsMatch(t, bodies, collect(t, events, func(e doorstep.Event) string { return string(e.Body) }))

	_, err = client.Publish(t.Context(), app.ID, doorstep.NewEvent{Type: "a", Data: []byte(`1,"environment":"test"`)})
	require.ErrorContains(t, err, "one JSON value")
}

func TestGoSDKRepeatsOnlyWhatIsSafe(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	unlucky := func() *doorstep.Client { return doorstep.NewClient(newProxy(t, app, loseFirstAnswer), h.AdminKey) }

	one, err := unlucky().Publish(t.Context(), app.ID, paid)
	require.NoError(t, err)
	two, err := unlucky().PublishBatch(t.Context(), app.ID, []doorstep.NewEvent{paid, paid})
	require.NoError(t, err)
	assert.Equal(t, append([]string{one}, two...), storedIDs(app))

	_, err = unlucky().CreateApp(t.Context(), app.OrgID, doorstep.NewApp{})
	require.ErrorAs(t, err, new(*doorstep.ConnectionError))
	assert.Len(t, h.List[h.Named](h.Shared(t).Client, "/v1/orgs/"+app.OrgID+"/apps"), 2)
}

func TestGoSDKHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	client := doorstep.NewClient(newProxy(t, app, func(n int, w http.ResponseWriter, r *http.Request, _ http.Handler) {
		h.StatusWithHeader(http.StatusServiceUnavailable, "Retry-After", map[int]string{1: "1", 2: "3600"}[n])(w, r)
	}), h.AdminKey)
	start := time.Now()
	_, err := client.Publish(t.Context(), app.ID, paid)
	var refusal *doorstep.Error
	require.ErrorAs(t, err, &refusal)
	assert.GreaterOrEqual(t, time.Since(start), time.Second)
	assert.Equal(t, time.Hour, refusal.RetryAfter, "a long wait is the caller's to make")
}

func TestGoSDKReportsRefusals(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	_, err := clientOf(app).Publish(t.Context(), app.ID, doorstep.NewEvent{Type: "not a type", Data: paid.Data})
	var refusal *doorstep.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, []any{422, "validation_failed", "type"}, []any{refusal.Status, refusal.Code, refusal.Field})

	moved := h.NewReceiver(t, h.StatusWithHeader(http.StatusMovedPermanently, "Location", app.URL+"/events"))
	_, err = doorstep.NewClient(moved.URL, h.AdminKey).Publish(t.Context(), app.ID, paid)
	require.ErrorContains(t, err, "301")

	require.ErrorContains(t, clientOf(app).DeleteEndpoint(t.Context(), app.ID, ".."), `eid cannot be ".."`)
}

func TestGoSDKChangesOnlyWhatIsGiven(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp(h.Ceilings(7, 9), h.JSON{"name": "Acme", "paused": true, "admin_emails": []string{"ops@example.com"}})
	org, err := clientOf(app).UpdateOrg(t.Context(), app.OrgID, doorstep.OrgChange{
		Paused: new(false), AdminEmails: []string{},
		Limits: doorstep.LimitsChange{PerMinute: doorstep.DefaultLimit(), MaxEndpoints: doorstep.SetLimit(0)},
	})
	require.NoError(t, err)
	assert.Equal(t, doorstep.Limits{MaxInFlight: 7, PerMinute: 240, MaxEndpoints: 0}, org.Limits)
	assert.Equal(t, []any{"Acme", false, []string{}}, []any{org.Name, org.Paused, org.AdminEmails})
}

func TestGoSDKIterates(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	client, ids := clientOf(app), app.PublishMany(5, "invoice.paid")
	since := time.Now().Add(-time.Hour).In(time.FixedZone("", 2*60*60))
	rows := collect(t, client.AllDeliveries(t.Context(), app.ID, doorstep.ListDeliveriesParams{Limit: 2, Since: since}),
		func(row doorstep.EventRow) string { return row.EventID })
	slices.Reverse(rows)
	assert.Equal(t, ids, rows)
	assert.Equal(t, ids, collect(t, client.AllEvents(t.Context(), app.ID, doorstep.ListEventsParams{Limit: 2}), func(e doorstep.Event) string { return e.ID }))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var followed []string
	for page, err := range client.FollowEvents(ctx, app.ID, doorstep.ListEventsParams{Limit: 3}) {
		if err != nil {
			require.ErrorIs(t, err, context.Canceled)
			break
		}
		followed = append(followed, h.Map(page.Data, func(e doorstep.Event) string { return e.ID })...)
		switch len(followed) {
		case 5:
			ids = append(ids, app.Publish("invoice.paid", `{}`))
		case 6:
			cancel()
		}
	}
	assert.Equal(t, ids, followed)
}

func TestGoSDKPublishesInATransaction(t *testing.T) {
	t.Parallel()
	server, ctx := h.Shared(t), t.Context()
	app := server.NewApp()
	db, err := sql.Open("pgx", server.Deployment.Env["DATABASE_URL"])
	require.NoError(t, err)
	defer db.Close()

	undone, err := db.BeginTx(ctx, nil)
	require.NoError(t, err)
	_, err = doorstep.PublishTx(ctx, undone.QueryRowContext, app.ID, paid)
	require.NoError(t, err)
	require.NoError(t, undone.Rollback())

	kept, err := server.Deployment.Postgres().Begin(ctx)
	require.NoError(t, err)
	event := paid
	event.Tags, event.Environment = []string{`a "b", {c}`, "d"}, doorstep.EnvironmentTest
	id, err := doorstep.PublishTx(ctx, kept.QueryRow, app.ID, event)
	require.NoError(t, err)
	require.NoError(t, kept.Commit(ctx))

	assert.Equal(t, []string{awkwardData}, storedData(app))
	row := app.Row(id)
	assert.Equal(t, []any{event.Tags, "test"}, []any{row.Tags, row.Environment})
}
