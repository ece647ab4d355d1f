package jobs

import (
	"context"
	"log/slog"
	"time"

	"doorstep/jobs/gate"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/postgres"
)

const (
	// faultWait is how long a delivery waits after a fault of our own.
	faultWait = 5 * time.Second
	// faultRest is how long its endpoint does, so that a long backlog does not spin.
	faultRest = 100 * time.Millisecond
	// recordTime is the part of a lease that is kept for recording the attempt.
	recordTime = 3 * time.Second
	// recordPatience is how long results wait for Postgres once the process is stopping.
	recordPatience = 30 * time.Second
)

// attempt is the one way that a delivery is sent, whether inline, from a task, again or as a test.
// It ends the lease, and frees the slot and calls freed. Only a test has no slot.
func (e *Engine) attempt(lease *models.Lease, slot *gate.Slot, freed func()) *models.Report {
	report := e.send(lease, slot)
	report.Lease = lease.WithoutData()
	free := func() {
		if slot != nil {
			var startedAt time.Time
			if report.Sent() {
				startedAt = report.At
			}
			e.gate.Release(slot, startedAt, report.Kind == models.ReportFailed)
		}
		freed()
	}
	// A failure keeps its slot until it is recorded, so that attempts cannot run ahead of the outage hold.
	if report.Kind == models.ReportFailed {
		defer free()
	} else {
		free()
	}
	if report.Kind != models.ReportUnused {
		tell(e.Observers.Reported, report)
		e.logReport(report)
	}
	// Nothing follows from a success but its record, so only a test's caller waits for that.
	if recording := e.reports.Start(report); report.Kind != models.ReportDelivered || slot == nil {
		_, _ = recording.Wait() // record logs a failure, and the lease then runs out
	}
	return report
}

func (e *Engine) send(lease *models.Lease, slot *gate.Slot) *models.Report {
	route, now := lease.Route, time.Now()
	// After a stall, the lease or the slot could end before the attempt does.
	end := now.Add(route.Retry.Timeout() + recordTime)
	tooLate := end.After(lease.AskedAt.Add(route.Retry.Timeout()+models.LeaseMargin)) || (slot != nil && end.After(slot.Until()))
	if tooLate || !e.CanRecord() {
		return &models.Report{Lease: lease, Kind: models.ReportUnused, At: now}
	}
	credentials, err := e.Rules.Open(route)
	if err != nil {
		return &models.Report{
			Lease: lease, Kind: models.ReportFault, At: now, Wait: new(faultWait),
			Error: "not sent: Doorstep cannot decrypt this endpoint's secret with its encryption key. No attempt was used; it will be retried",
		}
	}
	report := e.sender.Send(lease, credentials)
	if report.Kind == models.ReportFailed {
		if wait, ok := route.Retry.WaitAfter(lease.Attempt, report.RetryAfter); ok {
			report.Wait = &wait
		}
	}
	return report
}

// giveBack ends a lease with nothing sent, which leaves the delivery to its organisation's lane.
func (e *Engine) giveBack(lease *models.Lease) {
	e.reports.Start(&models.Report{Lease: lease.WithoutData(), Kind: models.ReportUnused, At: time.Now()}) // if that fails, the lease runs out
}

func (e *Engine) logReport(report *models.Report) {
	var level slog.Level
	switch report.Kind {
	case models.ReportDelivered:
		level = slog.LevelDebug
	case models.ReportFault:
		level = slog.LevelError
	default:
		level = slog.LevelInfo
	}
	if lease := report.Lease; e.Log.Enabled(context.Background(), level) {
		e.Log.Log(context.Background(), level, "attempt", "outcome", report.Kind, "org", lease.Route.OrgID, "app", lease.Event.AppID,
			"endpoint", lease.Route.EndpointID, "event", lease.Event.ID, "attempt", lease.Attempt,
			"status_code", report.StatusCode, "duration_ms", report.Duration.Milliseconds(), "error", report.Error)
	}
}

// record stores reports. It waits out an outage of Postgres, since a result that is lost means a duplicate.
// No attempt starts meanwhile, which bounds what waits.
func (e *Engine) record(reports []*models.Report) ([]struct{}, error) {
	defer e.resultsWaiting.Store(false)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		wakes, err := e.Store.Record(reports)
		if err == nil {
			for _, wake := range wakes {
				e.wake(wake.OrgPK, wake.In)
			}
			return nil, nil
		}
		stoppedAt := e.stoppedAt.Load()
		if !postgres.IsUnavailable(err) || (stoppedAt != nil && time.Since(*stoppedAt) > recordPatience) {
			e.Log.Error("could not record attempts; they will be made again", "attempts", len(reports), "error", err)
			return nil, err
		}
		e.resultsWaiting.Store(true)
		e.Complain("record attempts, so no new one starts", err)
		time.Sleep(pause)
	}
}

// storeMarks writes each endpoint's marks, leaving out those that only repeat the one before.
func (e *Engine) storeMarks(marks []store.Mark) ([]struct{}, error) {
	var distinct []store.Mark
	latest := map[int64]store.Mark{}
	for _, mark := range marks {
		if last := latest[mark.Endpoint]; last.Reason != mark.Reason || last.For == nil || mark.For == nil || *last.For != *mark.For {
			distinct, latest[mark.Endpoint] = append(distinct, mark), mark
			if mark.Reason != store.WaitOver {
				tell(e.Observers.Throttled, mark.Reason)
			}
		}
	}
	err := e.Store.MarkWaits(distinct)
	if err != nil {
		e.Complain("note a wait", err)
	}
	return nil, err
}
