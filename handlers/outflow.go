package handlers

import (
	"bytes"
	"sync"

	"github.com/gofiber/fiber/v2"

	"doorstep/models"
	"doorstep/ops"
)

const (
	// Answers larger than smallAnswer share outflowBytes until their clients have read them.
	smallAnswer  = 64 << 10
	outflowBytes = 64 << 20
	// appOutflow is the part that the keys of one app can hold.
	appOutflow = outflowBytes / 4
)

// An outflow bounds the memory that answers take while they wait for slow readers.
type outflow struct {
	mu    sync.Mutex
	total int
	byApp map[string]int
}

func newOutflow() *outflow { return &outflow{byApp: map[string]int{}} }

// admit counts a large answer until it is sent, or drops it and says why. Only a read can be refused after the fact.
func (o *outflow) admit(c *fiber.Ctx, caller ops.Caller) *models.Error {
	response := c.Response()
	if !c.Request().Header.IsGet() || len(response.Body()) <= smallAnswer {
		return nil
	}
	// Taking the buffer also keeps it from staying with the connection.
	body := response.SwapBody(nil)
	if !o.take(caller.AppID, len(body)) {
		return models.Unavailable("overloaded", "too many large answers are waiting to be read; try again shortly")
	}
	response.SetBodyStream(countedBody{bytes.NewReader(body), sync.OnceFunc(func() { o.give(caller.AppID, len(body)) })}, len(body))
	return nil
}

// take lets the last answer overshoot, so that one of any size can go.
func (o *outflow) take(appID string, size int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.total >= outflowBytes || (appID != "" && o.byApp[appID] >= appOutflow) {
		return false
	}
	o.total += size
	o.byApp[appID] += size
	return true
}

func (o *outflow) give(appID string, size int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.total -= size
	if o.byApp[appID] -= size; o.byApp[appID] == 0 {
		delete(o.byApp, appID)
	}
}

// A countedBody is closed by the server, whether or not it was sent to its end.
type countedBody struct {
	*bytes.Reader
	release func()
}

func (b countedBody) Close() error {
	b.release()
	return nil
}
