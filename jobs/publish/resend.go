package publish

import (
	"context"
	"encoding/json"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// resendBytes bounds the event data that a send-again reads for inline attempts. Each lease has a copy.
const resendBytes = 4 << 20

// Resend sends an event again, to the endpoint if it is not nil. See store.Resend.
func (p *Publisher) Resend(ctx context.Context, by models.Author, scope store.Scope, eventID string, endpoint *models.Endpoint) error {
	due, err := p.Store.Resend(ctx, by, scope, eventID, endpoint)
	if err != nil || len(due) == 0 {
		return err
	}
	defer p.Wake(store.Wake{Org: scope.App.OrgPK}) // for whatever does not go inline
	p.startInline(p.Lease(due[:min(len(due), p.mostInline(), resendBytes/(due[0].Size+1))]))
	return nil
}

// Test sends a test event to an endpoint now, outside the ceilings, and returns what came of its first attempt.
func (p *Publisher) Test(ctx context.Context, app *models.App, endpoint *models.Endpoint) (*models.TestResult, error) {
	if !p.Attempts.Recorder.Up() {
		return nil, models.Unavailable("unavailable", "the database cannot store results just now; try again shortly")
	}
	data, err := json.Marshal(map[string]string{"message": "This is a test event.", "endpoint_id": endpoint.ID})
	if err != nil {
		return nil, err
	}
	event := models.NewEvent{Type: models.TestEventType, Environment: endpoint.Environment, Data: data}
	request := store.NewPublication(app.ID, []models.NewEvent{event})
	request.TestEndpoint, request.LockWait = endpoint.PK, keyPatience
	receipts, work, err := p.Store.Publish([]*store.Publication{request}, 1)
	switch {
	case err != nil:
		return nil, err
	case receipts[0].Refusal != nil:
		return nil, receipts[0].Refusal
	case len(work.Leases) == 0:
		return nil, models.Conflict("not_sent", "the endpoint was deleted or its organisation paused during the test")
	}
	report := p.Attempts.Run(work.Leases[0], nil)
	if report.Kind == models.ReportUnused {
		return nil, models.Conflict("not_sent", "the test could not start at once; its event is queued")
	}
	p.park(report)
	result := &models.TestResult{
		OK: report.Kind == models.ReportDelivered, DurationMS: report.Duration.Round(time.Millisecond).Milliseconds(), EventID: receipts[0].IDs[0],
	}
	if report.StatusCode != 0 {
		result.StatusCode = &report.StatusCode
	}
	if report.Error != "" {
		result.Error = &report.Error
	}
	if result.OK {
		defer p.Wake(store.Wake{Org: app.OrgPK})
		// The request's own time may be up, after a slow receiver.
		err = p.Store.EndRest(context.WithoutCancel(ctx), endpoint.PK)
	}
	return result, err
}
