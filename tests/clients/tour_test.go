package clients

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// The tour is what a program does with each SDK, packed and installed outside the checkout. Its runner is given
// DOORSTEP_URL, DOORSTEP_KEY, TOUR_APP and TOUR_PORT, and prints a line for each step, from what the SDK returned.
var tour = []string{
	"org {app}",                          // Create the organisation TOUR_APP, which comes with an app of that id.
	"endpoint http://127.0.0.1:{port}/",  // Listen at this URL, and create an endpoint there for invoice.*.
	"published {paid}",                   // Publish invoice.paid with {"name":"Zoë"}. The first answer is lost.
	"verified {paid} invoice.paid Zoë",   // Verify the request that arrives, with the endpoint's secret,
	"rejected wrong_signature",           // and then with "another secret".
	"new {keyed}",                        // Publish note.added with the idempotency key "once",
	"repeat {keyed}",                     // and again.
	"batch {batch}",                      // Publish three note.added in a batch.
	"events {paid} {keyed} {batch}",      // Iterate over the app's events, two to a page.
	"refused 422 validation_failed type", // Publish the type "not a type".
	"endpoints 0",                        // Delete the endpoint, and list the app's endpoints.
}

// takeTour runs a runner in a directory, against a real server that it reaches under a path.
func takeTour(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	id := h.NewID("tour")
	app := h.Shared(t).App(id, id)
	_, port, _ := strings.Cut(h.FreeAddr(), ":")
	var publishes atomic.Int64
	proxy := newProxy(t, app, func(_ int, w http.ResponseWriter, r *http.Request, pass http.Handler) {
		pass = http.StripPrefix("/hooks", pass)
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/events") {
			loseFirstAnswer(int(publishes.Add(1)), w, r, pass)
		} else {
			pass.ServeHTTP(w, r)
		}
	})
	env := h.Env{"DOORSTEP_URL": proxy + "/hooks/", "DOORSTEP_KEY": h.AdminKey, "TOUR_APP": id, "TOUR_PORT": port}
	output := background(t, command(t, dir, env, program, args...))
	output.await(t, tour[len(tour)-1]+"\n")

	ids := storedIDs(app)
	require.Len(t, ids, 5)
	expected := strings.NewReplacer(
		"{app}", id, "{port}", port, "{paid}", ids[0], "{keyed}", ids[1], "{batch}", strings.Join(ids[2:], " "),
	).Replace(strings.Join(tour, "\n"))
	assert.Equal(t, expected+"\n", output.String())
}

func checkoutFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(h.Root(), path))
	require.NoError(t, err)
	return string(text)
}

func TestTourInGo(t *testing.T) {
	t.Parallel()
	module, dir := t.TempDir(), t.TempDir()
	writeFile(t, module, "go.mod", checkoutFile(t, "sdk/go.mod"))
	for _, name := range []string{"doorstep", "webhook"} {
		require.NoError(t, os.CopyFS(filepath.Join(module, name), os.DirFS(filepath.Join(h.Root(), "sdk", name))))
	}
	writeFile(t, dir, "main.go", checkoutFile(t, "tests/clients/gotour/main.go"))
	offline := h.Env{"GOPROXY": "off", "GOFLAGS": "-buildvcs=false"}
	mustRun(t, command(t, dir, offline, "go", "mod", "init", "example.com/tour"))
	mustRun(t, command(t, dir, offline, "go", "mod", "edit", "-require", "doorstep/sdk@v0.0.0", "-replace", "doorstep/sdk="+module))
	mustRun(t, command(t, dir, offline, "go", "build", "-o", "tour"))
	takeTour(t, dir, "./tour")
}

func TestTourInTypeScript(t *testing.T) {
	t.Parallel()
	dir, runner := newNodeProject(t), checkoutFile(t, "sdk/typescript/test/packed-tour.ts")
	writeFile(t, dir, "tour.mts", runner)
	writeFile(t, dir, "tour.cts", runner)
	// Under node16 the compiler refuses to require an ES module, so the package must have types for CommonJS.
	writeFile(t, dir, "tsconfig.json",
		`{"compilerOptions": {"strict": true, "module": "node16", "lib": ["esnext", "dom"], "types": ["node"]}}`)
	mustRun(t, command(t, dir, nil, "node", "node_modules/typescript/bin/tsc"))

	for name, args := range map[string][]string{
		"import":                 {"tour.mjs"},
		"require":                {"tour.cjs"},
		"require CommonJS alone": {"--no-require-module", "tour.cjs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			takeTour(t, dir, "node", args...)
		})
	}
	t.Run("one copy for both", func(t *testing.T) {
		t.Parallel()
		same := `import("@doorstep/sdk").then((sdk) => console.log(sdk.Doorstep === require("@doorstep/sdk").Doorstep))`
		assert.Equal(t, "true\n", mustRun(t, command(t, dir, nil, "node", "--input-type=commonjs", "--eval", same)))
	})
}
