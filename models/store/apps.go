package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// CreateApp stores an app in an organisation.
func (s *Store) CreateApp(ctx context.Context, by models.Author, orgID string, app *models.App) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		org, err := s.lockOrg(ctx, tx, orgID)
		if err != nil {
			return err
		}
		app.OrgPK, app.OrgID = org.PK, org.ID
		return idTaken(insertApps(ctx, tx, app), "an app", app.ID)
	})
}

// insertApps is how every app is created, but for an organisation's first.
func insertApps(ctx context.Context, tx *changeTx, apps ...*models.App) error {
	err := insertRows(ctx, tx, apps)
	for _, app := range apps {
		tx.record(app.Change(models.AppCreated, app.ID))
	}
	return err
}

func visibleApps(q *bun.SelectQuery) *bun.SelectQuery {
	return q.ColumnExpr("?TableColumns, (SELECT id FROM doorstep.orgs WHERE pk = a.org_pk) AS org_id").Where("a.deleted_at IS NULL")
}

// App returns an app.
func (s *Store) App(ctx context.Context, id string) (*models.App, error) {
	app := &models.App{}
	return app, scanOne(ctx, visibleApps(s.db.NewSelect().Model(app)).Where("a.id = ?", id), "app", id)
}

// Apps lists an organisation's apps, oldest first.
func (s *Store) Apps(ctx context.Context, org *models.Org, request models.PageRequest) (models.Page[*models.App], error) {
	return pageByPK(ctx, s.db, "apps", request, oldestFirst, func(a *models.App) int64 { return a.PK },
		func(q *bun.SelectQuery) *bun.SelectQuery { return visibleApps(q).Where("a.org_pk = ?", org.PK) })
}

// UpdateApp stores an app's name.
func (s *Store) UpdateApp(ctx context.Context, by models.Author, app *models.App) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		renamed, err := exec(ctx, tx, []any{app.PK, app.Name}, "UPDATE doorstep.apps SET name = ?1 WHERE pk = ?0 AND name <> ?1")
		if tx.mayBeEmpty = renamed == 0; renamed > 0 {
			tx.record(app.Change(models.AppUpdated, app.ID, "name"))
		}
		return err
	})
}

// DeleteApp hides an app with its endpoints. Purge removes them.
func (s *Store) DeleteApp(ctx context.Context, by models.Author, app *models.App) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		if _, err := s.lockOrg(ctx, tx, app.OrgID); err != nil {
			return err
		}
		if err := hideEndpoints(ctx, tx, "app_pk", app.PK); err != nil {
			return err
		}
		return hideApps(ctx, tx, "pk", app.PK)
	})
}

// hideApps deletes the apps that have a value in a column.
func hideApps(ctx context.Context, tx *changeTx, column bun.Ident, value int64) error {
	var apps []*models.App
	err := tx.NewRaw("UPDATE doorstep.apps SET deleted_at = now() WHERE ? = ? AND deleted_at IS NULL RETURNING pk, id",
		column, value).Scan(ctx, &apps)
	for _, app := range apps {
		tx.record(app.Change(models.AppDeleted, app.ID))
	}
	tx.mayBeEmpty = len(apps) == 0
	return err
}

// SpendTest records a test of an endpoint, and counts it against its app's allowance for a minute.
// If that is used up, it returns how long to wait.
func (s *Store) SpendTest(ctx context.Context, by models.Author, endpoint *models.Endpoint, allowance int) (wait time.Duration, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		spent, err := exec(ctx, tx, []any{endpoint.AppPK, allowance}, `
			UPDATE doorstep.apps SET tested_at = (now() || tested_at)[1:?1]
			WHERE pk = ?0 AND coalesce(tested_at[?1] <= now() - interval '1 minute', true)`)
		if err != nil || spent > 0 {
			tx.record(endpoint.Change(models.EndpointTested))
			return err
		}
		tx.mayBeEmpty = true
		var left float64
		err = tx.NewRaw("SELECT extract(epoch FROM tested_at[?1] + interval '1 minute' - now()) FROM doorstep.apps WHERE pk = ?0",
			endpoint.AppPK, allowance).Scan(ctx, &left)
		wait = max(seconds(left), time.Second)
		return err
	})
	return wait, err
}
