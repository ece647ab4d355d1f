package jobs

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/tests/seeded"
)

func TestRoomIsBoundedAndNoOrganisationFillsIt(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		type attempt struct {
			org   int64
			bytes int
		}
		const count, bytes = 8, 8 << 20
		r, held := newRoom(count, bytes, rapid.Bool().Draw(t, "even")), []attempt{}
		take := func(t *rapid.T) {
			a := attempt{rapid.Int64Range(1, 3).Draw(t, "org"), rapid.SampledFrom([]int{10, 1 << 20}).Draw(t, "bytes")}
			alone := !slices.ContainsFunc(held, func(other attempt) bool { return other.org != held[0].org || other.org == a.org })
			if r.take(a.org, a.bytes) {
				held = append(held, a)
			} else {
				require.False(t, alone, "one organisation kept another out")
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"take": take, "take another": take,
			"give": func(t *rapid.T) {
				if len(held) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(held)-1).Draw(t, "which")
				r.give(held[i].org, held[i].bytes)
				held = slices.Delete(held, i, i+1)
			},
			"": func(t *rapid.T) {
				used := 0
				for _, a := range held {
					used += a.bytes
				}
				require.Equal(t, load{len(held), used}, r.used)
				require.True(t, len(held) <= count && used <= bytes)
			},
		})
	})
}
