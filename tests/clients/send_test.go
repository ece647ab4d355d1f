package clients

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	h "doorstep/tests/harness"
)

func line(data string) string { return `{"type":"a.b","data":` + data + "}\n" }

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestSendOneEvent(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	args := []string{"send", "--type", "a.b", "--data", awkwardData, "--tag", "x,y", "--environment", "test"}
	id := strings.TrimSpace(succeed(t, envOf(app), "", args...))
	succeed(t, envOf(app), "", args...)
	assert.Equal(t, []string{awkwardData, awkwardData}, storedData(app))
	row := app.Row(id)
	assert.Equal(t, []any{[]string{"x,y"}, "test"}, []any{row.Tags, row.Environment})
}

func TestSendReadsEveryFormAsTheSameEvents(t *testing.T) {
	t.Parallel()
	want := []string{awkwardData, `"𝄞"`, `"𝄞"`, "[\n1]"}
	lines := h.Map(want, line)
	plain := strings.Join(lines, "")
	windows := strings.ReplaceAll(plain, "\n", "\r\n")
	powerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	all := h.Shared(t).NewApp()
	succeed(t, envOf(all), plain, "send", "--name", "all")
	for name, input := range map[string]string{
		"lines": plain, "no last line end": strings.TrimSpace(plain), "byte-order mark": "\ufeff" + plain, "CRLF": windows, "UTF-16": powerShell,
		"blank lines": "\n \n" + strings.Join(lines, "\t\n\n"), "array": "[\n" + strings.Join(lines, ",") + "]\n",
	} {
		assert.JSONEq(t, `{"published":0,"repeated":4}`, succeed(t, envOf(all), input, "send", "--name", "all", "--json"), name)
		assert.Equal(t, want, storedData(all), name)
	}
}

func TestSendTellsInputsApartByName(t *testing.T) {
	t.Parallel()
	app, dir := h.Shared(t).NewApp(), t.TempDir()
	monday, tuesday := writeFile(t, dir, "monday", line("1")+line("2")), writeFile(t, dir, "tuesday", line("1")+line("3"))
	for _, args := range [][]string{{monday}, {tuesday}, {monday}, {monday, "--name", "again"}} {
		succeed(t, envOf(app), "", append([]string{"send"}, args...)...)
	}
	assert.Equal(t, []string{"1", "2", "1", "3", "1", "2"}, storedData(app))
}

func TestSendNamesABadLineAndCarriesOnOnceItIsMended(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	for bad, cause := range map[string]string{
		`{"type":"a.b","data":{}`:                    "not valid JSON",
		`{"type":"a.b","data":"open`:                 "not valid JSON",
		`type,data`:                                  "not valid JSON",
		`42`:                                         "must be an object",
		`{"type":"a b","data":1}`:                    "type must be dotted words",
		`{"type":"a.b"}`:                             "data is required",
		`{"type":"a.b","data":1,"tags":"x"}`:         "tags must be an array",
		`{"type":"a.b","data":1,"\u001b[2Jpay":1}`:   `"\x1b[2Jpay" is not a field`,
		line("\"caf\xe9\""):                          "not UTF-8",
		line(`"` + strings.Repeat("x", 2<<20) + `"`): "limit of 1 MiB",
		`{"data":"` + strings.Repeat("x", 9<<20):     "does not end within 4 MiB",
	} {
		result := run(t, envOf(app), line("1")+"\r\n"+bad+"\n"+line("3"), "send", "--name", "mended")
		assert.Equal(t, 2, result.code, cause)
		assert.Contains(t, result.stderr, "line 3: ")
		assert.Contains(t, result.stderr, cause)
	}
	assert.Equal(t, []string{"1"}, storedData(app))
	succeed(t, envOf(app), line("1")+line("2")+line("3"), "send", "--name", "mended")
	assert.Equal(t, []string{"1", "2", "3"}, storedData(app))

	cut := run(t, envOf(app), "[\n"+line("1")+",\n"+line("2"), "send")
	assert.Contains(t, cut.stderr, "ends too soon")
	conflict := run(t, envOf(app), line(`1,"idempotency_key":"k"`)+"\n"+line(`2,"idempotency_key":"k"`), "send")
	assert.Equal(t, 1, conflict.code)
	assert.Regexp(t, `line 3: .*idempotency_conflict`, conflict.stderr)
}

func TestSendCanBeRerunAfterAKill(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	var want []string
	for i := range 2500 {
		want = append(want, strconv.Itoa(i%2))
	}
	file := writeFile(t, t.TempDir(), "events.jsonl", strings.Join(h.Map(want, line), ""))
	committed := make(chan struct{})
	proxy := newProxy(t, app, func(n int, w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if n != 2 {
			pass.ServeHTTP(w, r)
			return
		}
		pass.ServeHTTP(httptest.NewRecorder(), r)
		close(committed)
		h.Hang(w, r)
	})
	first := h.Launch(t, h.Command{Args: []string{"send", file, "--url", proxy}, Env: envOf(app)})
	h.Eventually(t, "the second batch", func() bool {
		select {
		case <-committed:
			return true
		default:
			return false
		}
	})
	first.Kill()
	require.Less(t, len(stored(app)), len(want))

	succeed(t, envOf(app), "", "send", file)
	assert.Equal(t, want, storedData(app))
}

func TestSendKeepsBatchesUnderTheSizeLimit(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	input := strings.Repeat(line(`"`+strings.Repeat("x", 1<<20-2)+`"`), 9)
	assert.Contains(t, succeed(t, envOf(app), input, "send"), "Published 9 events")
}

func TestSendStreamsAPipeWithProgressOnATerminal(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	screen, terminal, err := pty.Open()
	require.NoError(t, err)
	defer screen.Close()
	shown := &transcript{}
	go io.Copy(shown, screen) //nolint:errcheck // It ends with the terminal.
	cmd := command(t, "", envOf(app), binary(t), "send")
	cmd.Stderr = terminal
	pipe, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	require.NoError(t, terminal.Close())

	for n := 1; n <= 2; n++ {
		fmt.Fprint(pipe, line("1"))
		shown.await(t, fmt.Sprint(n, " event"))
		assert.Len(t, stored(app), n)
	}
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	assert.Equal(t, 130, cmd.ProcessState.ExitCode())
	shown.await(t, "Stopped after 2 events")
}
