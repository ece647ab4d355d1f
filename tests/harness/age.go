package harness

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
)

// Age moves all that is stored about an app's events and endpoints into the past, as if that much time had gone by.
// An event's id holds its time, so the ids change. No attempt of the app may be running.
func (s *Server) Age(app *App, by time.Duration) {
	app.t.Helper()
	_, err := s.Deployment.Postgres().Exec(app.t.Context(), fmt.Sprintf(`
		CREATE FUNCTION pg_temp.aged(id uuid) RETURNS uuid RETURN (
			lpad(to_hex(('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint - %[2]d), 12, '0')
			|| right(replace(id::text, '-', ''), 20))::uuid;
		CREATE FUNCTION pg_temp.aged(at timestamptz) RETURNS timestamptz RETURN at - interval '%[2]d ms';
		CREATE TEMPORARY TABLE own AS
			SELECT e.pk, e.app_pk FROM doorstep.endpoints e JOIN doorstep.apps a ON a.pk = e.app_pk WHERE a.id = '%[1]s';
		UPDATE doorstep.events SET id = pg_temp.aged(id) WHERE app_pk IN (SELECT app_pk FROM own);
		UPDATE doorstep.event_tags SET event_id = pg_temp.aged(event_id) WHERE app_pk IN (SELECT app_pk FROM own);
		UPDATE doorstep.cancellations SET event_id = pg_temp.aged(event_id) WHERE app_pk IN (SELECT app_pk FROM own);
		UPDATE doorstep.backlog SET event_id = pg_temp.aged(event_id), due_at = pg_temp.aged(due_at),
			tried_at = pg_temp.aged(tried_at), not_before = pg_temp.aged(not_before)
		WHERE endpoint_pk IN (SELECT pk FROM own);
		UPDATE doorstep.results SET event_id = pg_temp.aged(event_id) WHERE endpoint_pk IN (SELECT pk FROM own);
		UPDATE doorstep.log SET event_id = pg_temp.aged(event_id), at = pg_temp.aged(at), waited_since = pg_temp.aged(waited_since)
		WHERE endpoint_pk IN (SELECT pk FROM own);
		UPDATE doorstep.endpoints SET created_at = pg_temp.aged(created_at), failing_since = pg_temp.aged(failing_since),
			last_failure_at = pg_temp.aged(last_failure_at), probe_at = pg_temp.aged(probe_at), held_until = pg_temp.aged(held_until),
			paused_since = pg_temp.aged(paused_since), paused_until = pg_temp.aged(paused_until),
			rest_until = pg_temp.aged(rest_until)
		WHERE pk IN (SELECT pk FROM own)`, app.ID, by.Milliseconds()))
	require.NoError(app.t, err)
}
