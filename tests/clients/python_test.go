package clients

import (
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var pythonWheel struct {
	sync.Mutex
	installedIn string
}

func pythonInterpreter(t *testing.T) string {
	t.Helper()
	return h.CondaProgram(t, "python-sdk", "python")
}

// installedPythonSDK builds the wheel and installs it outside the checkout, once, and returns where it is imported from.
func installedPythonSDK(t *testing.T) string {
	t.Helper()
	pythonWheel.Lock()
	defer pythonWheel.Unlock()
	if pythonWheel.installedIn == "" {
		dir := h.TempDir(t)
		mustRun(t, command(t, h.Root(), nil, "make", "wheel", "WHEEL_DIR="+dir))
		// With no index, pip requires that the dependencies which the wheel declares are there already.
		mustRun(t, command(t, dir, nil, pythonInterpreter(t),
			"-m", "pip", "install", "--no-index", "--find-links", dir, "--prefix", dir, "doorstep-sdk"))
		markers, err := filepath.Glob(filepath.Join(dir, "lib*", "python*", "site-packages", "doorstep", "py.typed"))
		require.NoError(t, err)
		require.NotEmpty(t, markers, "the wheel must say that it is typed")
		pythonWheel.installedIn = filepath.Dir(filepath.Dir(markers[0]))
	}
	return pythonWheel.installedIn
}

// withPythonSDK returns the arguments with which env runs a Python that has the installed wheel.
func withPythonSDK(t *testing.T, args ...string) []string {
	t.Helper()
	return append([]string{"PYTHONPATH=" + installedPythonSDK(t), pythonInterpreter(t), "-u", "-X", "utf8"}, args...)
}

func pythonCommand(t *testing.T, dir string, env h.Env, args ...string) *exec.Cmd {
	t.Helper()
	return command(t, dir, env, "env", withPythonSDK(t, args...)...)
}

func TestPythonPackage(t *testing.T) {
	t.Parallel()
	env := h.Env{"DOORSTEP_URL": h.Shared(t).URL, "DOORSTEP_KEY": h.AdminKey}
	tests := filepath.Join(h.Root(), "sdk", "python", "tests")
	assert.Regexp(t, `[1-9]\d* passed`, mustRun(t, pythonCommand(t, t.TempDir(), env, "-m", "pytest", "-q", tests)))
}

func TestTourInPython(t *testing.T) {
	t.Parallel()
	for _, style := range []string{"sync", "async"} {
		t.Run(style, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			writeFile(t, dir, "tour.py", checkoutFile(t, "sdk/python/tests/tour.py"))
			takeTour(t, dir, "env", withPythonSDK(t, "-W", "error", "tour.py", style)...)
		})
	}
}

// tryPython runs an example of the manual. `make lint` checks its types.
func (r *reader) tryPython(t *testing.T, code string) {
	t.Helper()
	if !strings.Contains(code, "from doorstep import") {
		r.tryPythonVerifier(t, code)
		return
	}
	p, dir := newProgram(0, code), t.TempDir()
	writeFile(t, dir, p.name+".py", p.code)
	r.tryProgram(t, p, pythonCommand(t, dir, r.env, p.name+".py"))
}
