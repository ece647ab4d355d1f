package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

const addToRollup = `
	ON CONFLICT (endpoint_pk, at, hourly) DO UPDATE SET delivered = r.delivered + excluded.delivered, retried = r.retried + excluded.retried,
		failed = r.failed + excluded.failed, durations = doorstep.add_histograms(r.durations, excluded.durations)`

// AddTallies adds to the roll-ups, in one statement. Its order keeps two processes from deadlocking.
func (s *Store) AddTallies(tallies map[models.Minute]*models.Tally) error {
	minutes := slices.Collect(maps.Keys(tallies))
	durations := make([]int64, 0, len(minutes)*len(models.DurationBounds))
	for _, minute := range minutes {
		durations = append(durations, tallies[minute].Durations[:]...)
	}
	return s.pools.Call(`
		INSERT INTO doorstep.rollups AS r (endpoint_pk, at, hourly, delivered, retried, failed, durations)
		SELECT nullif(t.endpoint, 0), to_timestamp(t.unix), false, t.delivered, t.retried, t.failed,
			($6::bigint[])[(t.n - 1) * $7::integer + 1 : t.n * $7::integer]
		FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bigint[], $5::bigint[]) WITH ORDINALITY t (endpoint, unix, delivered, retried, failed, n)
		WHERE t.endpoint = 0 OR (SELECT deleted_at IS NULL FROM doorstep.endpoints WHERE pk = t.endpoint)
		ORDER BY t.endpoint, t.unix`+addToRollup,
		[]any{
			column(minutes, func(m models.Minute) int64 { return m.Endpoint }),
			column(minutes, func(m models.Minute) int64 { return m.Unix }),
			column(minutes, func(m models.Minute) int64 { return tallies[m].Delivered }),
			column(minutes, func(m models.Minute) int64 { return tallies[m].Retried }),
			column(minutes, func(m models.Minute) int64 { return tallies[m].Failed }),
			durations, len(models.DurationBounds),
		}, nil)
}

// Series returns the attempts of an endpoint or, with nil, of all, in the span that ends now.
func (s *Store) Series(ctx context.Context, endpoint *models.Endpoint, span models.Span, now time.Time) (*models.Series, error) {
	series := models.NewSeries(span, now)
	query := s.db.NewSelect().TableExpr("doorstep.rollups").Column("at", "delivered", "retried", "failed", "durations").Where("at >= ?", series.Start)
	if endpoint == nil {
		query.Where("endpoint_pk IS NULL")
	} else {
		query.Where("endpoint_pk = ?", endpoint.PK)
	}
	var rows []struct {
		At                         time.Time
		Delivered, Retried, Failed int64
		Durations                  []int64 `bun:",array"`
	}
	err := query.Scan(ctx, &rows)
	for _, row := range rows {
		tally := models.Tally{Delivered: row.Delivered, Retried: row.Retried, Failed: row.Failed}
		copy(tally.Durations[:], row.Durations)
		series.Add(row.At, &tally)
	}
	return series, err
}

// Outcomes returns each endpoint's attempts in the span that ends now, by its id and without their durations.
func (s *Store) Outcomes(ctx context.Context, app *models.App, endpoints []*models.Endpoint, span models.Span, now time.Time) (map[string]*models.Tally, error) {
	var rows []struct {
		ID                         string
		Delivered, Retried, Failed int64
	}
	err := s.db.NewRaw(`
		SELECT e.id, r.* FROM doorstep.endpoints e, LATERAL (
			SELECT sum(delivered)::bigint AS delivered, sum(retried)::bigint AS retried, sum(failed)::bigint AS failed
			FROM doorstep.rollups WHERE endpoint_pk = e.pk AND at >= ?) r
		WHERE e.pk = ANY (?::bigint[]) AND e.app_pk = ?`,
		span.StartAt(now), array(column(endpoints, func(e *models.Endpoint) int64 { return e.PK })), app.PK).Scan(ctx, &rows)
	outcomes := map[string]*models.Tally{}
	for _, row := range rows {
		outcomes[row.ID] = &models.Tally{Delivered: row.Delivered, Retried: row.Retried, Failed: row.Failed}
	}
	return outcomes, err
}

// TidyPages removes a piece of what the pages no longer need, merges old minutes of the roll-ups into hours,
// and reports whether there are more to merge. One process does it at a time.
func (s *Store) TidyPages(ctx context.Context) (more bool, err error) {
	const most = 20_000
	err = s.inTx(ctx, func(tx bun.Tx) error {
		var alone bool
		if err := tx.NewRaw("SELECT pg_try_advisory_xact_lock(1685024626, -60)").Scan(ctx, &alone); err != nil || !alone {
			return err
		}
		merged, err := exec(ctx, tx, []any{most},
			"DELETE FROM doorstep.passes WHERE expires_at < now()",
			"DELETE FROM doorstep.rollups WHERE ctid = ANY (ARRAY(SELECT ctid FROM doorstep.rollups WHERE hourly AND at < now() - interval '8 days' LIMIT ?0))", `
			WITH old AS (
				DELETE FROM doorstep.rollups
				WHERE ctid = ANY (ARRAY(SELECT ctid FROM doorstep.rollups WHERE NOT hourly AND at < now() - interval '65 minutes' LIMIT ?0))
				RETURNING *)
			INSERT INTO doorstep.rollups AS r (endpoint_pk, at, hourly, delivered, retried, failed, durations)
			SELECT endpoint_pk, date_trunc('hour', at, 'UTC'), true, sum(delivered), sum(retried), sum(failed), doorstep.sum_histograms(durations)
			FROM old GROUP BY 1, 2`+addToRollup)
		if more = merged > 0; err != nil || more {
			return err
		}
		// The lock makes an endpoint whose trouble starts just now wait, and then list itself again.
		_, err = tx.ExecContext(ctx, `
			DELETE FROM doorstep.watchlist w WHERE (
				SELECT true FROM doorstep.endpoints WHERE pk = w.endpoint_pk AND CASE w.trouble WHEN 'failing' THEN failing_since IS NULL
					ELSE greatest(no_budget_until, no_slot_until) < now() - interval '1 minute' END
				FOR SHARE SKIP LOCKED)`)
		return err
	})
	return more, err
}
