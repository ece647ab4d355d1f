package models

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/tests/seeded"
)

func TestScheduleIsNeverEarlyAndEndsAfterItsLastWait(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		delays := append([]int{}, rapid.SliceOfN(rapid.IntRange(0, maxDelay), 0, maxRetries).Draw(t, "delays")...)
		var own Overrides
		require.NoError(t, own.setRetry(Retry{DelaysSeconds: delays}))
		retry := own.Over(Policy{Retry: RetryPresets["patient"]}).Retry
		require.Equal(t, 10*time.Second, retry.Timeout(), "the operator's")

		for i, seconds := range delays {
			delay, asked := time.Duration(seconds)*time.Second, time.Duration(rapid.Int64Range(0, int64(maxRetryAfter)).Draw(t, "Retry-After"))
			wait, again := retry.WaitAfter(i+1, asked)
			require.True(t, again)
			require.GreaterOrEqual(t, wait, max(delay, asked))
			require.LessOrEqual(t, wait, max(delay+min(delay/10, time.Minute), asked))
		}
		// A schedule can be shortened after more attempts than it now allows.
		_, again := retry.WaitAfter(len(delays)+rapid.IntRange(1, 5).Draw(t, "beyond"), time.Minute)
		require.False(t, again)
	})
}

func TestFailuresOfOneMomentDoNotReturnAtOne(t *testing.T) {
	seconds := map[time.Duration]bool{}
	for range 1000 {
		wait, _ := RetryPresets["patient"].WaitAfter(1, 0)
		seconds[wait.Truncate(time.Second)] = true
	}
	require.GreaterOrEqual(t, len(seconds), 6, "a minute's wait is spread over six seconds")
}
