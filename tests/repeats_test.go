package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

type accepted struct {
	ID     string
	Repeat bool
}

func TestAPublishSaysWhichEventsWereRepeats(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	event := h.JSON{"type": "a", "data": 1}
	first := h.Decode[accepted](app.Post("/events", event.With(keyed("old"))), http.StatusAccepted)
	assert.False(t, first.Repeat)
	again := h.Decode[accepted](app.Post("/events", event.With(keyed("old"))), http.StatusAccepted)
	assert.Equal(t, accepted{first.ID, true}, again)

	batch := h.JSON{"events": []h.JSON{
		event.With(keyed("new")), event.With(keyed("new")), event, event.With(keyed("old")), event.With(keyed("old"), inTest),
	}}
	repeats := func() []bool {
		answer := app.WithHeader("Idempotency-Key", "batch").Post("/events/batch", batch)
		return h.Map(h.Decode[h.Page[accepted]](answer, http.StatusAccepted).Data, func(a accepted) bool { return a.Repeat })
	}
	assert.Equal(t, []bool{false, true, false, true, false}, repeats())
	assert.Equal(t, []bool{true, true, true, true, true}, repeats())
	assert.Len(t, app.Rows(""), 4)
}

func TestOneOfConcurrentRepeatsIsNew(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	repeats := h.Concurrently(t, 4, func(int) bool {
		return h.Decode[accepted](app.Post("/events", h.EventBody("a", "1", keyed("once"))), http.StatusAccepted).Repeat
	})
	assert.ElementsMatch(t, []bool{false, true, true, true}, repeats)
}
