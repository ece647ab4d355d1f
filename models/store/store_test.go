package store

import (
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/models"
	"doorstep/models/store/postgres"
	"doorstep/stack"
	"doorstep/tests/seeded"
)

// newStore returns a migrated store on a Postgres of its own, with one connection in each pool.
func newStore(t *testing.T) *Store {
	t.Helper()
	dir, err := os.MkdirTemp("", "doorstep-store-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o711)) //nolint:gosec // Under root, Postgres runs as another user.
	server, err := stack.StartPostgres(t.Context(), stack.PostgresOptions{Dir: dir, Settings: map[string]string{"fsync": "off", "autovacuum": "off"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Stop()) })
	config, err := postgres.ParseURL(server.URL("postgres"))
	require.NoError(t, err)
	config.MaxConns = 1
	_, err = Schema().Run(t.Context(), config, nil)
	require.NoError(t, err)
	defaults := models.Policy{Retry: models.RetryPresets["patient"], Limits: models.Limits{MaxEndpoints: 1, MaxInFlight: 1}}
	s, err := Open(t.Context(), config, defaults, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func TestSQLFunctions(t *testing.T) {
	s := newStore(t)
	for name, property := range map[string]func(*rapid.T, *Store){
		"a filter takes whole words":        filterTakesWholeWords,
		"depth counts no bracket in a text": depthIgnoresText,
		"a delivery keeps to its states":    deliveryKeepsToItsStates,
	} {
		t.Run(name, func(t *testing.T) { seeded.Check(t, func(t *rapid.T) { property(t, s) }) })
	}
}

func filterTakesWholeWords(t *rapid.T, s *Store) {
	words := func(least int) []string {
		return rapid.SliceOfN(rapid.SampledFrom([]string{"a", "aa", "A", "_"}), least, 3).Draw(t, "words")
	}
	for range 10 {
		eventType, want := words(1), false
		filter := make([]string, rapid.IntRange(1, 3).Draw(t, "patterns"))
		for i := range filter {
			pattern := words(0)
			if len(pattern) == 0 || rapid.Bool().Draw(t, "prefix") {
				want = want || (len(eventType) > len(pattern) && slices.Equal(eventType[:len(pattern)], pattern))
				pattern = append(pattern, "*")
			}
			want = want || slices.Equal(eventType, pattern)
			filter[i] = strings.Join(pattern, ".")
			require.NoError(t, models.CheckPattern("filter", filter[i]))
		}
		var takes bool
		require.NoError(t, s.pools.Delivery.QueryRow(t.Context(), "SELECT doorstep.filter_takes($1, $2)", filter, strings.Join(eventType, ".")).Scan(&takes))
		require.Equal(t, want, takes, "%v and %v", filter, eventType)
	}
}

func depthIgnoresText(t *rapid.T, s *Store) {
	text := rapid.StringMatching(`[][{}"\\a]{0,6}`)
	var value any = text.Draw(t, "core")
	depth := rapid.IntRange(0, 8).Draw(t, "depth")
	for range depth {
		if rapid.Bool().Draw(t, "object") {
			value = map[string]any{text.Draw(t, "name"): value}
		} else {
			value = []any{text.Draw(t, "item"), value, value}
		}
	}
	document, err := json.Marshal(value)
	require.NoError(t, err)
	var found int
	require.NoError(t, s.pools.Delivery.QueryRow(t.Context(), "SELECT doorstep.json_depth($1)", string(document)).Scan(&found))
	require.Equal(t, depth, found)
}
