package attempt

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"doorstep/jobs/observe"
	"doorstep/models"
)

func TestAPanicIsAFaultOfThatDeliveryAlone(t *testing.T) {
	var log bytes.Buffer
	broken := &Runner{Observers: observe.New(slog.New(slog.NewTextHandler(&log, nil)))} // it has none of its parts
	lease := &models.Lease{AskedAt: time.Now(), Event: &models.Event{ID: models.NewEventID()}, Route: &models.Route{}}

	report := broken.prepareAndSend(lease, nil)
	assert.Equal(t, models.ReportFault, report.Kind)
	assert.NotNil(t, report.Wait, "it is tried again")
	assert.Contains(t, log.String(), lease.Event.ID.String())
}
