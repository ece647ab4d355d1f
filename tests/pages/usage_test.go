package pages

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestUsagePageAndItsDownload(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp(h.JSON{"id": "-" + h.NewID("a"), "name": `=SUM(1,"2");@x`})
	app.AddEndpoint(h.NewReceiver(t).URL)
	app.WaitStatus(app.Publish("invoice.paid", `1`), "delivered")
	admin := signedIn(t, server.URL, h.AdminKey)

	usage := admin.get("/dashboard/usage").ok().submit("/usage", "org", app.OrgID).ok().says("Delivered 1", `=SUM(1,"2")`)
	assert.Contains(t, usage.Find(".plot title").Text(), "Attempts: 1")
	sheet, err := csv.NewReader(strings.NewReader(admin.get(usage.Find("a[download]").AttrOr("href", "")).ok().body)).ReadAll()
	require.NoError(t, err)
	last := sheet[len(sheet)-1]
	assert.Equal(t, []string{"'" + app.OrgID, `'=SUM(1,"2");'@x`, "1", "0"}, []string{last[0], last[1], last[5], last[6]})
	assert.Contains(t, usage.submit("/usage", "since", "2999-01-01").expect(http.StatusUnprocessableEntity).fault("since"), "after the last day")
}

func TestEveryPageSaysThatEverythingIsPaused(t *testing.T) {
	t.Parallel()
	const notice = "All deliveries are paused"
	server := h.Serve(t)
	app := server.NewApp()
	admin, support := signedIn(t, server.URL, h.AdminKey), signedIn(t, server.URL, server.NewKey("support"))
	admin.get("/dashboard").submit("/dashboard/pause").ok().says(notice)
	for _, path := range []string{"/orgs", "/deliveries", "/apps/" + app.ID + "/endpoints", "/nowhere"} {
		assert.Zero(t, support.get("/dashboard"+path).says(notice).Find(`[action$="/resume"]`).Length())
	}
	assert.Contains(t, admin.get("/dashboard/queues/").ok().body, notice)
	assert.NotContains(t, admin.get("/dashboard/keys").submit("/dashboard/resume").ok().text(), notice)
}
