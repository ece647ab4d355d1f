package dashboard

import (
	"cmp"
	"fmt"
	"strings"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// turnOnField is sent by a button that says that it turns the endpoint on first.
const turnOnField = "turn_on"

func (v *visit) turnOnIfAsked(endpointID string) error {
	if v.form.Get(turnOnField) == "" {
		return nil
	}
	_, err := v.Service.UpdateEndpoint(v, v.caller, v.app.ID, endpointID, models.EndpointChange{Status: models.Active})
	return err
}

func (v *visit) recoverEndpoint() error {
	since, sinceErr := v.form.Moment("since")
	until, untilErr := v.form.Moment("until")
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return err
	}
	if err := v.turnOnIfAsked(v.endpointID()); err != nil {
		return err
	}
	period := models.Period{Since: since, Until: until, IncludeFiltered: v.form.Get("include_filtered") != ""}
	recovery, err := v.Service.Recover(v, v.caller, v.app.ID, v.endpointID(), period)
	if err != nil {
		return err
	}
	return v.redirect(v.endpointPath() + "?recovery=" + recovery.ID)
}

// A recoveryView is a recovery with what is left of it. It took on all of its period that
// was not delivered, so that is what the endpoint has still not had of the period.
type recoveryView struct {
	*models.Recovery
	left models.Arrears
}

func (v *visit) recoveryProgress(endpointID, id string) (*recoveryView, error) {
	recovery, err := v.Service.Recovery(v, v.caller, v.app.ID, id)
	if err != nil {
		return nil, err
	}
	if recovery.EndpointID != endpointID {
		return nil, models.NotFound("recovery", id)
	}
	period := models.Period{Since: models.At(recovery.Since), Until: models.At(recovery.Until)}
	left, err := v.Service.Arrears(v, v.caller, v.app.ID, endpointID, period)
	return &recoveryView{recovery, left}, err
}

func (r *recoveryView) taken() int64 { return r.Queued + r.Released }

// delivered is right only if what is left was counted to the end.
func (r *recoveryView) delivered() int64 {
	return max(0, r.taken()-r.left.Pending-r.left.Failed-r.left.Missed)
}

func (r *recoveryView) tone() ui.Tone {
	switch {
	case r.left.Failed+r.left.Missed > 0:
		return ui.Warn
	case r.left.Pending > 0:
		return ui.Info
	}
	return ui.Good
}

func (r *recoveryView) progressWords() string {
	words := countWords(
		namedCount{r.left.Pending, "still to go"}, namedCount{r.left.Failed, "failed again"}, namedCount{r.left.Missed, "missed"})
	if !r.left.Capped() {
		delivered := fmt.Sprintf("%s of %s delivered", ui.Number(r.delivered()), ui.Number(r.taken()))
		if r.left.AnyFiltered {
			delivered += " or filtered"
		}
		words = append([]string{delivered}, words...)
	}
	return strings.Join(words, ", ") + "."
}

// offersRecovery reports whether there is anything to send that a recovery on the page is not already sending well.
func (e endpointView) offersRecovery() bool {
	switch {
	case e.arrears.Total() == 0:
		return false
	case e.recovery == nil:
		return true
	}
	return e.recovery.FinishedAt != nil && (e.FailingSince != nil || e.arrears.Total() > e.recovery.left.Pending)
}

func arrearsTitle(a models.Arrears) string {
	if a.Capped() {
		return "More than " + ui.Number(models.CountCap) + " events have not reached this endpoint"
	}
	return ui.Plural(a.Total(), "event has", "events have") + " not reached this endpoint"
}

func arrearsWords(a models.Arrears) string {
	words := countWords(
		namedCount{a.Waiting, "waiting"}, namedCount{a.Failed, "failed"}, namedCount{a.Missed, "missed while it was off"})
	return strings.Join(words, ", ") + "."
}

type namedCount struct {
	count int64
	name  string
}

// countWords words the counts that are not 0.
func countWords(counts ...namedCount) (words []string) {
	for _, c := range counts {
		if c.count > 0 {
			words = append(words, ui.Capped(c.count)+" "+c.name)
		}
	}
	return words
}
