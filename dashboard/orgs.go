package dashboard

import (
	"doorstep/models"
	"doorstep/ops"
)

func (v *visit) orgs() (err error) {
	var page models.Page[*models.Org]
	if text := v.form.Get("search"); text != "" {
		page.Data, err = v.Service.FindOrgs(v, v.caller, text, models.DefaultPageSize)
	} else {
		page, err = v.Service.Orgs(v, v.caller, v.pageRequest())
	}
	if err != nil {
		return err
	}
	return v.render(orgsPage(v, page))
}

// An orgView is an organisation with all that it owns.
type orgView struct {
	*models.Org
	path          string
	apps          models.Page[*models.App]
	keys          models.Page[*models.Key]
	notifications models.Page[*models.Notification]
}

func (v *visit) orgID() string { return v.http.Params("org") }

func (v *visit) org() (err error) {
	o := orgView{path: v.path("orgs", v.orgID())}
	if o.Org, err = v.Service.Org(v, v.caller, v.orgID()); err != nil {
		return err
	}
	if o.apps, err = v.Service.Apps(v, v.caller, o.ID, v.pageRequest()); err != nil {
		return err
	}
	if o.notifications, err = v.Service.Notifications(v, v.caller, o.ID, models.PageRequest{Limit: overviewItems}); err != nil {
		return err
	}
	if v.may(ops.Administer) {
		if o.keys, err = v.Service.FindKeys(v, v.caller, o.Org, "", models.PageRequest{}); err != nil {
			return err
		}
	}
	return v.render(orgPage(v, o))
}

func (v *visit) pauseOrg() error { return v.setPaused(true) }

func (v *visit) resumeOrg() error { return v.setPaused(false) }

func (v *visit) setPaused(wanted bool) error {
	org, err := v.Service.UpdateOrg(v, v.caller, v.orgID(), models.OrgChange{Paused: &wanted})
	if err != nil {
		return err
	}
	if org.Paused {
		return v.done(nil, v.path("orgs", org.ID), paused)
	}
	return v.done(nil, v.path("orgs", org.ID), resumed)
}

func (v *visit) deleteOrg() error {
	return v.done(v.Service.DeleteOrg(v, v.caller, v.orgID()), v.path("orgs"), deleted)
}

func (v *visit) createApp() error {
	if err := v.checkNamed(); err != nil {
		return err
	}
	_, err := v.Service.CreateApp(v, v.caller, v.orgID(), models.NewApp{ID: v.form.Get("id"), Name: new(v.form.Get("name"))})
	return v.done(besideID(err), v.path("orgs", v.orgID()), created)
}

func (v *visit) appSettings() error {
	links, err := v.Service.PortalLinks(v, v.caller, v.app.ID)
	if err != nil {
		return err
	}
	keys, err := v.Service.FeedKeys(v, v.caller, v.app.ID)
	if err != nil {
		return err
	}
	v.form.Editing = true
	return v.render(appSettingsPage(v, links, keys))
}

func (v *visit) updateApp() error {
	err := v.checkNamed()
	if err == nil {
		_, err = v.Service.UpdateApp(v, v.caller, v.app.ID, models.AppChange{Name: v.form.Edit("name")})
	}
	return v.edited(err, v.appPath("settings"))
}

func (v *visit) deleteApp() error {
	return v.done(v.Service.DeleteApp(v, v.caller, v.app.ID), v.path("orgs", v.app.OrgID), deleted)
}

func (v *visit) createPortalLink() error {
	seconds, err := v.number("expires_in_seconds")
	if err != nil {
		return err
	}
	wanted := models.NewPortalLink{ExpiresInSeconds: seconds, ReadOnly: v.form.Get("read_only") != ""}
	if who := v.form.Get("actor.id"); who != "" {
		wanted.Actor = &models.LinkActor{ID: who, Name: who}
	}
	link, err := v.Service.CreatePortalLink(v, v.caller, v.app.ID, wanted)
	if err != nil {
		return err
	}
	v.reveal(link.URL)
	return v.appSettings()
}

func (v *visit) revokePortalLinks() error {
	keys, err := v.Service.RevokePortalLinks(v, v.caller, v.app.ID, v.form.Get("keys") != "")
	if keys > 0 {
		return v.done(err, v.appPath("settings"), linksAndKeysRevoked)
	}
	return v.done(err, v.appPath("settings"), linksRevoked)
}
