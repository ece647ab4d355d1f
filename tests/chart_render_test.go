package tests

import (
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	h "doorstep/tests/harness"
)

// An object has the fields of Kubernetes's objects that the chart's tests read.
type object struct {
	Kind     string
	Metadata metadata
	Spec     struct {
		Selector map[string]any
		Groups   any
		Template struct {
			Metadata metadata
			Spec     struct {
				EnableServiceLinks            *bool
				TerminationGracePeriodSeconds int
				SecurityContext               map[string]any
				Containers                    []container
			}
		}
	}
}

type metadata struct {
	Name                string
	Labels, Annotations map[string]any
}

type container struct {
	Args    []string
	EnvFrom []struct{ SecretRef struct{ Name string } }
	Env     []struct {
		Name, Value string
		ValueFrom   *struct{ SecretKeyRef struct{ Name, Key string } }
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	StartupProbe, LivenessProbe, ReadinessProbe probe

	SecurityContext map[string]any
	Resources       struct{ Limits map[string]string }
	Lifecycle       struct {
		PreStop struct{ Sleep struct{ Seconds int } }
	}
}

type probe struct{ HTTPGet struct{ Path, Port string } }

type renderedChart []object

func helmTemplate(t *testing.T, args ...string) (string, error) {
	t.Helper()
	args = append([]string{"template", "doorstep", "deploy", "--namespace=shop"}, args...)
	cmd := exec.CommandContext(t.Context(), h.CondaProgram(t, "helm", "helm"), args...)
	cmd.Dir = h.Root()
	output, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		output = failure.Stderr
	}
	return string(output), err
}

func renderChart(t *testing.T, args ...string) (chart renderedChart) {
	t.Helper()
	output, err := helmTemplate(t, args...)
	require.NoError(t, err, output)
	for decoder := yaml.NewDecoder(strings.NewReader(output)); ; {
		var document any
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return chart
		}
		require.NoError(t, err)
		// Kubernetes reads YAML by way of JSON too.
		text, err := json.Marshal(document)
		require.NoError(t, err)
		var o object
		require.NoError(t, json.Unmarshal(text, &o))
		chart = append(chart, o)
	}
}

func (o object) id() string { return o.Kind + "/" + o.Metadata.Name }

func (chart renderedChart) find(t *testing.T, id string) object {
	t.Helper()
	i := slices.IndexFunc(chart, func(o object) bool { return o.id() == id })
	require.NotEqual(t, -1, i, "the chart has no %s", id)
	return chart[i]
}

func (chart renderedChart) container(t *testing.T, id string) container {
	t.Helper()
	containers := chart.find(t, id).Spec.Template.Spec.Containers
	require.Len(t, containers, 1)
	return containers[0]
}

// environment resolves the container's variables as the kubelet does.
func (c container) environment(t *testing.T, secrets map[string]h.Env) h.Env {
	t.Helper()
	env := h.Env{}
	for _, source := range c.EnvFrom {
		require.Contains(t, secrets, source.SecretRef.Name)
		env = env.With(secrets[source.SecretRef.Name])
	}
	for _, variable := range c.Env {
		env[variable.Name] = strings.ReplaceAll(variable.Value, "$$", "$")
		if variable.ValueFrom != nil {
			ref := variable.ValueFrom.SecretKeyRef
			require.Contains(t, secrets[ref.Name], ref.Key, "the Secret %s", ref.Name)
			env[variable.Name] = secrets[ref.Name][ref.Key]
		}
	}
	return env
}

func (c container) port(name string) int {
	for _, port := range c.Ports {
		if port.Name == name {
			return port.ContainerPort
		}
	}
	return 0
}
