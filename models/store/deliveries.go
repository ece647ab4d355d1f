package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// addDeliveries gives rows their deliveries, without the logs, and all that follows from those.
func addDeliveries(ctx context.Context, db bun.IDB, rows []*models.Row) error {
	ids := uuids(column(rows, func(r *models.Row) models.EventID { return r.UUID }))
	var events []struct {
		N               int
		MissedBy        []string `bun:",array"`
		EndpointDeleted bool
		CancelledAt     *time.Time
	}
	var deliveries []struct {
		N int
		models.Delivery
	}
	eventsErr := db.NewRaw(`
		SELECT w.n, (SELECT at FROM doorstep.cancellations WHERE event_id = w.id AND NOT lifted) AS cancelled_at,
			v.endpoint_deleted OR EXISTS (SELECT FROM doorstep.deliveries WHERE event_id = w.id OFFSET 0) AS endpoint_deleted,
			ARRAY(
				SELECT e.id FROM unnest(v.off_endpoints) off (pk), LATERAL (
					SELECT id, event_types FROM doorstep.endpoints WHERE pk = off.pk AND deleted_at IS NULL OFFSET 0) e
				WHERE doorstep.filter_takes(e.event_types, v.type) ORDER BY off.pk) AS missed_by
		FROM unnest(?::uuid[]) WITH ORDINALITY w (id, n),
			LATERAL (SELECT type, off_endpoints, endpoint_deleted FROM doorstep.events WHERE id = w.id OFFSET 0) v`, ids).Scan(ctx, &events)
	deliveriesErr := db.NewRaw(`
		SELECT w.n, e.id AS endpoint_id, d.status, d.attempts, d.due_at AS next_attempt_at, d.in_flight,
			l.status_code AS last_status_code, l.error AS last_error, wait.reason AS waiting_for, wait.until AS waiting_until,
			CASE wait.reason WHEN 'ordered' THEN (
				SELECT coalesce(v.caller_id, 'evt_' || replace(v.id::text, '-', ''))
				FROM doorstep.backlog b, doorstep.ahead_of(b.endpoint_pk, b.order_key, b.seq, false) a,
					LATERAL (SELECT id, caller_id FROM doorstep.events WHERE id = a.event_id OFFSET 0) v
				WHERE b.event_id = w.id AND b.endpoint_pk + 0 = d.endpoint_pk) END AS behind
		FROM unnest(?::uuid[]) WITH ORDINALITY w (id, n)
		CROSS JOIN LATERAL (
			SELECT endpoint_pk, attempts, 'pending' AS status, due_at, urgent, coalesce(lease_until > now(), false) AS in_flight
			FROM doorstep.backlog WHERE event_id = w.id
			UNION ALL
			SELECT endpoint_pk, attempts, status, NULL, false, coalesce(lease_until > now(), false)
			FROM doorstep.results WHERE event_id = w.id OFFSET 0) d
		CROSS JOIN LATERAL (
			SELECT id, p AS endpoint FROM doorstep.endpoints p WHERE pk = d.endpoint_pk AND deleted_at IS NULL OFFSET 0) e
		LEFT JOIN LATERAL (
			SELECT * FROM doorstep.present_wait(e.endpoint, d.due_at, d.urgent)
			WHERE d.status = 'pending' AND NOT d.in_flight OFFSET 0) wait ON true
		LEFT JOIN LATERAL (
			SELECT status_code, error FROM doorstep.log
			WHERE event_id = w.id AND endpoint_pk = d.endpoint_pk AND outcome <> 'skipped' ORDER BY at DESC LIMIT 1) l ON true
		ORDER BY d.endpoint_pk`, ids).Scan(ctx, &deliveries)
	if err := cmp.Or(eventsErr, deliveriesErr); err != nil {
		return fmt.Errorf("read deliveries: %w", err)
	}
	for _, row := range rows {
		row.Deliveries = []models.Delivery{}
		row.MissedBy = []string{}
	}
	for _, d := range deliveries {
		rows[d.N-1].Deliveries = append(rows[d.N-1].Deliveries, d.Delivery)
	}
	for _, event := range events {
		row := rows[event.N-1]
		row.MissedBy = append(row.MissedBy, event.MissedBy...)
		row.EndpointDeleted = event.EndpointDeleted && len(row.Deliveries) == 0
		row.CancelledAt = event.CancelledAt
	}
	for _, row := range rows {
		row.Status = row.OverallStatus()
	}
	return nil
}

// loadLogs returns an event's logs by endpoint id. Waits that are over are stored with what followed them;
// those of a pending delivery follow from the marks on its endpoint.
func loadLogs(ctx context.Context, db bun.IDB, id models.EventID) (map[string][]models.LogEntry, error) {
	var rows []struct {
		models.LogEntry
		EndpointID string
		Waits      []struct {
			At     time.Time
			Reason models.WaitReason
		} `bun:"type:jsonb"`
		RawResponse []byte
	}
	err := db.NewRaw(`
		SELECT (SELECT id FROM doorstep.endpoints WHERE pk = l.endpoint_pk AND deleted_at IS NULL) AS endpoint_id, l.* FROM (
			SELECT endpoint_pk, at, outcome, attempt, url, status_code, error, duration_ms, response AS raw_response,
				CASE WHEN duration_ms IS NOT NULL THEN coalesce(body, 'envelope') END AS body,
				coalesce(waits, CASE WHEN wait_reason IS NOT NULL
					THEN jsonb_build_array(jsonb_build_object('reason', wait_reason, 'at', waited_since)) END) AS waits
			FROM doorstep.log WHERE event_id = ?0
			UNION ALL
			SELECT endpoint_pk, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
				CASE WHEN wait_reason = 'ordered'
					THEN jsonb_build_array(jsonb_build_object('reason', wait_reason, 'at', doorstep.blocked_since(event_id, tried_at)))
					ELSE (SELECT doorstep.wait_spans(e, b.due_at, now()) FROM doorstep.endpoints e WHERE e.pk = b.endpoint_pk) END
			FROM doorstep.backlog b
			WHERE event_id = ?0 AND (due_at <= now() OR wait_reason = 'ordered')
			  AND (lease_until > now() AND wait_reason IS NULL) IS NOT TRUE) l
		ORDER BY l.at`, id).Scan(ctx, &rows)
	logs := map[string][]models.LogEntry{}
	for _, row := range rows {
		log := logs[row.EndpointID]
		for _, wait := range row.Waits {
			log = append(log, models.LogEntry{At: wait.At.UTC(), Outcome: models.Throttled, Reason: &wait.Reason})
		}
		if row.RawResponse != nil {
			row.Response = new(models.Readable(string(row.RawResponse)))
		}
		if row.Outcome != "" {
			log = append(log, row.LogEntry)
		}
		logs[row.EndpointID] = log
	}
	return logs, err
}
