package dashboard

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/oapi-codegen/nullable"

	"doorstep/internal/parse"
	"doorstep/models"
)

// ownSchedule is the choice, beside the presets, of listing the waits.
const ownSchedule = "own"

func (v *visit) newOrg() error { return v.showOrgForm(&models.Org{}) }

func (v *visit) editOrg() error {
	v.form.Editing = true
	return v.showOrgForm(v.organisation)
}

func (v *visit) showOrgForm(org *models.Org) error {
	formats, err := v.formatOptions("The default")
	if err != nil {
		return err
	}
	return v.render(orgFormPage(v, org, formats))
}

func (v *visit) createOrg() error {
	if err := v.checkNamed(); err != nil {
		return err
	}
	change, err := v.orgChange()
	if err != nil {
		return err
	}
	org, err := v.Service.CreateOrg(v, v.caller, models.NewOrg{ID: v.form.Get("id"), OrgChange: change})
	if err != nil {
		return besideID(err)
	}
	return v.done(nil, v.path("orgs", org.ID), created)
}

// checkNamed refuses a form that would leave an organisation or an app with no name. A chosen id will do as one.
func (v *visit) checkNamed() error {
	if v.form.Edited("name") && v.form.Get("name") == "" && v.form.Get("id") == "" {
		return models.Invalid("name", "is required")
	}
	return nil
}

// besideID puts the refusal of an id that is taken beside its field.
func besideID(err error) error {
	if refusal, ok := errors.AsType[*models.Error](err); ok && refusal.Code == "already_exists" {
		refusal.Field = "id"
	}
	return err
}

func (v *visit) updateOrg() error {
	v.refreshRetry(v.organisation.Overrides)
	change, err := v.orgChange()
	if err = cmp.Or(v.checkNamed(), err); err == nil {
		_, err = v.Service.UpdateOrg(v, v.caller, v.orgID(), change)
	}
	return v.edited(err, v.path("orgs", v.orgID()))
}

// refreshRetry brings up to date whichever of the schedule and the timeout was not edited, as they are stored together.
func (v *visit) refreshRetry(stored models.Overrides) {
	waitsEdited := v.form.Get("retry.preset") == ownSchedule && v.form.Edited("retry.delays_seconds")
	if !waitsEdited && !v.form.Edited("retry.preset") {
		v.form.Refresh("retry.preset", scheduleChoice(stored))
		v.form.Refresh("retry.delays_seconds", waitsText(stored.RetryDelays))
	}
	if !v.form.Edited("retry.timeout_seconds") {
		v.form.Refresh("retry.timeout_seconds", numberText(ownTimeout(stored)))
	}
}

func (v *visit) orgChange() (models.OrgChange, error) {
	retry, retryErr := v.retryChange()
	endpoints, endpointsErr := v.limit("limits.max_endpoints")
	perMinute, perMinuteErr := v.limit("limits.per_minute")
	inFlight, inFlightErr := v.limit("limits.max_in_flight")
	metadata, metadataErr := v.metadataChange()
	change := models.OrgChange{
		Name:     v.form.Edit("name"),
		Metadata: metadata,
		Format:   v.formatChange(),
		Limits:   &models.LimitsChange{MaxEndpoints: endpoints, PerMinute: perMinute, MaxInFlight: inFlight},
	}
	if v.form.Edited("admin_emails") {
		change.AdminEmails = new(v.form.List("admin_emails"))
	}
	if v.form.Edited("retry.preset", "retry.delays_seconds", "retry.timeout_seconds") {
		change.Retry = &retry
	}
	return change, cmp.Or(metadataErr, retryErr, endpointsErr, perMinuteErr, inFlightErr)
}

// limit reads a ceiling, if it was edited. An empty one follows the operator's default.
func (v *visit) limit(name string) (nullable.Nullable[int], error) {
	if !v.form.Edited(name) {
		return nullable.Nullable[int]{}, nil
	}
	n, err := v.number(name)
	if n == nil {
		return nullable.NewNullNullable[int](), err
	}
	return nullable.NewNullableWithValue(*n), nil
}

func (v *visit) retryChange() (retry models.Retry, err error) {
	if retry.TimeoutSeconds, err = v.number("retry.timeout_seconds"); err != nil {
		return retry, err
	}
	if preset := v.form.Get("retry.preset"); preset != ownSchedule {
		retry.Preset = preset
		return retry, nil
	}
	waits, err := parse.Waits(v.form.Get("retry.delays_seconds"))
	if err != nil {
		return retry, models.Invalid("retry.delays_seconds", "%s", err)
	}
	retry.DelaysSeconds = []int{}
	for _, wait := range waits {
		if wait%time.Second != 0 {
			return retry, models.Invalid("retry.delays_seconds", "holds %s, which is not a whole number of seconds", wait)
		}
		retry.DelaysSeconds = append(retry.DelaysSeconds, int(wait.Seconds()))
	}
	return retry, nil
}

func scheduleChoice(own models.Overrides) string {
	if own.RetryPreset != nil {
		return *own.RetryPreset
	}
	if own.RetryDelays != nil {
		return ownSchedule
	}
	return ""
}

// waitsText writes waits as the form reads them.
func waitsText(seconds []int) string {
	waits := make([]string, len(seconds))
	for i, n := range seconds {
		switch {
		case n > 0 && n%3600 == 0:
			waits[i] = strconv.Itoa(n/3600) + "h"
		case n > 0 && n%60 == 0:
			waits[i] = strconv.Itoa(n/60) + "m"
		default:
			waits[i] = strconv.Itoa(n) + "s"
		}
	}
	return strings.Join(waits, ", ")
}

// ownTimeout leaves out a timeout that only came with a preset, so that choosing another schedule changes it too.
func ownTimeout(own models.Overrides) *int {
	if own.RetryPreset != nil && own.TimeoutSeconds != nil && *own.TimeoutSeconds == *models.RetryPresets[*own.RetryPreset].TimeoutSeconds {
		return nil
	}
	return own.TimeoutSeconds
}

func numberText(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}
