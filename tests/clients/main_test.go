// Package clients checks what users run against a server: the SDKs, the command line and the manual's examples.
package clients

import (
	"bytes"
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

// awkwardData is changed by any encoder that it passes through.
const awkwardData = `{"z":1,  "a":1152921506151679042, "c":1.10, "html":"<b>&\u0000é"}`

// binary returns the program under test, which the harness builds beside its temporary directories.
func binary(t *testing.T) string {
	t.Helper()
	return cmp.Or(os.Getenv("DOORSTEP_TEST_BINARY"), filepath.Join(filepath.Dir(h.TempDir(t)), "doorstep"))
}

// serverOf returns the URL of the server that an app is reached through.
func serverOf(app *h.App) string { return strings.TrimSuffix(app.URL, "/v1/apps/"+app.ID) }

// envOf points the command line at an app.
func envOf(app *h.App) h.Env {
	return h.Env{"DOORSTEP_URL": serverOf(app), "DOORSTEP_KEY": h.AdminKey, "DOORSTEP_APP": app.ID}
}

// command prepares a program, with none of the developer's own settings for Doorstep.
func command(t *testing.T, dir string, env h.Env, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.WaitDelay = dir, h.Patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "DOORSTEP_") && !strings.HasPrefix(variable, "MAKE") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	for name, value := range env.With(h.Env{"GORACE": "atexit_sleep_ms=0"}) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// mustRun requires a program to succeed, and returns all that it wrote.
func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", cmd, output)
	return string(output)
}

type outcome struct {
	code           int
	stdout, stderr string
}

// run runs doorstep to its end.
func run(t *testing.T, env h.Env, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := command(t, t.TempDir(), env, binary(t), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // The outcome is in ProcessState.
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// succeed runs doorstep, requires success, and returns its standard output.
func succeed(t *testing.T, env h.Env, stdin string, args ...string) string {
	t.Helper()
	result := run(t, env, stdin, args...)
	require.Zero(t, result.code, result.stderr)
	return result.stdout
}

// transcript holds what a running program has written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (tr *transcript) Write(p []byte) (int, error) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.Write(p)
}

func (tr *transcript) String() string {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.text.String()
}

func (tr *transcript) await(t *testing.T, text string) {
	t.Helper()
	h.Eventually(t, "the output "+text, func() bool { return strings.Contains(tr.String(), text) })
}

// background starts a program that runs until the test ends.
func background(t *testing.T, cmd *exec.Cmd) *transcript {
	t.Helper()
	output := &transcript{}
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test's context has stopped it.
		if t.Failed() {
			t.Logf("%s wrote:\n%s", cmd, output)
		}
	})
	return output
}

// newProxy stands in front of an app's server. intercept gets each request, numbered from 1, and the way to pass it on.
func newProxy(t *testing.T, app *h.App, intercept func(n int, w http.ResponseWriter, r *http.Request, pass http.Handler)) string {
	t.Helper()
	target, err := url.Parse(serverOf(app))
	require.NoError(t, err)
	pass := httputil.NewSingleHostReverseProxy(target)
	pass.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(int(requests.Add(1)), w, r, pass) }))
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})
	return proxy.URL
}

// loseFirstAnswer lets the server carry out the first request, and then hangs up.
func loseFirstAnswer(n int, w http.ResponseWriter, r *http.Request, pass http.Handler) {
	if n == 1 {
		pass.ServeHTTP(httptest.NewRecorder(), r)
		h.HangUp(w, r)
	}
	pass.ServeHTTP(w, r)
}

// stored returns all of an app's events, oldest first.
func stored(app *h.App) (events []h.Event) {
	for cursor := ""; ; {
		page := h.Get[h.Page[h.Event]](app.Client, h.WithCursor("/events?limit=200", cursor))
		if events, cursor = append(events, page.Data...), page.NextCursor; !*page.HasMore {
			return events
		}
	}
}

func storedIDs(app *h.App) []string {
	return h.Map(stored(app), func(e h.Event) string { return e.ID })
}

func storedData(app *h.App) []string {
	return h.Map(stored(app), func(e h.Event) string { return string(e.Data) })
}

// buildPatience covers a build of the program with an empty cache.
const buildPatience = 5 * time.Minute
