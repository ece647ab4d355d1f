package clients

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"go.yaml.in/yaml/v3"

	h "doorstep/tests/harness"
)

// An example is a block of code in the manual.
type example struct{ language, code string }

func examplesOf(t *testing.T, page string) (examples []example) {
	t.Helper()
	source, err := os.ReadFile(page)
	require.NoError(t, err)
	require.NoError(t, ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if block, ok := node.(*ast.FencedCodeBlock); ok && entering {
			examples = append(examples, example{string(block.Language(source)), string(block.Lines().Value(source))})
		} else if node.Kind() == ast.KindCodeBlock && entering {
			examples = append(examples, example{"", string(node.Lines().Value(source))})
		}
		return ast.WalkContinue, nil
	}))
	return examples
}

// A reader follows one page from top to bottom, on a server that is set up as `doorstep dev` sets one up.
type reader struct {
	server   *h.Server
	app      *h.App
	endpoint h.Endpoint
	receiver *h.Receiver
	dir      string
	env      h.Env
	// placeholders puts things that exist in place of the page's made-up ids and its receiver on port 3000.
	placeholders *strings.Replacer
}

func newReader(t *testing.T) *reader {
	t.Helper()
	r := &reader{server: h.Serve(t), receiver: h.NewReceiver(t), dir: t.TempDir()}
	r.app = r.server.NewApp(h.JSON{"id": "demo"})
	r.endpoint = r.app.AddEndpoint(r.receiver.URL)
	key := h.Decode[h.Key](r.server.Post("/v1/keys", h.JSON{"role": "publisher"}), http.StatusCreated)
	r.placeholders = strings.NewReplacer(
		"key_m5x4t6w2y7b3c5dzk3v7q2", key.ID,
		"http://localhost:3000", r.receiver.URL, "http://127.0.0.1:3000", r.receiver.URL,
		"ep_k3v7q2m5x4t6w2y7b3c5dz", r.endpoint.ID, "evt_01a2d963a072787bb69e2a2c13ac80a4", r.app.Publish("invoice.paid", awkwardData))
	bin := t.TempDir()
	require.NoError(t, os.Symlink(binary(t), filepath.Join(bin, "doorstep")))
	r.env = h.Env{"DOORSTEP_URL": r.server.URL, "DOORSTEP_KEY": h.AdminKey, "XDG_CONFIG_HOME": r.dir, "PATH": bin + ":" + os.Getenv("PATH")}
	return r
}

func TestEveryExampleInTheManual(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(h.Root(), "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, page := range append(pages, filepath.Join(h.Root(), "README.md")) {
		// Printed output and diagrams are not examples.
		examples := slices.DeleteFunc(examplesOf(t, page), func(e example) bool { return e.language == "text" || e.language == "mermaid" })
		if len(examples) == 0 || filepath.Base(page) == movingPage { // that has tests of its own
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			newReader(t).follow(t, examples)
		})
	}
}

func (r *reader) follow(t *testing.T, examples []example) {
	t.Helper()
	// It is never committed, because a role would outlive the page's database.
	tx, err := r.server.Deployment.Postgres().Begin(t.Context())
	require.NoError(t, err)
	programs := map[string][]string{}
	for _, e := range examples {
		switch e.language {
		case "sh":
			r.tryShell(t, e.code)
		case "sql":
			_, err := tx.Exec(t.Context(), e.code)
			require.NoError(t, err, e.code)
		case "json":
			assert.True(t, json.Valid([]byte(e.code)), e.code)
		case "yaml":
			require.NoError(t, yaml.Unmarshal([]byte(e.code), new(map[string]any)), e.code)
		case "python":
			r.tryPython(t, e.code)
		case "go", "ts":
			programs[e.language] = append(programs[e.language], e.code)
		default:
			r.tryExchange(t, e)
		}
	}
	r.tryGo(t, programs["go"])
	r.tryTypeScript(t, programs["ts"])
}

// exchange is a request written out with the status of its answer.
var exchange = regexp.MustCompile(`^([A-Z]+) (/\S+) *(.*)\n→ (\d{3})`)

func (r *reader) tryExchange(t *testing.T, e example) {
	t.Helper()
	parts := exchange.FindStringSubmatch(e.code)
	require.NotNil(t, parts, "nothing checks a block of the language %q; mark printed output as text:\n%s", e.language, e.code)
	answer := r.server.Do(parts[1], strings.ReplaceAll(parts[2], "{app}", r.app.ID), parts[3])
	assert.Equal(t, parts[4], strconv.Itoa(answer.Status), "%s%s", e.code, answer.Body)
}

func (r *reader) tryPythonVerifier(t *testing.T, code string) {
	t.Helper()
	request := r.receiver.Wait(1)[0]
	code += "\nimport sys\nprint([is_genuine(sys.argv[1].encode(), sys.argv[2], secret) for secret in sys.argv[3:]])"
	assert.Equal(t, "[True, False]\n", mustRun(t, command(t, r.dir, nil,
		"python3", "-c", code, string(request.Body), request.Header.Get("X-Doorstep-Signature"), r.endpoint.Secret, "another secret")))
}

func TestQuickStart(t *testing.T) {
	t.Parallel()
	first := examplesOf(t, filepath.Join(h.Root(), "README.md"))[0]
	require.Equal(t, "sh", first.language)
	addr := h.FreeAddr()
	// exec lets the signal that ends the test reach make, which passes it on.
	terminal := background(t, command(t, h.Root(), h.Env{"DOORSTEP_LISTEN": addr, "DOORSTEP_DATA_DIR": h.TempDir(t)}, "bash", "-c", "exec "+first.code))
	curlLine := regexp.MustCompile(`(?m)^curl .*\n`)
	h.EventuallyWithin(t, buildPatience, "a curl line", func() bool {
		require.NotContains(t, terminal.String(), "make: ***")
		return curlLine.MatchString(terminal.String())
	})
	pasted := curlLine.FindString(terminal.String())
	require.Contains(t, pasted, addr)
	id := regexp.MustCompile(`evt_\w+`).FindString(mustRun(t, command(t, t.TempDir(), nil, "bash", "-c", pasted)))
	require.NotEmpty(t, id)
	terminal.await(t, "verified: invoice.paid "+id)
}
