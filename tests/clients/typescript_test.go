package clients

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var buildingTypeScript sync.Mutex

// typeScriptPackage returns the package's directory, with its tools installed and its code built.
func typeScriptPackage(t *testing.T) string {
	t.Helper()
	buildingTypeScript.Lock()
	defer buildingTypeScript.Unlock()
	mustRun(t, command(t, h.Root(), nil, "make", "typescript"))
	return filepath.Join(h.Root(), "sdk", "typescript")
}

// newNodeProject returns an empty project that has the package as npm packs it, and Express.
func newNodeProject(t *testing.T) string {
	t.Helper()
	source, dir := typeScriptPackage(t), t.TempDir()
	archive := mustRun(t, command(t, source, nil, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", dir))
	installed := filepath.Join(dir, "node_modules", "@doorstep", "sdk")
	require.NoError(t, os.MkdirAll(installed, 0o700))
	mustRun(t, command(t, dir, nil, "tar", "-xzf", strings.TrimSpace(archive), "--strip-components=1", "-C", installed))
	for _, name := range []string{"openapi-fetch", "express", "@types", "typescript"} {
		require.NoError(t, os.Symlink(filepath.Join(source, "node_modules", name), filepath.Join(dir, "node_modules", name)))
	}
	writeFile(t, dir, "package.json", `{"type": "module"}`)
	return dir
}

func TestTypeScriptPackage(t *testing.T) {
	t.Parallel()
	env := h.Env{"DOORSTEP_URL": h.Shared(t).URL, "DOORSTEP_KEY": h.AdminKey}
	assert.Regexp(t, `pass [1-9]`, mustRun(t, command(t, typeScriptPackage(t), env, "npm", "test")))
}
