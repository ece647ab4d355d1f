package clients

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

const exampleSecret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

// serveFetchHandler stands in for the framework that would call an example's POST.
const serveFetchHandler = `
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
createServer(async (request, response) => {
  const headers = request.headers as Record<string, string>;
  const answer = await POST(new Request("http://localhost/", { method: "POST", headers, body: new Uint8Array(await buffer(request)) }));
  response.writeHead(answer.status).end(await answer.text());
}).listen(3000, "127.0.0.1");
`

// A program is an example, moved from port 3000 to a free one.
type program struct{ name, code, addr string }

func newProgram(i int, code string) program {
	addr := h.FreeAddr()
	_, port, _ := strings.Cut(addr, ":")
	return program{fmt.Sprint("example", i), strings.ReplaceAll(code, "3000", port), addr}
}

// tryGo builds the examples in an empty module, with no network, and runs those that are programs.
func (r *reader) tryGo(t *testing.T, examples []string) {
	t.Helper()
	if len(examples) == 0 {
		return
	}
	dir, offline := t.TempDir(), h.Env{"GOPROXY": "off", "GOFLAGS": "-buildvcs=false"}
	mustRun(t, command(t, dir, offline, "go", "mod", "init", "example.com/shop"))
	mustRun(t, command(t, dir, offline, "go", "mod", "edit", "-require", "doorstep/sdk@v0.0.0", "-replace", "doorstep/sdk="+filepath.Join(h.Root(), "sdk")))
	for i, code := range examples {
		p := newProgram(i, code)
		writeFile(t, dir, p.name+"/example.go", p.code)
		mustRun(t, command(t, dir, offline, "go", "build", "-o", p.name+".out", "./"+p.name))
		if strings.HasPrefix(code, "package main") {
			r.tryProgram(t, p, command(t, dir, r.env, "./"+p.name+".out"))
		}
	}
}

// tryTypeScript type-checks the examples against the packed package, and runs them.
func (r *reader) tryTypeScript(t *testing.T, examples []string) {
	t.Helper()
	if len(examples) == 0 {
		return
	}
	dir := newNodeProject(t)
	var programs []program
	for i, code := range examples {
		if strings.Contains(code, "export async function POST") {
			code += serveFetchHandler
		}
		programs = append(programs, newProgram(i, code))
		writeFile(t, dir, programs[i].name+".ts", programs[i].code)
	}
	writeFile(t, dir, "tsconfig.json", `{"compilerOptions": {"strict": true, "module": "nodenext", "types": ["node"], "skipLibCheck": true}}`)
	mustRun(t, command(t, dir, nil, "node", "node_modules/typescript/bin/tsc"))
	for _, p := range programs {
		r.tryProgram(t, p, command(t, dir, r.env, "node", p.name+".js"))
	}
}

// tryProgram expects a receiver to take a real delivery and to refuse one with another secret, and any other program to print an event's id.
func (r *reader) tryProgram(t *testing.T, p program, cmd *exec.Cmd) {
	t.Helper()
	if !strings.Contains(p.code, "WEBHOOK_SECRET") {
		assert.Contains(t, mustRun(t, cmd), r.app.EventIDs("type=invoice.paid")[0])
		return
	}
	cmd.Env = append(cmd.Env, "WEBHOOK_SECRET="+exampleSecret)
	output := background(t, cmd)
	url := "http://" + p.addr + "/hooks"
	h.Eventually(t, "the receiver to listen", func() bool {
		_, err := h.NewClient(t, url, "").Try(http.MethodPost, "", "{}")
		return err == nil
	})
	app := r.server.NewApp(h.Retries())
	right, wrong := app.AddEndpoint(url, h.JSON{"secret": exampleSecret}), app.AddEndpoint(url)
	id := app.Publish("invoice.paid", `["`+strings.Repeat("é", 200_000)+`",  1]`)
	row := app.WaitStatus(id, "failed")
	assert.Equal(t, http.StatusNoContent, row.To(right).LastStatusCode, p.code)
	assert.Equal(t, http.StatusBadRequest, row.To(wrong).LastStatusCode, p.code)
	output.await(t, id)
	output.await(t, "no signature matches")
}
