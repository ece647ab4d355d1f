package tests

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// descendants returns the ids of the processes that a process started, and of those that they did.
func descendants(t *testing.T, pid int) (found []int) {
	t.Helper()
	table, err := exec.CommandContext(t.Context(), "ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	require.NoError(t, err)
	children := map[int][]int{}
	for line := range strings.Lines(string(table)) {
		var child, parent int
		_, err := fmt.Sscan(line, &child, &parent)
		require.NoError(t, err)
		children[parent] = append(children[parent], child)
	}
	found = children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// runDev starts `doorstep dev`, pastes the curl line that it prints, waits for the webhook and presses Ctrl-C.
// Before that it calls inspect with the demo app. It returns the printed key.
func runDev(t *testing.T, dir string, env h.Env, inspect func(*h.App)) (key string) {
	t.Helper()
	addr := h.FreeAddr()
	dev := h.Launch(t, h.Command{Args: []string{"dev"}, Dir: dir, Env: env.With(h.Env{"DOORSTEP_LISTEN": addr})})
	curl := dev.WaitOutput(`(?m)^curl .*\n`)[0]
	require.Contains(t, curl, addr)
	paste := exec.CommandContext(t.Context(), "sh", "-c", curl)
	paste.Env = []string{"PATH=" + os.Getenv("PATH")}
	answer, err := paste.Output()
	require.NoError(t, err)
	var event h.Named
	require.NoError(t, json.Unmarshal(answer, &event))
	require.NotEmpty(t, event.ID, string(answer))
	dev.WaitOutput(`verified.*` + event.ID)

	key = dev.WaitOutput(`Admin key +(\S+)`)[1]
	inspect(h.NewClient(t, "http://"+addr, key).App("demo", "demo"))

	started := descendants(t, dev.PID())
	require.NotEmpty(t, started)
	dev.Signal(os.Interrupt)
	assert.Zero(t, dev.ExitCode())
	for _, pid := range started {
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH, "process %d is left", pid)
	}
	return key
}

func TestDevNeedsNoSetUpAndKeepsItsData(t *testing.T) {
	t.Parallel()
	dir := h.TempDir(t)
	holds := func(events int) func(*h.App) {
		return func(app *h.App) {
			assert.Len(t, app.Rows(""), events)
			assert.Len(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"), 1)
		}
	}
	key := runDev(t, dir, nil, holds(1))
	assert.Equal(t, key, runDev(t, dir, nil, holds(2)))
	own := h.Env{"DOORSTEP_ADMIN_KEY": h.AdminKey, "DATABASE_URL": "ignored"}
	assert.Equal(t, h.AdminKey, runDev(t, dir, inFiles(t, own, "DOORSTEP_ADMIN_KEY", "DATABASE_URL"), func(app *h.App) {
		holds(3)(app)
		app.UpdateEndpoint(h.List[h.Endpoint](app.Client, "/webhook-endpoints")[0], h.JSON{"transform": "[type]"})
		app.WaitStatus(app.Publish("invoice.paid", `1`), "delivered") // the receiver takes any body that is signed
	}))
}
