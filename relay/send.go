package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

const (
	appsAtOnce = 16
	// batchBytes keeps a request of several rows under 1 MiB, which is the default limit of common proxies.
	batchBytes = 900 << 10
	// rowBytes is about what a row adds to a request besides its fields' text.
	rowBytes = 120
)

// sendAll publishes each app's rows in order, and marks those that the API answers for.
// An app's rows stop at a failure that is not a row's own, and the first such failure is returned.
func sendAll(ctx context.Context, api *doorstep.Client, rows []*row) error {
	var apps []string
	byApp := map[string][]*row{}
	for _, r := range rows {
		if r.refusal = unsendable(r); r.refusal != "" {
			continue
		}
		if byApp[r.app] == nil {
			apps = append(apps, r.app)
		}
		byApp[r.app] = append(byApp[r.app], r)
	}
	var group errgroup.Group
	group.SetLimit(appsAtOnce)
	for _, app := range apps {
		group.Go(func() error {
			for left := byApp[app]; len(left) > 0; {
				size := batchSize(left)
				if err := sendBatch(ctx, api, left[:size]); err != nil {
					return fmt.Errorf("publish to the app %s: %w", app, err)
				}
				left = left[size:]
			}
			return nil
		})
	}
	return group.Wait()
}

// unsendable says why no request can carry a row. doorstep.publish makes no such row, but editing one by hand can.
func unsendable(r *row) string {
	switch {
	case !models.IsID(r.app):
		return models.NotFound("app", r.app).Detail
	case !utf8.Valid(r.event.Data) || !json.Valid(r.event.Data):
		return "data is not JSON in UTF-8"
	}
	return ""
}

// batchSize returns how many of the first rows go in one request: one at least.
func batchSize(rows []*row) int {
	bytes := 0
	for i, r := range rows {
		e := r.event
		bytes += rowBytes + len(e.Data) + len(e.Type) + len(e.ID) + len(e.IdempotencyKey) + len(e.OrderingKey)
		for _, tag := range e.Tags {
			bytes += len(tag)
		}
		if i == models.MaxBatchEvents || (i > 0 && bytes > batchBytes) {
			return i
		}
	}
	return len(rows)
}

// sendBatch publishes rows of one app. A batch is all or none, so one that is refused for a row's sake goes
// again in halves, until that row stands alone and those before it are stored.
func sendBatch(ctx context.Context, api *doorstep.Client, rows []*row) error {
	events := make([]doorstep.NewEvent, len(rows))
	for i, r := range rows {
		events[i] = r.event
	}
	_, err := api.PublishBatchWithResults(ctx, rows[0].app, events)
	refusal, refused := errors.AsType[*doorstep.Error](err)
	switch {
	case err == nil:
		for _, r := range rows {
			r.moved = true
		}
	case refused && isUnknownApp(refusal, rows[0].app):
		for _, r := range rows {
			r.refusal = refusal.Error()
		}
	case !refused || !isAboutARow(refusal):
		return err
	case len(rows) == 1:
		rows[0].refusal = strings.TrimPrefix(refusal.Error(), "events[0]: ")
	default:
		if err := sendBatch(ctx, api, rows[:len(rows)/2]); err != nil {
			return err
		}
		return sendBatch(ctx, api, rows[len(rows)/2:])
	}
	return nil
}

// isUnknownApp tells the API's word on an app from the 404 of a wrong URL, which can be Doorstep's too.
func isUnknownApp(refusal *doorstep.Error, app string) bool {
	unknown := models.NotFound("app", app)
	return refusal.Status == unknown.Status && refusal.Code == unknown.Code && refusal.Detail == unknown.Detail
}

// isAboutARow reports whether a refusal names an item of the batch, or its size, which a proxy may refuse too.
func isAboutARow(refusal *doorstep.Error) bool {
	switch refusal.Status {
	case http.StatusConflict, http.StatusUnprocessableEntity:
		var item int
		_, err := fmt.Sscanf(refusal.Detail, "events[%d]:", &item)
		return err == nil
	case http.StatusRequestEntityTooLarge:
		return true
	}
	return false
}
