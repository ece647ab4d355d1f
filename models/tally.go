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

// Percentile estimates the duration that a share of the attempts stayed within.
func (t *Tally) Percentile(share float64) time.Duration {
	rank, low := share*float64(t.Attempts()), int64(0)
	for bin, n := range t.Durations {
		if n > 0 && rank <= float64(n) {
			millis := float64(low) + float64(DurationBounds[bin]-low)*rank/float64(n)
			return time.Duration(millis * float64(time.Millisecond))
		}
		rank, low = rank-float64(n), DurationBounds[bin]
	}
	return 0
}

// A Minute names the tally of an endpoint, or with 0 of all endpoints, for the minute that starts at a Unix time.
type Minute struct{ Endpoint, Unix int64 }

// A Span is the time that a chart covers.
type Span struct {
	Name  string
	Step  time.Duration
	Steps int
}

// Spans are the times that charts can cover.
var Spans = []Span{{"hour", time.Minute, 60}, {"day", time.Hour, 24}, {"week", 4 * time.Hour, 42}}

// A Series is a tally for each step of a span.
type Series struct {
	Span
	Start   time.Time
	Tallies []Tally
	Total   Tally
}

// NewSeries returns an empty series whose last step holds now.
func NewSeries(span Span, now time.Time) *Series {
	start := now.UTC().Truncate(span.Step).Add(-time.Duration(span.Steps-1) * span.Step)
	return &Series{Span: span, Start: start, Tallies: make([]Tally, span.Steps)}
}

// Add counts a tally in the step that holds at, if there is one.
func (s *Series) Add(at time.Time, tally *Tally) {
	if step := int(at.Sub(s.Start) / s.Step); !at.Before(s.Start) && step < s.Steps {
		s.Tallies[step].Add(tally)
		s.Total.Add(tally)
	}
}

// At returns when a step starts.
func (s *Series) At(step int) time.Time { return s.Start.Add(time.Duration(step) * s.Step) }
