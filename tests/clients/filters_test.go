package clients

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

func TestARepeatedFlagTakesAnyOfItsValues(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	ids := h.Map([]string{"a.x", "b.x", "c.x"}, func(name string) string { return app.Publish(name, `1`, h.JSON{"tags": []string{name}}) })
	for _, flags := range []string{
		"--type a.x --type c.*", "--type a.x,c.x --since 2020-01-01", "--tag a.x --tag c.x --status SKIPPED --status failed",
	} {
		rows := decodeLines[h.Row](t, succeed(t, envOf(app), "", strings.Fields("events list --json "+flags)...))
		assert.Equal(t, []string{ids[2], ids[0]}, h.Map(rows, func(row h.Row) string { return row.EventID }), flags)
	}

	receiver := h.NewReceiver(t)
	local, err := url.Parse(receiver.URL)
	require.NoError(t, err)
	background(t, command(t, "", envOf(app), binary(t),
		"listen", "--type", "a.x", "--type", "c.x", "--since", "1 hour ago", "--secret", "a secret to sign with", "--forward", local.Port()))
	assert.Equal(t, []string{ids[0], ids[2]}, h.Map(receiver.Wait(2), h.Request.EventID))

	// A later key wins, as over one that an alias gives.
	succeed(t, envOf(app), "", "events", "list", "--key", "an earlier key", "--key", h.AdminKey)
}

func TestGoSDKFiltersTakeOneValueOrSeveral(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	ids := h.Map([]string{"a.x", "b.x", "c.x"}, func(name string) string { return app.Publish(name, `1`) })
	events := clientOf(app).AllEvents(t.Context(), app.ID, doorstep.ListEventsParams{Type: "a.*", Types: []string{"c.x"}})
	assert.Equal(t, []string{ids[0], ids[2]}, collect(t, events, func(e doorstep.Event) string { return e.ID }))
	_, err := clientOf(app).ListDeliveries(t.Context(), app.ID, doorstep.ListDeliveriesParams{Tags: []string{""}})
	require.ErrorContains(t, err, "empty value")
}
