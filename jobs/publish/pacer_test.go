package publish

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"doorstep/models"
	"doorstep/models/store"
)

func TestPacer(t *testing.T) {
	for name, c := range map[string]struct {
		slots, inFlight int
		answersIn       time.Duration
		// freedAfter is when the attempts in flight end.
		freedAfter, want time.Duration
	}{
		"slots are free":           {64, 20, time.Millisecond, time.Second, 0},
		"until there are slots":    {64, 60, time.Millisecond, 10 * time.Millisecond, 10 * time.Millisecond},
		"never for long":           {64, 60, time.Millisecond, time.Minute, longestPause},
		"never for slow receivers": {64, 60, 150 * time.Millisecond, time.Second, 0},
		"never for a low ceiling":  {3, 3, time.Millisecond, time.Second, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPacer()
				lease := &models.Lease{Event: &models.Event{AppID: "shop"}, Route: &models.Route{}}
				lease.Route.Limits.MaxInFlight = c.slots
				report := &models.Report{Lease: lease, Kind: models.ReportDelivered, Duration: c.answersIn}
				commit := func() {
					request := &store.Publication{AppID: "shop", Events: make([]models.NewEvent, 1)}
					p.committed([]*store.Publication{request}, []*models.Lease{lease})
				}
				commit()
				time.Sleep(time.Second)
				p.ended(report)
				for range c.inFlight {
					commit()
					defer time.AfterFunc(c.freedAfter, func() { p.ended(report) }).Stop()
				}

				start := time.Now()
				p.wait(t.Context(), "another app", 1)()
				p.wait(t.Context(), "shop", 1)()
				assert.Equal(t, c.want, time.Since(start))
			})
		})
	}
}
