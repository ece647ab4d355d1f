package doorstep

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"iter"

	"doorstep/sdk/webhook"
)

// followWait is shorter than the minute after which many proxies end a silent request.
const followWait = 25

// An Event is an item of the Events API.
type Event struct {
	webhook.Event
	// Body is the bytes that a receiver gets.
	Body []byte `json:"-"`
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Event) UnmarshalJSON(body []byte) error {
	e.Body = bytes.Clone(body)
	return json.Unmarshal(body, &e.Event)
}

// AllEvents yields an app's events, oldest first, up to the latest. An error is the last thing that it yields.
func (c *Client) AllEvents(ctx context.Context, app string, params ListEventsParams) iter.Seq2[Event, error] {
	return paginate(params.Cursor, func(cursor string) ([]Event, *string, error) {
		next := params
		next.Cursor = cursor
		page, err := c.ListEvents(ctx, app, next)
		switch {
		case err != nil:
			return nil, nil, err
		case page.HasMore:
			return page.Data, &page.NextCursor, nil
		}
		return page.Data, nil, nil
	})
}

// FollowEvents yields an app's events a page at a time, and then waits for more, until ctx ends or a call fails
// for good. Store each page's NextCursor once it is handled, and give it as params.Cursor to carry on from there.
// A page can be empty.
func (c *Client) FollowEvents(ctx context.Context, app string, params ListEventsParams) iter.Seq2[*EventPage, error] {
	return func(yield func(*EventPage, error) bool) {
		next := params
		next.Wait = cmp.Or(next.Wait, followWait)
		for {
			page, err := c.ListEvents(ctx, app, next)
			if !yield(page, err) || err != nil {
				return
			}
			next.Cursor = page.NextCursor
		}
	}
}
