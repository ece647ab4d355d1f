package faults

import (
	"fmt"
	"hash/fnv"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

// An orderWitness receives events whose ids are "<key>:<place>", and refuses one attempt in five.
type orderWitness struct {
	mu sync.Mutex
	// taken is the last place that was accepted, for each key.
	taken    map[int]int
	attempts map[string]int
	accepted int
	early    []string
}

func (o *orderWitness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id := r.Header.Get("Webhook-Id")
	var key, place int
	_, _ = fmt.Sscanf(id, "%d:%d", &key, &place) // another id would count as early
	o.mu.Lock()
	defer o.mu.Unlock()
	o.attempts[id]++
	// The last one may come again, after a kill lost its result. No earlier one may, and no later one but the next.
	if last := o.taken[key]; place != last+1 && (place != last || last == 0) {
		o.early = append(o.early, fmt.Sprintf("%s after %d", id, last))
	}
	draw := fnv.New32a()
	_, _ = fmt.Fprint(draw, *seed, id, o.attempts[id]) // It never fails.
	if draw.Sum32()%5 == 0 {
		w.WriteHeader(http.StatusInternalServerError)
	} else if place > o.taken[key] {
		o.taken[key] = place
		o.accepted++
	}
}

func (o *orderWitness) count() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.accepted
}

func TestOrderHoldsThroughFailuresAndKills(t *testing.T) {
	t.Parallel()
	const keys = 1000
	rounds := scaled(3, 12)
	deployment := h.NewDeployment(t)
	servers := h.Concurrently(t, 2, func(int) *h.Server { return deployment.Start(h.All) })
	witness := &orderWitness{taken: map[int]int{}, attempts: map[string]int{}}
	receiver := httptest.NewServer(witness)
	t.Cleanup(receiver.Close)
	app := servers[0].NewApp(h.Ceilings(64, 0), h.RetriesWithTimeout(3, make([]int, 20)...))
	app.AddEndpoint(receiver.URL, h.JSON{"ordered": true})

	for place := 1; place <= rounds; place++ {
		if place%3 == 2 {
			h.Query[int](t, deployment.Env["DATABASE_URL"], `SELECT count(doorstep.publish($1, 'a', '0', id => key || ':' || $2::integer,
				ordering_key => key::text)) FROM generate_series(1, $3::integer) key`, app.ID, place, keys)
			h.Eventually(t, "the events from SQL to be in the feed", func() bool {
				return h.Query[int](t, deployment.Env["DATABASE_URL"], "SELECT count(*) FROM doorstep.outbox") == 0
			})
			continue
		}
		events := make([]h.JSON, keys)
		for i := range events {
			events[i] = h.JSON{"type": "a", "data": 0, "id": fmt.Sprint(i+1, ":", place), "ordering_key": fmt.Sprint(i + 1)}
		}
		app.Via(servers[place%2]).Post("/events/batch", h.JSON{"events": events}).Expect(http.StatusAccepted)
		if place%3 == 0 {
			h.Eventually(t, "deliveries to be under way", func() bool { return witness.count() > (place-2)*keys })
			for i, server := range servers {
				server.Kill()
				servers[i] = deployment.Start(h.All, h.Env{"DOORSTEP_LISTEN": strings.TrimPrefix(server.URL, "http://")})
			}
		}
	}
	h.EventuallyWithin(t, 4*h.Patience, "every event to be accepted", func() bool { return witness.count() == keys*rounds })
	witness.mu.Lock()
	defer witness.mu.Unlock()
	assert.Empty(t, witness.early, "attempts out of order, with seed %d", *seed)
}
