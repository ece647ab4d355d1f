// Command pages times every page of the dashboard and the portal on a large database, and on one a hundredth of its size.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"text/tabwriter"
	"time"
)

const (
	scale = 100
	// allowed is how many times longer a page may take on the large database.
	allowed = 3
)

func main() {
	program := flag.String("doorstep", "bin/doorstep", "the program to measure")
	events := flag.Int("events", 1_000_000, "events in the large database")
	orgs := flag.Int("orgs", 10_000, "organisations in the large database")
	rounds := flag.Int("rounds", 40, "requests for each page; the median is reported")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *program, *events, *orgs, *rounds)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "pages:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, program string, events, orgs, rounds int) (err error) {
	if events < 100*scale || orgs < 2*scale || rounds < 1 {
		return fmt.Errorf("it takes at least %d events, %d organisations and one round", 100*scale, 2*scale)
	}
	var sites [2]site
	for i, divisor := range []int{scale, 1} {
		defer func() { err = errors.Join(err, sites[i].close()) }()
		start := time.Now()
		if err := sites[i].open(ctx, program, events/divisor, orgs/divisor); err != nil {
			return err
		}
		fmt.Printf("%d events and %d organisations, ready in %.0f s\n", events/divisor, orgs/divisor, time.Since(start).Seconds())
	}
	table, slow := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight), 0
	fmt.Fprintln(table, "small ms\tlarge ms\tratio\t  page")
	for _, path := range paths {
		// Taking turns gives both the same share of whatever else the machine is doing.
		var times [2][]float64
		for round := range 2 * rounds {
			took, err := sites[round%2].time(ctx, path)
			if err != nil {
				return err
			}
			times[round%2] = append(times[round%2], took.Seconds()*1000)
		}
		small, large := median(times[0]), median(times[1])
		if large > allowed*small {
			slow++
		}
		fmt.Fprintf(table, "%.1f\t%.1f\t%.2f\t  %s\n", small, large, large/small, path)
	}
	if err := table.Flush(); err != nil || slow == 0 {
		return err
	}
	return fmt.Errorf("%d pages took more than %d times as long", slow, allowed)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

var paths = []string{
	"/dashboard", "/dashboard?span=day", "/dashboard?span=week",
	"/dashboard/deliveries", "/dashboard/deliveries?status=failed", "/dashboard/deliveries?status=pending", "/dashboard/deliveries?status=skipped",
	"/dashboard/deliveries?type=no.such.type", "/dashboard/deliveries?q=invoice:42", "/dashboard/deliveries?q=plan:pro", "/dashboard/deliveries?q={event}",
	"/dashboard/orgs", "/dashboard/orgs?search=customer", "/dashboard/orgs?search=nobody", "/dashboard/orgs/org1", "/dashboard/orgs/org1/edit", "/dashboard/new-org",
	"/dashboard/keys", "/dashboard/catalogue", "/dashboard/catalogue/edit?type=type1.done",
	"/dashboard/apps/org1/deliveries", "/dashboard/apps/org1/deliveries?status=failed", "/dashboard/apps/org1/deliveries?type=type1.*",
	"/dashboard/apps/org1/events/{event}", "/dashboard/apps/org1/endpoints", "/dashboard/apps/org1/endpoints/new",
	"/dashboard/apps/org1/endpoints/ep_1?span=week", "/dashboard/apps/org1/endpoints/ep_1/edit", "/dashboard/apps/org1/settings",
	"/dashboard/queues/", "/dashboard/queues/api/queues",
	"/portal", "/portal/apps/org1/deliveries", "/portal/apps/org1/deliveries?q=plan:pro", "/portal/apps/org1/events/{event}",
	"/portal/apps/org1/endpoints/ep_1", "/portal/apps/org1/feed-keys", "/portal/catalogue", "/portal/verify",
}
