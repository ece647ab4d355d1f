package store

import (
	"context"
	"database/sql"

	"github.com/uptrace/bun"

	"doorstep/models"
)

type storedEvent struct {
	ID          models.EventID
	Environment models.Environment
	Type        string
	Tags        []string `bun:",array"`
	Data        []byte
}

func (e storedEvent) body(app *models.App) []byte {
	return (&models.Event{ID: e.ID, AppID: app.ID, Environment: e.Environment, Type: e.Type, Data: e.Data}).Body()
}

// loadEvents returns those of the events that exist in the scope, in the order given.
func loadEvents(ctx context.Context, db bun.IDB, scope Scope, ids []models.EventID) (events []storedEvent, err error) {
	err = db.NewRaw(`
		SELECT v.id, v.environment, v.type, v.tags, v.data
		FROM unnest(?::uuid[]) WITH ORDINALITY w (id, n), LATERAL (SELECT * FROM doorstep.events WHERE id = w.id OFFSET 0) v
		WHERE v.app_pk = ? AND v.environment IN (?) ORDER BY w.n`, uuids(ids), scope.App.PK, bun.List(scope.environments())).Scan(ctx, &events)
	return events, err
}

func (s *Store) loadRows(ctx context.Context, db bun.IDB, scope Scope, ids []models.EventID) ([]*models.Row, error) {
	events, err := loadEvents(ctx, db, scope, ids)
	if err != nil {
		return nil, err
	}
	rows := column(events, func(e storedEvent) *models.Row {
		return &models.Row{
			EventID: e.ID, AppID: scope.App.ID, Type: e.Type, Environment: e.Environment, Tags: append([]string{}, e.Tags...),
			CreatedAt: e.ID.Time(), Body: string(e.body(scope.App)),
		}
	})
	return rows, addDeliveries(ctx, db, rows)
}

// Row returns an event with its deliveries and their logs.
func (s *Store) Row(ctx context.Context, scope Scope, id models.EventID) (row *models.Row, err error) {
	// One snapshot, so that the logs agree with the statuses.
	err = s.db.RunInTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, func(ctx context.Context, tx bun.Tx) error {
		rows, err := s.loadRows(ctx, tx, scope, []models.EventID{id})
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return models.NotFound("event", id.String())
		}
		row = rows[0]
		logs, err := loadLogs(ctx, tx, id)
		for i := range row.Deliveries {
			row.Deliveries[i].Log = append([]models.LogEntry{}, logs[row.Deliveries[i].EndpointID]...)
		}
		return err
	})
	return row, err
}

// lockEvent returns an event without its data, under a row lock of the given strength.
func lockEvent(ctx context.Context, tx bun.Tx, scope Scope, id models.EventID, strength bun.Safe) (storedEvent, error) {
	var events []storedEvent
	err := tx.NewRaw("SELECT id, environment, type FROM (SELECT * FROM doorstep.events WHERE id = ? FOR ?) v WHERE app_pk = ?", id, strength, scope.App.PK).Scan(ctx, &events)
	if err != nil {
		return storedEvent{}, err
	}
	if len(events) == 0 || !scope.Sees(events[0].Environment) {
		return storedEvent{}, models.NotFound("event", id.String())
	}
	return events[0], nil
}
