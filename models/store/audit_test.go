package store

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

var tester = models.Author{Actor: models.CommandActor("test")}

func TestAuditLog(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	t.Run("no change commits without an entry", func(t *testing.T) { noChangeWithoutAnEntry(t, s) })
	t.Run("a page reads few rows", func(t *testing.T) { auditPagesReadFewRows(t, s) })
}

func noChangeWithoutAnEntry(t *testing.T, s *Store) {
	ctx := t.Context()
	for mayBeEmpty, want := range map[bool]error{false: errUnrecorded, true: nil} {
		require.ErrorIs(t, s.change(ctx, tester, func(tx *changeTx) error {
			tx.mayBeEmpty = mayBeEmpty
			_, err := tx.ExecContext(ctx, "INSERT INTO doorstep.event_types (type, description) VALUES ('a', '')")
			return err
		}), want)
	}
	require.ErrorIs(t, s.PutEventType(ctx, models.Author{}, &models.EventType{Type: "a"}), errUnrecorded)
	_, err := s.EventType(ctx, "a")
	assert.True(t, models.IsNotFound(err))
}

// Half of the entries have the old values, and all of those are older than the rest.
func auditPagesReadFewRows(t *testing.T, s *Store) {
	ctx := t.Context()
	_, err := s.pools.General.Exec(ctx, `
		INSERT INTO doorstep.audit_log (
			id, app_pk, endpoint_pk, by_customer, actor_kind, actor_id, actor_name, action, org_id, app_id, target, fields)
		SELECT encode(int8send((1700000000000 + n) << 16 | 28672) || int8send(n), 'hex')::uuid,
			1 + n / 5000, 1 + n / 5000, false, 'key', age, '', age, age, age, '', '{}'
		FROM generate_series(0, 9999) n, LATERAL (SELECT CASE WHEN n < 5000 THEN 'old' ELSE 'new' END AS age) a`)
	require.NoError(t, err)
	for _, statistics := range []string{"SELECT 'none'", "ANALYZE"} {
		_, err := s.pools.General.Exec(ctx, statistics)
		require.NoError(t, err)
		readsAPage := func(what string, read func() (models.Page[*models.AuditEntry], error)) {
			before := rowsRead(t, s)
			page, err := read()
			require.NoError(t, err)
			assert.Len(t, page.Data, models.DefaultPageSize, what)
			assert.Less(t, rowsRead(t, s)-before, 2*models.DefaultPageSize, "%s, after %s", what, statistics)
		}
		for _, query := range []string{
			"", "org=old", "app=old", "actor=old", "action=old", "org=old&action=old", "until=2023-11-14T22:13:21Z",
			"actor=old&since=2023-11-14T22:13:20Z&until=2023-11-14T22:13:21Z",
		} {
			values, err := url.ParseQuery(query)
			require.NoError(t, err)
			var filter models.AuditFilter
			require.NoError(t, models.ReadQuery(values, &filter))
			readsAPage(query, func() (models.Page[*models.AuditEntry], error) { return s.AuditLog(ctx, filter, models.PageRequest{}) })
		}
		readsAPage("an app", func() (models.Page[*models.AuditEntry], error) {
			return s.AppHistory(ctx, &models.App{PK: 1, ID: "old"}, models.PageRequest{})
		})
		readsAPage("an endpoint", func() (models.Page[*models.AuditEntry], error) {
			return s.EndpointHistory(ctx, &models.Endpoint{PK: 1}, models.PageRequest{})
		})
	}
}
