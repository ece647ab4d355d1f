package models

import (
	"slices"
	"time"
)

// DurationBounds are the upper ends, in milliseconds, of the bins that attempts are counted in. Stored roll-ups depend on them.
var DurationBounds = [...]int64{
	1, 2, 5, 10, 20, 35, 50, 75, 100, 150, 200, 300, 400, 500, 750, 1000, 1500, 2000, 3000, 5000, 7500, 10_000, 15_000, 30_000, 60_000,
}

// A Tally counts attempts by outcome and duration.
type Tally struct {
	// Retried are the failures that another attempt follows, and Failed those that were the last.
	Delivered, Retried, Failed int64
	Durations                  [len(DurationBounds)]int64
}

// Count adds an attempt.
func (t *Tally) Count(report *Report) {
	switch {
	case report.Kind == ReportDelivered:
		t.Delivered++
	case report.Wait != nil:
		t.Retried++
	default:
		t.Failed++
	}
	bin, _ := slices.BinarySearch(DurationBounds[:], report.Duration.Milliseconds())
	t.Durations[min(bin, len(t.Durations)-1)]++
}

// Add adds another tally.
func (t *Tally) Add(other *Tally) {
	t.Delivered += other.Delivered
	t.Retried += other.Retried
	t.Failed += other.Failed
	for bin, n := range other.Durations {
		t.Durations[bin] += n
	}
}

// Attempts returns how many were counted.
func (t *Tally) Attempts() int64 { return t.Delivered + t.Retried + t.Failed }

// SuccessRate returns the share of the attempts that were delivered, or 0 if there were none.
func (t *Tally) SuccessRate() float64 { return float64(t.Delivered) / float64(max(t.Attempts(), 1)) }

// A Percentile is the duration that a share of some attempts stayed within. A histogram knows only that it
// lies between Low and High; Estimate takes that bin's attempts to be spread evenly.
type Percentile struct{ Low, Estimate, High time.Duration }

// Percentile returns the one for a share of the attempts.
func (t *Tally) Percentile(share float64) Percentile {
	rank := share * float64(t.Attempts())
	var low time.Duration
	for bin, n := range t.Durations {
		high := time.Duration(DurationBounds[bin]) * time.Millisecond
		if n > 0 && rank <= float64(n) {
			return Percentile{Low: low, Estimate: low + time.Duration(float64(high-low)*rank/float64(n)), High: high}
		}
		rank -= float64(n)
		low = high
	}
	return Percentile{}
}

// A Minute names the tally of an endpoint, or with 0 of all endpoints, for the minute that starts at a Unix time.
type Minute struct {
	Endpoint, Unix int64
	// OfSystem keeps an endpoint of the system app out of the totals, which not only admins see.
	OfSystem bool
}

// A Span is the time that a chart covers.
type Span struct {
	Name         string
	Length, Step time.Duration
}

// Spans are the times that charts can cover.
var Spans = []Span{{"hour", time.Hour, time.Minute}, {"day", 24 * time.Hour, time.Hour}, {"week", 7 * 24 * time.Hour, 4 * time.Hour}}

// Steps counts the steps of the span's length, and the one that is under way.
func (s Span) Steps() int { return int(s.Length/s.Step) + 1 }

// StartAt returns where the span starts if it ends now. That is rounded down to the minute or the hour that
// roll-ups of that age are kept by, so that none of the span is left out.
func (s Span) StartAt(now time.Time) time.Time {
	return now.UTC().Add(-s.Length).Truncate(min(s.Step, time.Hour))
}

// A Series is a tally for each step of a span.
type Series struct {
	Span
	Start   time.Time
	Tallies []Tally
	Total   Tally
}

// NewSeries returns an empty series whose last step holds now.
func NewSeries(span Span, now time.Time) *Series {
	return &Series{Span: span, Start: span.StartAt(now), Tallies: make([]Tally, span.Steps())}
}

// Add counts a tally in the step that holds at, if there is one.
func (s *Series) Add(at time.Time, tally *Tally) {
	if step := int(at.Sub(s.Start) / s.Step); !at.Before(s.Start) && step < s.Steps() {
		s.Tallies[step].Add(tally)
		s.Total.Add(tally)
	}
}

// At returns when a step starts.
func (s *Series) At(step int) time.Time { return s.Start.Add(time.Duration(step) * s.Step) }
