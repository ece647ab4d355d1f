package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// searchWindow is how many events a page across apps looks at, under a filter that no index serves.
const searchWindow = 2000

// A foundEvent is one of a list across apps.
type foundEvent struct {
	storedEvent
	AppPK int64
	AppID string
}

func (e foundEvent) row() *models.Row { return e.storedEvent.row(e.AppID) }

// RowsWithID lists the events of all apps that have an id, without their bodies. Each app can have one with a caller's id.
func (s *Store) RowsWithID(ctx context.Context, eventID string, request models.PageRequest) (page models.Page[*models.Row], err error) {
	const list = "namesakes"
	afterApp, err := request.Number(list)
	if err != nil {
		return page, err
	}
	matches := s.db.NewSelect().ColumnExpr(eventColumns + ", v.app_pk, a.id AS app_id").TableExpr("doorstep.events v").
		TableExpr("LATERAL (SELECT id FROM doorstep.apps WHERE pk = v.app_pk AND deleted_at IS NULL OFFSET 0) a")
	if id, isOurs := models.ParseEventID(eventID); isOurs {
		matches.Where("v.id = ?", id)
	} else if models.CheckCallerID(eventID) == nil {
		first, last := callerIDDigest(afterApp, eventID), callerIDDigest(math.MaxInt64, eventID)
		matches.Where("v.idempotency > ? AND v.idempotency <= ?", first, last).OrderExpr("v.idempotency")
	} else {
		return page, nil
	}
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		var found []foundEvent
		if err := matches.Conn(tx).Limit(int64(request.Size())+1).Scan(ctx, &found); err != nil {
			return err
		}
		events := models.NewPage(found, request.Size(), list, func(e foundEvent) string { return strconv.FormatInt(e.AppPK, 10) })
		page = models.Page[*models.Row]{Data: column(events.Data, foundEvent.row), NextCursor: events.NextCursor}
		return addDeliveries(ctx, tx, page.Data)
	})
	return page, err
}

// RowsAcrossApps lists all apps' events, newest first and without their bodies. It ignores the filter's endpoint.
// A page can be short, or empty, and still have a cursor.
func (s *Store) RowsAcrossApps(ctx context.Context, filter models.RowFilter, request models.PageRequest) (page models.Page[*models.Row], err error) {
	before, err := upperBound(filter, request)
	if err != nil {
		return page, err
	}
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		var found []foundEvent
		matches := tx.NewSelect().ColumnExpr(eventColumns+", a.id AS app_id").
			TableExpr("(?) c", s.candidates(filter, before).Limit(searchWindow)).
			TableExpr("LATERAL (SELECT * FROM doorstep.events WHERE id = c.id OFFSET 0) v").
			TableExpr("LATERAL (SELECT id FROM doorstep.apps WHERE pk = v.app_pk AND deleted_at IS NULL OFFSET 0) a").
			Where("? IN ('', v.environment)", filter.Environment).OrderExpr("c.id DESC").Limit(int64(request.Size()) + 1)
		if err := (&rowSearch{filter: filter}).withDelivery(ofType(matches, filter.Types), "c.id").Scan(ctx, &found); err != nil {
			return err
		}
		rows := column(found, foundEvent.row)
		if page = models.NewPage(rows, request.Size(), rowList, func(r *models.Row) string { return r.UUID.String() }); page.NextCursor == nil {
			var last []models.EventID
			if err := s.candidates(filter, before).Conn(tx).Offset(searchWindow-1).Limit(1).Scan(ctx, &last); err != nil {
				return err
			}
			if len(last) > 0 {
				page.NextCursor = new(models.NewCursor(rowList, last[0].String()))
			}
		}
		return addDeliveries(ctx, tx, page.Data)
	})
	return page, err
}

// candidates reads event ids, newest first, from the narrowest indexes that the filter allows.
func (s *Store) candidates(filter models.RowFilter, before models.EventID) *bun.SelectQuery {
	search := &rowSearch{filter: filter, from: models.FirstEventID(filter.Since.Time()), before: before, limit: searchWindow}
	var ranges []*bun.SelectQuery
	switch statuses := search.statuses(); {
	case len(filter.Tags) > 0:
		for _, tag := range filter.Tags {
			tagged := s.db.NewSelect().TableExpr("doorstep.event_tags").Where("tag = ? AND app_pk % 1 = 0", tag)
			ranges = append(ranges, search.newest(tagged, "event_id"))
		}
	case slices.ContainsFunc(statuses, func(status models.Status) bool { return statusIndexes[status] == "" }):
		return search.newest(s.db.NewSelect().TableExpr("doorstep.events"), "id")
	default:
		for _, status := range statuses {
			ranges = append(ranges, search.newest(s.db.NewSelect().Distinct().TableExpr(statusIndexes[status]), "event_id"))
		}
	}
	if len(ranges) == 1 {
		return ranges[0]
	}
	return s.db.NewSelect().Distinct().Column("id").TableExpr("(?) ranges", unionAll(ranges)).OrderExpr("id DESC")
}

// statusIndexes has the rows for each status that an index holds across apps.
var statusIndexes = map[models.Status]string{
	models.Failed:  "(SELECT event_id FROM doorstep.results WHERE status = 'failed' AND attempts >= 0) failed",
	models.Pending: "doorstep.backlog",
}

// FeedKeys lists an app's feed keys, oldest first.
func (s *Store) FeedKeys(ctx context.Context, app *models.App) (keys []*models.Key, err error) {
	err = visibleKeys(s.db.NewSelect().Model(&keys)).Where("k.app_pk = ? AND k.role = ?", app.PK, models.RoleFeed).
		OrderExpr("k.pk").Limit(models.MaxPageSize).Scan(ctx)
	return keys, err
}

// EventType returns an entry of the catalogue.
func (s *Store) EventType(ctx context.Context, eventType string) (*models.EventType, error) {
	entry := &models.EventType{Type: eventType}
	err := s.db.NewRaw("SELECT description, example, updated_at FROM doorstep.event_types WHERE type = ?", eventType).
		Scan(ctx, &entry.Description, (*[]byte)(&entry.Example), &entry.UpdatedAt)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, models.NotFound("event type", eventType)
	}
	return entry, err
}
