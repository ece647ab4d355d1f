package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

const rowList = "events"

// Rows lists events with their deliveries, newest first. The filter's environment is the scope's to apply.
func (s *Store) Rows(ctx context.Context, scope Scope, filter models.RowFilter, request models.PageRequest) (page models.Page[*models.Row], err error) {
	search := rowSearch{db: s.db, scope: scope, filter: filter, limit: request.Size() + 1, from: models.FirstEventID(filter.Since.Time())}
	if search.before, err = upperBound(filter, request); err != nil {
		return page, err
	}
	if filter.EndpointID != "" {
		if search.endpoint, err = s.Endpoint(ctx, scope, filter.EndpointID); models.IsNotFound(err) {
			return models.Page[*models.Row]{Data: []*models.Row{}}, nil
		} else if err != nil {
			return page, err
		}
	}
	type match struct {
		ID   models.EventID
		Size int
	}
	var matches []match
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		if err := search.weighType(ctx, tx); err != nil {
			return err
		}
		return tx.NewRaw(`
			SELECT id, (SELECT octet_length(data) FROM doorstep.events WHERE id = m.id) AS size
			FROM (SELECT DISTINCT id FROM (?) found ORDER BY id DESC LIMIT ?) m ORDER BY id DESC`, search.query(), search.limit).Scan(ctx, &matches)
	})
	if err != nil {
		return page, err
	}
	size, bytes := withinBytes(matches[:min(len(matches), request.Size())], func(m match) int { return m.Size })
	release, err := s.awaitPageRoom(ctx, bytes)
	if err != nil {
		return page, err
	}
	defer release()
	ids := models.NewPage(column(matches, func(m match) models.EventID { return m.ID }), size, rowList, models.EventID.String)
	page.NextCursor = ids.NextCursor
	page.Data, err = s.loadRows(ctx, s.db, scope, ids.Data)
	return page, err
}

func upperBound(filter models.RowFilter, request models.PageRequest) (models.EventID, error) {
	before := models.FirstEventID(time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))
	if !filter.Until.IsZero() {
		before = models.FirstEventID(filter.Until.Time())
	}
	position, err := request.Position(rowList)
	if err != nil || position == "" {
		return before, err
	}
	last, ok := models.ParseEventID(position)
	if !ok {
		return before, models.ErrBadCursor
	}
	if slices.Compare(last[:], before[:]) < 0 {
		return last, nil
	}
	return before, nil
}

// A rowSearch finds the ids for a page. It reads the newest matches from each of a few index ranges,
// chosen by the narrowest filter, so a page costs the same however many events there are.
type rowSearch struct {
	db           *bun.DB
	scope        Scope
	filter       models.RowFilter
	endpoint     *models.Endpoint
	from, before models.EventID
	limit        int
	rareType     bool
}

// weighType finds out whether the type is so rare that its events are fewer to read than the deliveries of a status or an endpoint.
func (r *rowSearch) weighType(ctx context.Context, tx bun.Tx) error {
	if r.filter.Type == "" || r.filter.Tag != "" || (r.filter.Status == "" && r.endpoint == nil) {
		return nil
	}
	sample := *r
	sample.limit = piece
	return tx.NewRaw("SELECT count(*) < ?1 FROM (?0 LIMIT ?1) found", sample.byEvent(r.db.NewSelect()), piece).Scan(ctx, &r.rareType)
}

func (r *rowSearch) query() *bun.SelectQuery {
	switch {
	case r.filter.Tag != "":
		tagged := r.db.NewSelect().TableExpr("doorstep.event_tags t").Where("t.tag = ? AND t.app_pk = ?", r.filter.Tag, r.scope.App.PK)
		return r.newest(r.withDelivery(r.withEvent(tagged, "t.event_id"), "t.event_id"), "t.event_id")
	case r.rareType:
		return r.byEvent(r.withDelivery(r.db.NewSelect(), "v.id"))
	case r.filter.Status == models.Skipped && r.endpoint == nil:
		return r.byDelivery().UnionAll(r.byEvent(r.db.NewSelect().Where("v.unrouted"))).UnionAll(r.orphaned())
	case r.filter.Status != "" || r.endpoint != nil:
		return r.byDelivery()
	}
	return r.byEvent(r.db.NewSelect())
}

func (r *rowSearch) newest(q *bun.SelectQuery, id bun.Safe) *bun.SelectQuery {
	return q.ColumnExpr("? AS id", id).Where("?0 >= ?1 AND ?0 < ?2", id, r.from, r.before).OrderExpr("? DESC", id).Limit(int64(r.limit))
}

// byEvent reads a range of the events v that a query takes for each environment, and for each type that the filter takes.
func (r *rowSearch) byEvent(events *bun.SelectQuery) *bun.SelectQuery {
	events.TableExpr("doorstep.events v").Where("v.app_pk = ? AND v.environment = env", unseen(r.scope.App.PK))
	ranges := r.db.NewSelect().ColumnExpr("m.id").TableExpr("unnest(?::text[]) env", array(r.scope.environments()))
	if prefix, isPrefix := strings.CutSuffix(r.filter.Type, "*"); isPrefix && prefix != "" {
		events.Where("v.type = types.type")
		ranges.TableExpr(`(
			WITH RECURSIVE found AS (
				SELECT ?1::text COLLATE "C" AS type
				UNION ALL
				SELECT (SELECT type FROM doorstep.events WHERE app_pk = ?0 AND type > f.type ORDER BY type LIMIT 1)
				FROM found f WHERE starts_with(f.type, ?1))
			SELECT type FROM found WHERE starts_with(type, ?1)) types`, r.scope.App.PK, prefix)
	} else {
		ofType(events, r.filter.Type)
	}
	return ranges.TableExpr("LATERAL (?) m", r.newest(events, "v.id"))
}

// byDelivery reads a range of deliveries for each endpoint and status.
func (r *rowSearch) byDelivery() *bun.SelectQuery {
	statuses := models.Statuses
	if r.filter.Status != "" {
		statuses = []models.Status{r.filter.Status}
	}
	ranges := r.scope.endpoints(r.deliveryRanges(statuses, "true"))
	if r.endpoint != nil {
		ranges.Where("e.pk = ?", r.endpoint.PK)
	}
	return ranges
}

// orphaned finds events whose only deliveries are to deleted endpoints, which the purge has yet to mark as unrouted.
func (r *rowSearch) orphaned() *bun.SelectQuery {
	return r.deliveryRanges(models.Statuses, "NOT "+hasDelivery("d.event_id", "true")).
		Where("e.app_pk = ? AND e.environment IN (?) AND e.deleted_at IS NOT NULL", r.scope.App.PK, bun.List(r.scope.environments()))
}

func (r *rowSearch) deliveryRanges(statuses []models.Status, condition string) *bun.SelectQuery {
	var ranges *bun.SelectQuery
	for _, status := range statuses {
		deliveries := r.db.NewSelect().TableExpr("doorstep.deliveries d").Where("d.endpoint_pk = e.pk AND d.status = ?", status).Where(condition)
		if r.filter.Type != "" {
			r.withEvent(deliveries, "d.event_id")
		}
		if r.newest(deliveries, "d.event_id"); ranges == nil {
			ranges = deliveries
		} else {
			ranges.UnionAll(deliveries)
		}
	}
	return r.db.NewSelect().ColumnExpr("m.id").TableExpr("doorstep.endpoints e").TableExpr("LATERAL (?) m", ranges)
}

// withEvent keeps the ids whose event is in the scope's environment and of the filter's type.
func (r *rowSearch) withEvent(q *bun.SelectQuery, id bun.Safe) *bun.SelectQuery {
	event := r.db.NewSelect().ColumnExpr("true").TableExpr("doorstep.events v").
		Where("v.id = ? AND v.environment IN (?)", id, bun.List(r.scope.environments()))
	return q.Where("(?)", ofType(event, r.filter.Type))
}

// withDelivery keeps the ids whose event has a delivery of the filter's status and endpoint.
func (r *rowSearch) withDelivery(q *bun.SelectQuery, id string) *bun.SelectQuery {
	switch status := r.filter.Status; {
	case r.endpoint != nil:
		return q.Where(hasDelivery(id, "x.endpoint_pk = ?0 AND ?1 IN ('', x.status)"), r.endpoint.PK, status)
	case status == models.Skipped:
		return q.Where(hasDelivery(id, "x.status = 'skipped'") + " OR NOT " + hasDelivery(id, "true"))
	case status != "":
		return q.Where(hasDelivery(id, "x.status = ?"), status)
	}
	return q
}

// hasDelivery returns the condition that an event has a visible delivery x of some kind.
func hasDelivery(eventID, kind string) string {
	return `EXISTS (SELECT FROM doorstep.deliveries x WHERE x.event_id = ` + eventID + ` AND ` + kind + `
		AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = x.endpoint_pk) OFFSET 0)`
}

// ofType keeps the events v that a pattern takes.
func ofType(q *bun.SelectQuery, pattern string) *bun.SelectQuery {
	switch {
	case pattern == "" || pattern == "*":
		return q
	case strings.HasSuffix(pattern, "*"):
		return q.Where("starts_with(v.type, ?)", strings.TrimSuffix(pattern, "*"))
	}
	return q.Where("v.type = ?", pattern)
}
