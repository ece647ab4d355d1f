package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// WarnFailing notifies, once for each streak, about the endpoints that have been failing for the given time.
func (s *Store) WarnFailing(ctx context.Context, after time.Duration) error {
	_, err := s.db.ExecContext(ctx, `
		WITH warned AS (
			UPDATE doorstep.endpoints e SET warned_at = now() WHERE pk IN (
				SELECT pk FROM doorstep.endpoints
				WHERE status = 'active' AND deleted_at IS NULL AND failing_since <= now() - make_interval(secs => ?)
				  AND (warned_at IS NULL OR warned_at < failing_since)
				ORDER BY pk FOR NO KEY UPDATE)
			RETURNING e)
		SELECT doorstep.notify(e, ?) FROM warned`, after.Seconds(), models.EndpointFailing)
	return err
}

// WarnExpiring notifies about the active endpoints' certificates that are near their end, once for each.
func (s *Store) WarnExpiring(ctx context.Context) error {
	// The certificates of the endpoint e that are near their end, wherever they stand in its summary.
	const ending = `jsonb_path_query(e.tls, 'strict $.**') c
		WHERE (c->>'expires_at')::timestamptz <= now() + make_interval(secs => ?0)`
	const untold = ending + ` AND c->>'fingerprint' <> ALL (coalesce(e.certificates_warned, '{}'))`
	_, err := s.db.ExecContext(ctx, `
		WITH due AS (
			SELECT pk, (SELECT jsonb_agg(DISTINCT c) FROM `+untold+`) AS certificates FROM doorstep.endpoints e
			WHERE tls IS NOT NULL AND status = 'active' AND deleted_at IS NULL AND EXISTS (SELECT FROM `+untold+`)
			ORDER BY pk FOR NO KEY UPDATE
		), warned AS (
			UPDATE doorstep.endpoints e SET certificates_warned = ARRAY(SELECT c->>'fingerprint' FROM `+ending+`)
			FROM due WHERE e.pk = due.pk
			RETURNING e, due.certificates)
		SELECT doorstep.notify(e, ?1, certificates) FROM warned`, models.CertificateNotice.Seconds(), models.CertificateExpiring)
	return err
}

// DisableFailing turns off the endpoints that have been failing for the given time and were tried
// within its last fifth, notifies about them, and returns them.
func (s *Store) DisableFailing(ctx context.Context, after time.Duration) (endpoints []int64, err error) {
	var disabled []*models.Endpoint
	err = s.change(ctx, models.Author{Actor: models.DoorstepActor}, func(tx *changeTx) error {
		err := tx.NewRaw(`
			WITH disabled AS (
				UPDATE doorstep.endpoints e SET status = 'auto_disabled', probe_at = NULL, probe_gap_seconds = NULL,
					held_until = CASE WHEN probe_at IS NULL THEN held_until ELSE now() END,
					disabled_reason = 'Every attempt has failed since ' || to_char(failing_since AT TIME ZONE 'UTC', 'FMDD FMMonth YYYY, HH24:MI') || ' UTC.'
				WHERE pk IN (
					SELECT pk FROM doorstep.endpoints
					WHERE status = 'active' AND deleted_at IS NULL AND failing_since <= now() - make_interval(secs => ?0)
					  AND last_failure_at >= now() - make_interval(secs => ?0) / 5
					ORDER BY pk FOR NO KEY UPDATE)
				RETURNING e)
			SELECT (e).pk, (e).id, (e).app_pk, doorstep.notify(e, ?1) FROM disabled`,
			after.Seconds(), models.EndpointDisabled).Scan(ctx, &disabled)
		for _, e := range disabled {
			tx.record(e.Change(models.EndpointDisabled, "status"))
		}
		tx.mayBeEmpty = len(disabled) == 0
		return err
	})
	return column(disabled, func(e *models.Endpoint) int64 { return e.PK }), err
}

// Notifications lists an organisation's notifications, newest first, in one environment if that is given.
func (s *Store) Notifications(ctx context.Context, org *models.Org, environment models.Environment, request models.PageRequest) (models.Page[*models.Notification], error) {
	return pageByPK(ctx, s.db, "notifications", request, newestFirst, func(n *models.Notification) int64 { return n.PK },
		func(q *bun.SelectQuery) *bun.SelectQuery {
			return q.Where("org_pk = ? AND ? IN ('', environment)", org.PK, environment)
		})
}

// ClaimMail returns a notification whose mail is due, or nil, and keeps others from it for the lease.
func (s *Store) ClaimMail(ctx context.Context, pk int64, lease time.Duration) (*models.Notification, error) {
	var claimed []*models.Notification
	err := s.db.NewRaw(`
		UPDATE doorstep.notifications SET mail_due_at = now() + make_interval(secs => ?), mail_attempts = mail_attempts + 1
		WHERE pk = ? AND mail_due_at <= now() RETURNING *`, lease.Seconds(), pk).Scan(ctx, &claimed)
	if err != nil || len(claimed) == 0 {
		return nil, err
	}
	return claimed[0], nil
}

// SettleMail notes who has yet to get a notification, and when to try them again.
func (s *Store) SettleMail(ctx context.Context, pk int64, remaining []string, wait time.Duration) error {
	_, err := s.db.ExecContext(ctx, "UPDATE doorstep.notifications SET mail_to = ?, mail_due_at = CASE WHEN ? THEN now() + make_interval(secs => ?) END WHERE pk = ?",
		array(remaining), len(remaining) > 0, wait.Seconds(), pk)
	return err
}
