package store

import (
	"context"
	"fmt"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// InstallationState returns whether all deliveries are paused.
func (s *Store) InstallationState(ctx context.Context) (models.Installation, error) {
	return readInstallation(ctx, s.db)
}

func readInstallation(ctx context.Context, db bun.IDB) (state models.Installation, err error) {
	err = db.NewRaw("SELECT paused, CASE WHEN paused THEN paused_since END AS paused_since FROM doorstep.pause").Scan(ctx, &state)
	if err != nil {
		return state, fmt.Errorf("read the installation's pause: %w", err)
	}
	return state, nil
}

// SetPaused pauses all deliveries, or resumes them. No lease is given after a pause has committed.
func (s *Store) SetPaused(ctx context.Context, by models.Author, paused bool) (state models.Installation, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		changed, err := exec(ctx, tx, []any{paused}, `
			UPDATE doorstep.pause SET paused = ?0,
				paused_since = CASE WHEN ?0 THEN now() ELSE paused_since END,
				paused_until = CASE WHEN ?0 THEN 'infinity' ELSE now() END
			WHERE paused <> ?0`)
		if err != nil {
			return err
		}
		if tx.mayBeEmpty = true; changed > 0 {
			tx.record(models.Change{Action: models.InstallationUpdated, Target: "installation", Fields: []string{"paused"}})
		}
		state, err = readInstallation(ctx, tx)
		return err
	})
	return state, err
}
