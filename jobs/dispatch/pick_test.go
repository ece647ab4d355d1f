package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/models"
	"doorstep/models/store"
	"doorstep/tests/seeded"
)

var noon = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func in(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

// with returns an active live endpoint that has so many deliveries due, after the changes.
func with(id string, due int, changes ...func(*endpoint)) *endpoint {
	e := &endpoint{id: id, pk: int64(id[0]), environment: models.Live, status: models.Active}
	for range due {
		e.due = append(e.due, e.newDelivery())
	}
	for _, change := range changes {
		change(e)
	}
	return e
}

func (e *endpoint) newDelivery() store.DueDelivery {
	return store.DueDelivery{Event: models.NewEventID(), Endpoint: e.pk}
}

func inTest(e *endpoint)    { e.environment = models.Test }
func withMore(e *endpoint)  { e.more = true }
func turnedOff(e *endpoint) { e.status = models.Disabled }
func unsorted(e *endpoint)  { e.unsorted = true }
func resting(e *endpoint)   { e.restUntil = in(30) }
func heldFor(seconds int) func(*endpoint) {
	return func(e *endpoint) { e.probeAt = in(seconds) }
}

func sentAgain(e *endpoint) {
	delivery := e.newDelivery()
	delivery.Urgent = true
	e.urgent = append(e.urgent, delivery)
}

// describe writes a plan as its parts that are not empty. An urgent delivery is a capital.
func describe(p plan) string {
	var start string
	for _, c := range p.start {
		if c.Urgent {
			start += strings.ToUpper(c.endpoint.id)
		} else {
			start += c.endpoint.id
		}
	}
	var parts []string
	add := func(name, value string) {
		if value != "" {
			parts = append(parts, name+" "+value)
		}
	}
	ids := func(endpoints []*endpoint) (text string) {
		for _, e := range endpoints {
			text += e.id
		}
		return text
	}
	add("start", start)
	add("waiting", ids(p.waiting))
	add("for", string(p.reason))
	add("probe", ids(p.probe))
	add("skip", ids(p.skip))
	add("release", ids(p.release))
	add("sort", ids(p.sort))
	if !p.next.IsZero() {
		add("next", p.next.Sub(noon).String())
	}
	return strings.Join(parts, ", ")
}

func TestPick(t *testing.T) {
	type endpoints = []*endpoint
	for name, c := range map[string]struct {
		state
		want string
	}{
		"nothing due":          {state{endpoints: endpoints{with("a", 0)}}, ""},
		"endpoints take turns": {state{endpoints: endpoints{with("a", 9), with("b", 1), with("c", 2)}}, "start abcac, waiting a"},
		"running take slots":   {state{running: 3, endpoints: endpoints{with("a", 9), with("b", 9)}}, "start ab, waiting ab"},
		"no slot":              {state{running: 5, endpoints: endpoints{with("a", 1), with("b", 0)}}, "waiting a, for max_in_flight"},
		"no budget": {
			state{refusal: models.WaitPerMinute, askAt: in(3), endpoints: endpoints{with("a", 1), with("t", 1, inTest)}},
			"waiting at, for per_minute, next 3s",
		},
		"the budget is back": {state{refusal: models.WaitPerMinute, askAt: noon, endpoints: endpoints{with("a", 1)}}, "start a"},
		"paused":             {state{paused: true, endpoints: endpoints{with("a", 1, sentAgain), with("b", 1, heldFor(0))}}, ""},

		"live before test":            {state{endpoints: endpoints{with("t", 9, inTest), with("a", 3)}}, "start aaatt, waiting t"},
		"test waits for unread live":  {state{endpoints: endpoints{with("t", 1, inTest), with("a", 1, withMore)}}, "start a, waiting t"},
		"test waits for a first read": {state{unread: true, endpoints: endpoints{with("t", 1, inTest)}}, "waiting t"},
		"test passes live that is held": {
			state{endpoints: endpoints{with("t", 1, inTest), with("a", 1, withMore, heldFor(5))}}, "start t, next 5s",
		},
		"a slot kept for siblings": {
			state{endpoints: endpoints{with("a", 9, withMore, func(e *endpoint) { e.shareAt = in(1) }), with("t", 1, inTest)}},
			"start t, next 1s",
		},

		"its own budget holds up no sibling": {
			state{endpoints: endpoints{with("a", 9, withMore, func(e *endpoint) { e.budgetAt = in(2) }), with("t", 1, inTest)}},
			"start t, next 2s",
		},
		"the first of each key goes while the rest are blocked": {state{endpoints: endpoints{with("a", 2, unsorted)}}, "start aa, sort a"},
		"followers are blocked in a pause too":                  {state{paused: true, endpoints: endpoints{with("a", 1, unsorted)}}, "sort a"},

		"a send-again goes first":       {state{endpoints: endpoints{with("a", 2, sentAgain)}}, "start Aaa"},
		"a send-again passes a hold":    {state{endpoints: endpoints{with("a", 2, sentAgain, heldFor(5))}}, "start A"},
		"a send-again passes a rest":    {state{endpoints: endpoints{with("a", 2, sentAgain, resting)}}, "start A"},
		"a rest holds up no sibling":    {state{endpoints: endpoints{with("a", 2, resting), with("b", 1)}}, "start b, next 30s"},
		"a probe is due":                {state{endpoints: endpoints{with("a", 2, heldFor(0))}}, "probe a"},
		"a probe needs a delivery":      {state{endpoints: endpoints{with("a", 0, heldFor(0))}}, ""},
		"a probe waits for a rest":      {state{endpoints: endpoints{with("a", 2, heldFor(0), resting)}}, "next 30s"},
		"off skips what is due":         {state{paused: true, endpoints: endpoints{with("a", 1, turnedOff), with("b", 0, turnedOff)}}, "skip a"},
		"off skips a send-again":        {state{endpoints: endpoints{with("a", 0, turnedOff, sentAgain)}}, "skip a"},
		"turned off for failing, all":   {state{endpoints: endpoints{with("a", 0, func(e *endpoint) { e.status = models.AutoDisabled })}}, "skip a"},
		"a release holds up nothing":    {state{endpoints: endpoints{with("a", 1, func(e *endpoint) { e.releasing = true })}}, "start a, release a"},
		"backing off after a lost task": {state{endpoints: endpoints{with("a", 1, func(e *endpoint) { e.backoffUntil = in(1) })}}, "next 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			c.limits.MaxInFlight = 5
			assert.Equal(t, c.want, describe(pick(&c.state, noon)))
		})
	}
}

// overtakers has, for each endpoint that is free to go, the siblings that have gone since it last did.
type overtakers map[*endpoint][]*endpoint

func (passedBy overtakers) note(t *rapid.T, goes *endpoint, all []*endpoint, free func(*endpoint) bool) {
	for _, other := range all {
		switch {
		case other == goes || !free(other):
			passedBy[other] = nil
		case other.environment == goes.environment:
			require.NotContains(t, passedBy[other], goes, "%s went twice while %s waited", goes.id, other.id)
			passedBy[other] = append(passedBy[other], goes)
		default:
			require.Equal(t, models.Live, goes.environment, "test went before live")
		}
	}
}

// Deliveries come and attempts end in any order, and the limiter grants any first part of what is asked.
func TestPickPassesNoCeilingAndStarvesNoOne(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		s := &state{limits: models.Limits{MaxInFlight: rapid.IntRange(1, 6).Draw(t, "slots")}}
		for i := range rapid.IntRange(1, 6).Draw(t, "endpoints") {
			s.endpoints = append(s.endpoints, with(fmt.Sprint(i), 0))
			if rapid.IntRange(0, 3).Draw(t, "environment") == 0 {
				inTest(s.endpoints[i])
			}
		}
		anEndpoint, now := rapid.SampledFrom(slices.Clone(s.endpoints)), noon
		passedBy := overtakers{}
		started := map[models.DeliveryID]bool{}

		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) {
				e := anEndpoint.Draw(t, "endpoint")
				for range rapid.IntRange(1, 8).Draw(t, "events") {
					e.due = append(e.due, e.newDelivery())
				}
			},
			"rest": func(t *rapid.T) { anEndpoint.Draw(t, "endpoint").restUntil = now.Add(2 * time.Second) },
			"tick": func(*rapid.T) { now = now.Add(time.Second) },
			"end":  func(t *rapid.T) { s.running -= rapid.IntRange(0, s.running).Draw(t, "attempts") },
			"pick": func(t *rapid.T) {
				p := pick(s, now)
				free := func(e *endpoint) bool { return len(e.due) > 0 && !now.Before(e.restUntil) }
				if s.running < s.limits.MaxInFlight && slices.ContainsFunc(s.endpoints, free) {
					require.NotEmpty(t, p.start, "a slot stands idle")
				}
				for _, c := range p.start[:rapid.IntRange(0, len(p.start)).Draw(t, "granted")] {
					require.True(t, free(c.endpoint))
					require.Equal(t, c.endpoint.due[0], c.DueDelivery, "the oldest goes first")
					require.False(t, started[c.DeliveryID])
					started[c.DeliveryID] = true
					passedBy.note(t, c.endpoint, s.endpoints, free)
					s.started([]choice{c})
				}
				require.LessOrEqual(t, s.running, s.limits.MaxInFlight)
			},
		})
	})
}

func TestStartingSeveralAtOnceKeepsTheirTurns(t *testing.T) {
	s := &state{limits: models.Limits{MaxInFlight: 4}, endpoints: []*endpoint{with("a", 9), with("b", 9), with("c", 9)}}
	var order []string
	for range 3 {
		p := pick(s, noon)
		order = append(order, strings.Fields(describe(p))[1])
		s.started(p.start)
		s.running = 0
	}
	assert.Equal(t, []string{"abca,", "bcab,", "cabc,"}, order)
}
