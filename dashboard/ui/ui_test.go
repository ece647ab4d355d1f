package ui

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func TestResponseTimesAreGivenAsTheRangeThatIsKnown(t *testing.T) {
	for took, want := range map[time.Duration][2]string{
		3050 * time.Millisecond: {"3–5 s", "within 5 s"},
		800 * time.Millisecond:  {"750 ms–1 s", "within 1 s"},
		time.Microsecond:        {"≤1 ms", "within 1 ms"},
	} {
		var tally models.Tally
		for range 10 {
			tally.Count(&models.Report{Kind: models.ReportDelivered, Duration: took})
		}
		now := time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)
		series := models.NewSeries(models.Spans[1], now)
		series.Add(now, &tally)
		var totals, charts strings.Builder
		require.NoError(t, Totals(series).Render(t.Context(), &totals))
		require.NoError(t, Charts(series).Render(t.Context(), &charts))
		assert.Contains(t, totals.String(), "<strong>"+want[0]+"</strong>")
		assert.Contains(t, totals.String(), want[1])
		assert.Contains(t, totals.String(), "4 Jan 00:00 UTC")
		assert.Contains(t, charts.String(), "Median: "+want[0])
	}
}

func TestAnErrorAboutPartOfAFieldIsShownBesideIt(t *testing.T) {
	for field, want := range map[string]string{
		"headers":         "This must be given again.",
		"headers.X-Token": "X-Token must be given again.",
		"headers_other":   "",
		"url":             "",
	} {
		form := Form{Refusal: models.Invalid(field, "must be given again")}
		var html strings.Builder
		require.NoError(t, form.Lines(Field{Name: "headers", Label: "Custom headers"}, 1).Render(t.Context(), &html))
		assert.Equal(t, want != "", strings.Contains(html.String(), `<p class="fault">`+want), field)
	}
}
