package tests

import (
	"net/http"
	"net/http/cookiejar"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// The caps that docs/api.md states, and the size of each Postgres pool.
const (
	mostRunning = 4
	mostInLine  = 200
	mostPolls   = 100
	poolSize    = 8
)

// A burst is requests that were all started at once.
type burst struct {
	t       *testing.T
	answers chan *h.Response
}

// startBurst spreads n requests over the clients.
func startBurst(t *testing.T, n int, method, path string, clients ...*h.App) burst {
	b := burst{t: t, answers: make(chan *h.Response, n)}
	for i := range n {
		go func() {
			if answer, err := clients[i%len(clients)].Try(method, path, nil); err == nil {
				b.answers <- answer
			}
		}()
	}
	return b
}

// next waits for n more answers.
func (b burst) next(n int) []*h.Response {
	b.t.Helper()
	h.Eventually(b.t, "the answers", func() bool { return len(b.answers) >= n })
	answers := make([]*h.Response, n)
	for i := range answers {
		answers[i] = <-b.answers
	}
	return answers
}

func requireRateLimited(t *testing.T, answer *h.Response, detail string) {
	t.Helper()
	problem := answer.Problem(http.StatusTooManyRequests)
	require.Equal(t, "rate_limited", problem.Code)
	require.Contains(t, problem.Detail, detail)
	require.NotEmpty(t, answer.Header.Get("Retry-After"))
}

// holdLock runs a statement in a transaction that lasts until release.
func holdLock(t *testing.T, server *h.Server, statement string) (release func()) {
	t.Helper()
	tx, err := server.Deployment.Postgres().Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), statement)
	require.NoError(t, err)
	return func() { require.NoError(t, tx.Rollback(t.Context())) }
}

func lockWaiters(t *testing.T, server *h.Server) int {
	t.Helper()
	return h.Query[int](t, server.Deployment.Env["DATABASE_URL"],
		"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
}

// stuckSendAgain returns the path of a send-again that keeps its connection to Postgres until release.
func stuckSendAgain(t *testing.T, server *h.Server, app *h.App) (path string, release func()) {
	t.Helper()
	app.AddEndpoint(h.NewReceiver(t).URL)
	id := app.Publish("invoice.paid", `1`)
	app.WaitStatus(id, "delivered")
	return "/webhook/deliveries/" + id + "/retry", holdLock(t, server, "SELECT FROM doorstep.events WHERE app_pk > 0 FOR NO KEY UPDATE")
}

func TestACustomersKeysAndSessionsShareOneCap(t *testing.T) {
	t.Parallel()
	const excess = 20
	server := h.Serve(t)
	app, other := server.NewApp(), server.NewApp()
	keyed := func(app *h.App, role string) *h.App { return app.As(server.NewKey(role, h.JSON{"app_id": app.ID})) }
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	link := h.Decode[struct{ URL string }](app.Post("/portal-links", h.JSON{}), http.StatusCreated).URL
	visit := func(url string) (status int, retryAfter string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		require.NoError(t, err)
		page, err := (&http.Client{Jar: jar}).Do(request)
		require.NoError(t, err)
		defer page.Body.Close()
		return page.StatusCode, page.Header.Get("Retry-After")
	}
	visit(link)
	first, second, publisher, neighbour := keyed(app, "customer"), keyed(app, "customer"), keyed(app, "publisher"), keyed(other, "customer")

	path, release := stuckSendAgain(t, server, app)
	running := startBurst(t, mostRunning, http.MethodPost, path, first, second)
	h.Eventually(t, "the first to run", func() bool { return lockWaiters(t, server) == mostRunning })
	behind := startBurst(t, mostInLine+excess, http.MethodGet, "/webhook-endpoints", first, second)
	for _, answer := range behind.next(excess) {
		requireRateLimited(t, answer, "4 requests running and 200 waiting")
	}
	status, retryAfter := visit(server.URL + "/portal")
	assert.Equal(t, http.StatusTooManyRequests, status)
	assert.NotEmpty(t, retryAfter)

	publisher.Publish("invoice.paid", `2`)
	neighbour.Get("/webhook-endpoints").Expect(http.StatusOK)
	app.Get("/webhook-endpoints").Expect(http.StatusOK)
	assert.Empty(t, behind.answers, "the rest wait in line")

	release()
	for _, answer := range running.next(mostRunning) {
		answer.Expect(http.StatusAccepted)
	}
	for _, answer := range behind.next(mostInLine) {
		answer.Expect(http.StatusOK)
	}
	status, _ = visit(server.URL + "/portal")
	assert.Equal(t, http.StatusOK, status)
}

func TestAWaitInLineEnds(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	app := server.NewApp()
	customer := app.As(server.NewKey("customer", h.JSON{"app_id": app.ID}))
	path, release := stuckSendAgain(t, server, app)
	defer release()
	requireRateLimited(t, startBurst(t, mostRunning+1, http.MethodPost, path, customer).next(1)[0], "waited 10s")
	assert.Equal(t, mostRunning, lockWaiters(t, server))
}

func TestACustomersLongPollsAreCappedApart(t *testing.T) {
	t.Parallel()
	const excess = 20
	server := h.Shared(t)
	app := server.NewApp()
	customer := app.As(server.NewKey("customer", h.JSON{"app_id": app.ID}))
	feed := app.As(server.NewKey("feed", h.JSON{"app_id": app.ID}))
	for range 2 { // the second round needs all that the first held
		cursor := h.Get[h.Page[h.Event]](feed.Client, "/events").NextCursor
		path := h.WithCursor("/events?wait=40", cursor)
		polls := startBurst(t, mostPolls+excess, http.MethodGet, path, customer, feed)
		for _, answer := range polls.next(excess) {
			requireRateLimited(t, answer, "100 long polls")
		}
		customer.Get("/webhook-endpoints").Expect(http.StatusOK)
		feed.Get("/events").Expect(http.StatusOK)
		app.Get(h.WithCursor("/events?wait=1", cursor)).Expect(http.StatusOK)

		id := app.Publish("invoice.paid", `1`)
		for _, answer := range polls.next(mostPolls) {
			assert.Equal(t, []string{id}, h.Map(h.Decode[h.Page[h.Event]](answer, http.StatusOK).Data, eventID))
		}
	}
}

func TestATestThatWaitsForItsReceiverHoldsNoTurn(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	app := server.NewApp()
	answer, open := h.Gate(http.StatusOK)
	receiver := h.NewReceiver(t, answer)
	app.AddEndpoint(receiver.URL)
	customer := app.As(server.NewKey("customer", h.JSON{"app_id": app.ID}))
	tests := startBurst(t, mostRunning, http.MethodPost, "/webhook/test", customer)
	receiver.Wait(mostRunning)
	customer.Get("/webhook-endpoints").Expect(http.StatusOK)
	open()
	tests.next(mostRunning)
}

func TestPublishingDoesNotWaitForTheGeneralPool(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	app, other, receiver := server.NewApp(), server.NewApp(), h.NewReceiver(t)
	other.AddEndpoint(receiver.URL)
	keys := []string{server.NewKey("publisher"), server.NewKey("publisher", h.JSON{"app_id": other.ID}), server.NewKey("admin")}
	path, release := stuckSendAgain(t, server, app)
	defer release()
	startBurst(t, 2*poolSize, http.MethodPost, path, app)
	h.Eventually(t, "the pool to be used up", func() bool { return lockWaiters(t, server) == poolSize })

	for _, key := range keys {
		other.As(key).Publish("invoice.paid", `1`)
	}
	receiver.Wait(len(keys))
	assert.Equal(t, poolSize, lockWaiters(t, server))
}

func TestFeedReadersTakeOneOfPublishingsConnections(t *testing.T) {
	t.Parallel()
	const readers = 4 * poolSize
	server := h.NewDeployment(t).Start(h.API)
	app, other := server.NewApp(), server.NewApp()
	release := holdLock(t, server, "LOCK doorstep.outbox_bookmark IN EXCLUSIVE MODE")
	id := h.Query[string](t, server.Deployment.Env["DATABASE_URL"], "SELECT doorstep.publish($1, 'invoice.paid', '1')", app.ID)
	reads := startBurst(t, readers, http.MethodGet, "/events", app)
	h.Eventually(t, "the outbox to be read", func() bool { return lockWaiters(t, server) > 0 })

	for range readers {
		other.Publish("invoice.paid", `1`)
	}
	assert.Equal(t, 1, lockWaiters(t, server))
	release()
	for _, answer := range reads.next(readers) {
		assert.Equal(t, []string{id}, h.Map(h.Decode[h.Page[h.Event]](answer, http.StatusOK).Data, eventID))
	}
}
