package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func TestACallersIDIsFoundByAnIndex(t *testing.T) {
	t.Parallel()
	s, ctx := newStore(t), t.Context()
	_, err := s.pools.General.Exec(ctx, `
		INSERT INTO doorstep.orgs (id, name, admin_emails) VALUES ('one', '', '{}'), ('two', '', '{}');
		INSERT INTO doorstep.apps (id, org_pk, name) SELECT id, pk, name FROM doorstep.orgs WHERE pk > 0 ORDER BY pk;
		INSERT INTO doorstep.events (id, app_pk, unrouted, environment, type, data, caller_id, idempotency)
		SELECT doorstep.new_event_id(), pk, true, 'live', 'a', '1', 'id:' || n, doorstep.idempotency_digest(pk, NULL, NULL, 'id:' || n)
		FROM doorstep.apps, generate_series(1, 2000) n WHERE pk > 0`)
	require.NoError(t, err)
	app, err := s.App(ctx, "two")
	require.NoError(t, err)
	for i, statistics := range []string{"SELECT 'none'", "ANALYZE"} {
		id := fmt.Sprint("id:", 1000+i)
		_, err := s.pools.General.Exec(ctx, statistics)
		require.NoError(t, err)
		before := rowsRead(t, s)
		row, err := s.Row(ctx, Scope{App: app}, id)
		require.NoError(t, err)
		assert.Equal(t, id, row.EventID)
		page, err := s.RowsWithID(ctx, id, true, models.PageRequest{})
		require.NoError(t, err)
		assert.Len(t, page.Data, 2)
		require.NoError(t, s.EraseEvent(ctx, tester, Scope{App: app}, id))
		assert.Less(t, rowsRead(t, s)-before, 50, statistics)
	}
}
