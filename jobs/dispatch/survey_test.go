package dispatch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"doorstep/models"
	"doorstep/models/store"
)

func TestAProbeThatHasStartedIsNotStartedAgain(t *testing.T) {
	e := with("a", 2)
	started, other := e.due[0], e.due[1]
	o := &org{relisted: map[models.DeliveryID]bool{started.DeliveryID: false}}
	o.takeProbe(e, started)
	o.takeProbe(e, other)
	assert.Equal(t, []store.DueDelivery{other}, e.urgent)
}
