package store

import (
	"context"
	"database/sql"
	"time"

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
	var deliveries []struct {
		EventID models.EventID
		models.Delivery
	}
	err = db.NewRaw(`
		SELECT w.id AS event_id, e.id AS endpoint_id, d.status, d.attempts, d.due_at AS next_attempt_at, d.in_flight,
			l.status_code AS last_status_code, l.error AS last_error
		FROM unnest(?::uuid[]) w (id)
		CROSS JOIN LATERAL (
			SELECT endpoint_pk, attempts, 'pending' AS status, due_at, coalesce(lease_until > now(), false) AS in_flight
			FROM doorstep.backlog WHERE event_id = w.id
			UNION ALL
			SELECT endpoint_pk, attempts, status, NULL, false FROM doorstep.results WHERE event_id = w.id OFFSET 0) d
		CROSS JOIN LATERAL (SELECT id FROM doorstep.endpoints WHERE pk = d.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
		LEFT JOIN LATERAL (
			SELECT status_code, error FROM doorstep.log
			WHERE event_id = w.id AND endpoint_pk = d.endpoint_pk AND outcome <> 'skipped' ORDER BY at DESC LIMIT 1) l ON true
		ORDER BY d.endpoint_pk`, uuids(ids)).Scan(ctx, &deliveries)
	byEvent := map[models.EventID][]models.Delivery{}
	for _, d := range deliveries {
		byEvent[d.EventID] = append(byEvent[d.EventID], d.Delivery)
	}
	return column(events, func(e storedEvent) *models.Row {
		return &models.Row{
			EventID: e.ID, AppID: scope.App.ID, Type: e.Type, Environment: e.Environment, Tags: append([]string{}, e.Tags...),
			CreatedAt: e.ID.Time(), Body: string(e.body(scope.App)),
			Status: models.RowStatus(byEvent[e.ID]), Deliveries: append([]models.Delivery{}, byEvent[e.ID]...),
		}
	}), err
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

// loadLogs returns an event's logs by endpoint id. A wait that is over is stored with what followed it;
// one that is not follows from the marks on the endpoint.
func loadLogs(ctx context.Context, db bun.IDB, id models.EventID) (map[string][]models.LogEntry, error) {
	var rows []struct {
		models.LogEntry
		EndpointID  string
		WaitedSince time.Time
		WaitReason  *models.WaitReason
		RawResponse []byte
	}
	err := db.NewRaw(`
		SELECT (SELECT id FROM doorstep.endpoints WHERE pk = l.endpoint_pk) AS endpoint_id, l.* FROM (
			SELECT endpoint_pk, at, outcome, attempt, url, status_code, error, duration_ms, response AS raw_response, waited_since, wait_reason
			FROM doorstep.log WHERE event_id = ?0
			UNION ALL
			SELECT endpoint_pk, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, due_at, CASE WHEN lease_until > now() THEN wait_reason
				ELSE (SELECT doorstep.wait_reason(e, b.due_at) FROM doorstep.endpoints e WHERE e.pk = b.endpoint_pk) END
			FROM doorstep.backlog b WHERE event_id = ?0 AND due_at <= now()) l
		ORDER BY l.at`, id).Scan(ctx, &rows)
	logs := map[string][]models.LogEntry{}
	for _, row := range rows {
		if row.WaitReason != nil {
			logs[row.EndpointID] = append(logs[row.EndpointID], models.LogEntry{At: row.WaitedSince, Outcome: models.Throttled, Reason: row.WaitReason})
		}
		if row.RawResponse != nil {
			row.Response = new(models.Readable(string(row.RawResponse)))
		}
		if row.Outcome != "" {
			logs[row.EndpointID] = append(logs[row.EndpointID], row.LogEntry)
		}
	}
	return logs, err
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
