package store

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func TestTheOutboxCostsTheSameBesideAnOldSnapshot(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	require.NoError(t, s.CreateOrg(ctx, tester, &models.Org{ID: "shop", AdminEmails: []string{}}))
	app, err := s.App(ctx, "shop")
	require.NoError(t, err)
	const publish = "SELECT doorstep.publish('shop', 'a', '1') FROM generate_series(1, $1)"

	// It is both an old snapshot and a transaction that commits late.
	conn, err := pgx.ConnectConfig(ctx, s.pools.General.Config().ConnConfig)
	require.NoError(t, err)
	defer conn.Close(ctx)
	old, err := conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead})
	require.NoError(t, err)
	_, err = old.Exec(ctx, publish, 1)
	require.NoError(t, err)

	publishAndDrain := func(events int) {
		_, err := s.pools.Delivery.Exec(ctx, publish, events)
		require.NoError(t, err)
		for found := true; found; {
			orgs, err := s.DrainOutbox()
			require.NoError(t, err)
			found = len(orgs) > 0
		}
	}
	roundCost := func() int {
		before := rowsRead(t, s)
		publishAndDrain(10)
		waiting, err := s.HasOutbox(ctx, app)
		require.NoError(t, err)
		require.False(t, waiting)
		event := models.NewEvent{Type: "a", Environment: models.Live, Data: []byte("1")}
		_, _, err = s.Publish([]*Publication{NewPublication(app.ID, []models.NewEvent{event})}, 0)
		require.NoError(t, err)
		return rowsRead(t, s) - before
	}
	atFirst := roundCost()
	for range 50 {
		publishAndDrain(60)
	}
	publishAndDrain(1000)
	assert.LessOrEqual(t, roundCost(), atFirst+20, "rows read, after 4,000 events")

	require.NoError(t, old.Commit(ctx))
	publishAndDrain(0)
	var unnumbered, distinct int
	require.NoError(t, s.pools.General.QueryRow(ctx, "SELECT count(*) - count(seq), count(DISTINCT seq) FROM doorstep.events").Scan(&unnumbered, &distinct))
	assert.Zero(t, unnumbered)
	assert.Equal(t, 4000+2*11+1, distinct)
}
