package clients

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	h "doorstep/tests/harness"
)

// callsOf parses a script and returns the words of each command in it, as they are written.
func callsOf(t *testing.T, script string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	require.NoError(t, err, script)
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			calls = append(calls, h.Map(call.Args, func(word *syntax.Word) string { return script[word.Pos().Offset():word.End().Offset()] }))
		}
		return true
	})
	return calls
}

// staysInTheTest reports whether a command touches only the reader's own server and directory.
func staysInTheTest(call []string) bool {
	switch call[0] {
	case "cat", "echo", "printf":
		return true
	case "curl":
		return slices.ContainsFunc(call, func(word string) bool { return strings.HasPrefix(word, `"$DOORSTEP_URL/`) })
	case "doorstep":
		return len(call) > 1 && slices.Contains([]string{
			"send", "listen", "events", "endpoints", "import", "recover", "bulk", "pause", "resume", "audit", "usage",
			"keygen", "openapi", "version",
		}, call[1])
	}
	return false
}

// tryShell runs a script. If it would install, deploy or back up something, it is parsed instead, and the commands,
// flags and make targets that it names must exist.
func (r *reader) tryShell(t *testing.T, script string) {
	t.Helper()
	script = r.placeholders.Replace(script)
	calls := callsOf(t, script)
	switch {
	case slices.ContainsFunc(calls, func(call []string) bool { return !staysInTheTest(call) }) || strings.Contains(script, "DOORSTEP_URL="):
		for _, call := range calls {
			r.checkNames(t, call)
		}
	case strings.HasPrefix(script, "doorstep listen"):
		terminal := background(t, command(t, r.dir, r.env, "bash", "-c", "exec "+script))
		terminal.await(t, "Listening")
		terminal.await(t, r.app.Publish("invoice.paid", `{}`)+"  invoice.paid  HTTP 200")
	default:
		mustRun(t, command(t, r.dir, r.env, "bash", "-euo", "pipefail", "-c", script))
	}
}

func (r *reader) checkNames(t *testing.T, call []string) {
	t.Helper()
	if call[0] == "sudo" {
		call = call[1:]
	}
	switch call[0] {
	case "doorstep":
		// Asking for help makes it read the command and the flags, and do nothing.
		succeed(t, nil, "", append(call[1:], "--help")...)
	case "make":
		targets := mustRun(t, command(t, h.Root(), nil, "make", "help"))
		if len(call) > 1 {
			assert.Contains(t, targets, "make "+call[1]+" ")
		}
	}
}
