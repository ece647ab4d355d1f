package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/uptrace/bun"
	"github.com/uptrace/bun/schema"

	"doorstep/models"
)

// A search finds the events of a selection, for a page or for a job. Each part of the filter offers a source of
// candidates (sources.go). The search reads the one that has the fewest, and checks those against the other parts.
type search struct {
	models.RowFilter
	// appPKs is nil across all apps.
	appPKs []int64
	// action is the job's, if any. One that sends takes only events that it has something to do for.
	action models.BulkAction
}

func newSearch(ctx context.Context, tx bun.Tx, selection Selection, action models.BulkAction) (*search, error) {
	s := &search{RowFilter: selection.Filter.RowFilter, action: action}
	switch {
	case selection.App != nil:
		s.appPKs = []int64{selection.App.PK}
	case selection.Org != nil:
		err := tx.NewRaw("SELECT pk FROM doorstep.apps WHERE org_pk = ? AND deleted_at IS NULL AND id <> ?",
			selection.Org.PK, models.SystemApp).Scan(ctx, &s.appPKs)
		if err != nil {
			return nil, fmt.Errorf("list the organisation's apps: %w", err)
		}
		s.appPKs = append([]int64{}, s.appPKs...)
	}
	return s, nil
}

// A page is searched in rounds, each of a window of candidates that is at least windowGrowth times the last.
const (
	firstWindow  = 64
	windowGrowth = 4
	widestWindow = 4096
)

// newest returns the ids of the newest matches in a span. It starts with the likeliest source. After a round that finds
// little, it takes the one whose next candidates reach furthest back, which passes over most of what the others hold.
func (s *search) newest(ctx context.Context, tx bun.Tx, rest span, want int) (ids []models.EventID, err error) {
	all := s.sources()
	for sources, window := all[:1], max(want, firstWindow); ; {
		best, reach, err := furthest(ctx, tx, sources, rest, window, want)
		if err != nil {
			return nil, err
		}
		var found []models.EventID
		matches := s.matches(best, span{from: reach, before: rest.before}, "DESC")
		if err := tx.NewRaw("? LIMIT ?", matches, want-len(ids)).Scan(ctx, &found); err != nil {
			return nil, err
		}
		if ids = append(ids, found...); len(ids) == want || reach == rest.from {
			return ids, nil
		}
		rest.before = reach
		sources = all
		if len(found)*windowGrowth >= want {
			sources = []source{best}
		}
		growth := windowGrowth
		if len(found) > 0 {
			growth = max(growth, 2*(want-len(ids))/len(found))
		}
		window = min(growth*window, widestWindow)
	}
}

// furthest returns the source whose newest candidates in a span, a window of them, reach furthest back, and how far.
// That is the span's start if it has fewer.
func furthest(ctx context.Context, tx bun.Tx, sources []source, in span, window, costlyWindow int) (source, models.EventID, error) {
	var reaches []models.EventID
	err := tx.NewRaw("?", joined(" UNION ALL ", column(sources, func(from source) fragment {
		candidates := window
		if from.isCostly {
			candidates = costlyWindow
		}
		return sqlf("SELECT coalesce((SELECT DISTINCT id FROM (?) found ORDER BY id DESC OFFSET ? LIMIT 1), ?)",
			from.read(in.first(candidates)), candidates-1, in.from)
	}))).Scan(ctx, &reaches)
	if err != nil {
		return source{}, in.from, fmt.Errorf("weigh the filter's parts: %w", err)
	}
	reach := slices.MinFunc(reaches, func(a, b models.EventID) int { return slices.Compare(a[:], b[:]) })
	return sources[slices.Index(reaches, reach)], reach, nil
}

// weighedUpTo is how many of a source's candidates are counted, to choose one for a job.
const weighedUpTo = 50_000

// all returns a query for the id of every match, oldest first.
func (s *search) all(ctx context.Context, tx bun.Tx) (fragment, error) {
	sources, whole := s.sources(), spanOf(s.RowFilter)
	counts := []int{0}
	if len(sources) > 1 {
		counts = nil
		err := tx.NewRaw("?", joined(" UNION ALL ", column(sources, func(from source) fragment {
			return sqlf("SELECT count(*) FROM (SELECT FROM (?) found LIMIT ?) counted", from.read(whole), weighedUpTo)
		}))).Scan(ctx, &counts)
		if err != nil {
			return fragment{}, fmt.Errorf("weigh the filter's parts: %w", err)
		}
	}
	return s.matches(sources[slices.Index(counts, slices.Min(counts))], whole, "ASC"), nil
}

// matches selects the ids of those of a source's candidates in a span that the whole filter takes.
func (s *search) matches(from source, within span, direction bun.Safe) fragment {
	checks := []fragment{sqlf("true")}
	if !from.settlesEvent {
		checks = append(checks, s.eventMatches())
	}
	if !from.settlesDelivery && s.asksOfDeliveries() {
		checks = append(checks, s.deliveryMatches())
	}
	if s.action == models.BulkResend && !slices.Contains(s.Statuses, models.Cancelled) {
		checks = append(checks, sqlf("NOT "+isCancelled))
	}
	return sqlf("SELECT c.id FROM (SELECT DISTINCT id FROM (?0) found ORDER BY id ?1 OFFSET 0) c WHERE ?2 ORDER BY c.id ?1",
		from.read(within), direction, joined(" AND ", checks))
}

const isCancelled = "EXISTS (SELECT FROM doorstep.cancellations WHERE event_id = c.id AND NOT lifted OFFSET 0)"

// eventMatches is the condition on the candidate c's own row. It is selected, so that only the id chooses the index.
func (s *search) eventMatches() fragment {
	checks := []fragment{s.ofApps("v.app_pk"), sqlf("v.environment = ANY (?)", s.environments()), ofType(s.Types)}
	if len(s.Tags) > 0 {
		checks = append(checks, sqlf("v.tags && ?::text[]", array(s.Tags)))
	}
	return sqlf("(SELECT ? FROM doorstep.events v WHERE v.id = c.id)", joined(" AND ", checks))
}

// deliveryMatches is the condition on what became of the candidate c.
func (s *search) deliveryMatches() fragment {
	ways := []fragment{sqlf(`EXISTS (
		SELECT FROM doorstep.deliveries x WHERE x.event_id = c.id AND x.status = ANY (?::text[])
		AND (SELECT ? FROM doorstep.endpoints e WHERE e.pk = x.endpoint_pk) OFFSET 0)`, array(s.statuses()), s.endpointMatches())}
	if s.takesMissed() {
		ways = append(ways, sqlf(`EXISTS (
			SELECT FROM unnest((SELECT off_endpoints FROM doorstep.events WHERE id = c.id)) off (pk) WHERE (
				SELECT ? AND doorstep.filter_takes(e.event_types, (SELECT type FROM doorstep.events WHERE id = c.id))
				FROM doorstep.endpoints e WHERE e.pk = off.pk) OFFSET 0)`, s.endpointMatches()))
	}
	if skipped, cancelled := s.takesUnrouted(models.Skipped), s.takesUnrouted(models.Cancelled); skipped || cancelled {
		ways = append(ways, sqlf("NOT "+hasDelivery("c.id", "true")+" AND CASE WHEN "+isCancelled+" THEN ? ELSE ? END",
			cancelled, skipped))
	}
	return sqlf("(?)", joined(" OR ", ways))
}

// endpointMatches is the condition on an endpoint e whose deliveries count.
func (s *search) endpointMatches() fragment {
	checks := []fragment{sqlf("e.deleted_at IS NULL")}
	if s.EndpointID != "" {
		checks = append(checks, sqlf("e.id = ? AND e.id <> ''", s.EndpointID))
	}
	if s.action == models.BulkRecover {
		checks = append(checks, sqlf("e.status = 'active'"))
	}
	return joined(" AND ", checks)
}

// ofApps is the condition that an app is one of the selection's.
func (s *search) ofApps(appPK bun.Safe) fragment {
	if s.appPKs != nil {
		return sqlf("? = ANY (?::bigint[])", appPK, array(s.appPKs))
	}
	return sqlf(`? NOT IN (
		SELECT pk FROM doorstep.apps WHERE deleted_at IS NOT NULL
		UNION ALL SELECT pk FROM doorstep.apps WHERE id = ? AND deleted_at IS NULL)`, appPK, models.SystemApp)
}

func (s *search) environments() fragment {
	return sqlf("?::text[]", array(Scope{Environment: s.Environment}.environments()))
}

func (s *search) asksOfDeliveries() bool { return len(s.Statuses) > 0 || s.asksOfEndpoints() }

// asksOfEndpoints reports whether an event must have a delivery to certain endpoints, or have been missed by them.
func (s *search) asksOfEndpoints() bool { return s.EndpointID != "" || s.action == models.BulkRecover }

// statuses lists those that the search takes, each once.
func (s *search) statuses() []models.Status {
	if s.action.Sends() {
		return s.action.Takes(s.Statuses)
	}
	return slices.DeleteFunc(slices.Clone(models.Statuses), func(status models.Status) bool {
		return len(s.Statuses) > 0 && !slices.Contains(s.Statuses, status)
	})
}

func (s *search) takesMissed() bool {
	return s.asksOfEndpoints() && slices.Contains(s.statuses(), models.Skipped)
}

// takesUnrouted reports whether the search takes the events with no delivery that show a status.
func (s *search) takesUnrouted(status models.Status) bool {
	return !s.asksOfEndpoints() && slices.Contains(s.Statuses, status)
}

// hasDelivery returns the condition that an event has a visible delivery x of some kind.
func hasDelivery(eventID, kind string) string {
	return `EXISTS (SELECT FROM doorstep.deliveries x WHERE x.event_id = ` + eventID + ` AND ` + kind + `
		AND (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = x.endpoint_pk) OFFSET 0)`
}

// ofType is the condition that any of the patterns takes the event v.
func ofType(patterns []string) fragment {
	if takesAllTypes(patterns) {
		return sqlf("true")
	}
	exact, prefixes := splitPatterns(patterns)
	return sqlf("(v.type = ANY (?::text[]) OR v.type ^@ ANY (?::text[]))", array(exact), array(prefixes))
}

func takesAllTypes(patterns []string) bool {
	return len(patterns) == 0 || slices.Contains(patterns, "*")
}

func splitPatterns(patterns []string) (exact, prefixes []string) {
	for _, pattern := range patterns {
		if prefix, isPrefix := strings.CutSuffix(pattern, "*"); isPrefix {
			prefixes = append(prefixes, prefix)
		} else {
			exact = append(exact, pattern)
		}
	}
	return exact, prefixes
}

// A fragment is part of a statement, with its arguments.
type fragment = schema.QueryWithArgs

func sqlf(text string, args ...any) fragment { return bun.SafeQuery(text, args...) }

func joined(separator string, parts []fragment) fragment {
	places := slices.Repeat([]string{"?"}, len(parts))
	return sqlf(strings.Join(places, separator), column(parts, func(part fragment) any { return part })...)
}
