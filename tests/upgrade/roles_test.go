package upgrade

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// newRole makes a role with no rights, and returns its name and its URL for the database.
func newRole(t *testing.T, databaseURL string) (name, roleURL string) {
	t.Helper()
	name = h.NewID("role")
	h.Exec(t, databaseURL, "CREATE ROLE "+name+" LOGIN PASSWORD 'password'")
	parsed, err := url.Parse(databaseURL)
	require.NoError(t, err)
	parsed.User = url.UserPassword(name, "password")
	return name, parsed.String()
}

// servingGrants returns the manual's grants for a role that only serves.
func servingGrants(t *testing.T, role string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(h.Root(), "docs", "services.md"))
	require.NoError(t, err)
	grants := regexp.MustCompile("(?s)\n### Roles\n.*?```sql\nCREATE ROLE .*?\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, grants)
	return strings.ReplaceAll(string(grants[1]), "doorstep_server", role)
}

// requireRefused requires that doctor and a start both fail, and say the same.
func requireRefused(t *testing.T, env h.Env, says string) {
	t.Helper()
	for _, command := range []string{"doctor", "serve"} {
		program := h.Launch(t, h.Command{Args: []string{command}, Env: env.With(h.Env{"DOORSTEP_LISTEN": h.FreeAddr()})})
		program.WaitOutput(says)
		require.Equal(t, 1, program.ExitCode())
	}
}

func TestASuperusersMigrationLeavesTheSchemaToItsOwner(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	superuser := deployment.Env["DATABASE_URL"]
	owner, ownerURL := newRole(t, superuser)
	deployment.Env["DATABASE_URL"] = ownerURL
	requireRefused(t, deployment.Env, "CREATE SCHEMA doorstep AUTHORIZATION "+owner)

	h.Exec(t, superuser, "CREATE SCHEMA doorstep AUTHORIZATION "+owner)
	require.Zero(t, startMigrating(t, superuser).ExitCode())
	later := newLaterRelease(t, "-- step: Add a table\nCREATE TABLE doorstep.later (n integer);\n"+
		"-- step: Index it\nCREATE INDEX CONCURRENTLY later_by_n ON doorstep.later (n);")
	later.write("functions/later.sql", "CREATE OR REPLACE FUNCTION doorstep.later() RETURNS integer LANGUAGE sql RETURN 42;")
	require.NoError(t, later.run(t.Context(), superuser, nil))
	assert.Equal(t, []string{owner}, h.Query[[]string](t, superuser, `SELECT ARRAY(
		SELECT relowner::regrole::text FROM pg_class WHERE relnamespace = 'doorstep'::regnamespace
		UNION SELECT proowner::regrole::text FROM pg_proc WHERE pronamespace = 'doorstep'::regnamespace)`))
	deployment.Start(h.API).NewApp().Publish("invoice.paid", `{}`)
}

func TestServingAsARoleThatOwnsNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		role, roleURL := newRole(t, s.url)
		s.Env["DATABASE_URL"] = roleURL
		grant := servingGrants(t, role)
		requireRefused(t, s.Env, role+" lacks rights on .*schema doorstep")
		h.Exec(t, s.url, grant)
		require.NoError(t, newLaterRelease(t, "").run(t.Context(), s.url, nil))
		h.Exec(t, s.url, grant+"REVOKE UPDATE ON doorstep.event_seq FROM "+role)
		requireRefused(t, s.Env, role+" lacks rights on event_seq;")

		h.Exec(t, s.url, grant+"GRANT EXECUTE ON FUNCTION doorstep.publish TO PUBLIC")
		server := s.Start(h.All)
		server.WaitOutput("any role can call .*doorstep migrate as postgres")
		app := server.NewApp()
		app.AddEndpoint(s.receiver.URL)
		app.WaitStatus(app.Publish("invoice.paid", `{}`), "delivered")
	})
}

func TestOnlyTheOwnerMigrates(t *testing.T) {
	t.Parallel()
	s := loadRelease(t, "testdata/0.1.0")
	role, roleURL := newRole(t, s.url)
	h.Exec(t, s.url, servingGrants(t, role))
	requireRefused(t, s.Env.With(h.Env{"DATABASE_URL": roleURL}), "run doorstep migrate as postgres")
}

func TestAProductsViewOutlivesANewArgument(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t)
	url := deployment.Env["DATABASE_URL"]
	app := deployment.Start(h.API).NewApp()
	makeView := fmt.Sprintf("CREATE OR REPLACE VIEW announce AS SELECT doorstep.publish('%s', 'a', '1') AS id", app.ID)
	h.Exec(t, url, makeView)
	later := newLaterRelease(t, "")
	later.edit("functions/publish.sql", "ordering_key text DEFAULT NULL)", "ordering_key text DEFAULT NULL, later text DEFAULT NULL)")
	require.NoError(t, later.run(t.Context(), url, nil))
	published := []string{h.Query[string](t, url, "SELECT id FROM announce")}

	// The function that is kept for the view does not stop a role that could not drop it.
	role, roleURL := newRole(t, url)
	h.Exec(t, url, servingGrants(t, role))
	app = app.Via(deployment.Start(h.API, h.Env{"DATABASE_URL": roleURL}))

	h.Exec(t, url, makeView)
	require.NoError(t, later.run(t.Context(), url, nil))
	assert.Zero(t, h.Query[int](t, url, "SELECT count(*) FROM pg_proc WHERE proname ~ '^retired_'"))
	published = append(published, h.Query[string](t, url, "SELECT id FROM announce"))
	assert.Equal(t, published, feedIDs(app, ""))
}
