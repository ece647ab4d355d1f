package doorstep

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

var errNotAccepted = errors.New("the server's answer does not name the events; check that its URL is Doorstep's")

// Publish stores an event and returns its id. Its Data is delivered byte for byte.
//
// An event with no ID or IdempotencyKey gets a random key, so that the client's own retries make no duplicate.
// Give an id or a key of your own for that to hold across your restarts too.
func (c *Client) Publish(ctx context.Context, app string, event NewEvent) (id string, err error) {
	accepted, err := c.PublishWithResult(ctx, app, event)
	return accepted.ID, err
}

// PublishWithResult is Publish that also says whether the event's ID or IdempotencyKey found it there already.
func (c *Client) PublishWithResult(ctx context.Context, app string, event NewEvent) (_ Accepted, err error) {
	r := newRequest(http.MethodPost, "/v1/apps/{app}/events", app)
	r.repeatable = true
	keyed := event
	if !event.canRepeat() {
		keyed.IdempotencyKey = rand.Text()
	}
	if r.body, err = appendEvent(nil, keyed); err != nil {
		return Accepted{}, err
	}
	accepted, err := fetch[Accepted](ctx, c, r)
	if err != nil {
		return Accepted{}, err
	}
	if accepted.ID == "" {
		return Accepted{}, errNotAccepted
	}
	return resultOf(event, *accepted), nil
}

func (e NewEvent) canRepeat() bool { return e.ID != "" || e.IdempotencyKey != "" }

// resultOf calls an event with no id or key new: it can only have repeated the client's own first try.
func resultOf(event NewEvent, accepted Accepted) Accepted {
	accepted.Repeat = accepted.Repeat && event.canRepeat()
	return accepted
}

// PublishBatch stores up to 1,000 events, all or none, and returns their ids in order. It is retried as safely as Publish.
func (c *Client) PublishBatch(ctx context.Context, app string, events []NewEvent) (ids []string, err error) {
	results, err := c.PublishBatchWithResults(ctx, app, events)
	for _, accepted := range results {
		ids = append(ids, accepted.ID)
	}
	return ids, err
}

// PublishBatchWithResults is PublishBatch that also says which events were there already.
func (c *Client) PublishBatchWithResults(ctx context.Context, app string, events []NewEvent) (_ []Accepted, err error) {
	r := newRequest(http.MethodPost, "/v1/apps/{app}/events/batch", app)
	r.idempotencyKey, r.repeatable = rand.Text(), true
	size := 0
	for _, event := range events {
		size += len(event.Data) + len(event.Type) + len(event.ID) + len(event.IdempotencyKey) + len(event.OrderingKey) + 64
	}
	r.body = append(make([]byte, 0, size), `{"events":[`...)
	for i, event := range events {
		if i > 0 {
			r.body = append(r.body, ',')
		}
		if r.body, err = appendEvent(r.body, event); err != nil {
			return nil, fmt.Errorf("events[%d]: %w", i, err)
		}
	}
	r.body = append(r.body, "]}"...)
	accepted, err := fetch[AcceptedBatch](ctx, c, r)
	if err != nil {
		return nil, err
	}
	if len(accepted.Data) != len(events) {
		return nil, errNotAccepted
	}
	for i, event := range events {
		accepted.Data[i] = resultOf(event, accepted.Data[i])
	}
	return accepted.Data, nil
}

// appendEvent writes data itself, because encoding/json would drop its white space and escape its HTML.
func appendEvent(body []byte, event NewEvent) ([]byte, error) {
	if !json.Valid(event.Data) {
		return nil, errors.New("data must be one JSON value")
	}
	fields, err := json.Marshal(struct {
		NewEvent
		Data *struct{} `json:"data,omitempty"` // hides the event's
	}{NewEvent: event})
	if err != nil {
		return nil, err
	}
	body = append(append(body, `{"data":`...), event.Data...)
	return append(append(body, ','), fields[1:]...), nil
}

// PublishTx publishes inside a transaction of your own, on a database that Doorstep shares: the event exists if, and
// only if, the transaction commits. queryRow is the transaction's method: tx.QueryRowContext of database/sql, or
// tx.QueryRow of pgx. The database role needs a grant on doorstep.publish.
//
// It also works on a database that has a relay. There it returns the event's ID, which is empty if it has none.
func PublishTx[Row interface{ Scan(...any) error }](
	ctx context.Context, queryRow func(context.Context, string, ...any) Row, app string, event NewEvent,
) (id string, err error) {
	// database/sql has no arrays, so the tags go as JSON.
	tags, err := json.Marshal(append([]string{}, event.Tags...))
	if err != nil {
		return "", err
	}
	err = queryRow(ctx, `SELECT coalesce(doorstep.publish(app => $1::text, type => $2::text, data => $3::text,
		environment => nullif($4::text, ''), idempotency_key => $5::text,
		tags => ARRAY(SELECT json_array_elements_text($6::text::json)),
		id => nullif($7::text, ''), ordering_key => $8::text), '')`,
		app, event.Type, string(event.Data), string(event.Environment), event.IdempotencyKey, string(tags),
		event.ID, event.OrderingKey).Scan(&id)
	return id, err
}
