package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrate brings the schema up to date and returns its version. It is one transaction under a lock,
// which bun's migrator does not give: processes can start together, and a failure leaves nothing half done.
func (s *Store) Migrate(ctx context.Context) (version int, err error) {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return 0, err
	}
	return len(files), pgx.BeginFunc(ctx, s.general, func(tx pgx.Tx) error {
		applied, err := lockSchema(ctx, tx)
		if err != nil || applied == len(files) {
			return err
		}
		if applied > len(files) {
			return fmt.Errorf("the database's schema is version %d, newer than this doorstep, which knows up to %d; upgrade doorstep", applied, len(files))
		}
		for i := applied; i < len(files); i++ {
			statements, err := migrations.ReadFile(files[i])
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, string(statements)); err != nil {
				return fmt.Errorf("%s: %w", files[i], err)
			}
			if _, err := tx.Exec(ctx, "INSERT INTO doorstep.migrations (version) VALUES ($1)", i+1); err != nil {
				return err
			}
		}
		// Postgres lets everyone call a new function.
		_, err = tx.Exec(ctx, "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA doorstep FROM PUBLIC")
		return err
	})
}

// lockSchema waits for any other migration to end and returns the schema's version.
func lockSchema(ctx context.Context, tx pgx.Tx) (version int, err error) {
	// IF NOT EXISTS would ask for the right to create even where the schema was made for us.
	_, err = tx.Exec(ctx, `SELECT pg_advisory_xact_lock(1685024626, -1);
		DO $$ BEGIN
			IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'doorstep') THEN
				CREATE SCHEMA doorstep;
			END IF;
			IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'doorstep' AND tablename = 'migrations') THEN
				CREATE TABLE doorstep.migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
			END IF;
		END $$`)
	if err != nil {
		return 0, err
	}
	err = tx.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM doorstep.migrations").Scan(&version)
	return version, err
}
