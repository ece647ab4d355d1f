package store

import (
	"context"

	"github.com/uptrace/bun"

	"doorstep/models"
	"doorstep/models/store/postgres"
)

// CreateOrg stores an organisation and an app with the same id.
func (s *Store) CreateOrg(ctx context.Context, by models.Author, org *models.Org) error {
	org.Policy = org.Over(s.defaults)
	err := s.change(ctx, by, func(tx *changeTx) error {
		_, err := insertOrgs(ctx, tx, org)
		return err
	})
	if postgres.Constraint(err) == "apps_by_id" {
		return idTaken(err, "an app", org.ID)
	}
	return idTaken(err, "an organisation", org.ID)
}

// insertOrgs is how every organisation is created. It returns their first apps.
func insertOrgs(ctx context.Context, tx *changeTx, orgs ...*models.Org) ([]*models.App, error) {
	if err := insertRows(ctx, tx, orgs); err != nil {
		return nil, err
	}
	apps := column(orgs, (*models.Org).FirstApp)
	err := insertRows(ctx, tx, apps)
	for _, app := range apps {
		tx.record(app.Change(models.OrgCreated, app.OrgID))
	}
	return apps, err
}

func idTaken(err error, kind, id string) error {
	if postgres.SQLState(err) == postgres.UniqueViolation {
		return models.Conflict("already_exists", "%s with the id %q exists already", kind, id)
	}
	return err
}

// Org returns an organisation.
func (s *Store) Org(ctx context.Context, id string) (*models.Org, error) {
	return s.findOrg(ctx, s.db.NewSelect(), id)
}

// lockOrg serialises the changes within an organisation: its deletion, its apps and its count of endpoints.
func (s *Store) lockOrg(ctx context.Context, tx bun.IDB, id string) (*models.Org, error) {
	return s.findOrg(ctx, tx.NewSelect().For("NO KEY UPDATE"), id)
}

func (s *Store) findOrg(ctx context.Context, query *bun.SelectQuery, id string) (*models.Org, error) {
	org := &models.Org{}
	err := scanOne(ctx, query.Model(org).Where("id = ? AND deleted_at IS NULL", id), "organisation", id)
	org.Policy = org.Over(s.defaults)
	return org, err
}

// Orgs lists the organisations, oldest first.
func (s *Store) Orgs(ctx context.Context, request models.PageRequest) (models.Page[*models.Org], error) {
	page, err := pageByPK(ctx, s.db, "orgs", request, oldestFirst, func(o *models.Org) int64 { return o.PK },
		func(q *bun.SelectQuery) *bun.SelectQuery {
			return q.Where("deleted_at IS NULL AND id <> ?", models.SystemApp)
		})
	for _, org := range page.Data {
		org.Policy = org.Over(s.defaults)
	}
	return page, err
}

// UpdateOrg makes a change to an organisation.
func (s *Store) UpdateOrg(ctx context.Context, by models.Author, id string, change models.OrgChange) (org *models.Org, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		if org, err = s.lockOrg(ctx, tx, id); err != nil {
			return err
		}
		before := *org
		if err := org.Apply(change); err != nil {
			return err
		}
		org.Policy = org.Over(s.defaults)
		return updateOrgs(ctx, tx, edit[models.Org]{&before, org})
	})
	return org, err
}

// updateOrgs is how every organisation is changed. The app that came with one follows its name, unless the app was
// named apart.
func updateOrgs(ctx context.Context, tx *changeTx, edits ...edit[models.Org]) error {
	edits, err := storeEdits(ctx, tx, edits)
	if err != nil || len(edits) == 0 {
		return err
	}
	var renamed []*models.App
	err = tx.NewRaw(`
		UPDATE doorstep.apps a SET name = o.name
		FROM unnest(?::bigint[], ?::text[]) was (org_pk, name) JOIN doorstep.orgs o ON o.pk = was.org_pk
		WHERE a.id = o.id AND a.org_pk = o.pk AND a.name = was.name AND a.name <> o.name AND a.deleted_at IS NULL
		RETURNING a.pk, a.id`,
		array(column(edits, func(e edit[models.Org]) int64 { return e.before.PK })),
		array(column(edits, func(e edit[models.Org]) string { return e.before.Name }))).Scan(ctx, &renamed)
	for _, app := range renamed {
		tx.record(app.Change(models.AppUpdated, app.ID, "name"))
	}
	for _, e := range edits {
		tx.record(e.after.Change(models.OrgUpdated, models.ChangedFields(e.before, e.after)...))
	}
	return err
}

// DeleteOrg hides an organisation with its apps and endpoints. Purge removes them.
func (s *Store) DeleteOrg(ctx context.Context, by models.Author, id string) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		org, err := s.lockOrg(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := hideEndpoints(ctx, tx, "org_pk", org.PK); err != nil {
			return err
		}
		if err := hideApps(ctx, tx, "org_pk", org.PK); err != nil {
			return err
		}
		tx.record(org.Change(models.OrgDeleted))
		_, err = tx.ExecContext(ctx, "UPDATE doorstep.orgs SET deleted_at = now() WHERE pk = ?", org.PK)
		return err
	})
}

// Backlog returns the part of an organisation's usage that Postgres knows.
func (s *Store) Backlog(ctx context.Context, org *models.Org) (*models.Usage, error) {
	usage := &models.Usage{}
	// Unlike a bitmap scan, a walk marks the entries of finished deliveries, which the next one then passes over.
	err := s.walkInOrder(ctx, func(tx bun.Tx) error {
		return tx.NewRaw(`
			SELECT count(*), coalesce(sum(due.waiting), 0), coalesce(floor(extract(epoch FROM now() - min(due.oldest))), 0)::bigint
			FROM doorstep.endpoints e, LATERAL (
				SELECT count(*) AS waiting, min(due_at) AS oldest FROM doorstep.backlog
				WHERE endpoint_pk = e.pk AND due_at <= now() AND (lease_until IS NULL OR lease_until <= now())) due
			WHERE e.org_pk = ? AND e.deleted_at IS NULL`, org.PK).
			Scan(ctx, &usage.Endpoints, &usage.Waiting, &usage.OldestDueSeconds)
	})
	return usage, err
}
