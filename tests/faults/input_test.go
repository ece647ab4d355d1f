package faults

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

const mebibyte = 1 << 20

func textOfSize(bytes int) string { return `"` + strings.Repeat("x", bytes-2) + `"` }

func batchOf(n int, event string) string {
	return `{"events":[` + strings.Repeat(event+",", n-1) + event + `]}`
}

func zipped(text string) string {
	var packed strings.Builder
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid, and a Builder takes all.
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return packed.String()
}

// A badRequest is refused with a status and words that name the cause.
type badRequest struct {
	path, body string
	status     int
	names      string
}

func badRequests() map[string]badRequest {
	event := func(data string) string { return `{"type":"a","data":` + data + `}` }
	headers := `"X":"x"`
	for i := range 20 {
		headers += fmt.Sprintf(`,"X-%d":"x"`, i)
	}
	return map[string]badRequest{
		"data a byte too large": {"/events", event(textOfSize(mebibyte + 1)), 413, "1 MiB"},
		"data far too large":    {"/events", event(textOfSize(3 * mebibyte)), 413, "1 MiB"},
		"data a level too deep": {"/events", event(strings.Repeat("[", 129) + strings.Repeat("]", 129)), 422, "128 levels"},
		"data far too deep":     {"/events", event(strings.Repeat("[", 500_000) + strings.Repeat("]", 500_000)), 422, "128 levels"},
		"batch too long":        {"/events/batch", batchOf(1001, event("1")), 413, "1000 events"},
		"batch far too long":    {"/events/batch", batchOf(200_000, "{}"), 413, "1000 events"},
		"batch too large":       {"/events/batch", batchOf(9, event(textOfSize(mebibyte))), 413, "8 MiB"},
		"URL too long":          {"/webhook-endpoints", `{"url":"http://127.0.0.1/` + strings.Repeat("x", 2048) + `"}`, 422, "2048 characters"},
		"too many headers":      {"/webhook-endpoints", `{"url":"http://127.0.0.1/","headers":{` + headers + `}}`, 422, "20 custom headers"},
		"malformed JSON":        {"/events", `{"type":"a","data":{'a':1}}`, 400, "not valid JSON at byte 20"},
		"cut short":             {"/events", `{"type":"a","data":[1,`, 400, "ends too soon"},
		"invalid UTF-8":         {"/events", event("\"caf\xe9\""), 400, "UTF-8"},
		"misspelt field":        {"/events", `{"type":"a","data":1,"enviroment":"test"}`, 422, "enviroment is not a known field"}, //nolint:misspell // That is the test.
		"wrong type":            {"/events", `{"type":"a","data":1,"tags":"one"}`, 422, "tags must be an array"},
		"wrong type in a batch": {"/events/batch", `{"events":[{"type":7}]}`, 422, "events[0].type must be a string"},
		"not an object":         {"/events", `[1]`, 422, "the body must be an object"},
	}
}

func TestBadRequestsAreRefusedByNameAndStoreNothing(t *testing.T) {
	t.Parallel()
	app := h.Shared(t).NewApp()
	packed := app.WithHeader("Content-Encoding", "gzip")
	for name, c := range badRequests() {
		assert.Contains(t, app.Post(c.path, c.body).Problem(c.status).Detail, c.names, name)
		assert.Contains(t, packed.Post(c.path, zipped(c.body)).Problem(c.status).Detail, c.names, name+", compressed")
	}
	good := h.EventBody("a", "1")
	assert.Contains(t, packed.Post("/events", strings.Repeat(zipped(strings.Repeat(" ", mebibyte)), 500)).Problem(413).Detail, "1 MiB")
	assert.Contains(t, packed.Post("/events", good).Problem(400).Detail, "gzip")
	assert.Contains(t, packed.Post("/events", zipped(good)[:30]).Problem(400).Detail, "gzip")
	assert.Contains(t, app.WithHeader("Content-Encoding", "br").Post("/events", good).Problem(415).Detail, "br")
	assert.Contains(t, app.WithHeader("Cookie", strings.Repeat("x", 20<<10)).Post("/events", good).Problem(431).Detail, "16 KiB")
	assert.Contains(t, app.Get("/events?cursor=nonsense").Problem(422).Detail, "cursor")
	assert.Empty(t, app.Rows(""))
	assert.Empty(t, h.List[h.Endpoint](app.Client, "/webhook-endpoints"))
}

func TestUntidyRequestsWork(t *testing.T) {
	t.Parallel()
	server, receiver := h.Shared(t), h.NewReceiver(t)
	app, good := server.NewApp(), h.EventBody("a", `"é"`)
	assert.Equal(t, receiver.URL+"/hook", app.AddEndpoint(" \t"+receiver.URL+"/hook \n").URL)

	app.Post("/events", "\ufeff"+good).Expect(http.StatusAccepted)
	app.WithHeader("Content-Encoding", "GZip").Post("/events", zipped(good)).Expect(http.StatusAccepted)
	headers := [][2]string{
		{"Content-Type", "Application/JSON"},
		{"Content-Type", `application/json;CHARSET="UTF-8"`},
		{"Content-Type", "application/json; charset=iso-8859-1"},
		{"Content-Type", "application/x-www-form-urlencoded"}, // what curl says unless told otherwise
		{"Accept", "text/html"},
		{"Expect", "100-continue"},
		{"Cookie", "session=" + strings.Repeat("x", 7<<10)},
		{"Authorization", "  bearer   " + server.NewKey("publisher") + "  "},
	}
	for _, header := range headers {
		app.WithHeader(header[0], header[1]).Post("/events", good).Expect(http.StatusAccepted)
	}
	for _, request := range receiver.Wait(2 + len(headers)) {
		assert.Equal(t, `"é"`, string(request.Event(t).Data))
	}
}
