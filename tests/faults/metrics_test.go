package faults

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// scrape returns each series of /metrics by its name and labels.
func scrape(t *testing.T, client *h.Client) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(string(client.Get("/metrics").Expect(http.StatusOK).Body)) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			require.NoError(t, err)
			series[line[:at]] = value
		}
	}
	return series
}

func promtool(t *testing.T, input []byte, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir, cmd.Stdin = h.Root(), bytes.NewReader(input)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestMetricsCountWhatHappens(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	server.WithKey("").Get("/metrics").Problem(http.StatusUnauthorized)
	server.WithKey(server.NewKey("publisher")).Get("/metrics").Problem(http.StatusForbidden)
	scraper := server.WithKey(server.NewKey("metrics"))
	idle := scrape(t, scraper)

	for range 3 {
		app := server.NewApp(h.Retries(0))
		app.AddEndpoint(h.NewReceiver(t, h.Status(500), h.Status(200)).URL)
		id := app.Publish("invoice.paid", `{}`, h.JSON{"idempotency_key": "once"})
		app.Publish("invoice.paid", `{}`, h.JSON{"idempotency_key": "once"})
		app.WaitStatus(id, "delivered")
		app.SendAgain(id).Expect(http.StatusAccepted)
		app.WaitStatus(id, "delivered")
	}

	busy := scrape(t, scraper)
	for series, want := range map[string]int{
		`doorstep_events_published_total`:              3,
		`doorstep_attempts_total{outcome="failed"}`:    3,
		`doorstep_attempts_total{outcome="delivered"}`: 6,
		`doorstep_attempt_duration_seconds_count`:      9,
		`doorstep_time_to_first_attempt_seconds_count`: 3,
		`doorstep_backlog_deliveries`:                  0,
		`doorstep_postgres_up`:                         1,
		`doorstep_redis_up`:                            1,
	} {
		assert.Equal(t, want, int(busy[series]), series)
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(idle)), slices.Collect(maps.Keys(busy)), "customers add no series")
	promtool(t, scraper.Get("/metrics").Body, "check", "metrics")

	rules, err := os.ReadFile(filepath.Join(h.Root(), "deploy", "alerts.yml"))
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`doorstep_\w+`).FindAllString(string(rules), -1) {
		assert.Regexp(t, `(?m)^`+name+`[ {]`, string(scraper.Get("/metrics").Body), "a rule reads it")
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	promtool(t, nil, "check", "rules", "deploy/alerts.yml")
	promtool(t, nil, "test", "rules", "deploy/alerts_test.yml")
}

func TestAlertsTellStoppedWorkersFromWaitingCustomers(t *testing.T) {
	t.Parallel()
	deployment := h.NewDeployment(t, h.Env{"DOORSTEP_INLINE_MAX": "0"})
	api, worker, db := deployment.Start(h.API), deployment.Start(h.Worker), deployment.Postgres()
	slow, release := h.Gate(200)
	defer release()
	for _, customer := range []struct {
		org    h.JSON
		answer http.HandlerFunc
	}{
		{h.Ceilings(3, 1), h.Status(200)},
		{h.Ceilings(1, 0).With(h.RetriesWithTimeout(60)), slow},
		{h.Ceilings(3, 0).With(h.Retries(0)), h.Status(500)},
		{h.JSON{"paused": true}, h.Status(200)},
	} {
		app := api.NewApp(customer.org)
		app.AddEndpoint(h.NewReceiver(t, customer.answer).URL)
		app.PublishMany(70, "invoice.paid")
	}
	waiting := func(series map[string]float64, cause string) int {
		return int(series[`doorstep_waiting_endpoints{waiting_for="`+cause+`"}`])
	}
	// passAnHour ages what Postgres holds, in place of waiting for the rules' thresholds.
	passAnHour := func(statements string) {
		_, err := db.Exec(t.Context(), strings.ReplaceAll(statements, "HOUR", "interval '1 hour'"))
		require.NoError(t, err)
	}

	passAnHour("UPDATE doorstep.backlog SET due_at = due_at - HOUR")
	var series map[string]float64
	h.Eventually(t, "each customer to wait for its own cause", func() bool {
		series = scrape(t, api.Client)
		return slices.Equal([]int{1, 1, 1, 1}, h.Map([]string{"per_minute", "max_in_flight", "endpoint_down", "paused"}, func(cause string) int { return waiting(series, cause) }))
	})
	assert.Greater(t, series[`doorstep_oldest_due_seconds{waiting_for="per_minute"}`], 3600.0)
	assert.Positive(t, scrape(t, worker.Client)[`doorstep_throttled_total{reason="per_minute"}`])
	requireAlerts(t, series)

	worker.Kill()
	passAnHour(`UPDATE doorstep.periodic_runs SET ran_at = ran_at - HOUR;
		UPDATE doorstep.endpoints SET probe_at = probe_at - HOUR, no_budget_until = no_budget_until - HOUR`)
	series = scrape(t, api.Client)
	assert.Equal(t, 3, waiting(series, "doorstep"), "all but the paused one")
	requireAlerts(t, series, "DoorstepNoWorker", "DoorstepStuck")
}

// requireAlerts has promtool check which alerts fire if a scrape stays as it is for 25 minutes.
func requireAlerts(t *testing.T, series map[string]float64, alerts ...string) {
	t.Helper()
	var test strings.Builder
	fmt.Fprintf(&test, "rule_files: [%q]\ntests:\n- interval: 1m\n  input_series:\n", filepath.Join(h.Root(), "deploy", "alerts.yml"))
	series[`up{job="doorstep"}`] = 1
	for name, value := range series {
		fmt.Fprintf(&test, "  - {series: %q, values: '%f+0x25'}\n", name, value)
	}
	samples := h.Map(alerts, func(alert string) string { return `{labels: '{alertname="` + alert + `"}', value: 1}` })
	fmt.Fprintf(&test, "  promql_expr_test:\n  - {expr: 'count by (alertname) (ALERTS)', eval_time: 25m, exp_samples: [%s]}\n", strings.Join(samples, ", "))
	path := filepath.Join(t.TempDir(), "test.yml")
	require.NoError(t, os.WriteFile(path, []byte(test.String()), 0o600))
	promtool(t, nil, "test", "rules", path)
}
