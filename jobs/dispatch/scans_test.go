package dispatch

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestScanTimerRestsForCostAndNotForAStall(t *testing.T) {
	var p scanTimer
	for _, scan := range []struct{ took, gap time.Duration }{
		{time.Millisecond, 2 * time.Second},
		{30 * time.Second, 2 * time.Second},
		{time.Millisecond, 2 * time.Second},
		{100 * time.Millisecond, 2 * time.Second},
		{200 * time.Millisecond, 5 * time.Second},
		{5 * time.Second, 10 * time.Second},
		{5 * time.Second, time.Minute},
		{time.Millisecond, 2 * time.Second},
	} {
		assert.Equal(t, scan.gap, p.gap(scan.took, 2*time.Second, time.Minute), "after %s", scan.took)
	}
}
