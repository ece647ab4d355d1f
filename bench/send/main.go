// Command send measures `doorstep send` against the same batches posted directly, each on a fresh stack.
// The app has no endpoint, so that the server is at its fastest and the command's own cost shows most.
//
//	make build && go run ./bench/send -lines 1000000
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"doorstep/bench/rig"
	"doorstep/sdk/doorstep"
)

const app = "bench"

type benchmark struct {
	program, dir     string
	lines, dataBytes int
}

// A way publishes all the lines, and returns any figures of its own.
type way struct {
	name    string
	publish func(context.Context, *rig.Rig) (map[string]any, error)
}

func main() {
	var b benchmark
	flag.StringVar(&b.program, "doorstep", "bin/doorstep", "the program to measure")
	flag.IntVar(&b.lines, "lines", 1_000_000, "events to publish in each run")
	flag.IntVar(&b.dataBytes, "data", 200, "bytes of data in each event")
	rounds := flag.Int("rounds", 3, "runs of each way; the ratios are of their medians")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, max(*rounds, 1))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "send:", err)
		os.Exit(1)
	}
}

func (b *benchmark) run(ctx context.Context, rounds int) (err error) {
	if b.program, err = filepath.Abs(b.program); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "doorstep-send-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := b.writeInputs(); err != nil {
		return err
	}
	ways := []way{{"send", b.send}, {"direct", b.post(keyedBatches)}, {"direct_without_keys", b.post(plainBatches)}}
	rates, out := map[string][]float64{}, json.NewEncoder(os.Stdout)
	for range rounds {
		for _, w := range ways {
			figures, rate, err := b.measure(ctx, w)
			if err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
			rates[w.name] = append(rates[w.name], rate)
			figures["way"], figures["lines"], figures["events_per_s"], figures["load"] = w.name, b.lines, math.Round(rate), rig.LoadAverage()
			if err := out.Encode(figures); err != nil {
				return err
			}
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(rates[name]))[rounds/2] }
	ratio := func(name string) float64 { return math.Round(100*median("send")/median(name)) / 100 }
	return out.Encode(map[string]float64{"send_to_direct": ratio("direct"), "send_to_direct_without_keys": ratio("direct_without_keys")})
}

func (b *benchmark) measure(ctx context.Context, w way) (figures map[string]any, rate float64, err error) {
	r, err := rig.New(ctx, false)
	if err != nil {
		return nil, 0, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.StartDoorstep(ctx, rig.DoorstepOptions{Program: b.program}); err != nil {
		return nil, 0, err
	}
	client := doorstep.NewClient(r.URL, r.Key)
	if _, err := client.CreateOrg(ctx, doorstep.NewOrg{ID: app}); err != nil {
		return nil, 0, err
	}
	start := time.Now()
	if figures, err = w.publish(ctx, r); err != nil {
		return nil, 0, err
	}
	rate = float64(b.lines) / time.Since(start).Seconds()
	stored := 0
	for _, err := range client.AllEvents(ctx, app, doorstep.ListEventsParams{Limit: 200}) {
		if err != nil {
			return nil, 0, err
		}
		stored++
	}
	if stored != b.lines {
		return nil, 0, fmt.Errorf("%d events are stored, not %d", stored, b.lines)
	}
	return figures, rate, nil
}
