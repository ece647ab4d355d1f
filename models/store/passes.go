package store

import (
	"context"
	"database/sql"
	"errors"

	"doorstep/models"
)

// CreatePass stores a link or a session.
func (s *Store) CreatePass(ctx context.Context, by models.Author, action models.AuditAction, pass *models.Pass) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		tx.record(pass.Change(action))
		_, err := tx.NewInsert().Model(pass).Exec(ctx)
		return err
	})
}

// Pass returns the link or session with that hash, or nil if there is none or it has ended.
func (s *Store) Pass(ctx context.Context, hash []byte) (*models.Pass, error) {
	pass := &models.Pass{}
	err := s.db.NewRaw(`
		SELECT p.hash, p.is_link, p.key_pk, p.app_pk, p.admin_proof, p.listed_as, p.expires_at, coalesce(a.id, '') AS app_id,
			p.actor_kind, p.actor_id, p.actor_name,
			CASE WHEN p.app_pk IS NOT NULL THEN ? ELSE coalesce(k.role, ?) END AS role
		FROM doorstep.passes p LEFT JOIN doorstep.apps a ON a.pk = p.app_pk LEFT JOIN doorstep.keys k ON k.pk = p.key_pk
		WHERE p.hash = ? AND p.expires_at > now() AND `+keyWorks, models.RoleCustomer, models.RoleAdmin, hash).Scan(ctx, pass)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return pass, err
}

// EndSession deletes a session.
func (s *Store) EndSession(ctx context.Context, by models.Author, session *models.Pass) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		ended, err := exec(ctx, tx, []any{session.Hash}, "DELETE FROM doorstep.passes WHERE hash = ?")
		if tx.mayBeEmpty = ended == 0; ended > 0 {
			tx.record(session.Change(models.SignedOut))
		}
		return err
	})
}

// PortalLinks counts an app's links that have not expired, up to CountCap+1.
func (s *Store) PortalLinks(ctx context.Context, app *models.App) (count int64, err error) {
	err = s.db.NewRaw("SELECT count(*) FROM (SELECT FROM doorstep.passes WHERE app_pk = ? AND is_link AND expires_at > now() LIMIT ?) p",
		app.PK, models.CountCap+1).Scan(ctx, &count)
	return count, err
}

// RevokePortalLinks deletes an app's links and the sessions that they began and, if asked, the keys that
// were made in those. It returns how many keys it deleted.
func (s *Store) RevokePortalLinks(ctx context.Context, by models.Author, app *models.App, withKeys bool) (keys int64, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		if _, err := tx.ExecContext(ctx, "DELETE FROM doorstep.passes WHERE app_pk = ?", app.PK); err != nil {
			return err
		}
		err := deleteKeys(ctx, tx, "app_pk = ? AND made_by = ? AND ?", app.PK, models.MadeByCustomer, withKeys)
		keys = int64(len(tx.changes))
		tx.record(app.Change(models.PortalLinksRevoked, "portal"))
		return err
	})
	return keys, err
}
