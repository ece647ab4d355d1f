package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestARecoveryStoredHalfDoneFinishes(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		h.Exec(t, s.url, fmt.Sprintf(`
			UPDATE doorstep.endpoints SET status = 'active' WHERE id = '%[1]s';
			INSERT INTO doorstep.recoveries (id, endpoint_pk, since, until, reached, queued)
			SELECT 'rec_half', pk, '2020-01-01', 'now', '%[2]s', 1 FROM doorstep.endpoints WHERE id = '%[1]s'`,
			s.Names["troubled endpoint"], strings.TrimPrefix(s.Names["failed event"], "evt_")))
		app := s.Start(h.All).App("troubled", "troubled")
		assert.Equal(t, 3, app.WaitRecovery(h.Recovery{ID: "rec_half"}).Queued)
		app.WaitStatus(s.Names["skipped event"], "delivered")
		app.WaitStatus(s.Names["missed event"], "delivered")
		assert.Equal(t, "failed", app.Row(s.Names["failed event"]).Status, "it is behind the place that was reached")
	})
}

func TestWhatWasRecoveredBeforeAnUpgradeIsNotMissed(t *testing.T) {
	eachRelease(t, func(t *testing.T, s *stored) {
		h.Exec(t, s.url, fmt.Sprintf(`
			UPDATE doorstep.events SET off_endpoints = ARRAY(SELECT pk FROM doorstep.endpoints WHERE id = '%s') WHERE id = '%s'`,
			s.Names["troubled endpoint"], strings.TrimPrefix(s.Names["failed event"], "evt_")))
		app := s.Start(h.API).App("troubled", "troubled")
		assert.Empty(t, app.Row(s.Names["failed event"]).MissedBy)
		assert.Equal(t, []string{s.Names["troubled endpoint"]}, app.Row(s.Names["missed event"]).MissedBy)
	})
}
