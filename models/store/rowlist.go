package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/uptrace/bun"

	"doorstep/models"
)

const rowList = "events"

// A Selection is the events that a filter takes: of one app, of an organisation's apps, or with neither of all apps
// but the system's. The caller has looked up the filter's organisation and app, and settled its environment.
type Selection struct {
	Filter models.EventFilter
	Org    *models.Org
	App    *models.App
}

// Rows lists events with their deliveries, newest first.
func (s *Store) Rows(ctx context.Context, selection Selection, request models.PageRequest) (page models.Page[*models.Row], err error) {
	span, err := pageSpan(selection.Filter.RowFilter, request)
	if err != nil {
		return page, err
	}
	var ids []models.EventID
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		search, err := newSearch(ctx, tx, selection, "")
		if err == nil {
			ids, err = search.newest(ctx, tx, span, request.Size()+1)
		}
		return err
	})
	if err != nil {
		return page, fmt.Errorf("search the events: %w", err)
	}
	return s.pageOfRows(ctx, ids, request.Size())
}

// pageOfRows reads the first of some events: size of them, or fewer if they are large.
func (s *Store) pageOfRows(ctx context.Context, ids []models.EventID, size int) (page models.Page[*models.Row], err error) {
	if len(ids) == 0 {
		return models.Page[*models.Row]{Data: []*models.Row{}}, nil
	}
	var sizes []int
	err = s.db.NewRaw(`
		SELECT coalesce((SELECT `+dataSize+` FROM doorstep.events v WHERE id = w.id), 0)
		FROM unnest(?::uuid[]) WITH ORDINALITY w (id, n) ORDER BY w.n`, uuids(ids[:min(len(ids), size)])).Scan(ctx, &sizes)
	if err != nil {
		return page, fmt.Errorf("measure the events: %w", err)
	}
	size, bytes := withinBytes(sizes, func(size int) int { return size })
	release, err := s.awaitPageRoom(ctx, bytes)
	if err != nil {
		return page, err
	}
	defer release()
	listed := models.NewPage(ids, size, rowList, models.EventID.String)
	var events []foundEvent
	err = s.db.NewRaw(`
		SELECT `+eventColumns+`, v.data, a.id AS app_id FROM unnest(?::uuid[]) WITH ORDINALITY w (id, n),
			LATERAL (SELECT * FROM doorstep.events WHERE id = w.id OFFSET 0) v,
			LATERAL (SELECT id FROM doorstep.apps WHERE pk = v.app_pk OFFSET 0) a
		ORDER BY w.n`, uuids(listed.Data)).Scan(ctx, &events)
	if err != nil {
		return page, fmt.Errorf("read the events: %w", err)
	}
	page.NextCursor = listed.NextCursor
	page.Data, err = rowsOf(ctx, s.db, events)
	return page, err
}

// pageSpan returns the part of the filter's period that is older than the cursor.
func pageSpan(filter models.RowFilter, request models.PageRequest) (span, error) {
	whole := spanOf(filter)
	position, err := request.Position(rowList)
	if err != nil || position == "" {
		return whole, err
	}
	last, ok := models.ParseEventID(position)
	if !ok {
		return whole, models.ErrBadCursor
	}
	if slices.Compare(last[:], whole.before[:]) < 0 {
		whole.before = last
	}
	return whole, nil
}
