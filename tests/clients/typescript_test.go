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

// newNodeProject returns an empty project in which npm has installed the packed package, with no network.
// Express, the compiler and Node's types are the checkout's.
func newNodeProject(t *testing.T) string {
	t.Helper()
	source, dir := typeScriptPackage(t), t.TempDir()
	writeFile(t, dir, "package.json", `{"type": "module"}`)
	archives := mustRun(t, command(t, source, nil, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", dir,
		".", "./node_modules/openapi-fetch", "./node_modules/openapi-typescript-helpers"))
	install := []string{"install", "--offline", "--no-audit", "--no-fund"}
	mustRun(t, command(t, dir, nil, "npm", append(install, strings.Fields(archives)...)...))
	for _, name := range []string{"express", "@types", "typescript"} {
		require.NoError(t, os.Symlink(filepath.Join(source, "node_modules", name), filepath.Join(dir, "node_modules", name)))
	}
	return dir
}

func TestTypeScriptPackage(t *testing.T) {
	t.Parallel()
	env := h.Env{"DOORSTEP_URL": h.Shared(t).URL, "DOORSTEP_KEY": h.AdminKey}
	assert.Regexp(t, `pass [1-9]`, mustRun(t, command(t, typeScriptPackage(t), env, "npm", "test")))
}
