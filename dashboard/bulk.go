package dashboard

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"doorstep/dashboard/ui"
	"doorstep/models"
	"doorstep/ops"
)

func bulkRoutes() []route {
	return []route{
		{"POST /apps/:app/events/:event/cancel", ops.Cancel, (*visit).cancelEvent, nil},
		{"GET /bulk", ops.Oversee, (*visit).jobs, nil},
		{"GET /new-job", ops.Oversee, (*visit).newJob, nil},
		{"POST /new-job", ops.Oversee, (*visit).startJob, (*visit).newJob},
		{"GET /bulk/:job", ops.Oversee, (*visit).job, nil},
		{"POST /bulk/:job/stop", ops.Oversee, (*visit).stopJob, nil},
	}
}

// bulkWords are what the pages say of each action.
var bulkWords = map[models.BulkAction]struct{ label, effect string }{
	models.BulkRecover: {"Recover", "Sends what is waiting, has failed or was missed, to the endpoints that are on. " +
		"Nothing delivered or cancelled is sent."},
	models.BulkResend: {"Send again", "Sends these events again to the endpoints that are on, even where they were delivered. " +
		"With a status, only such deliveries go. What was cancelled goes only under the status Cancelled."},
	models.BulkCancel: {"Cancel", "Stops every delivery of these events that is not delivered, and takes them out of the Events API. " +
		"With an endpoint, it stops only the deliveries to that one."},
	models.BulkErase: {"Erase", "Deletes these events for good, with their bodies, deliveries and logs."},
}

func (v *visit) cancelEvent() error {
	_, err := v.Service.CancelEvent(v, v.caller, v.app.ID, v.eventID())
	return v.done(err, v.appPath("events", v.eventID()), cancelled)
}

// actions lists those that the visitor may run on a filter.
func (v *visit) actions(filter models.EventFilter) []models.BulkAction {
	return slices.DeleteFunc(slices.Clone(models.BulkActions), func(action models.BulkAction) bool {
		return v.isPortal || v.caller.MayRun(action) != nil || (action == models.BulkErase && filter.EndpointID != "")
	})
}

func (v *visit) newJobPath(action models.BulkAction, filter models.EventFilter) string {
	query := filter.Query()
	query.Set("action", string(action))
	return v.path("new-job") + "?" + query.Encode()
}

// askedJob reads the action and the filter, which a form sends back as the address gave them.
func (v *visit) askedJob() (job models.NewBulkJob, err error) {
	query := maps.Clone(v.form.Values)
	if v.posted() {
		if query, err = url.ParseQuery(v.form.Get("filter")); err != nil {
			return job, models.Invalid("filter", "is not the one that the page showed")
		}
	}
	query.Del("action")
	job.Action = models.BulkAction(v.form.Get("action"))
	if err := models.ReadQuery(query, &job.Filter); err != nil {
		return job, err
	}
	err = job.Check()
	return job, err
}

func (v *visit) newJob() error {
	job, err := v.askedJob()
	if err != nil {
		return err
	}
	preview, err := v.Service.PreviewJob(v, v.caller, job)
	if errors.Is(err, models.ErrEndpointOff) {
		v.form.Refusal = models.ErrEndpointOff // the other actions are still on offer
	} else if err != nil {
		return err
	}
	return v.render(newJobPage(v, job, preview))
}

func (v *visit) startJob() error {
	asked, err := v.askedJob()
	if err != nil {
		return err
	}
	if err := v.caller.MayRun(asked.Action); err != nil {
		return err
	}
	if !asked.Action.Sends() && !strings.EqualFold(v.form.Get("confirm"), string(asked.Action)) {
		return models.Invalid("confirm", "must be the word %s", asked.Action)
	}
	job, err := v.Service.StartJob(v, v.caller, asked)
	if err != nil {
		return err
	}
	return v.redirect(v.path("bulk", job.ID))
}

func (v *visit) jobs() error {
	jobs, err := v.Service.Jobs(v, v.caller, v.pageRequest())
	if err != nil {
		return err
	}
	return v.render(jobsPage(v, jobs))
}

func (v *visit) job() error {
	job, err := v.Service.Job(v, v.caller, v.http.Params("job"))
	if err != nil {
		return err
	}
	return v.render(jobPage(v, job))
}

// stopJob leads to the job's page, which says whether it was stopped or had ended by itself.
func (v *visit) stopJob() error {
	job, err := v.Service.StopJob(v, v.caller, v.http.Params("job"))
	if err != nil {
		return err
	}
	return v.redirect(v.path("bulk", job.ID))
}

// filterTerms words each field of a filter.
func filterTerms(filter models.EventFilter, tagsForgotten bool) (terms []string) {
	query := filter.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		terms = append(terms, name+": "+strings.Join(query[name], " or "))
	}
	if tagsForgotten {
		terms = append(terms, "tag: erased")
	}
	return terms
}

func jobProgress(job *models.BulkJob) string {
	return ui.Number(job.Done) + " of " + ui.Plural(job.Matched, "event", "events")
}
