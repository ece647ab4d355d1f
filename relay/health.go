package relay

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// scrapeTimeout leaves a scrape time to report the process when Postgres is silent.
const scrapeTimeout = 4 * time.Second

var (
	up           = describe("up", "Whether this relay's last round ended without a failure.")
	rowsMoved    = describe("rows_moved_total", "Rows that this relay has moved to the API.")
	postgresUp   = describe("postgres_up", "Whether the product's database answered this scrape.")
	rowsWaiting  = describe("rows_waiting", "Committed rows in the outbox.")
	oldestRow    = describe("oldest_row_seconds", "The age of the oldest row in the outbox, or 0.")
	rowsSetAside = describe("rows_set_aside", "Rows that were refused, and have not been tried again or deleted.")
)

func describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("doorstep_relay_"+name, help, nil, nil)
}

// Handler serves /healthz, /readyz and /metrics. They ask for no key, and so show only counts and states.
func (r *Relay) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{r}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeState(w, working) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { writeState(w, *r.state.Load()) })
	return mux
}

func writeState(w http.ResponseWriter, now state) {
	w.Header().Set("Content-Type", "application/json")
	if now != working {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	fmt.Fprintf(w, `{"status":%q}`, now)
}

type collector struct{ relay *Relay }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{up, rowsMoved, postgresUp, rowsWaiting, oldestRow, rowsSetAside} {
		descs <- desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	out <- flag(up, *c.relay.state.Load() == working)
	out <- prometheus.MustNewConstMetric(rowsMoved, prometheus.CounterValue, float64(c.relay.moved.Load()))

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	left, err := c.relay.outbox.backlog(ctx)
	out <- flag(postgresUp, err == nil)
	if err == nil {
		out <- gauge(rowsWaiting, left.waiting)
		out <- gauge(oldestRow, left.oldestSeconds)
		out <- gauge(rowsSetAside, left.setAside)
	}
}

func gauge(desc *prometheus.Desc, value float64) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
}

func flag(desc *prometheus.Desc, set bool) prometheus.Metric {
	if set {
		return gauge(desc, 1)
	}
	return gauge(desc, 0)
}
