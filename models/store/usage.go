package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

const usageSums = `sum(events)::bigint AS events, sum(attempts)::bigint AS attempts,
	sum(delivered)::bigint AS delivered, sum(failed)::bigint AS failed`

const usageOrg = "org_id, (SELECT name FROM doorstep.orgs WHERE id = org_id AND deleted_at IS NULL) AS org_name"

// CountUsage adds all that has been noted so far to the days' counts.
func (s *Store) CountUsage(ctx context.Context) error {
	for more := true; more; {
		err := s.inTx(ctx, func(tx bun.Tx) (err error) {
			more, err = countUsage(ctx, tx)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func countUsage(ctx context.Context, tx bun.Tx) (more bool, err error) {
	if err := tx.NewRaw("SELECT doorstep.count_usage()").Scan(ctx, &more); err != nil {
		return false, fmt.Errorf("count usage: %w", err)
	}
	return more, nil
}

// ExpireUsage deletes the counts of the days that ended before the cutoff.
func (s *Store) ExpireUsage(ctx context.Context, cutoff time.Time) error {
	_, err := s.db.ExecContext(ctx, "DELETE FROM doorstep.usage WHERE day < ?::date", utcDay(cutoff))
	return err
}

func utcDay(at time.Time) string { return at.UTC().Format(time.DateOnly) }

// usageOf returns the query of the days that a filter takes, and the expression of their period.
func (s *Store) usageOf(filter models.UsageFilter) (query *bun.SelectQuery, period string) {
	query = s.db.NewSelect().TableExpr("doorstep.usage").ColumnExpr(usageSums)
	if !filter.Since.IsZero() {
		query.Where("day >= ?::date", utcDay(filter.Since.Time()))
	}
	if !filter.Until.IsZero() {
		query.Where("day <= ?::date", utcDay(filter.Until.Time().Add(-time.Nanosecond)))
	}
	if filter.Org != "" {
		query.Where("org_id = ?", filter.Org)
	}
	if filter.By == models.ByMonth {
		return query, `to_char(day, 'YYYY-MM') COLLATE "C"`
	}
	return query, `to_char(day, 'YYYY-MM-DD') COLLATE "C"`
}

// Usage lists what each organisation used in each period in which it used anything, by organisation and then period.
func (s *Store) Usage(ctx context.Context, filter models.UsageFilter, request models.PageRequest) (page models.Page[models.UsageRow], err error) {
	list := "usage by " + cmp.Or(filter.By, models.ByDay)
	after, err := request.Position(list)
	if err != nil {
		return page, err
	}
	afterOrg, afterPeriod, _ := strings.Cut(after, " ")
	query, period := s.usageOf(filter)
	rows := []models.UsageRow{}
	err = query.ColumnExpr(usageOrg+", "+period+" AS period").
		Where("org_id >= ?0 AND (org_id > ?0 OR "+period+" > ?1)", afterOrg, afterPeriod).
		GroupExpr("org_id, period").OrderExpr("org_id, period").Limit(int64(request.Size())+1).Scan(ctx, &rows)
	return models.NewPage(rows, request.Size(), list, func(row models.UsageRow) string { return row.OrgID + " " + row.Period }), err
}

// UsageSummary adds up usage by period, and for the organisations with the most attempts.
func (s *Store) UsageSummary(ctx context.Context, filter models.UsageFilter, most int) (summary models.UsageSummary, err error) {
	periods, period := s.usageOf(filter)
	orgs, _ := s.usageOf(filter)
	err = cmp.Or(
		periods.ColumnExpr(period+" AS period").GroupExpr("period").OrderExpr("period").Scan(ctx, &summary.Periods),
		orgs.ColumnExpr(usageOrg).Group("org_id").OrderExpr("attempts DESC, events DESC, org_id").Limit(int64(most)).Scan(ctx, &summary.Heaviest))
	return summary, err
}
