package doorstep

import "context"

// StartBulkJob calls POST /v1/bulk: it starts a job on all the events that the filter takes now.
// A field of the filter that is empty is left out, and so narrows nothing.
func (c *Client) StartBulkJob(ctx context.Context, action BulkAction, filter EventFilter) (*BulkJob, error) {
	r := newRequest("POST", "/v1/bulk")
	r.setBody(NewBulkJob{Action: action, Filter: filter})
	return fetch[BulkJob](ctx, c, r)
}

// PreviewBulkJob is the dry run of StartBulkJob: it changes nothing, and returns a count and a sample.
func (c *Client) PreviewBulkJob(ctx context.Context, action BulkAction, filter EventFilter) (*BulkPreview, error) {
	r := newRequest("POST", "/v1/bulk")
	r.setBody(NewBulkJob{Action: action, Filter: filter, DryRun: true})
	return fetch[BulkPreview](ctx, c, r)
}
