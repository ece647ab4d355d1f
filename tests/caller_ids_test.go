package tests

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func withID(id string) h.JSON { return h.JSON{"id": id} }

func TestACallersIDStandsForDoorstepsEverywhere(t *testing.T) {
	t.Parallel()
	app, receiver := h.Shared(t).NewApp(), h.NewReceiver(t)
	endpoint := app.AddEndpoint(receiver.URL)
	ids := []string{"invoice:4711:paid", "queued:1"}
	for i, id := range ids {
		require.Equal(t, id, app.Publish("a", `1`, withID(id), h.JSON{"inline": i == 0, "tags": []string{"x"}}))
		row := app.WaitStatus(id, "delivered")
		request := receiver.Requests()[i]
		assert.Equal(t, []string{id, id, id, id}, []string{
			row.EventID, request.EventID(), request.Header.Get("X-Doorstep-Event-Id"), request.Event(t).ID,
		})
		assert.Equal(t, row.Body, string(request.Body))
		requireSigned(t, request, endpoint.Secret)
	}
	assert.Equal(t, ids, h.Map(app.Feed(), func(e h.Event) string { return e.ID }))
	assert.Equal(t, []string{ids[1], ids[0]}, app.EventIDs("tag=x"))
	assert.Len(t, h.List[h.Row](app.Client, "/webhook/deliveries?limit=1"), 2)

	for i, path := range []string{ids[0], url.QueryEscape(ids[0])} {
		assert.Equal(t, ids[0], app.Row(path).EventID)
		assert.Equal(t, ids[0], h.Decode[h.Row](app.SendAgain(path), http.StatusAccepted).EventID)
		assert.Equal(t, receiver.Requests()[0].Body, receiver.Wait(3 + i)[2+i].Body)
	}
	for _, other := range []*h.App{app.NewSibling(), app.As(h.Shared(t).NewKey("support", inTest))} {
		assert.Contains(t, other.Get("/webhook/events/"+ids[0]).Problem(http.StatusNotFound).Detail, ids[0])
	}
	for _, path := range []string{"INVOICE:4711:paid", "a%00b", "a%2Fb", "a%253Ab"} {
		app.Get("/webhook/events/" + path).Problem(http.StatusNotFound)
	}
}

func TestRepeatingACallersID(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	event := h.JSON{"type": "a", "data": 1}
	answers := h.Concurrently(t, 6, func(int) accepted {
		return h.Decode[accepted](app.Post("/events", event.With(withID("one"))), http.StatusAccepted)
	})
	repeat := accepted{"one", true}
	assert.ElementsMatch(t, []accepted{{"one", false}, repeat, repeat, repeat, repeat, repeat}, answers)

	for cause, change := range map[string]h.JSON{"this id .* data": {"data": 2}, "type": {"type": "b"}, "environment": inTest} {
		for _, id := range []string{"one", "new"} {
			batch := h.JSON{"events": []h.JSON{event.With(withID("new")), event.With(withID(id), change)}}
			problem := app.Post("/events/batch", batch).Problem(http.StatusConflict)
			assert.Equal(t, "idempotency_conflict", problem.Code)
			assert.Regexp(t, `^events\[1\]: .*`+cause, problem.Detail)
		}
	}
	assert.Equal(t, []string{"one"}, app.EventIDs(""))

	batch := h.JSON{"events": []h.JSON{
		event.With(withID("two")), event.With(withID("two")), event.With(withID("one")), event.With(keyed("one")), event,
	}}
	answer := app.WithHeader("Idempotency-Key", "batch").Post("/events/batch", batch)
	answers = h.Decode[h.Page[accepted]](answer, http.StatusAccepted).Data
	assert.Equal(t, []accepted{{"two", false}, {"two", true}, repeat}, answers[:3])
	assert.False(t, answers[3].Repeat, "a key met an id")
	assert.Len(t, app.Rows(""), 4)
	assert.Equal(t, "one", app.NewSibling().Publish("b", `2`, withID("one")))
}

func TestOneEnvironmentWinsAnID(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	statuses := h.Concurrently(t, 2, func(i int) int {
		return app.Post("/events", h.EventBody("a", `1`, withID("one"), h.JSON{"environment": []string{"live", "test"}[i]})).Status
	})
	assert.ElementsMatch(t, []int{http.StatusAccepted, http.StatusConflict}, statuses)
}

func TestTheRulesOfIDsAndOrderingKeys(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	ours := app.Publish("a", `1`)
	for field, values := range map[string][]string{
		"id":           {"", "a.b", "a/b", "a b", "é", "a\n", `a"`, strings.Repeat("a", 129), ours, "evt_" + strings.Repeat("F", 32)},
		"ordering_key": {strings.Repeat("é", 256), "a\nb"},
	} {
		for _, value := range values {
			problem := app.Post("/events", h.EventBody("a", `1`, h.JSON{field: value})).Problem(http.StatusUnprocessableEntity)
			assert.Regexp(t, "^"+field+" ", problem.Detail)
			_, err := trySQLPublish(t, db, app.ID, sqlEvent+", "+field+" => $v$"+value+"$v$")
			require.ErrorContains(t, err, field+" must", value)
		}
	}
	app.Post("/events", h.EventBody("a", `1`, withID("a"), keyed("a"))).Problem(http.StatusUnprocessableEntity)
	app.WithHeader("Idempotency-Key", "a").Post("/events", h.EventBody("a", `1`, withID("a"))).Problem(http.StatusUnprocessableEntity)
	_, err := trySQLPublish(t, db, app.ID, sqlEvent+", id => 'a', idempotency_key => 'a'")
	require.ErrorContains(t, err, "22023")

	orderingKey := func(id string) any { return h.Get[h.JSON](app.Client, "/webhook/events/"+id)["ordering_key"] }
	assert.Nil(t, orderingKey(ours))
	longest := strings.Repeat("é", 255)
	for _, id := range []string{strings.Repeat("a", 127), "evt_1NG8Du2eZvKYlo2CUI79vXWy", ours + "0", "batch", ":"} {
		assert.Equal(t, id, app.Publish("a", `1`, withID(id), h.JSON{"ordering_key": longest}))
		assert.Equal(t, longest, orderingKey(id))
		assert.Equal(t, id+"x", sqlPublish(t, db, app, sqlEvent+", ordering_key => 'k', id => '"+id+"x'"))
		assert.Equal(t, "k", orderingKey(id+"x"))
	}
}

func TestSQLPublishSharesIDsWithTheAPI(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	app.AddEndpoint(receiver.URL)
	for range 2 {
		assert.Equal(t, "sql:1", sqlPublish(t, db, app, sqlEvent+", id => 'sql:1'"))
	}
	assert.Equal(t, "sql:1", app.Publish("invoice.paid", `{"total": 42}`, withID("sql:1")))
	for arguments, cause := range map[string]string{
		"type => 'a', data => '1'": "another type", sqlEvent + ", environment => 'test'": "other environment",
	} {
		_, err := trySQLPublish(t, db, app.ID, arguments+", id => 'sql:1'")
		require.ErrorContains(t, err, "23505")
		require.ErrorContains(t, err, cause)
	}
	app.WaitStatus("sql:1", "delivered")
	assert.Equal(t, []string{"sql:1"}, receiver.EventIDs())
}

func TestAnErasedIDStaysTakenThoughItIsNotKept(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	person := h.NewID("person")
	id := app.Publish("a", `1`, withID("user:"+person), h.JSON{"ordering_key": person})
	require.Positive(t, storedRows(t, db, person))
	app.Delete("/events/" + url.QueryEscape(id)).Expect(http.StatusNoContent)

	again := app.Post("/events", h.EventBody("b", `2`, withID(id)))
	assert.Equal(t, accepted{id, true}, h.Decode[accepted](again, http.StatusAccepted))
	app.Post("/events", h.EventBody("a", `1`, withID(id), inTest)).Problem(http.StatusConflict)
	for _, isolation := range []string{"READ COMMITTED", "REPEATABLE READ"} {
		execSQL(t, db, "BEGIN ISOLATION LEVEL "+isolation)
		assert.Equal(t, id, sqlPublish(t, db, app, sqlEvent+", id => '"+id+"'"))
		execSQL(t, db, "COMMIT")
	}
	app.Get("/webhook/events/" + id).Problem(http.StatusNotFound)
	assert.Empty(t, app.Feed())
	assert.Zero(t, storedRows(t, db, person))
}

func TestTypesWithColonsAndSlashes(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, db := server.NewApp(), server.Deployment.Postgres()
	app.AddEndpoint(receiver.URL, filter("orders/create", "shop:eu.*"))
	exact := app.Publish("orders/create", `1`)
	prefixed := sqlPublish(t, db, app, `type => 'shop:eu.orders/paid', data => '1'`)
	app.Publish("orders/create/more", `1`)
	app.WaitSettled()
	assert.ElementsMatch(t, []string{exact, prefixed}, receiver.EventIDs())
	assert.Equal(t, []string{prefixed, exact}, app.EventIDs("type=orders/create&type=shop%3Aeu.*"))
	assert.Len(t, h.List[h.Event](app.Client, "/events?type=orders%2Fcreate"), 1)
	app.Get("/events?type=orders/*").Problem(http.StatusUnprocessableEntity)

	eventType := app.ID + ":orders/create"
	paths := []string{"/v1/event-types/" + eventType, "/v1/event-types/" + url.QueryEscape(eventType)}
	for i, path := range paths {
		assert.Equal(t, eventType, h.Decode[h.Event](server.Put(path, h.JSON{}), http.StatusOK).Type)
		server.WithKey("").Delete(path).Problem(http.StatusUnauthorized)
		server.Delete(paths[1-i]).Expect(http.StatusNoContent)
		server.Delete(path).Problem(http.StatusNotFound)
	}
}
