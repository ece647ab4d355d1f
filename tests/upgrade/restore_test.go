package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

// backupSteps returns the manual's two scripts.
func backupSteps(t *testing.T) (backUp, restore string) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(h.Root(), "docs", "operations.md"))
	require.NoError(t, err)
	section := regexp.MustCompile(`(?s)\n## Backup and restore\n.*?\n## `).Find(page)
	scripts := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(section, -1)
	require.Len(t, scripts, 2)
	return string(scripts[0][1]), string(scripts[1][1])
}

// follow runs one of those scripts in a folder.
func follow(t *testing.T, dir, script, databaseURL string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-eu", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{"DATABASE_URL=" + databaseURL, "PATH=" + h.PostgresBinDir() + ":" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestTheManualsBackupRestoresOntoANewServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	backUp, restore := backupSteps(t)
	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	url := deployment.Env["DATABASE_URL"]
	deployment.Env["DATABASE_URL"] += "&pool_max_conns=4&application_name=hooks"
	server := deployment.Start(h.All)
	makeProductRole(t, url)
	h.Exec(t, url, grants)
	app := server.NewApp()
	app.AddEndpoint(receiver.URL, h.JSON{"headers": h.JSON{"X-Token": "kept"}})
	fromSQL := "SELECT doorstep.publish('" + app.ID + "', 'invoice.paid', '{}')"
	delivered := h.Query[string](t, url, fromSQL)
	app.WaitStatus(delivered, "delivered")
	app.UpdateOrg(h.JSON{"paused": true})
	pending := app.Publish("invoice.paid", `{}`)
	follow(t, dir, backUp, deployment.Env["DATABASE_URL"])

	app.PublishMany(10, "lost.with.the.server")
	cursor := h.Get[h.Page[h.Event]](app.Client, "/events").NextCursor
	server.Stop()

	// The new server lacks the product's role, and Redis is left as it was.
	url = h.StartPostgres(t, stack.PostgresOptions{}).URL("postgres")
	follow(t, dir, restore, url+"&pool_max_conns=4")
	server = deployment.Start(h.All, h.Env{"DATABASE_URL": url + "&pool_max_conns=4"})
	defer server.Stop() // before its Postgres, for which it would wait with its last results
	app = app.Via(server)
	assert.Equal(t, []string{delivered, pending}, feedIDs(app, ""))
	assert.False(t, h.Query[bool](t, url, `SELECT bool_or(has_function_privilege('public', oid, 'EXECUTE'))
		FROM pg_proc WHERE pronamespace = 'doorstep'::regnamespace`))

	app.UpdateOrg(h.JSON{"paused": false})
	app.WaitStatus(pending, "delivered")
	assert.Equal(t, "kept", receiver.Requests()[1].Header.Get("X-Token"))
	published := append(app.PublishMany(4, "invoice.paid"), h.Query[string](t, url, fromSQL))
	assert.Equal(t, published, feedIDs(app, "?cursor="+cursor))
}

func TestARestoreOverTheSameSchemaKeepsTheProductsTrigger(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	superuser := deployment.Env["DATABASE_URL"]
	owner, ownerURL := newRole(t, superuser)
	deployment.Env["DATABASE_URL"] = ownerURL
	makeSchema := "CREATE SCHEMA doorstep AUTHORIZATION " + owner
	h.Exec(t, superuser, makeSchema)
	server := deployment.Start(h.All)
	app := server.NewApp()
	makeProductRole(t, superuser)
	h.Exec(t, superuser, grants+`; CREATE TABLE invoices (app text); GRANT INSERT ON invoices TO `+productRole+`;
		CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
		BEGIN PERFORM doorstep.publish(NEW.app, 'invoice.paid', '{}'); RETURN NULL; END $$;
		CREATE TRIGGER announce AFTER INSERT ON invoices FOR EACH ROW EXECUTE FUNCTION announce()`)
	write := "SET ROLE " + productRole + "; INSERT INTO invoices VALUES ('" + app.ID + "')"
	dir := t.TempDir()
	backUp, restore := backupSteps(t)
	h.Exec(t, superuser, write)
	follow(t, dir, backUp, ownerURL)
	h.Exec(t, superuser, write)
	cursor := h.Get[h.Page[h.Event]](app.Client, "/events").NextCursor
	server.Stop()

	h.Exec(t, superuser, "DROP SCHEMA doorstep CASCADE; "+makeSchema)
	follow(t, dir, strings.Replace(restore, "pg_restore", "pg_restore --schema=doorstep", 1), ownerURL)
	h.Exec(t, ownerURL, grants)
	h.Exec(t, superuser, write)
	app = app.Via(deployment.Start(h.All))
	all := feedIDs(app, "")
	require.Len(t, all, 2)
	assert.Contains(t, feedIDs(app, "?cursor="+cursor), all[1])
}
