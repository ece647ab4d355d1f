package store

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"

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
func (s *Store) CreateEndpoint(ctx context.Context, by models.Author, app *models.App, e *models.Endpoint) error {
	return s.inApp(ctx, by, app, func(tx *changeTx, org *models.Org) error { return addEndpoint(ctx, tx, org, app, e) })
}

// CreateEndpointOnce is CreateEndpoint, unless a request with the same idempotency key made an endpoint within a day
// and that still exists. It then returns that request and its endpoint.
func (s *Store) CreateEndpointOnce(ctx context.Context, by models.Author, app *models.App, e *models.Endpoint, request *models.Creation,
) (first *models.Creation, made *models.Endpoint, err error) {
	err = s.inApp(ctx, by, app, func(tx *changeTx, org *models.Org) error {
		if first, made, err = findCreation(ctx, tx.Tx, request.KeyDigest); !errors.Is(err, sql.ErrNoRows) {
			tx.mayBeEmpty = true
			return err
		}
		first, made = nil, e
		if err := addEndpoint(ctx, tx, org, app, e); err != nil {
			return err
		}
		request.Made(e)
		_, err := tx.NewInsert().Model(request).Exec(ctx)
		return err
	})
	return first, made, err
}

func findCreation(ctx context.Context, tx bun.Tx, keyDigest []byte) (*models.Creation, *models.Endpoint, error) {
	creation := &models.Creation{}
	err := tx.NewSelect().Model(creation).Where("key_digest = ? AND created_at > now() - interval '24 hours'", keyDigest).
		Order("endpoint_pk DESC").Limit(1).Scan(ctx)
	if err != nil {
		return nil, nil, err
	}
	made := &models.Endpoint{}
	return creation, made, tx.NewSelect().Model(made).Where("pk = ? AND deleted_at IS NULL", creation.EndpointPK).Scan(ctx)
}

// PutEndpoint locks the app's endpoint with an id, in either environment, and stores what put makes of it.
// put gets nil if there is none.
func (s *Store) PutEndpoint(ctx context.Context, by models.Author, app *models.App, id string, put func(stored *models.Endpoint) (models.Put, error),
) (result models.Put, err error) {
	err = s.inApp(ctx, by, app, func(tx *changeTx, org *models.Org) error {
		stored, err := findEndpoint(ctx, tx.NewSelect().For("NO KEY UPDATE"), Scope{App: app}, id)
		if models.IsNotFound(err) {
			stored = nil
		} else if err != nil {
			return err
		}
		if result, err = put(stored); err != nil {
			return err
		}
		if stored == nil {
			return addEndpoint(ctx, tx, org, app, result.Endpoint)
		}
		return updateEndpoints(ctx, tx, edit[models.Endpoint]{stored, result.Endpoint})
	})
	return result, err
}

// inApp runs a transaction in which an app exists, and no other adds endpoints to its organisation.
func (s *Store) inApp(ctx context.Context, by models.Author, app *models.App, run func(*changeTx, *models.Org) error) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		org, err := s.lockOrg(ctx, tx, app.OrgID)
		if err != nil {
			return err
		}
		exists, err := tx.NewSelect().Model(app).WherePK().Where("deleted_at IS NULL").Exists(ctx)
		if err != nil || !exists {
			return cmp.Or[error](err, models.NotFound("app", app.ID))
		}
		return run(tx, org)
	})
}

func addEndpoint(ctx context.Context, tx *changeTx, org *models.Org, app *models.App, e *models.Endpoint) error {
	counts, err := countEndpoints(ctx, tx.Tx, org)
	if err != nil {
		return err
	}
	e.PK = 0 // in case the transaction is on its second try
	e.AppPK, e.OrgPK = app.PK, app.OrgPK
	// Inserting first reports an id that is taken even at the limit. A refusal rolls it back.
	return cmp.Or(idTaken(insertEndpoints(ctx, tx, e), "an endpoint", e.ID), org.CheckRoom(counts[org.ID]))
}

// countEndpoints returns how many endpoints each organisation has, by its id.
func countEndpoints(ctx context.Context, tx bun.Tx, orgs ...*models.Org) (map[string]int, error) {
	var rows []struct {
		ID    string
		Count int
	}
	err := tx.NewRaw(`
		SELECT o.id, (SELECT count(*) FROM doorstep.endpoints WHERE org_pk = o.pk AND deleted_at IS NULL) AS count
		FROM unnest(?::bigint[], ?::text[]) o (pk, id)`,
		array(column(orgs, func(o *models.Org) int64 { return o.PK })),
		array(column(orgs, func(o *models.Org) string { return o.ID }))).Scan(ctx, &rows)
	counts := map[string]int{}
	for _, row := range rows {
		counts[row.ID] = row.Count
	}
	return counts, err
}

// insertEndpoints is how every endpoint is created. Their organisations must be locked, or new.
func insertEndpoints(ctx context.Context, tx *changeTx, endpoints ...*models.Endpoint) error {
	err := insertRows(ctx, tx, endpoints)
	for _, e := range endpoints {
		tx.record(e.Change(models.EndpointCreated))
		err = cmp.Or(err, e.AfterScanRow(ctx))
	}
	return err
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

// EndpointsWithID returns up to most of the endpoints, across apps, that have an id.
func (s *Store) EndpointsWithID(ctx context.Context, id string, most int, withSystem bool) (found []models.FoundEndpoint, err error) {
	if !models.IsID(id) {
		return nil, nil
	}
	err = s.db.NewRaw(`
		SELECT e.id, e.url, a.id AS app_id, a.name AS app_name FROM doorstep.endpoints e JOIN doorstep.apps a ON a.pk = e.app_pk
		WHERE e.id = ? AND e.deleted_at IS NULL AND (? OR a.pk <> doorstep.system_app())
		ORDER BY e.app_pk LIMIT ?`, id, withSystem, most).Scan(ctx, &found)
	return found, err
}

// UpdateEndpoint locks an endpoint, lets change alter it, and stores it.
func (s *Store) UpdateEndpoint(ctx context.Context, by models.Author, scope Scope, id string, change func(*models.Endpoint) error) (e *models.Endpoint, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		if e, err = findEndpoint(ctx, tx.NewSelect().For("NO KEY UPDATE"), scope, id); err != nil {
			return err
		}
		before := *e
		if err := change(e); err != nil {
			return err
		}
		return updateEndpoints(ctx, tx, edit[models.Endpoint]{&before, e})
	})
	return e, err
}

// updateEndpoints is how every endpoint is changed by a caller.
// A new URL ends a rest and an outage hold. The hold also ends with a streak of failures that was cleared.
func updateEndpoints(ctx context.Context, tx *changeTx, edits ...edit[models.Endpoint]) error {
	edits, err := storeEdits(ctx, tx, edits)
	var moved, cleared []int64
	for _, edit := range edits {
		before, e := edit.before, edit.after
		tx.record(e.ChangesSince(before)...)
		switch {
		case e.URL != before.URL || !bytes.Equal(e.SealedPassword, before.SealedPassword):
			moved = append(moved, e.PK)
			e.ProbeAt = nil
		case e.FailingSince == nil && before.FailingSince != nil:
			cleared = append(cleared, e.PK)
			e.ProbeAt = nil
		}
		err = cmp.Or(err, e.AfterScanRow(ctx))
	}
	if err != nil || len(moved)+len(cleared) == 0 {
		return err
	}
	if err := endRest(ctx, tx.Tx, moved...); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, "SELECT doorstep.end_hold(pk, pk = ANY (?0::bigint[])) FROM unnest(?0::bigint[] || ?1::bigint[]) pk",
		array(moved), array(cleared))
	return err
}

// DeleteEndpoint hides an endpoint with its deliveries. Purge removes them.
func (s *Store) DeleteEndpoint(ctx context.Context, by models.Author, e *models.Endpoint) error {
	return s.change(ctx, by, func(tx *changeTx) error { return hideEndpoints(ctx, tx, "pk", e.PK) })
}

// hideEndpoints deletes the endpoints that have a value in a column, and their secrets at once.
// It locks them in the order that recording attempts does.
func hideEndpoints(ctx context.Context, tx *changeTx, column bun.Ident, value int64) error {
	var endpoints []*models.Endpoint
	err := tx.NewRaw(`UPDATE doorstep.endpoints
		SET deleted_at = now(), sealed_password = NULL, sealed_headers = NULL, sealed_secret = NULL,
			sealed_earlier_secrets = '{}', overlaps_until = '{}', sealed_oauth2 = NULL, sealed_tls = NULL, oauth2 = NULL, tls = NULL
		WHERE pk IN (SELECT pk FROM doorstep.endpoints WHERE ? = ? AND deleted_at IS NULL ORDER BY pk FOR NO KEY UPDATE)
		RETURNING pk, id, app_pk`, column, value).Scan(ctx, &endpoints)
	for _, e := range endpoints {
		tx.record(e.Change(models.EndpointDeleted))
	}
	tx.mayBeEmpty = len(endpoints) == 0
	return err
}
