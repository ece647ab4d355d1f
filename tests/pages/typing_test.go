package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestAListsAddressIsReadAsTheAPIsIs(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, kind := server.NewApp(h.Retries()), h.NewID("kind")
	app.AddEndpoint(h.NewReceiver(t, h.Status(http.StatusBadGateway)).URL)
	ids := h.Map([]string{".a", ".b", ".c"}, func(end string) string { return app.Publish(kind+end, `1`, tagged(kind+end, kind)) })
	app.WaitSettled()
	v := signedIn(t, server.URL, h.AdminKey)
	for _, list := range []string{"/dashboard/deliveries?", "/dashboard/apps/" + app.ID + "/deliveries?"} {
		for query, want := range map[string][]string{
			"type=" + kind + ".a&type=" + kind + ".c&tag=&since=&status=":   {ids[2], ids[0]},
			"type=" + kind + ".*&status=PENDING&status=failed&done=deleted": {ids[2], ids[1], ids[0]},
			"tag=" + kind + ".a&tag=" + kind + "&since=2020-01-01":          {ids[2], ids[1], ids[0]},
			"tag=50%": {},
		} {
			assert.Equal(t, want, append([]string{}, v.get(list+query).ok().events()...), list+query)
		}
		for query, says := range map[string]string{
			"tags=user:17": "the nearest is tag", "Status=failed": "the nearest is status", "endpoint_id=a&endpoint_id=b": "more than once",
		} {
			assert.Empty(t, v.get(list+query).expect(http.StatusUnprocessableEntity).says(says).events(), list+query)
		}
		both := v.get(list + "type=" + kind + ".a&type=" + kind + ".c")
		assert.Equal(t, 2, both.Find(`.filters input[name="type"]`).Length(), "the form keeps both")
	}
}

func TestWaitsAreReadAsMeant(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	v := signedIn(t, server.URL, h.AdminKey)
	save := func(waits string) *page {
		return v.get("/dashboard/orgs/"+app.OrgID+"/edit").submit("/edit", "retry.preset", "own", "retry.delays_seconds", waits)
	}
	for waits, want := range map[string][]float64{"1h 30m": {5400}, "5 min, 2 h": {300, 7200}, "1d": {86400}} {
		save(waits).ok()
		assert.Equal(t, want, app.Org().Retry.DelaysSeconds, waits)
	}
	assert.Contains(t, save("1,800").expect(http.StatusUnprocessableEntity).fault("retry.delays_seconds"), "one wait or two")
}
