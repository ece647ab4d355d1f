package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestTheOverviewShowsWhatEveryProcessDid(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_WARN_AFTER": "1ms", "DOORSTEP_HEALTH_INTERVAL": "1s"})
	server, worker := deployment.Start(h.API), deployment.Start(h.Worker)
	worker.Get("/dashboard").Expect(http.StatusNotFound)
	v := signedIn(t, server.URL, h.AdminKey)
	v.get("/dashboard").says("Welcome to Doorstep", "No attempts in the last hour")

	good, bad := server.NewApp(h.Ceilings(3, 3), h.JSON{"name": "Over budget"}), server.NewApp(h.Retries(0))
	good.AddEndpoint(h.NewReceiver(t).URL)
	broken := h.NewReceiver(t, h.Status(http.StatusBadGateway))
	bad.AddEndpoint(broken.URL)
	good.PublishMany(5, "invoice.paid", h.JSON{"inline": false})
	bad.WaitStatus(bad.Publish("invoice.paid", `{}`), "failed")
	v.await("/dashboard", "A webhook is failing")
	v.await("/dashboard", "Budget spent")
	worker.Stop() // which stores what it has counted
	for _, span := range []string{"hour", "day", "week"} {
		p := v.await("/dashboard?span="+span, "of 5 attempts").says("60%", "1 delivery failed for good", "Over budget", broken.URL, "oldest:")
		require.Equal(t, "2", p.Find(".stat strong").Last().Text(), "the backlog")
	}
}

func TestDevPrintsALinkThatSignsInAndItsDemoMakesTraffic(t *testing.T) {
	t.Parallel()
	address := h.FreeAddr()
	dev := h.Launch(t, h.Command{Args: []string{"dev", "--demo", "--data", h.TempDir(t)}, Env: h.Env{"DOORSTEP_LISTEN": address}})
	v := newVisitor(t, "http://"+address)
	require.Equal(t, "/dashboard", v.get(dev.WaitOutput(`(/dashboard/\S+)\n`)[1]).ok().url.RequestURI())
	v.await("/dashboard/apps/demo-acme/deliveries", "HTTP 200")
}

func TestOldRollupsAreMergedAndThenExpire(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	server, db := deployment.Start(h.All), deployment.Postgres()
	app := server.NewApp()
	endpoint := app.AddEndpoint(h.NewReceiver(t).URL)
	portalLink(app)
	_, err := db.Exec(t.Context(), `
		UPDATE doorstep.passes SET expires_at = now() - interval '1 s';
		INSERT INTO doorstep.watchlist SELECT 'failing', pk FROM doorstep.endpoints;
		INSERT INTO doorstep.rollups
		SELECT pk, date_trunc('hour', now()) - age + minute * interval '1 min', false, 2, 0, 0, 0 || (2 || array_fill(0, '{23}'))
		FROM doorstep.endpoints, unnest('{3 h, 3 days, 9 days}'::interval[]) age, generate_series(0, 9) minute`)
	require.NoError(t, err)
	left := func(want int) {
		h.Eventually(t, "the tidying", func() bool {
			var rows int
			require.NoError(t, db.QueryRow(t.Context(), `SELECT count(*) FROM (
				SELECT FROM doorstep.rollups UNION ALL SELECT FROM doorstep.passes UNION ALL SELECT FROM doorstep.watchlist) r`).Scan(&rows))
			return rows == want
		})
	}
	deployment.Start(h.API) // a process tidies when it starts
	left(2)

	v, path := inPortal(t, server.URL, app), "/portal/apps/"+app.ID+"/endpoints/"+endpoint.ID
	v.get(path + "?span=hour").says("of 0 attempts")
	v.get(path+"?span=day").says("of 20 attempts", "95% within 2 ms")
	v.get(path + "?span=week").says("of 40 attempts")
	server.Delete("/v1/orgs/" + app.OrgID).Expect(http.StatusNoContent)
	left(0)
}
