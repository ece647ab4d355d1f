package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// spaceProbe writes about 4 MB and gives it back.
const spaceProbe = `BEGIN;
	CREATE TEMPORARY TABLE space_probe AS SELECT repeat('x', 1000) FROM generate_series(1, 4000);
	ROLLBACK`

// DiskFull reports whether a statement has failed for want of space, and none has been found since.
func (p *Pools) DiskFull() bool { return p.full.Load() }

// A diskTracer sees every statement's error.
type diskTracer struct{ *Pools }

func (diskTracer) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (t diskTracer) TraceQueryEnd(_ context.Context, _ *pgx.Conn, end pgx.TraceQueryEndData) {
	if end.Err != nil && SQLState(end.Err) == diskFull && !t.full.Swap(true) {
		t.log.Error("Postgres's disk is full; attempts wait until there is space", "error", end.Err)
	}
}

// probeDisk finds out whether a full disk has space again. A small write that succeeds would not show it,
// since it can fit in a page that exists.
func (p *Pools) probeDisk(ctx context.Context) {
	if !p.DiskFull() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// A role that may not make the table cannot tell, and finds out by working again.
	if _, err := p.General.Exec(ctx, spaceProbe); err == nil || !IsUnavailable(err) {
		p.full.Store(false)
		p.log.Info("Postgres's disk has space again")
	}
}
