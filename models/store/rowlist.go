package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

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
	events, err := loadEvents(ctx, s.db, scope, ids.Data)
	if err != nil {
		return page, err
	}
	page.Data, err = rowsOf(ctx, s.db, scope.App, events)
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

// weighType finds out whether the types are so rare that their events are fewer to read than the deliveries of a status or an endpoint.
func (r *rowSearch) weighType(ctx context.Context, tx bun.Tx) error {
	if takesAllTypes(r.filter.Types) || len(r.filter.Tags) > 0 || (len(r.filter.Statuses) == 0 && r.endpoint == nil) {
		return nil
	}
	sample := *r
	sample.limit = piece
	return tx.NewRaw("SELECT count(*) < ?1 FROM (?0 LIMIT ?1) found", sample.byEvent(r.db.NewSelect()), piece).Scan(ctx, &r.rareType)
}

func (r *rowSearch) query() *bun.SelectQuery {
	switch {
	case len(r.filter.Tags) > 0:
		return unionAll(column(r.filter.Tags, r.byTag))
	case r.rareType:
		return r.byEvent(r.withDelivery(r.db.NewSelect(), "v.id"))
	case slices.Contains(r.filter.Statuses, models.Skipped) && r.endpoint == nil:
		return r.byDelivery().UnionAll(r.byEvent(r.db.NewSelect().Where("v.unrouted"))).UnionAll(r.orphaned())
	case r.takesMissed():
		return r.byDelivery().UnionAll(r.missed())
	case len(r.filter.Statuses) > 0 || r.endpoint != nil:
		return r.byDelivery()
	}
	return r.byEvent(r.db.NewSelect())
}

func (r *rowSearch) newest(q *bun.SelectQuery, id bun.Safe) *bun.SelectQuery {
	return q.ColumnExpr("? AS id", id).Where("?0 >= ?1 AND ?0 < ?2", id, r.from, r.before).OrderExpr("? DESC", id).Limit(int64(r.limit))
}

// byTag reads a range of the events with a tag.
func (r *rowSearch) byTag(tag string) *bun.SelectQuery {
	tagged := r.db.NewSelect().TableExpr("doorstep.event_tags t").Where("t.tag = ? AND t.app_pk = ?", tag, r.scope.App.PK)
	return r.newest(r.withDelivery(r.withEvent(tagged, "t.event_id"), "t.event_id"), "t.event_id")
}

// byEvent reads a range of the events v that a query takes for each environment, and for each type that the filter takes.
func (r *rowSearch) byEvent(events *bun.SelectQuery) *bun.SelectQuery {
	events.TableExpr("doorstep.events v").Where("v.app_pk = ? AND v.environment = env", unseen(r.scope.App.PK))
	ranges := r.db.NewSelect().ColumnExpr("m.id").TableExpr("unnest(?::text[]) env", array(r.scope.environments()))
	if !takesAllTypes(r.filter.Types) {
		events.Where("v.type = types.type")
		ranges.TableExpr("(?) types", r.types())
	}
	return ranges.TableExpr("LATERAL (?) m", r.newest(events, "v.id"))
}

// types lists the filter's exact types and, by skipping along an index, the app's types under each of its prefixes.
func (r *rowSearch) types() schema.QueryWithArgs {
	exact, prefixes := splitPatterns(r.filter.Types)
	return bun.SafeQuery(`
		WITH RECURSIVE found AS (
			SELECT prefix, prefix COLLATE "C" AS type FROM unnest(?2::text[]) prefix
			UNION ALL
			SELECT prefix, (SELECT type FROM doorstep.events WHERE app_pk = ?0 AND type > f.type ORDER BY type LIMIT 1)
			FROM found f WHERE starts_with(f.type, prefix))
		SELECT type FROM found WHERE starts_with(type, prefix) UNION SELECT unnest(?1::text[])`,
		r.scope.App.PK, array(exact), array(prefixes))
}

// byDelivery reads a range of deliveries for each endpoint and status.
func (r *rowSearch) byDelivery() *bun.SelectQuery {
	ranges := r.scope.endpoints(r.deliveryRanges(r.statuses(), "true"))
	if r.endpoint != nil {
		ranges.Where("e.pk = ?", r.endpoint.PK)
	}
	return ranges
}

// statuses lists those that the filter takes, each once.
func (r *rowSearch) statuses() []models.Status {
	return slices.DeleteFunc(slices.Clone(models.Statuses), func(status models.Status) bool {
		return len(r.filter.Statuses) > 0 && !slices.Contains(r.filter.Statuses, status)
	})
}

// takesMissed reports whether the filter takes the events that its endpoint missed.
func (r *rowSearch) takesMissed() bool {
	return r.endpoint != nil && slices.Contains(r.statuses(), models.Skipped)
}

// missed reads a range of each kind of event that the endpoint missed.
func (r *rowSearch) missed() *bun.SelectQuery {
	kinds := r.db.NewSelect().ColumnExpr("*").TableExpr("doorstep.missed_kinds(?) v", r.endpoint.PK)
	events := r.db.NewSelect().TableExpr("doorstep.events v").Where("v.app_pk = ?", unseen(r.scope.App.PK)).Where(missedRange)
	return r.db.NewSelect().ColumnExpr("m.id").
		TableExpr("(?) k", ofType(kinds, r.filter.Types)).TableExpr("LATERAL (?) m", r.newest(events, "v.id"))
}

// orphaned finds events whose only deliveries are to deleted endpoints, which the purge has yet to mark as unrouted.
func (r *rowSearch) orphaned() *bun.SelectQuery {
	return r.deliveryRanges(models.Statuses, "NOT "+hasDelivery("d.event_id", "true")).
		Where("e.app_pk = ? AND e.environment IN (?) AND e.deleted_at IS NOT NULL", r.scope.App.PK, bun.List(r.scope.environments()))
}

func (r *rowSearch) deliveryRanges(statuses []models.Status, condition string) *bun.SelectQuery {
	var ranges []*bun.SelectQuery
	for _, status := range statuses {
		deliveries := r.db.NewSelect().TableExpr("doorstep.deliveries d").Where("d.endpoint_pk = e.pk AND d.status = ?", status).Where(condition)
		if !takesAllTypes(r.filter.Types) {
			r.withEvent(deliveries, "d.event_id")
		}
		ranges = append(ranges, r.newest(deliveries, "d.event_id"))
	}
	return r.db.NewSelect().ColumnExpr("m.id").TableExpr("doorstep.endpoints e").TableExpr("LATERAL (?) m", unionAll(ranges))
}

func unionAll(queries []*bun.SelectQuery) *bun.SelectQuery {
	for _, other := range queries[1:] {
		queries[0].UnionAll(other)
	}
	return queries[0]
}

// withEvent keeps the ids whose event is in the scope's environment and of one of the filter's types.
func (r *rowSearch) withEvent(q *bun.SelectQuery, id bun.Safe) *bun.SelectQuery {
	event := r.db.NewSelect().ColumnExpr("true").TableExpr("doorstep.events v").
		Where("v.id = ? AND v.environment IN (?)", id, bun.List(r.scope.environments()))
	return q.Where("(?)", ofType(event, r.filter.Types))
}

// withDelivery keeps the ids whose event has a delivery of the filter's statuses and endpoint.
func (r *rowSearch) withDelivery(q *bun.SelectQuery, id string) *bun.SelectQuery {
	switch statuses := bun.List(r.statuses()); {
	case r.takesMissed():
		missed := r.db.NewSelect().TableExpr("doorstep.events o").ColumnExpr(
			"? = ANY (o.off_endpoints) AND doorstep.filter_takes(?, o.type)", r.endpoint.PK, array(r.endpoint.EventTypes)).Where("o.id = " + id)
		return q.Where(hasDelivery(id, "x.endpoint_pk = ? AND x.status IN (?)")+" OR (?)", r.endpoint.PK, statuses, missed)
	case r.endpoint != nil:
		return q.Where(hasDelivery(id, "x.endpoint_pk = ? AND x.status IN (?)"), r.endpoint.PK, statuses)
	case slices.Contains(r.filter.Statuses, models.Skipped):
		return q.Where(hasDelivery(id, "x.status IN (?)")+" OR NOT "+hasDelivery(id, "true"), statuses)
	case len(r.filter.Statuses) > 0:
		return q.Where(hasDelivery(id, "x.status IN (?)"), statuses)
	}
	return q
}

// hasDelivery returns the condition that an event has a visible delivery x of some kind.
func hasDelivery(eventID, kind string) string {
	return `EXISTS (SELECT FROM doorstep.deliveries x WHERE x.event_id = ` + eventID + ` AND ` + kind + `
		AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = x.endpoint_pk) OFFSET 0)`
}

// ofType keeps the events v that any of the patterns takes.
func ofType(q *bun.SelectQuery, patterns []string) *bun.SelectQuery {
	if takesAllTypes(patterns) {
		return q
	}
	exact, prefixes := splitPatterns(patterns)
	return q.Where("v.type = ANY (?::text[]) OR v.type ^@ ANY (?::text[])", array(exact), array(prefixes))
}

func takesAllTypes(patterns []string) bool {
	return len(patterns) == 0 || slices.Contains(patterns, "*")
}

func splitPatterns(patterns []string) (exact, prefixes []string) {
	for _, pattern := range patterns {
		if prefix, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
			prefixes = append(prefixes, prefix)
		} else {
			exact = append(exact, pattern)
		}
	}
	return exact, prefixes
}
