package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	h "doorstep/tests/harness"
)

type composeService struct {
	Command     []string          `yaml:"command"`
	Environment map[string]string `yaml:"environment"`
	Healthcheck struct {
		Test []string `yaml:"test"`
	} `yaml:"healthcheck"`
}

// composeEnv interpolates a service's environment as Compose does, then puts the deployment's
// servers and a loopback address in place of those on the containers' network.
func composeEnv(t *testing.T, service composeService, deployment *h.Deployment) h.Env {
	t.Helper()
	dotEnv, env := deployment.Env.With(h.Env{"POSTGRES_PASSWORD": "password"}), h.Env{}
	for name, value := range service.Environment {
		env[name] = os.Expand(value, func(reference string) string {
			variable, rule, _ := strings.Cut(reference, ":")
			if fallback, ok := strings.CutPrefix(rule, "-"); ok && dotEnv[variable] == "" {
				return fallback
			}
			return dotEnv[variable]
		})
	}
	assert.Regexp(t, `^postgres://\w+:password@postgres:5432/`, env["DATABASE_URL"])
	assert.Regexp(t, `^redis://redis:6379`, env["REDIS_URL"])
	assert.Regexp(t, `^(0\.0\.0\.0)?:8080$`, env["DOORSTEP_LISTEN"], "a container listens on all addresses")
	for _, key := range []string{"DOORSTEP_ADMIN_KEY", "DOORSTEP_ENCRYPTION_KEY"} {
		assert.Regexp(t, `^\$\{`+key+`:\?`, service.Environment[key], "a key has no default")
	}
	return env.With(h.Env{
		"DATABASE_URL": dotEnv["DATABASE_URL"], "REDIS_URL": dotEnv["REDIS_URL"],
		"DOORSTEP_LISTEN": h.FreeAddr(), "DOORSTEP_ALLOW_NETWORKS": dotEnv["DOORSTEP_ALLOW_NETWORKS"],
	})
}

func TestComposeFilesCommandsAndEnvironment(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(h.Root(), "docker-compose.yml"))
	require.NoError(t, err)
	var file struct {
		Services map[string]composeService `yaml:"services"`
	}
	require.NoError(t, yaml.Unmarshal(text, &file))

	deployment, receiver := h.NewDeployment(t), h.NewReceiver(t)
	start := func(service composeService) *h.Client {
		env := composeEnv(t, service, deployment)
		require.Equal(t, []string{"CMD", "doorstep"}, service.Healthcheck.Test[:2])
		healthcheck := h.Command{Args: service.Healthcheck.Test[2:], Env: env}
		assert.Positive(t, h.Launch(t, healthcheck).ExitCode())
		client := h.Launch(t, h.Command{Args: service.Command, Env: env}).WaitReady(env["DOORSTEP_LISTEN"])
		assert.Zero(t, h.Launch(t, healthcheck).ExitCode())
		return client
	}
	app := start(file.Services["api"]).NewApp()
	start(file.Services["worker"])
	endpoint := app.AddEndpoint(receiver.URL)
	app.Publish("invoice.paid", `1`, h.JSON{"inline": false})
	requireSigned(t, receiver.Wait(1)[0], endpoint.Secret)
}
