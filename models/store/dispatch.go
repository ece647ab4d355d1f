package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/uptrace/bun"

	"doorstep/models"
)

// statementTime selects the seconds that a statement has taken, without any wait for a connection or the network.
const statementTime = "(SELECT extract(epoch FROM clock_timestamp() - statement_timestamp())::float8)"

// ClaimProbe returns the delivery that probes a held endpoint, if it is time for one.
func (s *Store) ClaimProbe(ctx context.Context, endpoint int64) ([]DueDelivery, error) {
	return scanUrgent(ctx, s.db.NewRaw("SELECT event_id, size, ?0 AS endpoint_pk FROM doorstep.claim_probe(?0)", endpoint))
}

// scanUrgent reads the columns event_id, endpoint_pk and size as urgent requests.
func scanUrgent(ctx context.Context, query interface {
	Scan(context.Context, ...any) error
},
) ([]DueDelivery, error) {
	type row struct {
		EventID    models.EventID
		EndpointPK int64
		Size       int
	}
	var rows []row
	err := query.Scan(ctx, &rows)
	return column(rows, func(r row) DueDelivery {
		return DueDelivery{Event: r.EventID, Endpoint: r.EndpointPK, Size: r.Size, Urgent: true}
	}), err
}

// SkipDeliveries ends as skipped a piece of what an endpoint that is off has pending, and reports whether it found any.
func (s *Store) SkipDeliveries(ctx context.Context, endpoint int64) (found bool, err error) {
	err = s.db.NewRaw("SELECT doorstep.skip_deliveries(?, ?) > 0", endpoint, piece).Scan(ctx, &found)
	return found, err
}

// ReleaseRetries makes due a piece of the retries that were waiting when an endpoint's hold ended.
func (s *Store) ReleaseRetries(ctx context.Context, endpoint int64) error {
	_, err := s.db.ExecContext(ctx, "SELECT doorstep.release_retries(?, ?)", endpoint, piece)
	return err
}

// Sweep returns when each organisation with pending deliveries next has something to do, and how long Postgres took.
func (s *Store) Sweep() (wakes []Wake, took time.Duration, err error) {
	// The join gives a row even when nothing is pending.
	const query = "SELECT org_pk, due_in, " + statementTime + " FROM (SELECT) one LEFT JOIN doorstep.sweep() ON true"
	err = s.pools.Call(query, nil, func(rows pgx.Rows) error {
		var orgPK pgtype.Int8
		var dueIn, elapsed pgtype.Float8
		err := rows.Scan(&orgPK, &dueIn, &elapsed)
		took = seconds(elapsed.Float64)
		if orgPK.Valid {
			wakes = append(wakes, Wake{Org: orgPK.Int64, In: seconds(dueIn.Float64)})
		}
		return err
	})
	return wakes, took, err
}

// A QueueOwner is an organisation whose queue is wanted.
type QueueOwner struct {
	PK     int64
	ID     string
	Paused bool
}

// QueueOwners returns the paused organisations, and those of the named ones that have pending deliveries.
func (s *Store) QueueOwners(ctx context.Context, ids []string) (owners []QueueOwner, err error) {
	err = s.db.NewRaw(`
		SELECT pk, id, paused FROM doorstep.orgs o
		WHERE deleted_at IS NULL AND (paused OR (id = ANY (?) AND EXISTS (
			SELECT FROM doorstep.endpoints e, LATERAL (SELECT FROM doorstep.backlog WHERE endpoint_pk = e.pk ORDER BY event_id DESC LIMIT 1) b
			WHERE e.org_pk = o.pk AND e.deleted_at IS NULL)))`, array(ids)).Scan(ctx, &owners)
	return owners, err
}

// MakeDue brings pending deliveries of an organisation, given as pairs of event and endpoint, forward to now.
func (s *Store) MakeDue(ctx context.Context, by models.Author, change models.Change, org *models.Org,
	events []models.EventID, endpointIDs []string,
) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		tx.record(change)
		_, err := tx.ExecContext(ctx, `
			UPDATE doorstep.backlog b SET due_at = now(), not_before = NULL
			FROM unnest(?::uuid[], ?::text[]) d (event_id, endpoint_id), doorstep.endpoints e
			WHERE b.event_id = d.event_id AND b.endpoint_pk = e.pk AND b.due_at > now() AND e.id = d.endpoint_id AND e.org_pk = ?`,
			uuids(events), array(endpointIDs), org.PK)
		return err
	})
}

// MakeRetriesDue brings all of an organisation's waiting retries forward to now, and returns how many they were.
// It leaves those of an endpoint that is off, which would be skipped.
func (s *Store) MakeRetriesDue(ctx context.Context, by models.Author, change models.Change, org *models.Org) (total int64, err error) {
	var endpoints []struct {
		PK      int64
		AskedAt time.Time
	}
	// The entry comes before the pieces, so that none is stored without it.
	err = s.change(ctx, by, func(tx *changeTx) error {
		tx.record(change)
		return tx.NewRaw(`
			SELECT pk, now() AS asked_at FROM doorstep.endpoints
			WHERE org_pk = ? AND status = 'active' AND deleted_at IS NULL`, org.PK).Scan(ctx, &endpoints)
	})
	if err != nil {
		return 0, err
	}
	for _, endpoint := range endpoints {
		for made := int64(piece); made == piece; total += made {
			// tried_at keeps a delivery that fails again meanwhile from being brought forward twice.
			err := s.walkInOrder(ctx, func(tx bun.Tx) (err error) {
				made, err = exec(ctx, tx, []any{endpoint.PK, endpoint.AskedAt, piece}, `
					UPDATE doorstep.backlog SET due_at = now(), not_before = NULL WHERE ctid = ANY (ARRAY(
						SELECT ctid FROM doorstep.backlog WHERE endpoint_pk = ?0 AND due_at > now()
						  AND (tried_at IS NULL OR tried_at < ?1)
						ORDER BY due_at LIMIT ?2 FOR UPDATE SKIP LOCKED))`)
				return err
			})
			if err != nil {
				return total, err
			}
		}
	}
	return total, nil
}
