// Package metrics reports to Prometheus. Every label has a fixed set of values, whatever the number of customers.
package metrics

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"doorstep/jobs"
	"doorstep/jobs/observe"
	"doorstep/models"
)

// Metrics are the counts of one process, and its view of the installation.
type Metrics struct {
	registry *prometheus.Registry

	published              prometheus.Counter
	duration, firstAttempt prometheus.Histogram
	// The series are looked up once, so that they exist at zero and an attempt hashes no labels.
	attempts  map[models.ReportKind]prometheus.Counter
	throttled map[models.WaitReason]prometheus.Counter
	errors    map[string]prometheus.Counter
}

// Watch starts counting what an engine does. The engine must not have started.
func Watch(engine *jobs.Engine) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		process{engine}, installation{engine})
	add := promauto.With(registry)
	m := &Metrics{
		registry:  registry,
		published: add.NewCounter(prometheus.CounterOpts{Name: "doorstep_events_published_total", Help: "New events that the REST API stored."}),
		duration: add.NewHistogram(prometheus.HistogramOpts{
			Name: "doorstep_attempt_duration_seconds", Help: "How long receivers took to answer.",
			Buckets: []float64{.005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}),
		firstAttempt: add.NewHistogram(prometheus.HistogramOpts{
			Name: "doorstep_time_to_first_attempt_seconds", Help: "From an event's creation to a delivery's first attempt, with any wait for a ceiling.",
			Buckets: []float64{.002, .005, .01, .025, .1, .25, 1, 5, 15, 60, 300, 3600},
		}),
		attempts: counters(add, "doorstep_attempts_total", "Attempts. Only delivered and failed made a request; a fault is Doorstep's own.",
			"outcome", models.ReportDelivered, models.ReportFailed, models.ReportFault, models.ReportFiltered, models.ReportExpressionFailed),
		throttled: counters(add, "doorstep_throttled_total", "Times that an endpoint was made to wait for a ceiling.",
			"reason", models.WaitPerMinute, models.WaitOwnPerMinute, models.WaitMaxInFlight),
		errors: counters(add, "doorstep_http_errors_total", "Requests that Doorstep failed (500) or asked to have repeated (503).",
			"status", "500", "503"),
	}
	engine.Observers.ChoreRan.Add(watchChores(add))
	engine.Observers.Published.Add(func(events int) { m.published.Add(float64(events)) })
	engine.Observers.Reported.Add(m.reported)
	engine.Observers.Throttled.Add(func(reason models.WaitReason) { count(m.throttled, reason) })
	return m
}

// Handler answers a scrape.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Answered notes the status of an HTTP response.
func (m *Metrics) Answered(status int) {
	if status >= http.StatusInternalServerError {
		count(m.errors, strconv.Itoa(status))
	}
}

func (m *Metrics) reported(report *models.Report) {
	count(m.attempts, report.Kind)
	if !report.Sent() {
		return
	}
	m.duration.Observe(report.Duration.Seconds())
	if lease := report.Lease; lease.Attempt == 1 && lease.Cycle == 0 {
		m.firstAttempt.Observe(max(report.At.Sub(lease.Event.ID.Time()), 0).Seconds())
	}
}

// watchChores keeps when each chore last failed and succeeded. Any worker may run the next, so only the
// latest times across all processes say whether one keeps failing.
func watchChores(add promauto.Factory) func(observe.ChoreRun) {
	lastRun := add.NewGaugeVec(prometheus.GaugeOpts{
		Name: "doorstep_chore_last_run_timestamp_seconds", Help: "When this process last ran a background task with that outcome, or 0.",
	}, []string{"chore", "outcome"})
	for _, chore := range models.Chores {
		lastRun.WithLabelValues(string(chore), "succeeded")
		lastRun.WithLabelValues(string(chore), "failed")
	}
	return func(run observe.ChoreRun) {
		outcome := "succeeded"
		if run.Err != nil {
			outcome = "failed"
		}
		lastRun.WithLabelValues(string(run.Chore), outcome).SetToCurrentTime()
	}
}

func counters[Value ~string](add promauto.Factory, name, help, label string, values ...Value) map[Value]prometheus.Counter {
	family := add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	series := map[Value]prometheus.Counter{}
	for _, value := range values {
		series[value] = family.WithLabelValues(string(value))
	}
	return series
}

func count[Value ~string](series map[Value]prometheus.Counter, value Value) {
	if counter, ok := series[value]; ok {
		counter.Inc()
	}
}
