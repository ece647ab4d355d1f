package rig

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/stack"
)

const productDatabase = "product"

// InstallRelay makes a product's own database, on the same Postgres, with the relay's doorstep.publish.
// The caller closes the pool.
func (r *Rig) InstallRelay(ctx context.Context, poolSize int) (*pgxpool.Pool, error) {
	if _, err := r.db.Exec(ctx, "CREATE DATABASE "+productDatabase); err != nil {
		return nil, err
	}
	if output, err := r.command(ctx, r.relayEnvironment(), r.program, "relay", "--install").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("install the relay: %w: %s", err, output)
	}
	return newPool(ctx, r.postgres.URL(productDatabase), poolSize)
}

// StartRelay returns once a relay has finished its first round.
func (r *Rig) StartRelay(ctx context.Context) error {
	port, err := stack.FreePort()
	if err != nil {
		return err
	}
	ready := answersOK(ctx, "http://"+loopback(port)+"/readyz")
	return r.spawn(ctx, "relay", ready, r.relayEnvironment(), r.program, "relay", "--listen", loopback(port))
}

func (r *Rig) relayEnvironment() []string {
	return []string{"DOORSTEP_RELAY_FROM=" + r.postgres.URL(productDatabase), "DOORSTEP_URL=" + r.URL, "DOORSTEP_KEY=" + r.Key}
}
