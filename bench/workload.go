package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"time"
)

// A workload is everything that a scenario sets and a flag can change.
type workload struct {
	name string

	orgs, idleOrgs, endpoints int
	size                      int // events published closed-loop, as fast as they are accepted
	publishers                int
	rate                      int // events a second sent open-loop; if set, only these are reported
	duration                  time.Duration
	bodyBytes, batch          int
	lifelike                  bool // generated documents in place of random data
	lean                      bool // publish and receive with fasthttp
	payloadFile               string
	retryDelays               string // a JSON array of seconds, in place of the default schedule
	keys                      bool   // idempotency keys and tags
	orderingKeys              int
	options                   endpointOptions
	defaultLimits             bool
	perMinute, inFlight       int
	slowFirstOrg              bool

	https                         bool
	hosts, failEvery, verifyEvery int
	answerIn                      time.Duration
	answerSigma                   float64

	program, outpost, profileDir string
	workers, rounds              int
	outpostDeliveries            int // its delivery concurrency, if not the usual
	delay                        time.Duration
	environment                  []string

	wait, settle     time.Duration
	lead             time.Duration // from ageing retries until they are due
	retention, every time.Duration // of steady
}

// parse applies the flags among args, and returns the other arguments.
func (w *workload) parse(args []string) (names []string, err error) {
	flags := w.flags()
	for {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if flags.NArg() == 0 {
			return names, nil
		}
		names, args = append(names, flags.Arg(0)), flags.Args()[1:]
	}
}

func (w *workload) flags() *flag.FlagSet {
	f := flag.NewFlagSet("bench", flag.ContinueOnError)
	f.IntVar(&w.size, "size", w.size, "events in the burst, backlog or store")
	f.IntVar(&w.orgs, "orgs", cmp.Or(w.orgs, 20), "organisations that get events")
	f.IntVar(&w.idleOrgs, "idle-orgs", w.idleOrgs, "further organisations, each with an endpoint and no events")
	f.IntVar(&w.endpoints, "endpoints", cmp.Or(w.endpoints, 1), "endpoints an organisation, and so an event; in polls, the polls an app")
	f.IntVar(&w.publishers, "publishers", cmp.Or(w.publishers, 64), "concurrent publishers in a burst")
	f.IntVar(&w.rate, "rate", w.rate, "paced events a second")
	f.DurationVar(&w.duration, "duration", cmp.Or(w.duration, 20*time.Second), "how long paced events or a steady load are sent, or a stack is watched")
	f.IntVar(&w.bodyBytes, "body", cmp.Or(w.bodyBytes, 1024), "bytes of random data an event")
	f.StringVar(&w.payloadFile, "payloads", "", "take the events' data from this `file`, which has a publish request on each line")
	f.IntVar(&w.batch, "batch", cmp.Or(w.batch, 1), "events a request")
	f.BoolVar(&w.keys, "keys", w.keys, "publish with an idempotency key and two tags")
	f.IntVar(&w.orderingKeys, "ordering-keys", w.orderingKeys, "spread the events over so many ordering keys")
	f.BoolVar(&w.options.Ordered, "ordered", w.options.Ordered, "make each endpoint ordered")
	f.BoolFunc("expressions", "give each endpoint a filter and a transform", func(string) error {
		w.options.Filter, w.options.Transform = usualExpressions.Filter, usualExpressions.Transform
		return nil
	})
	f.BoolVar(&w.defaultLimits, "default-limits", w.defaultLimits, "leave the ceilings at their defaults")
	f.IntVar(&w.perMinute, "per-minute", w.perMinute, "each organisation's budget; 0 is none")
	f.IntVar(&w.inFlight, "in-flight", cmp.Or(w.inFlight, 64), "each organisation's attempts in flight")
	f.BoolVar(&w.https, "https", w.https, "receive over HTTPS")
	f.IntVar(&w.hosts, "hosts", cmp.Or(w.hosts, 1), "loopback addresses over which the endpoints are spread")
	f.IntVar(&w.failEvery, "fail-every", w.failEvery, "answer 500 to one attempt in this many; retries wait a second")
	f.DurationVar(&w.answerIn, "answer-in", w.answerIn, "how long a healthy receiver takes to answer")
	f.Float64Var(&w.answerSigma, "answer-sigma", w.answerSigma, "make that the median of log-normal times with this sigma, 3 s at most")
	f.IntVar(&w.verifyEvery, "verify-every", w.verifyEvery, "verify the signature of one request in this many")
	f.IntVar(&w.workers, "workers", w.workers, "worker processes beside an API process; 0 runs both roles in one")
	f.DurationVar(&w.delay, "delay", w.delay, "delay each answer of Postgres and Redis, in whole milliseconds")
	f.Func("env", "a setting for Doorstep, as `NAME=VALUE`; may be repeated", func(setting string) error {
		w.environment = append(w.environment, setting)
		return nil
	})
	f.DurationVar(&w.wait, "wait", cmp.Or(w.wait, 5*time.Minute), "how long to wait for deliveries after the last publish")
	f.DurationVar(&w.settle, "settle", 12*time.Second, "least time to keep counting CPU and duplicates afterwards")
	f.DurationVar(&w.lead, "lead", 20*time.Second, "how long after they are aged the retries of wave and endpoints come due")
	f.DurationVar(&w.retention, "retention", 3*time.Minute, "DOORSTEP_RETENTION during steady's load")
	f.DurationVar(&w.every, "every", 30*time.Second, "how often steady prints a line, and how long it measures the empty store")
	f.StringVar(&w.program, "doorstep", "bin/doorstep", "the `program` to measure")
	f.StringVar(&w.profileDir, "profile", "", "keep Postgres's statements, Redis's commands and the server's log in this `folder`")
	f.StringVar(&w.outpost, "outpost", "", "compare with the outpost and outpost-server in this `folder`")
	f.IntVar(&w.rounds, "rounds", 3, "alternating rounds of a comparison")
	f.Usage = func() {
		fmt.Fprint(f.Output(), "Usage: bench [flags] [scenario...]\n\nScenarios:\n")
		for _, s := range scenarios() {
			fmt.Fprintf(f.Output(), "  %-13s %s\n", s.name, s.about)
		}
		fmt.Fprint(f.Output(), "\nFlags, which override a scenario's own values:\n")
		f.PrintDefaults()
	}
	return f
}

// check refuses what cannot run, and makes the paths absolute because the programs run elsewhere.
func (w *workload) check() (err error) {
	switch {
	case min(w.orgs, w.endpoints, w.publishers, w.batch, w.hosts, w.rounds, w.inFlight) < 1:
		return errors.New("-orgs, -endpoints, -publishers, -batch, -hosts, -rounds and -in-flight must be at least 1")
	case w.size < 0 || w.rate < 0 || w.size+w.paced() < 1:
		return errors.New("-size or -rate must be at least 1")
	case w.delay%time.Millisecond != 0:
		return errors.New("-delay must be whole milliseconds")
	}
	if w.outpost != "" {
		if w.outpost, err = filepath.Abs(w.outpost); err != nil {
			return err
		}
	}
	w.program, err = filepath.Abs(w.program)
	return err
}

// paced returns how many events are sent open-loop.
func (w *workload) paced() int { return int(float64(w.rate) * w.duration.Seconds()) }
