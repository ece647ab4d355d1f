package dashboard

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// readSubject reads the organisation, or the app and any endpoint, that the page is about, if any.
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
	if v.endpointID() != "" {
		endpoint, err := v.Service.Endpoint(v, v.caller, appID, v.endpointID())
		if err != nil {
			return err
		}
		v.subjectEndpoint = endpoint
	}
	return nil
}

// A subject is something that a page is about.
type subject struct {
	kind      string
	createdAt time.Time
}

// stamp tells it from a later one with its id.
func (s subject) stamp() string { return strconv.FormatInt(s.createdAt.UnixMicro(), 10) }

// subjects returns what the page is about, the owner first.
func (v *visit) subjects() []subject {
	switch {
	case v.subjectEndpoint != nil:
		return []subject{{"app", v.app.CreatedAt}, {"endpoint", v.subjectEndpoint.CreatedAt}}
	case v.app != nil:
		return []subject{{"app", v.app.CreatedAt}}
	case v.organisation != nil:
		return []subject{{"organisation", v.organisation.CreatedAt}}
	}
	return nil
}

// checkSubject refuses a form from the page of something whose id has since gone to another.
func (v *visit) checkSubject() error {
	sent := strings.Fields(v.form.Get(ui.SubjectField))
	for i, subject := range v.subjects() {
		if i < len(sent) && sent[i] != subject.stamp() {
			return models.Conflict("replaced",
				"nothing was changed: the %s on that page has been deleted, and another now has its id", subject.kind)
		}
	}
	return nil
}

// source describes this page to its forms.
func (v *visit) source(f frame) ui.Source {
	var stamps []string
	for _, subject := range v.subjects() {
		stamps = append(stamps, subject.stamp())
	}
	stamp := strings.Join(stamps, " ")
	if v.posted() {
		return ui.Source{Page: cmp.Or(f.self, v.here()), Subject: stamp}
	}
	return ui.Source{Page: v.with(v.here(), "cursor", v.form.Get("cursor")), Subject: stamp}
}
