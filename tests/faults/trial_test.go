package faults

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

// resumeWithin is the promise: delivery goes on this soon after a fault ends.
const resumeWithin = 30 * time.Second

// A trial is an API process and workers under load, to which a test applies one kind of fault.
type trial struct {
	*h.Deployment
	t      *testing.T
	random *rand.Rand
	// databaseURL goes straight to Postgres, whatever stands between it and Doorstep.
	databaseURL string
	// timeout is the attempts', in seconds. A lease lasts ten more.
	timeout int

	redis   *stack.Redis
	api     *h.Server
	workers []*h.Server
	// The busy customer has more work than slots, and the thrifty one more than budget.
	busy, thrifty *customer
	load          *load

	// resets counts the times that Redis lost its data, after which the ceilings count from zero.
	resets int
	ends   []time.Time
}

type result struct {
	fault                      string
	accepted, lost, duplicates int
	// resumed is the longest time from a fault's end to the next arrival, and caughtUp the time from the
	// last fault's end to the last arrival of an event that was published before it.
	resumed, caughtUp time.Duration
}

// newTrial makes a database and a Redis. The test can put others in their place before start.
func newTrial(t *testing.T) *trial {
	t.Helper()
	t.Parallel()
	name := fnv.New64()
	_, _ = name.Write([]byte(t.Name())) // It never fails.
	tr := &trial{Deployment: h.NewDeployment(t), t: t, timeout: 5, random: rand.New(rand.NewPCG(*seed, name.Sum64()))}
	delete(tr.Env, "PGCONNECT_TIMEOUT") // how soon it recovers is promised for the defaults
	tr.databaseURL = tr.Env["DATABASE_URL"]
	tr.redis = startRedis(t, freePort(t))
	tr.Env["REDIS_URL"] = tr.redis.URL()
	return tr
}

// use puts another database in place of the trial's own.
func (tr *trial) use(databaseURL string) {
	tr.databaseURL = databaseURL
	tr.Env["DATABASE_URL"] = databaseURL
}

// start starts all the processes at once, on the empty database, and then the load.
func (tr *trial) start(workers int) {
	tr.t.Helper()
	servers := h.Concurrently(tr.t, 1+workers, func(i int) *h.Server {
		if i == 0 {
			return tr.Start(h.API)
		}
		return tr.startWorker()
	})
	tr.api, tr.workers = servers[0], servers[1:]
	tr.busy = newCustomer(tr.t, tr.api, tr.timeout, h.Limits{MaxInFlight: scaled(6, 20)}, 2)
	tr.thrifty = newCustomer(tr.t, tr.api, tr.timeout, h.Limits{MaxInFlight: 2, PerMinute: scaled(4, 30)}, 1)
	tr.load = startLoad(tr.t, tr.busy, tr.thrifty)
}

func (tr *trial) startWorker() *h.Server {
	return tr.Start(h.Worker, h.Env{"DOORSTEP_INLINE_MAX": "0"})
}

func (tr *trial) restartAPI() {
	tr.api = tr.Start(h.API, h.Env{"DOORSTEP_LISTEN": strings.TrimPrefix(tr.api.URL, "http://")})
}

// repeat applies a fault at random moments at which attempts are running. The fault is over when it returns.
func (tr *trial) repeat(fault func()) {
	tr.t.Helper()
	for range scaled(1, 3) {
		tr.awaitArrivals(scaled(10, 200) + tr.random.IntN(scaled(10, 200)))
		fault()
		tr.ends = append(tr.ends, time.Now())
		tr.awaitResumption(time.Now())
	}
}

func (tr *trial) awaitArrivals(n int) {
	tr.t.Helper()
	target := tr.busy.requests() + n
	h.Eventually(tr.t, "the load to be delivered", func() bool { return tr.busy.requests() >= target && tr.busy.inFlight() > 0 })
}

func (tr *trial) awaitResumption(end time.Time) {
	tr.t.Helper()
	h.EventuallyWithin(tr.t, 4*h.Patience, "a new event to get through the backlog", func() bool { return tr.busy.gotEventSince(end) })
}

// endure lets the load go on against a fault for some seconds, and returns the answers that it got.
func (tr *trial) endure() []answer {
	tr.t.Helper()
	from, lasts := time.Now(), scaled(3*time.Second, 10*time.Second)+time.Duration(tr.random.IntN(1000))*time.Millisecond
	h.EventuallyWithin(tr.t, lasts+h.Patience, "publishes during the fault", func() bool {
		return time.Since(from) > lasts && len(tr.load.answersSince(from)) >= 5
	})
	return tr.load.answersSince(from)
}

// finish stops the load, waits for what is left with no help from anyone, and checks the promises.
func (tr *trial) finish(fault string) result {
	tr.t.Helper()
	tr.load.stop()
	tr.awaitSettled(tr.busy)
	// At its own pace, what the thrifty customer has left would take minutes.
	assert.LessOrEqual(tr.t, tr.thrifty.mostInAMinute(), tr.thrifty.limits.PerMinute*(1+tr.resets), "attempts started in 60 seconds")
	tr.thrifty.app.UpdateOrg(h.Ceilings(tr.thrifty.limits.MaxInFlight, 0))
	tr.awaitSettled(tr.thrifty)

	r := result{fault: fault}
	for _, c := range []*customer{tr.busy, tr.thrifty} {
		accepted, lost, duplicates := c.tally()
		r.accepted, r.lost, r.duplicates = r.accepted+accepted, r.lost+lost, r.duplicates+duplicates
		usage := tr.api.UsageOf(c.app)
		assert.Equal(tr.t, accepted, int(usage.Events), "events in the usage")
		assert.Equal(tr.t, c.distinct(), int(usage.Delivered), "deliveries in the usage")
		c.checkConduct(tr.t, c.limits.MaxInFlight*(1+min(tr.resets, 1)))
	}
	for i, end := range tr.ends {
		r.resumed = max(r.resumed, tr.busy.resumption(end))
		if i == len(tr.ends)-1 { // a later fault would delay what an earlier one left
			r.caughtUp = tr.busy.catchUp(end)
		}
	}
	tabulate(tr.t, r)
	assert.Zero(tr.t, r.lost, "deliveries of accepted events that never arrived")
	assert.Equal(tr.t, r.accepted, tr.storedEvents(), "events stored, for as many idempotency keys")
	assert.Zero(tr.t, tr.count("deliveries WHERE status <> 'delivered'"), "deliveries that did not end as delivered")
	assert.LessOrEqual(tr.t, r.resumed, resumeWithin, "the time until delivery resumed")
	return r
}

// awaitSettled waits for as long as requests keep coming. What is then still pending counts as lost.
func (tr *trial) awaitSettled(c *customer) {
	seen, seenAt := c.requests(), time.Now()
	h.EventuallyWithin(tr.t, 10*h.Patience, "deliveries to end", func() bool {
		if now := c.requests(); now > seen {
			seen, seenAt = now, time.Now()
		}
		_, missing, _ := c.tally()
		return time.Since(seenAt) > resumeWithin || (missing == 0 && len(h.Get[h.Page[h.Row]](c.app.Client, "/webhook/deliveries?status=pending&limit=1").Data) == 0)
	})
}

// count counts the rows of one of Doorstep's tables, which a condition can follow.
func (tr *trial) count(rows string) int {
	tr.t.Helper()
	return h.Query[int](tr.t, tr.databaseURL, "SELECT count(*) FROM doorstep."+rows)
}

// storedEvents counts the customers' events, leaving out those that Doorstep publishes itself.
func (tr *trial) storedEvents() int {
	tr.t.Helper()
	return tr.count("events WHERE app_pk <> doorstep.system_app()")
}

// activeWorker returns the place of the worker that has the most attempts running, once some are the busy customer's.
func (tr *trial) activeWorker() (place int) {
	tr.t.Helper()
	h.Eventually(tr.t, "a worker to be making attempts", func() bool {
		running := h.Map(tr.workers, func(w *h.Server) float64 { return scrape(tr.t, w.Client)[`doorstep_attempts_in_flight{path="queued"}`] })
		place = slices.Index(running, slices.Max(running))
		return running[place] > float64(tr.thrifty.limits.MaxInFlight)
	})
	return place
}
