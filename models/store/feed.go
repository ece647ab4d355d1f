package store

import (
	"context"
	"encoding/json/jsontext"
	"strconv"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// feedScan is the most events that one page looks at, however few of them its filter takes.
const feedScan = 5000

// Feed returns the page of an app's events after the cursor, and the seq that its next_cursor stands for.
// The filter's environment is the scope's to apply.
func (s *Store) Feed(ctx context.Context, scope Scope, filter models.FeedFilter, request models.PageRequest) (page models.FeedPage, seq int64, err error) {
	const list = "feed"
	if seq, err = request.Number(list); err != nil {
		return page, 0, err
	}
	if request.Cursor == "" && !filter.Since.IsZero() {
		if err := s.db.NewRaw("SELECT doorstep.feed_position(?, ?)", scope.App.PK, filter.Since.Time()).Scan(ctx, &seq); err != nil {
			return page, 0, err
		}
	}
	// The last event looked at comes too, taken or not, so that the cursor passes over what the filter leaves.
	type entry struct {
		ID           models.EventID
		Seq          int64
		Size         int
		Taken, AtEnd bool
	}
	var entries []entry
	taken := s.db.NewSelect().ColumnExpr("1").
		Where("v.id >= ? AND v.environment IN (?)", models.FirstEventID(filter.Since.Time()), bun.List(scope.environments())).
		Where("?", ofType(filter.Types)).Where("NOT EXISTS (SELECT FROM doorstep.cancellations WHERE event_id = v.id OFFSET 0)")
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		return tx.NewRaw(`
			SELECT id, seq, size, taken, next IS NULL AS at_end FROM (
				SELECT id, seq, `+dataSize+` AS size, EXISTS (?0) AS taken, row_number() OVER by_seq AS n, lead(seq) OVER by_seq AS next
				FROM (SELECT * FROM doorstep.events WHERE app_pk = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3 + 1) v
				WINDOW by_seq AS (ORDER BY seq ROWS UNBOUNDED PRECEDING)) looked
			WHERE n <= ?3 AND (taken OR next IS NULL OR n = ?3) LIMIT ?4`,
			taken, scope.App.PK, seq, feedScan, request.Size()+1).Scan(ctx, &entries)
	})
	if err != nil {
		return page, 0, err
	}
	var ids []models.EventID
	bytes := 0
	for _, e := range entries {
		if e.Taken {
			if bytes += e.Size; len(ids) == request.Size() || (bytes > models.MaxPageBytes && len(ids) > 0) {
				break
			}
			ids = append(ids, e.ID)
		}
		seq, page.HasMore = e.Seq, !e.AtEnd
	}
	page.NextCursor, page.Data = models.NewCursor(list, strconv.FormatInt(seq, 10)), []jsontext.Value{}
	if len(ids) == 0 {
		return page, seq, nil
	}
	release, err := s.awaitPageRoom(ctx, min(bytes, models.MaxPageBytes))
	if err != nil {
		return page, 0, err
	}
	defer release()
	events, err := loadEvents(ctx, s.db, scope, ids)
	page.Data = column(events, func(e storedEvent) jsontext.Value { return e.body(scope.App.ID) })
	return page, seq, err
}

// HasOutbox reports whether the app has events from SQL that are committed and may not be in its feed yet.
func (s *Store) HasOutbox(ctx context.Context, app *models.App) (has bool, err error) {
	err = s.walkInOrder(ctx, func(tx bun.Tx) error {
		return tx.NewRaw("SELECT EXISTS (SELECT FROM doorstep.outbox_heads(NULL) WHERE app_pk = ?)", app.PK).Scan(ctx, &has)
	})
	return has, err
}

// FeedEnds returns the seq of each app's latest event.
func (s *Store) FeedEnds(ctx context.Context, appPKs []int64) (seqs []int64, err error) {
	err = s.db.NewRaw(`
		SELECT coalesce((SELECT seq FROM doorstep.events WHERE app_pk = a.pk AND seq > 0 ORDER BY seq DESC LIMIT 1), 0)
		FROM unnest(?::bigint[]) WITH ORDINALITY a (pk, n) ORDER BY n`, array(appPKs)).Scan(ctx, &seqs)
	return seqs, err
}
