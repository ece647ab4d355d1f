package dashboard

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

const (
	heaviestOrgs = 20
	usageDays    = 30
)

// A usageView is the usage of the days from first to last.
type usageView struct {
	models.UsageSummary
	filter      models.UsageFilter
	first, last time.Time
}

// usageFilter reads the form's days, which are both included. By default they are the last thirty.
func (v *visit) usageFilter() (u usageView, err error) {
	first, firstErr := v.form.Moment("since")
	last, lastErr := v.form.Moment("last")
	u.last = cmp.Or(last.Time(), time.Now()).UTC().Truncate(24 * time.Hour)
	u.first = cmp.Or(first.Time(), u.last.AddDate(0, 0, 1-usageDays)).Truncate(24 * time.Hour)
	u.filter = models.UsageFilter{
		Since: models.At(u.first), Until: models.At(u.last.AddDate(0, 0, 1)), Org: v.form.Get("org"), By: models.ByDay,
	}
	if v.form.Get("by") == models.ByMonth {
		u.filter.By = models.ByMonth
	}
	if u.first.After(u.last) {
		return u, models.Invalid("since", "is after the last day")
	}
	return u, cmp.Or(firstErr, lastErr)
}

func (v *visit) usage() error {
	u, err := v.usageFilter()
	if err == nil {
		u.UsageSummary, err = v.Service.UsageSummary(v, v.caller, u.filter, heaviestOrgs)
	}
	if err != nil && v.form.Refusal == nil {
		return err // the page is then shown again, with the refusal
	}
	return v.render(usagePage(v, u))
}

func (u usageView) total() (total models.UsageCounts) {
	for _, period := range u.Periods {
		total.Add(period.UsageCounts)
	}
	return total
}

// bars has one for every period from the first with usage to the last.
func (u usageView) bars() (bars []ui.Bar) {
	layout, months, days := time.DateOnly, 0, 1
	if u.filter.By == models.ByMonth {
		layout, months, days = "2006-01", 1, 0
	}
	at, _ := time.Parse(layout, u.Periods[0].Period) // the store wrote it so
	for rest := u.Periods; len(rest) > 0; at = at.AddDate(0, months, days) {
		var counts models.UsageCounts
		if at.Format(layout) >= rest[0].Period {
			counts, rest = rest[0].UsageCounts, rest[1:]
		}
		bars = append(bars, ui.Bar{Label: at.Format(layout), Value: counts.Attempts, Tip: fmt.Sprintf(
			"Attempts: %s\nEvents: %s\nDelivered: %s\nFailed: %s",
			ui.Number(counts.Attempts), ui.Number(counts.Events), ui.Number(counts.Delivered), ui.Number(counts.Failed))})
	}
	return bars
}

func (v *visit) usageCSV() error {
	u, err := v.usageFilter()
	if err != nil {
		return err
	}
	var text strings.Builder
	text.WriteString("\ufeff") // without it, Excel misreads names that are not ASCII
	sheet := csv.NewWriter(&text)
	_ = sheet.Write([]string{"org_id", "org_name", "period", "events", "attempts", "delivered", "failed"}) // a Builder takes all
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	for request := (models.PageRequest{Limit: models.MaxPageSize}); ; {
		page, err := v.Service.Usage(v, v.caller, u.filter, request)
		if err != nil {
			return err
		}
		for _, row := range page.Data {
			_ = sheet.Write([]string{
				asCellText(row.OrgID), asCellText(row.OrgName), row.Period,
				number(row.Events), number(row.Attempts), number(row.Delivered), number(row.Failed),
			})
		}
		if page.NextCursor == nil {
			break
		}
		request.Cursor = *page.NextCursor
	}
	sheet.Flush()
	v.http.Attachment("usage-" + u.first.Format(time.DateOnly) + "-to-" + u.last.Format(time.DateOnly) + ".csv")
	v.http.Type("csv", "utf-8")
	return v.http.SendString(text.String())
}

// formulaStart finds where a spreadsheet could begin a formula: at a cell's start, or after what some take for its end.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

// asCellText keeps a spreadsheet from running a user's text.
func asCellText(text string) string { return formulaStart.ReplaceAllString(text, "$1'$2") }
