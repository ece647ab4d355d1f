package faults

import (
	"bytes"
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"doorstep/models/store/postgres"
	h "doorstep/tests/harness"
)

func TestANewConnectionsCheckMayTakeAsLongAsConnecting(t *testing.T) {
	t.Parallel()
	var delayed atomic.Bool
	proxy := h.NewProxy(t, h.NewDatabase(t, ""), func(sent []byte, pass func()) {
		if bytes.Contains(sent, []byte("pg_postmaster_start_time")) && !delayed.Swap(true) {
			time.Sleep(2500 * time.Millisecond) // longer than the later checks may take
		}
		pass()
	})
	config, err := postgres.ParseURL(proxy.URL + "&connect_timeout=45")
	require.NoError(t, err)
	pools, err := postgres.Open(t.Context(), config, slog.New(slog.DiscardHandler), func(context.Context, *pgx.Conn) error { return nil })
	require.NoError(t, err)
	t.Cleanup(pools.Close)

	_, err = pools.General.Exec(t.Context(), "SELECT 1")
	require.NoError(t, err)
	require.True(t, delayed.Load())
}
