package store

import (
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSearchReadsFewOfTenThousandOrganisations(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	_, err := s.pools.General.Exec(ctx, `
		INSERT INTO doorstep.orgs (id, name, admin_emails) SELECT 'org' || n, 'École ' || n, '{}' FROM generate_series(1, 10000) n;
		INSERT INTO doorstep.apps (id, org_pk, name) SELECT 'app' || pk, pk, 'Müller' || pk FROM doorstep.orgs WHERE pk > 0`)
	require.NoError(t, err)
	for _, statistics := range []string{"SELECT 'none'", "ANALYZE"} {
		_, err := s.pools.General.Exec(ctx, statistics)
		require.NoError(t, err)
		for text, want := range map[string]int{"école 4711": 1, "MÜLLER4711": 1, "app4711": 1, "nobody": 0, "&": 0} {
			before := rowsRead(t, s)
			orgs, err := s.FindOrgs(ctx, text, 50)
			require.NoError(t, err)
			assert.Len(t, orgs, want, text)
			assert.Less(t, rowsRead(t, s)-before, 20, "%s, after %s", text, statistics)
		}
	}
	orgs, err := s.FindOrgs(ctx, "app9", 50)
	require.NoError(t, err)
	require.Len(t, orgs, 50)
	assert.Equal(t, "org9", orgs[0].ID, "the owner of the app with just that id")
}

func TestEveryLetterFoldsAsItsOtherCaseDoes(t *testing.T) {
	var letters, others []string
	for letter := range rune(unicode.MaxRune) {
		other := unicode.SimpleFold(letter)
		if other != letter && unicode.IsLetter(letter) && unicode.IsLetter(other) {
			letters = append(letters, string(letter))
			others = append(others, string(other))
		}
	}
	var differing []string
	require.NoError(t, newStore(t).pools.General.QueryRow(t.Context(), `
		SELECT array_agg(letter || other) FROM unnest($1::text[], $2::text[]) pair (letter, other)
		WHERE doorstep.folded(letter) <> doorstep.folded(other)`, letters, others).Scan(&differing))
	assert.Empty(t, differing)
}
