package store

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strconv"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// A foundEvent is one of a list across apps.
type foundEvent struct {
	storedEvent
	AppPK int64
	AppID string
}

func (e foundEvent) row() *models.Row { return e.storedEvent.row(e.AppID) }

// RowsWithID lists the events of all apps that have an id, without their bodies. Each app can have one with a caller's id.
// The system app's is among them only withSystem.
func (s *Store) RowsWithID(ctx context.Context, eventID string, withSystem bool, request models.PageRequest) (page models.Page[*models.Row], err error) {
	const list = "namesakes"
	afterApp, err := request.Number(list)
	if err != nil {
		return page, err
	}
	matches := s.db.NewSelect().ColumnExpr(eventColumns+", v.app_pk, a.id AS app_id").TableExpr("doorstep.events v").
		TableExpr("LATERAL (SELECT id FROM doorstep.apps WHERE pk = v.app_pk AND deleted_at IS NULL OFFSET 0) a").
		Where("? OR a.id <> ?", withSystem, models.SystemApp)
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
