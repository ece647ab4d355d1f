package store

import (
	"bytes"
	"cmp"
	"context"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// A Scope is the part of an app that a caller sees.
type Scope struct {
	App *models.App
	// Environment is empty for both.
	Environment models.Environment
}

// Sees reports whether the scope takes in an environment.
func (scope Scope) Sees(environment models.Environment) bool {
	return scope.Environment == "" || scope.Environment == environment
}

func (scope Scope) environments() []models.Environment {
	if scope.Environment == "" {
		return []models.Environment{models.Live, models.Test}
	}
	return []models.Environment{scope.Environment}
}

func (scope Scope) endpoints(q *bun.SelectQuery) *bun.SelectQuery {
	return q.Where("e.app_pk = ? AND e.environment IN (?) AND e.deleted_at IS NULL", scope.App.PK, bun.List(scope.environments()))
}

// CreateEndpoint stores an endpoint, unless its organisation has as many as it may.
func (s *Store) CreateEndpoint(ctx context.Context, app *models.App, e *models.Endpoint) error {
	e.AppPK, e.OrgPK = app.PK, app.OrgPK
	return s.inTx(ctx, func(tx bun.Tx) error {
		org, err := s.lockOrg(ctx, tx, app.OrgID)
		if err != nil {
			return err
		}
		var count int
		var appExists bool
		err = tx.NewRaw(`SELECT (SELECT count(*) FROM doorstep.endpoints WHERE org_pk = ? AND deleted_at IS NULL),
			EXISTS (SELECT FROM doorstep.apps WHERE pk = ? AND deleted_at IS NULL)`, org.PK, app.PK).Scan(ctx, &count, &appExists)
		switch {
		case err != nil:
			return err
		case !appExists:
			return models.NotFound("app", app.ID)
		case count >= org.Limits.MaxEndpoints:
			return models.Conflict("endpoint_limit", "the organisation has reached its limit of %d endpoints (max_endpoints)", org.Limits.MaxEndpoints)
		}
		_, err = tx.NewInsert().Model(e).Returning("pk, created_at").Exec(ctx)
		return cmp.Or(err, e.AfterScanRow(ctx))
	})
}

// Endpoint returns an endpoint.
func (s *Store) Endpoint(ctx context.Context, scope Scope, id string) (*models.Endpoint, error) {
	return findEndpoint(ctx, s.db.NewSelect(), scope, id)
}

func findEndpoint(ctx context.Context, query *bun.SelectQuery, scope Scope, id string) (*models.Endpoint, error) {
	e := &models.Endpoint{}
	return e, scanOne(ctx, scope.endpoints(query.Model(e)).Where("e.id = ?", id), "endpoint", id)
}

// Endpoints lists endpoints, oldest first.
func (s *Store) Endpoints(ctx context.Context, scope Scope, request models.PageRequest) (models.Page[*models.Endpoint], error) {
	return pageByPK(ctx, s.db, "endpoints", request, oldestFirst, func(e *models.Endpoint) int64 { return e.PK }, scope.endpoints)
}

// UpdateEndpoint locks an endpoint, lets change alter it, and stores it.
// A new URL ends a rest and an outage hold. The hold also ends with a streak of failures that change cleared.
func (s *Store) UpdateEndpoint(ctx context.Context, scope Scope, id string, change func(*models.Endpoint) error) (e *models.Endpoint, err error) {
	err = s.inTx(ctx, func(tx bun.Tx) error {
		if e, err = findEndpoint(ctx, tx.NewSelect().For("NO KEY UPDATE"), scope, id); err != nil {
			return err
		}
		before := *e
		if err := change(e); err != nil {
			return err
		}
		if _, err := tx.NewUpdate().Model(e).WherePK().Exec(ctx); err != nil {
			return err
		}
		moved := e.URL != before.URL || !bytes.Equal(e.SealedPassword, before.SealedPassword)
		if moved {
			if err := endRest(ctx, tx, e.PK); err != nil {
				return err
			}
		}
		if moved || (e.FailingSince == nil && before.FailingSince != nil) {
			e.ProbeAt = nil
			if _, err := tx.ExecContext(ctx, "SELECT doorstep.end_hold(?, ?)", e.PK, moved); err != nil {
				return err
			}
		}
		return e.AfterScanRow(ctx)
	})
	return e, err
}

// DeleteEndpoint hides an endpoint with its deliveries. Purge removes them.
func (s *Store) DeleteEndpoint(ctx context.Context, e *models.Endpoint) error {
	_, err := s.db.ExecContext(ctx, hideEndpoints("pk"), e.PK)
	return err
}

// hideEndpoints returns the statement that deletes endpoints by a column, and their secrets at once.
// It locks them in the order that recording attempts does.
func hideEndpoints(column string) string {
	return `UPDATE doorstep.endpoints
		SET deleted_at = now(), sealed_password = NULL, sealed_headers = NULL, sealed_secret = NULL,
			sealed_earlier_secrets = '{}', overlaps_until = '{}'
		WHERE pk IN (SELECT pk FROM doorstep.endpoints WHERE ` + column + ` = ? AND deleted_at IS NULL ORDER BY pk FOR NO KEY UPDATE)`
}
