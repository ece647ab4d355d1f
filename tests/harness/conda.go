package harness

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// CondaProgram finds a program in an environment that scripts/test-deps made from conda-forge, or else on the PATH.
func CondaProgram(t testing.TB, environment, name string) string {
	t.Helper()
	program, err := exec.LookPath(filepath.Join(Root(), "bin", "conda", environment, "bin", name))
	if err != nil {
		program, err = exec.LookPath(name)
	}
	require.NoError(t, err, "run scripts/test-deps %s", environment)
	return program
}
