package capacity

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/tests/seeded"
)

func takeAll(c *Capacity, org int64, bytes int) (taken int) {
	for c.TryTake(org, bytes) {
		taken++
	}
	return taken
}

func TestReceiversThatHangLeaveSomeForOthers(t *testing.T) {
	c := New(64, 6400)
	assert.Equal(t, 32, takeAll(c, 1, 1), "one organisation gets half")
	assert.Equal(t, 16, takeAll(c, 2, 1))
	assert.Equal(t, 1, takeAll(c, 3, 1), "the last quarter is for first attempts")
	assert.Equal(t, 1, takeAll(c, 4, 600))
	assert.Zero(t, takeAll(c, 5, 600), "the last eighth is for small events")
	assert.Equal(t, 1, takeAll(c, 5, 1))
}

func TestThoseWhoWaitGoFirstAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, granted := New(8, 800), make(chan int64, 3)
		for org := range int64(8) {
			require.True(t, c.TryTake(org, 1))
		}
		impatient, giveUp := context.WithCancel(t.Context())
		for org, ctx := range []context.Context{impatient, t.Context(), t.Context()} {
			go func() {
				if c.Take(ctx, int64(10+org), 1) {
					granted <- int64(10 + org)
				}
			}()
			synctest.Wait()
		}
		giveUp()
		synctest.Wait()
		for _, next := range []int64{11, 12} {
			c.Release(next-11, 1)
			assert.False(t, c.TryTake(next-11, 1))
			assert.Equal(t, next, <-granted)
		}
	})
}

func TestNeitherBoundIsPassed(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		type attempt struct {
			org   int64
			bytes int
		}
		c := New(16, 1600)
		var held []attempt
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				a := attempt{rapid.Int64Range(1, 20).Draw(t, "org"), rapid.IntRange(0, 400).Draw(t, "bytes")}
				if c.TryTake(a.org, a.bytes) {
					held = append(held, a)
				} else {
					require.NotEmpty(t, held, "an empty capacity refused")
				}
			},
			"release": func(t *rapid.T) {
				if len(held) == 0 {
					t.Skip()
				}
				c.Release(held[0].org, held[0].bytes)
				held = held[1:]
			},
			"": func(t *rapid.T) {
				bytes := 0
				for _, a := range held {
					bytes += a.bytes
				}
				require.LessOrEqual(t, len(held), 16)
				require.LessOrEqual(t, bytes, 1600)
			},
		})
	})
}
