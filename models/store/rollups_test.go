package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/models"
)

func TestAChartCoversAllOfItsPeriod(t *testing.T) {
	s := newStore(t)
	midnight := time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)
	for _, now := range []time.Time{midnight.Add(-time.Second), midnight, midnight.Add(time.Second), midnight.Add(90 * time.Minute)} {
		for _, span := range models.Spans {
			_, err := s.db.ExecContext(t.Context(), "TRUNCATE doorstep.rollups")
			require.NoError(t, err)
			// Roll-ups are kept by the minute for an hour, and then by the hour.
			grain := min(span.Step, time.Hour)
			first := now.Add(-span.Length).Truncate(grain)
			require.NoError(t, s.AddTallies(map[models.Minute]*models.Tally{
				{Unix: first.Add(-grain).Unix()}:         {Delivered: 100},
				{Unix: first.Unix()}:                     {Delivered: 10},
				{Unix: now.Truncate(time.Minute).Unix()}: {Delivered: 1},
			}))
			series, err := s.Series(t.Context(), nil, span, now)
			require.NoError(t, err)
			counted := []int64{series.Total.Delivered, series.Tallies[0].Delivered, series.Tallies[span.Steps()-1].Delivered}
			assert.Equal(t, []int64{11, 10, 1}, counted, "the last %s at %s", span.Name, now)
		}
	}
}
