package store

import (
	"context"
	"database/sql"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"doorstep/models"
)

type storedEvent struct {
	ID          models.EventID
	CallerID    string
	Environment models.Environment
	Type        string
	OrderingKey *string
	Tags        []string `bun:",array"`
	Data        unpackedData
}

// eventColumns are those of a storedEvent v, without its data.
const eventColumns = "v.id, v.caller_id, v.environment, v.type, v.ordering_key, v.tags"

func (e storedEvent) event(appID string) *models.Event {
	return &models.Event{ID: e.ID, CallerID: e.CallerID, AppID: appID, Environment: e.Environment, Type: e.Type, Tags: e.Tags, Data: e.Data}
}

func (e storedEvent) body(appID string) []byte { return e.event(appID).Body() }

// row returns the event without its body and its deliveries.
func (e storedEvent) row(appID string) *models.Row {
	return &models.Row{
		UUID: e.ID, EventID: e.ID.PublicID(e.CallerID), AppID: appID, Type: e.Type, Environment: e.Environment,
		Tags: append([]string{}, e.Tags...), OrderingKey: e.OrderingKey, CreatedAt: e.ID.Time(),
	}
}

// loadEvents returns those of the events that exist in the scope, in the order given.
func loadEvents(ctx context.Context, db bun.IDB, scope Scope, ids []models.EventID) (events []storedEvent, err error) {
	err = db.NewRaw(`
		SELECT `+eventColumns+`, v.data
		FROM unnest(?::uuid[]) WITH ORDINALITY w (id, n), LATERAL (SELECT * FROM doorstep.events WHERE id = w.id OFFSET 0) v
		WHERE v.app_pk = ? AND v.environment IN (?) ORDER BY w.n`, uuids(ids), scope.App.PK, bun.List(scope.environments())).Scan(ctx, &events)
	return events, err
}

// rowsOf gives events their bodies and their deliveries.
func rowsOf(ctx context.Context, db bun.IDB, events []foundEvent) ([]*models.Row, error) {
	rows := column(events, func(e foundEvent) *models.Row {
		row := e.row()
		row.Body = string(e.body(e.AppID))
		return row
	})
	return rows, addDeliveries(ctx, db, rows)
}

// Row returns an event with its deliveries and their logs.
func (s *Store) Row(ctx context.Context, scope Scope, eventID string) (row *models.Row, err error) {
	// One snapshot, so that the logs agree with the statuses.
	err = s.db.RunInTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, func(ctx context.Context, tx bun.Tx) error {
		event, err := findEvent(ctx, tx, scope, eventID, eventColumns+", v.data", "OFFSET 0")
		if err != nil {
			return err
		}
		rows, err := rowsOf(ctx, tx, []foundEvent{{storedEvent: event, AppID: scope.App.ID}})
		if err != nil {
			return err
		}
		row = rows[0]
		logs, err := loadLogs(ctx, tx, event.ID)
		for i := range row.Deliveries {
			row.Deliveries[i].Log = append([]models.LogEntry{}, logs[row.Deliveries[i].EndpointID]...)
		}
		return err
	})
	return row, err
}

// Event returns an event alone.
func (s *Store) Event(ctx context.Context, scope Scope, eventID string) (*models.Event, error) {
	stored, err := findEvent(ctx, s.db, scope, eventID, eventColumns+", v.data", "OFFSET 0")
	return stored.event(scope.App.ID), err
}

// lockEvent returns an event without its data, under a row lock of the given strength.
func lockEvent(ctx context.Context, tx bun.Tx, scope Scope, eventID string, strength bun.Safe) (storedEvent, error) {
	return findEvent(ctx, tx, scope, eventID, eventColumns, "FOR "+strength)
}

// findEvent reads the event that has a caller's id or Doorstep's own, by one lookup in a unique index.
// fence ends that lookup's query, and keeps the planner from the app's indexes.
func findEvent(ctx context.Context, db bun.IDB, scope Scope, eventID string, columns, fence bun.Safe) (storedEvent, error) {
	var named schema.QueryWithArgs
	if id, isOurs := models.ParseEventID(eventID); isOurs {
		named = bun.SafeQuery("id = ?", id)
	} else if models.CheckCallerID(eventID) == nil {
		named = bun.SafeQuery("idempotency = ?", callerIDDigest(scope.App.PK, eventID))
	} else {
		return storedEvent{}, models.NotFound("event", eventID)
	}
	var events []storedEvent
	err := db.NewRaw("SELECT ? FROM (SELECT * FROM doorstep.events WHERE ? ?) v WHERE app_pk = ?",
		columns, named, fence, scope.App.PK).Scan(ctx, &events)
	if err != nil {
		return storedEvent{}, err
	}
	if len(events) == 0 || !scope.Sees(events[0].Environment) {
		return storedEvent{}, models.NotFound("event", eventID)
	}
	return events[0], nil
}

func callerIDDigest(appPK int64, callerID string) schema.QueryWithArgs {
	return bun.SafeQuery("doorstep.idempotency_digest(?, NULL, NULL, ?)", appPK, callerID)
}
