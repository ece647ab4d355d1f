package tests

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	h "doorstep/tests/harness"
)

const everyChartValue = "--values=tests/testdata/chart-values.yaml"

func TestChartsCommandsAndEnvironment(t *testing.T) {
	t.Parallel()
	chart, deployment, receiver := renderChart(t, everyChartValue), h.NewDeployment(t), h.NewReceiver(t)
	database := deployment.Env["DATABASE_URL"]
	secrets := map[string]h.Env{
		"doorstep":       deployment.Env.With(h.Env{"DATABASE_URL": "", "DOORSTEP_ALLOW_NETWORKS": ""}),
		"postgres-owner": {"uri": database},
	}
	// The container's file system is read-only, so nothing may be written here.
	files := h.TempDir(t)
	commandOf := func(c container) h.Command {
		env := c.environment(t, secrets)
		require.Equal(t, ":8080", env["DOORSTEP_LISTEN"])
		return h.Command{Args: c.Args, Dir: files, Env: env.With(h.Env{"DOORSTEP_LISTEN": h.FreeAddr(), "TMPDIR": files})}
	}

	migration := h.Launch(t, commandOf(chart.container(t, "Job/doorstep-migrate")))
	require.Zero(t, migration.ExitCode())
	secrets["postgres"] = h.Env{"uri": database}
	delete(secrets, "postgres-owner") // which only the migration may name

	start := func(name string) *h.Client {
		c := chart.container(t, name)
		command := commandOf(c)
		assert.Equal(t, `Ca$$h "$(HOME)": #1`, command.Env["DOORSTEP_BRAND_NAME"])
		program := h.Launch(t, command)
		client := program.WaitReady(command.Env["DOORSTEP_LISTEN"])
		for _, probe := range []probe{c.StartupProbe, c.LivenessProbe, c.ReadinessProbe} {
			assert.Equal(t, 8080, c.port(probe.HTTPGet.Port))
			client.WithKey("").Get(probe.HTTPGet.Path).Expect(http.StatusOK)
		}
		assert.NotRegexp(t, `migrating|is not a setting`, program.Output())
		return client
	}
	app := start("Deployment/doorstep-api").NewApp()
	assert.Contains(t, string(app.Post("/portal-links", h.JSON{}).Body), "https://webhooks.example.com/")
	endpoint := app.AddEndpoint(receiver.URL)
	app.Publish("invoice.paid", `1`, h.JSON{"inline": false})
	start("Deployment/doorstep-worker")
	requireSigned(t, receiver.Wait(1)[0], endpoint.Secret)

	written, err := os.ReadDir(files)
	require.NoError(t, err)
	assert.Empty(t, written)
}

func TestChartsDefaults(t *testing.T) {
	t.Parallel()
	chart := renderChart(t)
	assert.ElementsMatch(t, []string{
		"Job/doorstep-migrate", "Deployment/doorstep-api", "Deployment/doorstep-worker", "Service/doorstep",
		"PodDisruptionBudget/doorstep-api", "PodDisruptionBudget/doorstep-worker",
	}, h.Map(chart, object.id))
	assert.Equal(t, "pre-install,pre-upgrade", chart.find(t, "Job/doorstep-migrate").Metadata.Annotations["helm.sh/hook"])

	for _, id := range []string{"Job/doorstep-migrate", "Deployment/doorstep-api", "Deployment/doorstep-worker"} {
		pod, c := chart.find(t, id).Spec.Template.Spec, chart.container(t, id)
		assert.Equal(t, new(false), pod.EnableServiceLinks, id)
		assert.Equal(t, true, pod.SecurityContext["runAsNonRoot"], id)
		assert.Equal(t, true, c.SecurityContext["readOnlyRootFilesystem"], id)
		assert.Equal(t, "512Mi", c.Resources.Limits["memory"], id)
	}
	for _, role := range []string{"api", "worker"} {
		id := "Deployment/doorstep-" + role
		template, c := chart.find(t, id).Spec.Template, chart.container(t, id)
		assert.Equal(t, 80, template.Spec.TerminationGracePeriodSeconds-c.Lifecycle.PreStop.Sleep.Seconds, id)
		assert.Equal(t, "/healthz", c.LivenessProbe.HTTPGet.Path, "losing Postgres must restart nothing")
		assert.Equal(t, template.Metadata.Labels, chart.find(t, id).Spec.Selector["matchLabels"])
		assert.Equal(t, template.Metadata.Labels, chart.find(t, "PodDisruptionBudget/doorstep-"+role).Spec.Selector["matchLabels"])
	}
	api := chart.find(t, "Deployment/doorstep-api").Spec.Template
	assert.Equal(t, api.Metadata.Labels, chart.find(t, "Service/doorstep").Spec.Selector)
}

func TestChartsIngressFollowsThePublicURL(t *testing.T) {
	t.Parallel()
	output, err := helmTemplate(t, everyChartValue, "--set=publicURL=https://Example.com:8443/hooks/", "-s", "templates/ingress.yaml")
	require.NoError(t, err, output)
	for _, line := range []string{`- hosts: ["example.com"]`, `- host: "example.com"`, `- path: "/hooks"`} {
		assert.Contains(t, output, line)
	}
}

func TestChartsAlertsWatchOneRelease(t *testing.T) {
	t.Parallel()
	groups := renderChart(t, everyChartValue).find(t, "PrometheusRule/doorstep").Spec.Groups
	rules, err := yaml.Marshal(map[string]any{"groups": groups})
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(h.Root(), "deploy", "alerts.yml"))
	require.NoError(t, err)
	series := regexp.MustCompile(`doorstep_\w+|\bup\{`).FindAll(source, -1)
	assert.Equal(t, len(series), strings.Count(string(rules), `{job="doorstep",namespace="shop"`))

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yml"), rules, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "test.yml"), []byte(`
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="doorstep", namespace="shop"}', values: 0x5}
      - {series: 'up{job="doorstep", namespace="staging"}', values: 1x5}
      - {series: 'doorstep_redis_up{job="doorstep", namespace="staging"}', values: 0x5}
    promql_expr_test:
      - expr: count by (alertname, namespace) (ALERTS)
        eval_time: 5m
        exp_samples: [{labels: '{alertname="DoorstepDown", namespace="shop"}', value: 1}]
`), 0o600))
	output, err := exec.CommandContext(t.Context(), "promtool", "test", "rules", filepath.Join(dir, "test.yml")).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestChartRefusesSlips(t *testing.T) {
	t.Parallel()
	for values, complaints := range map[string][]string{
		"api.replica=3,worker.resources.limits.memory=512m,image.tag=1,publicURL=example.com,secretRefs.REDIS_URL.name=redis": {
			"'replica'", "/worker/resources/limits/memory", "/image/tag", "/publicURL", "/secretRefs/REDIS_URL",
		},
		"settings.DOORSTEP_LISTEN=80":                              {"DOORSTEP_LISTEN"},
		"settings.DOORSTEP_ADMIN_KEY=hunter2":                      {"DOORSTEP_ADMIN_KEY holds a secret"},
		"settings.DOORSTEP_SMTP_URL=smtp://me:hunter2@mail":        {"DOORSTEP_SMTP_URL holds a secret"},
		"ingress.enabled=true":                                     {"needs a publicURL with a host name"},
		"ingress.enabled=true,publicURL=https://example.com/hooks": {"must strip"},
		"settings.TZ=UTC,secretRefs.TZ.name=a,secretRefs.TZ.key=b": {"TZ is in both"},
	} {
		output, err := helmTemplate(t, "--set", values)
		require.Error(t, err, values)
		for _, complaint := range complaints {
			assert.Contains(t, output, complaint)
		}
		assert.NotContains(t, output, "hunter2")
	}
}
