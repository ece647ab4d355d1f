package dashboard

import (
	"cmp"
	"strconv"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// readSubject reads the organisation or the app that the page is about, if any.
func (v *visit) readSubject(appID string) error {
	if v.orgID() != "" {
		org, err := v.Service.OrgWithoutUsage(v, v.caller, v.orgID())
		if err != nil {
			return err
		}
		v.organisation = org
	}
	if appID != "" {
		app, err := v.Service.App(v, v.caller, appID)
		if err != nil {
			return err
		}
		v.app = app
	}
	return nil
}

// subject returns the kind of thing that the page is about, and a stamp that a later one with its id will not have.
func (v *visit) subject() (kind, stamp string) {
	switch {
	case v.app != nil:
		return "app", strconv.FormatInt(v.app.CreatedAt.UnixMicro(), 10)
	case v.organisation != nil:
		return "organisation", strconv.FormatInt(v.organisation.CreatedAt.UnixMicro(), 10)
	}
	return "", ""
}

// checkSubject refuses a form from the page of something whose id has since gone to another.
func (v *visit) checkSubject() error {
	kind, stamp := v.subject()
	if sent := v.form.Get(ui.SubjectField); stamp == "" || sent == "" || sent == stamp {
		return nil
	}
	return models.Conflict("replaced", "nothing was changed: the %s on that page has been deleted, and another now has its id", kind)
}

// source describes this page to its forms.
func (v *visit) source(f frame) ui.Source {
	_, stamp := v.subject()
	if v.posted() {
		return ui.Source{Page: cmp.Or(f.self, v.http.Path()), Subject: stamp}
	}
	return ui.Source{Page: v.with(v.http.Path(), "cursor", v.form.Get("cursor")), Subject: stamp}
}
