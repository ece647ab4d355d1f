package metrics

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"doorstep/jobs"
	"doorstep/models"
	"doorstep/models/store"
)

// readTimeout leaves a scrape time to report the process when Postgres is silent.
const readTimeout = 4 * time.Second

var (
	inFlight         = describe("attempts_in_flight", "Attempts that this process holds.", "path")
	orgsServed       = describe("lanes_open", "Organisations whose queues this process is working through.")
	redisUp          = describe("redis_up", "Whether Redis took this process's last write.")
	recording        = describe("recording_up", "Whether Postgres takes this process's results. While it does not, no attempt starts.")
	poolConnections  = describe("pool_connections", "Open connections.", "pool", "state")
	poolSize         = describe("pool_max_connections", "The size of each pool of connections.", "pool")
	poolWait         = describe("pool_wait_seconds_total", "Time spent waiting for a free connection.", "pool")
	postgresUp       = describe("postgres_up", "Whether Postgres answered this scrape.")
	backlog          = describe("backlog_deliveries", "Pending deliveries, in the whole installation. Large numbers are estimates.")
	paused           = describe("paused", "Whether all deliveries are paused.")
	heartbeatAge     = describe("worker_heartbeat_age_seconds", "Time since any worker ran a periodic task.")
	waitingEndpoints = describe("waiting_endpoints", "Endpoints with due deliveries, in the whole installation.", "waiting_for")
	oldestDue        = describe("oldest_due_seconds", "The longest that a due delivery has waited, in the whole installation.", "waiting_for")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("doorstep_"+name, help, labels, nil)
}

func gauge[N int | int32 | int64 | uint32 | float64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func flag(desc *prometheus.Desc, set bool) prometheus.Metric {
	if set {
		return gauge(desc, 1)
	}
	return gauge(desc, 0)
}

// process collects what this process holds.
type process struct{ engine *jobs.Engine }

func (p process) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(p, descs) }

func (p process) Collect(out chan<- prometheus.Metric) {
	inline, queued, orgs := p.engine.InFlight()
	out <- gauge(inFlight, inline, "inline")
	out <- gauge(inFlight, queued, "queued")
	out <- gauge(orgsServed, orgs)
	out <- flag(redisUp, p.engine.Redis.Up())
	out <- flag(recording, p.engine.CanRecord())

	pool := func(name string, inUse, idle, size int, waited time.Duration) {
		out <- gauge(poolConnections, inUse, name, "in_use")
		out <- gauge(poolConnections, idle, name, "idle")
		out <- gauge(poolSize, size, name)
		out <- prometheus.MustNewConstMetric(poolWait, prometheus.CounterValue, waited.Seconds(), name)
	}
	pools := p.engine.Store.Pools()
	for name, stat := range map[string]*pgxpool.Stat{"delivery": pools.Delivery.Stat(), "general": pools.General.Stat()} {
		pool("postgres_"+name, int(stat.AcquiredConns()), int(stat.IdleConns()), int(stat.MaxConns()), stat.EmptyAcquireWaitTime())
	}
	stat := p.engine.Redis.PoolStats()
	pool("redis", max(int(stat.TotalConns)-int(stat.IdleConns), 0), int(stat.IdleConns), p.engine.Redis.Options().PoolSize, time.Duration(stat.WaitDurationNs))
}

// installation collects what Postgres knows, which every process reports alike.
type installation struct{ engine *jobs.Engine }

func (installation) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{postgresUp, backlog, paused, heartbeatAge, waitingEndpoints, oldestDue} {
		descs <- desc
	}
}

func (i installation) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	vitals, err := i.engine.Store.Vitals(ctx)
	if out <- flag(postgresUp, err == nil); err != nil {
		i.engine.Observers.Complain("read the backlog for a scrape", err)
		return
	}
	out <- gauge(backlog, vitals.Backlog)
	out <- flag(paused, vitals.Paused)
	out <- gauge(heartbeatAge, vitals.HeartbeatAge)
	waits := map[string]store.Wait{}
	for _, wait := range vitals.Waits {
		waits[wait.Cause] = wait
	}
	for _, reason := range append([]models.WaitReason{store.WaitsForDoorstep}, models.ThrottleReasons...) {
		cause := string(reason)
		out <- gauge(waitingEndpoints, waits[cause].Endpoints, cause)
		out <- gauge(oldestDue, waits[cause].Longest, cause)
	}
}
