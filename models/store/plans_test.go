package store

import (
	"net/url"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

// Two apps have half of the events each, and the quiet one's are all older. To the planner, a walk
// along the newest events of all apps then looks as good as one along the app's own.
const skewedStore = `
	INSERT INTO doorstep.orgs (id, name, admin_emails) VALUES ('quiet', '', '{}'), ('busy', '', '{}');
	INSERT INTO doorstep.apps (id, org_pk, name) SELECT id, pk, name FROM doorstep.orgs WHERE pk > 0 ORDER BY pk;
	INSERT INTO doorstep.endpoints (id, org_pk, app_pk, environment, url, event_types, description, header_names, status)
		SELECT 'ep_' || id, pk, pk, 'live', '', '{*}', '', '{}', 'active' FROM doorstep.apps WHERE pk > 0 ORDER BY pk;
	CREATE TEMPORARY TABLE made AS
		SELECT n, 1 + n / 45000 AS owner, encode(int8send((1700000000000 + n) << 16 | 28672) || int8send(n), 'hex')::uuid AS id,
			(ARRAY['delivered', 'failed', 'pending'])[1 + n % 3] AS status
		FROM generate_series(0, 89999) n;
	INSERT INTO doorstep.events (id, app_pk, seq, numbered_at, unrouted, environment, type, tags, data)
		SELECT id, owner, n + 1, now(), false, 'live', 'invoice.paid', '{pro}', '1' FROM made;
	INSERT INTO doorstep.event_tags (event_id, app_pk, tag) SELECT id, owner, 'pro' FROM made;
	INSERT INTO doorstep.results (event_id, endpoint_pk, attempts, status) SELECT id, owner, 1, status FROM made WHERE status <> 'pending';
	INSERT INTO doorstep.backlog (event_id, endpoint_pk, due_at, size) SELECT id, owner, now(), 1 FROM made WHERE status = 'pending';
	INSERT INTO doorstep.log (event_id, endpoint_pk, at, outcome) SELECT id, owner, now(), status FROM made WHERE status <> 'pending'`

// rowsRead returns how many rows and index entries the pools, of one connection each, have read.
func rowsRead(t *testing.T, s *Store) (rows int) {
	t.Helper()
	for _, pool := range []*pgxpool.Pool{s.pools.Delivery, s.pools.General} {
		_, err := pool.Exec(t.Context(), "SELECT pg_stat_force_next_flush()")
		require.NoError(t, err)
	}
	require.NoError(t, s.pools.General.QueryRow(t.Context(),
		"SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)").Scan(&rows))
	return rows
}

func TestUsageSoonPassesOverABacklogThatHasGone(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	_, err := s.pools.General.Exec(ctx, skewedStore+"; ANALYZE; DELETE FROM doorstep.backlog")
	require.NoError(t, err)
	read := func() int {
		before := rowsRead(t, s)
		_, err := s.Backlog(ctx, &models.Org{PK: 1})
		require.NoError(t, err)
		return rowsRead(t, s) - before
	}
	require.Greater(t, read(), piece)
	assert.Less(t, read(), 10)
}

func filterOf(t *testing.T, query string) (filter models.EventFilter) {
	t.Helper()
	values, err := url.ParseQuery(query)
	require.NoError(t, err)
	require.NoError(t, models.ReadQuery(values, &filter))
	return filter
}

func TestPagesReadFewRowsWhateverTheStatistics(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	_, err := s.pools.General.Exec(ctx, skewedStore)
	require.NoError(t, err)
	for _, statistics := range []string{"SELECT 'none'", "ANALYZE", "VACUUM ANALYZE"} {
		_, err := s.pools.General.Exec(ctx, statistics)
		require.NoError(t, err)
		for query, rows := range map[string]int{
			"": 50, "status=failed": 50, "status=pending": 50, "status=delivered": 50, "tag=pro": 50, "type=invoice.*": 50,
			"status=failed&status=pending": 50, "tag=pro&tag=free": 50, "environment=live": 50, "endpoint_id=ep_quiet": 50,
			"status=skipped": 0, "status=cancelled": 0, "status=filtered": 0, "type=other": 0, "type=other.*": 0, "environment=test": 0,
			"status=failed&type=invoice.paid": 50, "status=pending&tag=pro": 50, "tag=pro&endpoint_id=ep_quiet": 50,
			"tag=pro&type=other": 0, "tag=pro&status=skipped": 0, "tag=pro&environment=test": 0, "tag=free&status=delivered": 0,
			"status=delivered&type=other": 0, "status=failed&environment=test": 0, "type=invoice.*&environment=test": 0,
		} {
			before := rowsRead(t, s)
			page, err := s.Rows(ctx, Selection{Filter: filterOf(t, query)}, models.PageRequest{})
			require.NoError(t, err)
			assert.Len(t, page.Data, rows, query)
			assert.LessOrEqual(t, rowsRead(t, s)-before, 3*piece, "%s across apps, after %s", query, statistics)
		}
		for _, id := range []string{"quiet", "busy"} {
			readsAtMost := func(most int, what any, read func() error) {
				before := rowsRead(t, s)
				require.NoError(t, read())
				assert.LessOrEqual(t, rowsRead(t, s)-before, most, "%+v of the %s app, after %s", what, id, statistics)
			}
			app, err := s.App(ctx, id)
			require.NoError(t, err)
			scope := Scope{App: app}
			for _, query := range []string{
				"", "type=invoice.paid", "type=invoice.*", "type=other", "tag=pro", "endpoint_id=ep_" + id,
				"status=delivered", "status=failed", "status=pending", "status=skipped",
				"status=failed&type=invoice.paid", "status=pending&tag=pro",
				"type=invoice.paid&type=other", "type=other.*&type=invoice.*&type=invoice.paid", "type=other&type=another.*",
				"tag=pro&tag=free", "status=failed&status=pending", "status=skipped&status=failed",
				"status=failed&status=pending&type=other&type=another", "status=failed&status=pending&type=other&type=invoice.*",
				"status=failed&status=pending&tag=pro&tag=free", "status=failed&status=pending&endpoint_id=ep_" + id,
			} {
				readsAtMost(2*piece, query, func() error {
					_, err := s.Rows(ctx, Selection{Org: &models.Org{PK: app.OrgPK}, Filter: filterOf(t, query)}, models.PageRequest{})
					return err
				})
			}
			for _, types := range [][]string{nil, {"other", "invoice.*"}} {
				readsAtMost(piece, "the feed", func() error {
					_, _, err := s.Feed(ctx, scope, models.FeedFilter{Types: types}, models.PageRequest{})
					return err
				})
			}
			readsAtMost(10, "the feed's end", func() error {
				_, err := s.FeedEnds(ctx, []int64{app.PK})
				return err
			})
			readsAtMost(3*models.CountCap, "the arrears", func() error {
				_, err := s.Arrears(ctx, &models.Endpoint{PK: app.PK, AppPK: app.PK}, time.UnixMilli(1), time.Now())
				return err
			})
		}
	}

	// Last, since the pages would read what these leave in the indexes.
	onePiece := models.EventFilter{Until: models.At(time.UnixMilli(1700000000000 + piece))}
	for _, action := range models.BulkActions {
		before := rowsRead(t, s)
		job, err := s.StartJob(ctx, tester, JobOrder{Action: action, App: &models.App{PK: 1}, Filter: onePiece})
		require.NoError(t, err)
		progress, err := s.AdvanceJob(ctx, job)
		require.NoError(t, err)
		assert.Greater(t, progress.Events, piece/2, action)
		assert.LessOrEqual(t, rowsRead(t, s)-before, 20*piece, action)
	}
}

// The first endpoint missed only the oldest and the newest event. The others came while a second
// endpoint was off, or are of a type that the first does not take.
func TestWhatAnEndpointMissedIsFoundAmongWhatItDidNot(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	_, err := s.pools.General.Exec(ctx, skewedStore+`;
		TRUNCATE doorstep.backlog, doorstep.results;
		UPDATE doorstep.endpoints SET event_types = '{invoice.*}';
		UPDATE doorstep.events SET
			off_endpoints = CASE WHEN seq % 2 = 0 OR seq = 1 THEN '{1,3}' ELSE '{3}' END::bigint[],
			type = CASE WHEN seq % 2 = 0 AND seq < 45000 THEN 'order.sent' ELSE type END
		WHERE app_pk = 1`)
	require.NoError(t, err)
	app, err := s.App(ctx, "quiet")
	require.NoError(t, err)
	for _, statistics := range []string{"SELECT 'none'", "ANALYZE", "VACUUM ANALYZE"} {
		_, err := s.pools.General.Exec(ctx, statistics)
		require.NoError(t, err)
		before := rowsRead(t, s)
		arrears, err := s.Arrears(ctx, &models.Endpoint{PK: 1, AppPK: 1}, time.UnixMilli(1), time.Now())
		require.NoError(t, err)
		assert.EqualValues(t, 2, arrears.Missed)
		assert.EqualValues(t, 1700000000000, arrears.Oldest.UnixMilli())
		page, err := s.Rows(ctx, Selection{App: app, Filter: filterOf(t, "endpoint_id=ep_quiet&status=skipped")}, models.PageRequest{})
		require.NoError(t, err)
		assert.Len(t, page.Data, 2)
		assert.Less(t, rowsRead(t, s)-before, piece, statistics)
	}
}
