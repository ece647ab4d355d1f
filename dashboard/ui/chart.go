package ui

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"doorstep/models"
)

// A plot is drawn in a box of 100 by 100 that is stretched to fit. Its labels are outside the box, so they keep their size.
type plot struct {
	*models.Series
	title  string
	bars   bool
	curves []curve
	top    float64
	axis   func(float64) string
}

type curve struct {
	name  string
	tone  Tone
	of    func(*models.Tally) float64
	words func(*models.Tally) string
}

func countCurve(name string, tone Tone, count func(*models.Tally) int64) curve {
	return curve{
		name: name, tone: tone,
		of:    func(t *models.Tally) float64 { return float64(count(t)) },
		words: func(t *models.Tally) string { return Number(count(t)) },
	}
}

// percentileCurve is drawn, in milliseconds, at an estimate, and worded as the range that is known.
func percentileCurve(name string, tone Tone, share float64) curve {
	return curve{
		name: name, tone: tone,
		of:    func(t *models.Tally) float64 { return t.Percentile(share).Estimate.Seconds() * 1000 },
		words: func(t *models.Tally) string { return latencyRange(t.Percentile(share)) },
	}
}

func latencyRange(p models.Percentile) string {
	if p.Low == 0 {
		return "≤" + Latency(p.High)
	}
	low, high := Latency(p.Low), Latency(p.High)
	if number, unit, _ := strings.Cut(low, " "); strings.HasSuffix(high, " "+unit) {
		low = number
	}
	return low + "–" + high
}

func attemptsPlot(series *models.Series) plot {
	return plot{
		Series: series, title: "Delivery attempts", bars: true,
		curves: []curve{
			countCurve("Delivered", Good, func(t *models.Tally) int64 { return t.Delivered }),
			countCurve("Failed, to be retried", Warn, func(t *models.Tally) int64 { return t.Retried }),
			countCurve("Failed for good", Bad, func(t *models.Tally) int64 { return t.Failed }),
		},
		top:  roundTop(series, func(t *models.Tally) float64 { return float64(t.Attempts()) }),
		axis: shortNumber,
	}
}

func shortNumber(n float64) string {
	return strings.ReplaceAll(humanize.SIWithDigits(n, 1, ""), " ", "")
}

func successPlot(series *models.Series) plot {
	rate := curve{
		name: "Delivered", tone: Good,
		of:    (*models.Tally).SuccessRate,
		words: func(t *models.Tally) string { return Percent(t.SuccessRate()) },
	}
	return plot{Series: series, title: "Success rate", curves: []curve{rate}, top: 1, axis: Percent}
}

func latencyPlot(series *models.Series) plot {
	slowest := percentileCurve("95th percentile", Plain, 0.95)
	return plot{
		Series: series, title: "Response time",
		curves: []curve{percentileCurve("Median", Info, 0.5), slowest},
		top:    roundTop(series, slowest.of),
		axis:   func(millis float64) string { return Latency(time.Duration(millis * float64(time.Millisecond))) },
	}
}

// roundTop returns a round figure that no step passes.
func roundTop(series *models.Series, of func(*models.Tally) float64) float64 {
	var highest float64
	for i := range series.Tallies {
		highest = max(highest, of(&series.Tallies[i]))
	}
	return roundUp(highest)
}

// roundUp returns a round figure with a whole half.
func roundUp(highest float64) float64 {
	highest = max(highest, 2)
	unit := 2 * math.Pow(10, math.Floor(math.Log10(highest/2)))
	return math.Ceil(highest/unit) * unit
}

func coordinate(n float64) string { return strconv.FormatFloat(n, 'f', 2, 64) }

func (p plot) x(step float64) string  { return coordinate(100 * step / float64(p.Steps())) }
func (p plot) y(value float64) string { return coordinate(100 - 100*value/p.top) }

// path draws a curve: as bars stacked on those of the curves before it, or as a line that breaks where there were no attempts.
func (p plot) path(index int) string {
	var d strings.Builder
	joined := false
	for i := range p.Tallies {
		tally, step := &p.Tallies[i], float64(i)
		value := p.curves[index].of(tally)
		switch {
		case p.bars && value > 0:
			var base float64
			for _, below := range p.curves[:index] {
				base += below.of(tally)
			}
			fmt.Fprintf(&d, "M%s %sH%sV%sH%[1]sz", p.x(step+0.14), p.y(base), p.x(step+0.86), p.y(base+max(value, p.top/100)))
		case p.bars || tally.Attempts() == 0:
			joined = false
		case joined:
			fmt.Fprintf(&d, "L%s %s", p.x(step+0.5), p.y(value))
		default:
			fmt.Fprintf(&d, "M%s %sh0.3", p.x(step+0.5), p.y(value))
			joined = true
		}
	}
	return d.String()
}

// tip lists a step's values, a line each.
func (p plot) tip(step int) string {
	tally := &p.Tallies[step]
	if tally.Attempts() == 0 {
		return "No attempts"
	}
	lines := make([]string, len(p.curves))
	for i, c := range p.curves {
		lines[i] = c.name + ": " + c.words(tally)
	}
	return strings.Join(lines, "\n")
}

func (p plot) summary() string {
	parts := []string{p.title + " over the last " + p.Name}
	for _, c := range p.curves {
		parts = append(parts, c.name+": "+c.words(&p.Total))
	}
	return strings.Join(parts, ". ")
}
