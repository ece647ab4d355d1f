// Package harness runs real Doorstep processes, on real Postgres and Redis, for black-box tests.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestDelivery(t *testing.T) {
//		app := harness.Shared(t).NewApp()
//		receiver := harness.NewReceiver(t)
//		app.AddEndpoint(receiver.URL)
//		app.Publish("invoice.paid", `{"total":42}`)
//		receiver.Wait(1)
//	}
//
// Every helper fails the test when it cannot do its job, and cleans up when the test ends.
package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"doorstep/stack"
)

// suite is what all the tests of one test binary share.
var suite struct {
	dir      string
	root     string
	binary   string
	postgres *stack.Postgres
	cleanups cleanups
}

// Main builds Doorstep, starts Postgres, runs the tests and exits. Call it from TestMain.
// DOORSTEP_TEST_BINARY names a program to test in place of a fresh build.
func Main(m *testing.M) {
	code := 1
	err := setUp()
	if err == nil {
		code = m.Run()
	}
	if err = errors.Join(err, suite.cleanups.run()); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

// Root returns the repository's top directory.
func Root() string { return suite.root }

func setUp() error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "doorstep-test-")
	if err != nil {
		return err
	}
	suite.dir = dir
	suite.cleanups.add(func() error { return os.RemoveAll(dir) })
	if err := build(ctx); err != nil {
		return err
	}
	suite.postgres, err = stack.StartPostgres(ctx, stack.PostgresOptions{
		Dir:      filepath.Join(dir, "postgres"),
		Port:     freePort(),
		Settings: map[string]string{"max_connections": "900", "fsync": "off"},
	})
	if err != nil {
		return err
	}
	suite.cleanups.add(suite.postgres.Stop)
	return nil
}

func build(ctx context.Context) error {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "doorstep").Output()
	if err != nil {
		return fmt.Errorf("find the module: %w", err)
	}
	suite.root = strings.TrimSpace(string(root))
	if suite.binary = os.Getenv("DOORSTEP_TEST_BINARY"); suite.binary != "" {
		return nil
	}
	suite.binary = filepath.Join(suite.dir, "doorstep")
	cmd := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", raceEnabled()), "-buildvcs=false", "-o", suite.binary, ".")
	cmd.Dir = suite.root
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build doorstep: %w\n%s", err, output)
	}
	return nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// TempDir is like t.TempDir, but the directory lasts as long as any process of the suite.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(suite.dir, "dir-")
	require.NoError(t, err)
	return dir
}

// cleanups undoes a set-up in reverse order.
type cleanups struct {
	mu    sync.Mutex
	steps []func() error
}

func (c *cleanups) add(step func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps = append(c.steps, step)
}

func (c *cleanups) run() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var err error
	for _, step := range slices.Backward(c.steps) {
		err = errors.Join(err, step())
	}
	return err
}

// newCleanups returns a list that runs, and can fail the test, when the test ends.
func newCleanups(t testing.TB) *cleanups {
	c := &cleanups{}
	t.Cleanup(func() {
		if err := c.run(); err != nil {
			t.Error(err)
		}
	})
	return c
}
