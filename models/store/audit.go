package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// anyEntry is always true. Only a query that says it can walk all the entries, in the index audit_log_by_time.
const anyEntry = "cardinality(fields) >= 0"

// AuditLog lists entries, newest first.
func (s *Store) AuditLog(ctx context.Context, filter models.AuditFilter, request models.PageRequest,
) (models.Page[*models.AuditEntry], error) {
	return s.auditPage(ctx, request, func(q *bun.SelectQuery) *bun.SelectQuery {
		if filter.Org+filter.App+filter.Actor+filter.Action == "" {
			q.Where(anyEntry)
		}
		for name, value := range map[bun.Ident]string{
			"org_id": filter.Org, "app_id": filter.App, "actor_id": filter.Actor, "action": filter.Action,
		} {
			if value != "" {
				q.Where("? = ?", name, value)
			}
		}
		if !filter.Until.IsZero() {
			q.Where("id < ?", models.FirstEventID(filter.Until.Time()))
		}
		return q.Where("id >= ?", models.FirstEventID(filter.Since.Time()))
	})
}

// AppHistory lists an app's entries, newest first, and none of an earlier app that had its id.
func (s *Store) AppHistory(ctx context.Context, app *models.App, request models.PageRequest,
) (models.Page[*models.AuditEntry], error) {
	return s.auditPage(ctx, request, func(q *bun.SelectQuery) *bun.SelectQuery {
		return q.Where("app_id = ? AND app_pk = ?", app.ID, app.PK)
	})
}

// EndpointHistory is AppHistory for an endpoint.
func (s *Store) EndpointHistory(ctx context.Context, endpoint *models.Endpoint, request models.PageRequest,
) (models.Page[*models.AuditEntry], error) {
	return s.auditPage(ctx, request, func(q *bun.SelectQuery) *bun.SelectQuery {
		return q.Where("endpoint_pk = ?", endpoint.PK)
	})
}

func (s *Store) auditPage(ctx context.Context, request models.PageRequest, narrow func(*bun.SelectQuery) *bun.SelectQuery,
) (page models.Page[*models.AuditEntry], err error) {
	const list = "audit"
	position, err := request.Position(list)
	if err != nil {
		return page, err
	}
	entries := []*models.AuditEntry{}
	query := narrow(s.db.NewSelect().Model(&entries)).OrderExpr("id DESC").Limit(int64(request.Size()) + 1)
	if last, ok := models.ParseEventID(position); ok {
		query.Where("id < ?", last)
	} else if position != "" {
		return page, models.ErrBadCursor
	}
	err = s.walkInOrder(ctx, func(tx bun.Tx) error { return query.Conn(tx).Scan(ctx) })
	return models.NewPage(entries, request.Size(), list, func(e *models.AuditEntry) string { return e.UUID.String() }), err
}

// ExpireAuditLog deletes, in pieces, the entries that were made before the cutoff.
func (s *Store) ExpireAuditLog(ctx context.Context, cutoff time.Time) (err error) {
	for deleted := int64(piece); deleted == piece && err == nil; {
		err = s.walkInOrder(ctx, func(tx bun.Tx) (err error) {
			deleted, err = exec(ctx, tx, []any{models.FirstEventID(cutoff), piece}, `
				DELETE FROM doorstep.audit_log WHERE ctid = ANY (ARRAY(
					SELECT ctid FROM doorstep.audit_log WHERE id < ? AND `+anyEntry+` ORDER BY id LIMIT ?))`)
			return err
		})
	}
	return err
}
