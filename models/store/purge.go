package store

import (
	"context"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// Purge removes a piece of what deleted endpoints, apps and organisations left, and reports whether it found any.
func (s *Store) Purge(ctx context.Context) (found bool, err error) {
	for _, step := range []func(context.Context, bun.Tx) (bool, error){purgeEndpoint, purgeApp, purgeOrgs} {
		err = s.walkInOrder(ctx, func(tx bun.Tx) (err error) {
			var alone bool
			if err := tx.NewRaw("SELECT pg_try_advisory_xact_lock(1685024626, -2)").Scan(ctx, &alone); err != nil || !alone {
				return err
			}
			found, err = step(ctx, tx)
			return err
		})
		if found || err != nil {
			break
		}
	}
	return found, err
}

func purgeEndpoint(ctx context.Context, tx bun.Tx) (bool, error) {
	var pks []int64
	if err := tx.NewRaw("SELECT pk FROM doorstep.endpoints WHERE deleted_at IS NOT NULL ORDER BY deleted_at LIMIT 1").Scan(ctx, &pks); err != nil || len(pks) == 0 {
		return false, err
	}
	// A publish that began before the deletion still needs the row, and may add deliveries. Taking its
	// lock waits for it, and the rollback lets go at once, so that no later publish waits for the purge.
	_, err := exec(ctx, tx, []any{pks[0]}, "SAVEPOINT publishes",
		"SELECT doorstep.lock_feeds(ARRAY[app_pk]) FROM doorstep.endpoints WHERE pk = ?0", "ROLLBACK TO publishes")
	if err != nil {
		return false, err
	}
	var events []models.EventID
	err = tx.NewRaw(`
		(SELECT event_id FROM doorstep.backlog WHERE endpoint_pk = ?0 ORDER BY event_id LIMIT ?1)
		UNION ALL
		(SELECT event_id FROM doorstep.results WHERE endpoint_pk = ?0 ORDER BY status, event_id LIMIT ?1)`, pks[0], piece).Scan(ctx, &events)
	if err != nil {
		return false, err
	}
	statements := []string{"DELETE FROM doorstep.endpoints WHERE pk = ?0"}
	if len(events) > 0 {
		// Adding 0 keeps the planner to the index that starts with the event.
		const theirs = " WHERE event_id = ANY (?1::uuid[]) AND endpoint_pk + 0 = ?0"
		statements = []string{
			"SELECT FROM doorstep.events WHERE id = ANY (?1::uuid[]) ORDER BY id FOR NO KEY UPDATE",
			"DELETE FROM doorstep.backlog" + theirs, "DELETE FROM doorstep.results" + theirs, "DELETE FROM doorstep.log" + theirs,
			`UPDATE doorstep.events v SET unrouted = true, endpoint_deleted = true WHERE id = ANY (?1::uuid[])
			AND (SELECT deleted_at IS NULL FROM doorstep.apps WHERE pk = v.app_pk) AND NOT ` + hasDelivery("v.id", "true"),
			"UPDATE doorstep.cancellations c SET unrouted = true WHERE event_id = ANY (?1::uuid[]) AND NOT lifted AND NOT " +
				hasDelivery("c.event_id", "true"),
		}
	}
	_, err = exec(ctx, tx, []any{pks[0], uuids(events)}, statements...)
	return true, err
}

func purgeApp(ctx context.Context, tx bun.Tx) (bool, error) {
	var pks []int64
	err := tx.NewRaw(`SELECT pk FROM doorstep.apps a WHERE deleted_at IS NOT NULL
		AND NOT EXISTS (SELECT FROM doorstep.endpoints WHERE app_pk = a.pk) ORDER BY deleted_at LIMIT 1`).Scan(ctx, &pks)
	if err != nil || len(pks) == 0 {
		return false, err
	}
	var events []models.EventID
	if err := tx.NewRaw("SELECT id FROM doorstep.events WHERE app_pk = ? ORDER BY environment, id LIMIT ? FOR UPDATE", pks[0], piece).Scan(ctx, &events); err != nil {
		return false, err
	}
	if len(events) > 0 {
		return true, deleteEvents(ctx, tx, events)
	}
	if found, err := deleteErasedKeys(ctx, tx, "app_pk = ?", pks[0]); found || err != nil {
		return found, err
	}
	// The notes of usage name the app, and not its organisation.
	if more, err := countUsage(ctx, tx); more || err != nil {
		return more, err
	}
	_, err = tx.ExecContext(ctx, "DELETE FROM doorstep.apps WHERE pk = ?", pks[0])
	return true, err
}

func purgeOrgs(ctx context.Context, tx bun.Tx) (bool, error) {
	deleted, err := exec(ctx, tx, nil, "DELETE FROM doorstep.orgs o WHERE deleted_at IS NOT NULL AND NOT EXISTS (SELECT FROM doorstep.apps WHERE org_pk = o.pk)")
	return deleted > 0, err
}
