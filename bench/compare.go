package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"reflect"
	"slices"
	"text/tabwriter"
)

// A metric is a row of the comparison.
type metric struct {
	name string
	of   func(loadResult) float64
}

var (
	pacedMetrics = []metric{
		{"p50, ms", func(r loadResult) float64 { return orNever(r.P50) }},
		{"p99, ms", func(r loadResult) float64 { return orNever(r.P99) }},
	}
	burstMetrics = []metric{
		{"deliveries a second", func(r loadResult) float64 { return r.DeliveriesPerS }},
		{"CPU seconds for 1,000", func(r loadResult) float64 { return r.CPU }},
		{"peak MB, Postgres and Redis aside", func(r loadResult) float64 {
			return r.PeakRSS.Total() - r.PeakRSS["postgres"] - r.PeakRSS["redis"]
		}},
		{"database bytes a delivery", func(r loadResult) float64 { return r.DatabaseBytes }},
	}
)

// compare runs each scenario on Outpost and on Doorstep in turn, and prints the medians of the rounds.
func compare(ctx context.Context, chosen []scenario) error {
	for _, s := range chosen {
		if !s.comparable || s.https || s.keys || s.failEvery > 0 || s.delay > 0 {
			return fmt.Errorf("%s cannot be compared: Outpost is not set up for it, nor for -https, -keys, -fail-every or -delay", s.name)
		}
	}
	ours, theirs := make([][]loadResult, len(chosen)), make([][]loadResult, len(chosen))
	for round := range chosen[0].rounds {
		for i, s := range chosen {
			// Scenarios that differ only on Doorstep's side share a run of Outpost.
			var peer loadResult
			var err error
			same := func(earlier scenario) bool { return reflect.DeepEqual(earlier.forOutpost(), s.forOutpost()) }
			if j := slices.IndexFunc(chosen[:i], same); j >= 0 {
				peer = theirs[j][round]
			} else {
				w := s.forOutpost()
				w.name = s.name
				if peer, err = measureLoad(ctx, serverOutpost, w); err != nil {
					return fmt.Errorf("%s on Outpost: %w", s.name, err)
				}
			}
			own, err := measureLoad(ctx, serverDoorstep, s.workload)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			ours[i], theirs[i] = append(ours[i], own), append(theirs[i], peer)
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nScenario\tMedian of %d\tDoorstep\tOutpost\tRatio\n", chosen[0].rounds)
	for i, s := range chosen {
		printMedians(table, s, ours[i], theirs[i])
	}
	return table.Flush()
}

// forOutpost returns the workload without its name and without what only Doorstep has.
func (w *workload) forOutpost() workload {
	peer := *w
	peer.name, peer.batch, peer.perMinute, peer.verifyEvery, peer.workers, peer.environment = "", 1, 0, 0, 0, nil
	return peer
}

func printMedians(table io.Writer, s scenario, ours, theirs []loadResult) {
	metrics := burstMetrics
	if s.rate > 0 {
		metrics = pacedMetrics
	}
	for _, m := range metrics {
		own, peer := m.median(ours), m.median(theirs)
		fmt.Fprintf(table, "%s\t%s\t%.2f\t%.2f\t%.3f\n", s.name, m.name, own, peer, own/peer)
	}
}

func (m metric) median(results []loadResult) float64 {
	values := make([]float64, len(results))
	for i, result := range results {
		values[i] = m.of(result)
	}
	return median(values)
}

func orNever(percentile *float64) float64 {
	if percentile == nil {
		return math.Inf(1)
	}
	return *percentile
}
