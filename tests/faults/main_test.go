// Package faults breaks what real Doorstep processes run on, under load on loopback, and checks that
// every accepted event still arrives. `make chaos` is the long run.
package faults

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var (
	long         = flag.Bool("long", false, "repeat each fault, for longer and under more load")
	seed         = flag.Uint64("seed", 1, "chooses the moments of the faults")
	redisProgram = flag.String("redis", "redis-server", "the Redis or Valkey server to run")
	tablePath    = flag.String("table", "", "a file for the table of results")
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so far more can run at once than there are cores. The command line overrides this.
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	h.Main(m)
}

// scaled returns the figure for the short run or for the long one.
func scaled[T any](inShort, inLong T) T {
	if *long {
		return inLong
	}
	return inShort
}

var table struct {
	sync.Mutex
	rows []string
}

// tabulate logs a fault's result, and adds it to the table if one was asked for.
func tabulate(t *testing.T, r result) {
	t.Helper()
	const head = "| Fault | Accepted | Lost | Duplicates | Resumed after | Caught up after |\n|---|--:|--:|--:|--:|--:|\n"
	row := fmt.Sprintf("| %s | %d | %d | %d | %.1f s | %.1f s |\n", r.fault, r.accepted, r.lost, r.duplicates, r.resumed.Seconds(), r.caughtUp.Seconds())
	t.Logf("seed %d: %+v", *seed, r)
	if *tablePath == "" {
		return
	}
	table.Lock()
	defer table.Unlock()
	table.rows = append(table.rows, row)
	slices.Sort(table.rows)
	require.NoError(t, os.WriteFile(*tablePath, []byte(head+strings.Join(table.rows, "")), 0o600))
}
