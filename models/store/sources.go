package store

import (
	"slices"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// A span is the events from one id to before another.
type span struct {
	from, before models.EventID
	// limit, if set, is how many of the newest to read from each range of an index.
	limit int
}

func spanOf(filter models.RowFilter) span {
	until := filter.Until.Time()
	if filter.Until.IsZero() {
		until = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return span{from: models.FirstEventID(filter.Since.Time()), before: models.FirstEventID(until)}
}

func (s span) first(limit int) span {
	s.limit = limit
	return s
}

// of reads the span from one range of an index: the rows that a table and a condition give, whose column id ends it.
// The bounds are hidden from the planner, to which every index looks alike over a span that it takes to be empty.
func (s span) of(id bun.Safe, rows string, args ...any) fragment {
	return sqlf(`(
		SELECT DISTINCT ?0 AS id FROM ?1 AND ?0 >= (SELECT ?2::uuid) AND ?0 < (SELECT ?3::uuid) ORDER BY ?0 DESC LIMIT ?4)`,
		id, sqlf(rows, args...), s.from, s.before, null(s.limit))
}

// A source is ranges of indexes that hold every match of a search, and perhaps other events.
type source struct {
	// read selects the column id, in any order and with repeats.
	read func(span) fragment
	// settlesEvent and settlesDelivery say which of the search's checks all its candidates pass.
	settlesEvent, settlesDelivery bool
	// isCostly marks one with very many ranges, which is read no further than a page.
	isCostly bool
}

// acrossApps is the condition of the indexes that are not by app.
const acrossApps = "app_pk % 1 = 0"

// sources returns those that the filter offers, the one that is likeliest to be the narrowest first.
func (s *search) sources() (sources []source) {
	inApps, byType := s.appPKs != nil, !takesAllTypes(s.Types)
	if len(s.Tags) > 0 {
		sources = append(sources, source{read: s.tagged})
	}
	byEndpoint := source{
		read:            s.deliveredToEach,
		settlesEvent:    !byType && len(s.Tags) == 0,
		settlesDelivery: !s.takesUnrouted(models.Skipped) && !s.takesUnrouted(models.Cancelled),
	}
	switch {
	case !s.asksOfDeliveries():
	case inApps || s.asksOfEndpoints():
		sources = append(sources, byEndpoint)
	default:
		sources = append(sources, source{read: s.deliveredToAny})
	}
	// Within apps, an endpoint's deliveries are already of one environment, and fewer than the events.
	if byType || (inApps && !s.asksOfDeliveries()) {
		sources = append(sources, source{read: s.published, settlesEvent: inApps && len(s.Tags) == 0})
	}
	if len(sources) == 0 {
		sources = append(sources, source{read: func(within span) fragment { return within.of("id", "doorstep.events WHERE true") }})
	}
	if inApps || byType || s.asksOfEndpoints() {
		return sources
	}
	// No one range holds an environment, or what was delivered. These help where that is rare.
	if s.Environment != "" {
		sources = append(sources, source{read: s.published, isCostly: true})
	}
	if len(s.Tags) == 0 && slices.Contains(s.Statuses, models.Delivered) {
		byEndpoint.isCostly = true
		sources = append(sources, byEndpoint)
	}
	return sources
}

// inEachApp reads ranges of each app, or once across all. ranges is given the condition that chooses the index.
func (s *search) inEachApp(ranges func(ofApp string) fragment) fragment {
	if s.appPKs == nil {
		return sqlf("(?)", ranges(acrossApps))
	}
	return sqlf("(SELECT m.id FROM unnest(?::bigint[]) app (pk), LATERAL (?) m)", array(s.appPKs), ranges("app_pk = app.pk"))
}

// tagged reads a range for each tag.
func (s *search) tagged(within span) fragment {
	return s.inEachApp(func(ofApp string) fragment {
		return sqlf("SELECT m.id FROM unnest(?::text[]) wanted, LATERAL ? m",
			array(s.Tags), within.of("event_id", "doorstep.event_tags WHERE tag = wanted AND "+ofApp))
	})
}

// published reads a range for each environment and, unless an app's index has no need of it, for each type.
func (s *search) published(within span) fragment {
	return s.inEachApp(func(ofApp string) fragment {
		events := "doorstep.events WHERE environment = env AND " + ofApp
		if s.appPKs != nil && takesAllTypes(s.Types) {
			return sqlf("SELECT m.id FROM unnest(?) env, LATERAL ? m", s.environments(), within.of("id", events))
		}
		return sqlf("SELECT m.id FROM (?) types, unnest(?) env, LATERAL ? m",
			s.types(ofApp), s.environments(), within.of("id", events+" AND type = types.type"))
	})
}

// types lists the filter's exact types and, by skipping along an index, the stored types under each of its prefixes.
func (s *search) types(ofApp string) fragment {
	exact, prefixes := splitPatterns(s.Types)
	if takesAllTypes(s.Types) {
		prefixes = []string{""}
	}
	return sqlf(`
		WITH RECURSIVE found AS (
			SELECT prefix, prefix COLLATE "C" AS type FROM unnest(?1::text[]) prefix
			UNION ALL
			SELECT prefix, (SELECT type FROM doorstep.events WHERE `+ofApp+` AND type > f.type ORDER BY type LIMIT 1)
			FROM found f WHERE starts_with(f.type, prefix))
		SELECT type FROM found WHERE starts_with(type, prefix) UNION SELECT unnest(?0::text[])`, array(exact), array(prefixes))
}

// deliveredToEach reads a range for each endpoint and status, and for each kind of event that the endpoint missed.
func (s *search) deliveredToEach(within span) fragment {
	ranges := endpointRanges(within, s.statuses())
	if s.takesMissed() {
		ranges = append(ranges, sqlf("SELECT m.id FROM (SELECT * FROM doorstep.missed_kinds(e.pk) v WHERE ?) k, LATERAL ? m",
			ofType(s.Types), within.of("v.id", "doorstep.events v WHERE v.app_pk = e.app_pk AND "+missedRange)))
	}
	return joined(" UNION ALL ", append(s.unrouted(within), s.inEachEndpoint(s.endpointMatches(), ranges)))
}

// deliveredToAny reads a range across all apps for each status. For delivered that is every finished delivery.
func (s *search) deliveredToAny(within span) fragment {
	ranges := s.unrouted(within)
	for _, status := range s.statuses() {
		switch status {
		case models.Pending:
			ranges = append(ranges, within.of("event_id", "doorstep.backlog WHERE true"))
		case models.Delivered:
			ranges = append(ranges, within.of("event_id", "doorstep.results WHERE true"))
		default:
			ranges = append(ranges, within.of("event_id", "doorstep.results WHERE status = ? AND attempts >= 0", status))
		}
	}
	return joined(" UNION ALL ", ranges)
}

// unrouted reads the events with no delivery, if the search takes any.
func (s *search) unrouted(within span) (ranges []fragment) {
	if s.takesUnrouted(models.Skipped) {
		ranges = append(ranges, s.inEachApp(func(ofApp string) fragment {
			events := "doorstep.events WHERE unrouted AND " + ofApp
			if s.appPKs == nil {
				return within.of("id", events)
			}
			return sqlf("SELECT m.id FROM unnest(?) env, LATERAL ? m", s.environments(), within.of("id", events+" AND environment = env"))
		}))
	}
	if s.takesUnrouted(models.Cancelled) {
		ranges = append(ranges, s.inEachApp(func(ofApp string) fragment {
			return within.of("event_id", "doorstep.cancellations WHERE unrouted AND "+ofApp)
		}))
	}
	if len(ranges) == 0 {
		return nil
	}
	// The purge has yet to mark those whose only deliveries are to deleted endpoints.
	return append(ranges, s.inEachEndpoint(sqlf("e.deleted_at IS NOT NULL"), endpointRanges(within, models.Statuses)))
}

// inEachEndpoint reads ranges of each of the selection's endpoints e that meets a condition.
func (s *search) inEachEndpoint(condition fragment, ranges []fragment) fragment {
	return sqlf(`
		SELECT m.id FROM (
			SELECT pk, app_pk FROM doorstep.endpoints e WHERE ? AND ? AND e.environment = ANY (?) OFFSET 0) e, LATERAL (?) m`,
		condition, s.ofApps("e.app_pk"), s.environments(), joined(" UNION ALL ", ranges))
}

// endpointRanges reads the endpoint e's deliveries of some statuses.
func endpointRanges(within span, statuses []models.Status) []fragment {
	ranges := []fragment{sqlf("SELECT m.id FROM unnest(?::text[]) wanted, LATERAL ? m",
		array(statuses), within.of("event_id", "doorstep.results WHERE endpoint_pk = e.pk AND status = wanted"))}
	if slices.Contains(statuses, models.Pending) {
		ranges = append(ranges, within.of("event_id", "doorstep.backlog WHERE endpoint_pk = e.pk"))
	}
	return ranges
}
