package store

import (
	"context"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// CreateApp stores an app in an organisation.
func (s *Store) CreateApp(ctx context.Context, orgID string, app *models.App) error {
	return s.inTx(ctx, func(tx bun.Tx) error {
		org, err := s.lockOrg(ctx, tx, orgID)
		if err != nil {
			return err
		}
		app.OrgPK, app.OrgID = org.PK, org.ID
		return idTaken(insertApps(ctx, tx, app), "an app", app.ID)
	})
}

// insertApps is how every app is created.
func insertApps(ctx context.Context, tx bun.Tx, apps ...*models.App) error {
	return insertRows(ctx, tx, apps)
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
func (s *Store) UpdateApp(ctx context.Context, app *models.App) error {
	_, err := s.db.NewUpdate().Model(app).Column("name").WherePK().Exec(ctx)
	return err
}

// DeleteApp hides an app with its endpoints. Purge removes them.
func (s *Store) DeleteApp(ctx context.Context, app *models.App) error {
	return s.inTx(ctx, func(tx bun.Tx) error {
		if _, err := s.lockOrg(ctx, tx, app.OrgID); err != nil {
			return err
		}
		_, err := exec(ctx, tx, []any{app.PK},
			"UPDATE doorstep.apps SET deleted_at = now() WHERE pk = ? AND deleted_at IS NULL", hideEndpoints("app_pk"))
		return err
	})
}

// SpendTest counts a test against the app's allowance for a minute. If that is used up, it returns how long to wait.
func (s *Store) SpendTest(ctx context.Context, app *models.App, allowance int) (wait time.Duration, err error) {
	spent, err := exec(ctx, s.db, []any{app.PK, allowance}, `
		UPDATE doorstep.apps SET tested_at = (now() || tested_at)[1:?1]
		WHERE pk = ?0 AND coalesce(tested_at[?1] <= now() - interval '1 minute', true)`)
	if err != nil || spent > 0 {
		return 0, err
	}
	var left float64
	err = s.db.NewRaw("SELECT extract(epoch FROM tested_at[?1] + interval '1 minute' - now()) FROM doorstep.apps WHERE pk = ?0", app.PK, allowance).Scan(ctx, &left)
	return max(seconds(left), time.Second), err
}
