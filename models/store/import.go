package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/uptrace/bun"

	"doorstep/models"
	"doorstep/models/store/postgres"
)

// importTries bounds how often an import starts again because another request created what it was about to.
const importTries = 5

var errImportRaced = models.Unavailable("busy", "other requests are creating the same organisations or apps; try again")

// Import reads what exists of the things that the lines name, and lets put change that inventory. If put says so,
// the changes are stored, in one transaction. put can be called more than once. A dry run takes no locks, and
// stores nothing.
func (s *Store) Import(ctx context.Context, by models.Author, lines []*models.ImportLine, dryRun bool, put func(*models.Inventory) bool) error {
	for range importTries {
		err := s.change(ctx, by, func(tx *changeTx) error {
			if _, err := tx.ExecContext(ctx, noScans); err != nil {
				return err
			}
			before, err := s.readInventory(ctx, tx.Tx, lines, !dryRun)
			if err != nil {
				return fmt.Errorf("read what an import names: %w", err)
			}
			after := *before
			after.Orgs = maps.Clone(before.Orgs)
			after.Apps = maps.Clone(before.Apps)
			after.Endpoints = maps.Clone(before.Endpoints)
			if !put(&after) || dryRun {
				tx.mayBeEmpty = true
				return nil
			}
			return storeInventory(ctx, tx, lines, before, &after)
		})
		if !errors.Is(err, errImportRaced) && postgres.SQLState(err) != postgres.UniqueViolation {
			return err
		}
	}
	return errImportRaced
}

// readInventory locks, if asked, as single changes do: organisations and then endpoints, each in order.
func (s *Store) readInventory(ctx context.Context, tx bun.Tx, lines []*models.ImportLine, lock bool) (*models.Inventory, error) {
	in := &models.Inventory{
		Defaults:  s.defaults,
		Orgs:      map[string]*models.Org{},
		Apps:      map[string]*models.App{},
		Endpoints: map[models.EndpointName]*models.Endpoint{},
	}
	inOrder := func(q *bun.SelectQuery) *bun.SelectQuery {
		if lock {
			return q.OrderExpr("pk + 0").For("NO KEY UPDATE") // adding 0 keeps the planner from walking all rows by pk
		}
		return q
	}
	orgIDs := column(lines, func(l *models.ImportLine) string { return l.Org })
	appIDs := column(lines, func(l *models.ImportLine) string { return l.Endpoint().App })

	var orgs []*models.Org
	if err := inOrder(tx.NewSelect().Model(&orgs)).Where("id = ANY (?) AND deleted_at IS NULL", array(orgIDs)).Scan(ctx); err != nil {
		return nil, err
	}
	for _, org := range orgs {
		org.Policy = org.Over(s.defaults)
		in.Orgs[org.ID] = org
	}
	var apps []*models.App
	if err := visibleApps(tx.NewSelect().Model(&apps)).Where("a.id = ANY (?)", array(append(appIDs, orgIDs...))).Scan(ctx); err != nil {
		return nil, err
	}
	for _, app := range apps {
		in.Apps[app.ID] = app
	}
	for _, line := range lines {
		if first := in.Apps[line.Org]; first != nil && first.OrgID == line.Org && in.Orgs[line.Org] == nil {
			return nil, errImportRaced // it came between the two queries
		}
	}
	if err := readEndpoints(ctx, inOrder(tx.NewSelect()), lines, in); err != nil {
		return nil, err
	}
	if err := tx.NewRaw("SELECT name FROM doorstep.formats").Scan(ctx, &in.Formats); err != nil {
		return nil, err
	}
	growing := map[string]*models.Org{}
	for _, line := range lines {
		if in.Orgs[line.Org] != nil && in.Endpoints[line.Endpoint()] == nil {
			growing[line.Org] = in.Orgs[line.Org]
		}
	}
	var err error
	in.EndpointCounts, err = countEndpoints(ctx, tx, slices.Collect(maps.Values(growing))...)
	return in, err
}

// readEndpoints adds the lines' endpoints to an inventory that has their apps.
func readEndpoints(ctx context.Context, query *bun.SelectQuery, lines []*models.ImportLine, in *models.Inventory) error {
	var ids []string
	var appPKs []int64
	appIDs := map[int64]string{}
	for _, line := range lines {
		if app := in.Apps[line.Endpoint().App]; app != nil {
			ids = append(ids, line.ID)
			appPKs = append(appPKs, app.PK)
			appIDs[app.PK] = app.ID
		}
	}
	// Asking for the first at or after each name keeps to endpoints_by_id, however far the statistics lag.
	var endpoints []*models.Endpoint
	err := query.Model(&endpoints).Where(`deleted_at IS NULL AND pk = ANY (ARRAY(
		SELECT found.pk FROM unnest(?::text[], ?::bigint[]) named (id, app_pk), LATERAL (
			SELECT pk, id, app_pk FROM doorstep.endpoints
			WHERE (id, app_pk) >= (named.id, named.app_pk) AND deleted_at IS NULL AND id <> ''
			ORDER BY id, app_pk LIMIT 1) found
		WHERE found.id = named.id AND found.app_pk = named.app_pk))`, array(ids), array(appPKs)).Scan(ctx)
	for _, e := range endpoints {
		in.Endpoints[models.EndpointName{App: appIDs[e.AppPK], ID: e.ID}] = e
	}
	return err
}

// storeInventory stores what is new or changed, in the order of the lines.
func storeInventory(ctx context.Context, tx *changeTx, lines []*models.ImportLine, before, after *models.Inventory) error {
	newOrgs, editedOrgs := compare(before.Orgs, after.Orgs, column(lines, func(l *models.ImportLine) string { return l.Org }))
	if err := updateOrgs(ctx, tx, editedOrgs...); err != nil {
		return fmt.Errorf("change organisations: %w", err)
	}
	firstApps, err := insertOrgs(ctx, tx, newOrgs...)
	if err != nil {
		return fmt.Errorf("create organisations: %w", err)
	}
	for _, app := range firstApps {
		before.Apps[app.ID] = app
		after.Apps[app.ID] = app
	}
	newApps, _ := compare(before.Apps, after.Apps, column(lines, func(l *models.ImportLine) string { return l.Endpoint().App }))
	for _, app := range newApps {
		app.OrgPK = after.Orgs[app.OrgID].PK
	}
	if err := insertApps(ctx, tx, newApps...); err != nil {
		return fmt.Errorf("create apps: %w", err)
	}
	for name, e := range after.Endpoints {
		e.AppPK = after.Apps[name.App].PK
		e.OrgPK = after.Apps[name.App].OrgPK
	}
	newEndpoints, editedEndpoints := compare(before.Endpoints, after.Endpoints, column(lines, (*models.ImportLine).Endpoint))
	if err := updateEndpoints(ctx, tx, editedEndpoints...); err != nil {
		return fmt.Errorf("change endpoints: %w", err)
	}
	if err := insertEndpoints(ctx, tx, newEndpoints...); err != nil {
		return fmt.Errorf("create endpoints: %w", err)
	}
	return nil
}

// compare parts the entries that the keys name into the new ones and the others, taking each once.
func compare[K comparable, T any](before, after map[K]*T, keys []K) (added []*T, edits []edit[T]) {
	seen := map[K]bool{}
	for _, key := range keys {
		switch {
		case seen[key]:
		case before[key] == nil:
			added = append(added, after[key])
		default:
			edits = append(edits, edit[T]{before[key], after[key]})
		}
		seen[key] = true
	}
	return added, edits
}
