// Command calls times every page, SDK call and command on a large database, and on a small one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"text/tabwriter"
	"time"
)

// allowed is how many times longer a call may take on the large database.
const allowed = 3

type options struct {
	program                     string
	events, orgs, scale, rounds int
	onlyFilters                 bool
}

func main() {
	var o options
	flag.StringVar(&o.program, "doorstep", "bin/doorstep", "the program to measure")
	flag.IntVar(&o.events, "events", 1_000_000, "events in the large database")
	flag.IntVar(&o.orgs, "orgs", 10_000, "organisations in the large database")
	flag.IntVar(&o.scale, "scale", 100, "how many times smaller the small database is")
	flag.IntVar(&o.rounds, "rounds", 15, "how often each call is made; the median is reported")
	flag.BoolVar(&o.onlyFilters, "filters", false, "time only the list across apps, under each filter and pair")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "calls:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	if o.scale < 1 || o.events < 2000*o.scale || o.orgs < 2*o.scale || o.rounds < 1 {
		return errors.New("it takes at least one round, and 2,000 events and two organisations in the small database")
	}
	var small, large site
	for s, divisor := range map[*site]int{&small: o.scale, &large: 1} {
		defer func() { err = errors.Join(err, s.close()) }()
		start := time.Now()
		if err := s.open(ctx, o.program, o.events/divisor, o.orgs/divisor); err != nil {
			return err
		}
		fmt.Printf("%d events and %d organisations, ready in %.0f s\n", o.events/divisor, o.orgs/divisor, time.Since(start).Seconds())
	}
	tours := []func(context.Context, *site){tourFilters, tourPages, tourGoSDK, tourTypeScriptSDK, tourCommands}
	if o.onlyFilters {
		tours = tours[:1]
	}
	for _, tour := range tours {
		// Taking turns gives both the same share of whatever else the machine is doing.
		for range o.rounds {
			tour(ctx, &small)
			tour(ctx, &large)
			if err := errors.Join(small.err, large.err); err != nil {
				return err
			}
		}
	}
	return report(&small.watch, &large.watch)
}

func report(small, large *watch) error {
	table, slow := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight), 0
	fmt.Fprintln(table, "small ms\tlarge ms\tratio\t  call")
	for _, name := range small.names {
		before, after := small.median(name), large.median(name)
		if after > allowed*before {
			slow++
		}
		fmt.Fprintf(table, "%.2f\t%.2f\t%.2f\t  %s\n", before, after, after/before, name)
	}
	if err := table.Flush(); err != nil || slow == 0 {
		return err
	}
	return fmt.Errorf("%d calls took more than %d times as long", slow, allowed)
}
