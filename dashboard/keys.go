package dashboard

import (
	"cmp"

	"doorstep/dashboard/ui"
	"doorstep/models"
)

// A keyList is a page of all keys, or of one organisation's.
type keyList struct {
	models.Page[*models.Key]
	path string
	// apps are the organisation's.
	apps models.Page[*models.App]
}

func (v *visit) keys() (err error) {
	list := keyList{path: v.path("keys")}
	if list.Page, err = v.Service.FindKeys(v, v.caller, v.organisation, v.form.Get("search"), v.pageRequest()); err != nil {
		return err
	}
	if v.organisation != nil {
		list.path = v.path("orgs", v.orgID(), "keys")
		if list.apps, err = v.Service.Apps(v, v.caller, v.orgID(), models.PageRequest{Limit: models.MaxPageSize}); err != nil {
			return err
		}
	}
	return v.render(keysPage(v, list))
}

func (l keyList) appOptions() []ui.Option {
	options := make([]ui.Option, len(l.apps.Data))
	for i, app := range l.apps.Data {
		options[i] = ui.Option{Value: app.ID, Label: app.Name + " (" + app.ID + ")"}
	}
	return options
}

// checkOwnApp keeps a key that is made on an organisation's page to that organisation's apps.
func (v *visit) checkOwnApp(appID string) error {
	if v.organisation == nil {
		return nil
	}
	app, err := v.Service.App(v, v.caller, appID)
	if models.IsNotFound(err) || (err == nil && app.OrgPK != v.organisation.PK) {
		return models.Invalid("app_id", "must be one of this organisation's apps")
	}
	return err
}

func (v *visit) createKey() error {
	if err := v.checkOwnApp(v.form.Get("app_id")); err != nil {
		return err
	}
	expiresAt, err := v.form.Moment("expires_at")
	if err != nil {
		return err
	}
	key, err := v.Service.CreateKey(v, v.caller, models.NewKey{
		Name: v.form.Get("name"), Role: models.Role(v.form.Get("role")), AppID: v.form.Get("app_id"), Environment: models.Environment(v.form.Get("environment")),
		ExpiresAt: expiresAt,
	})
	if err != nil {
		return err
	}
	v.reveal(key.Token)
	return v.keys()
}

func (v *visit) deleteKey() error {
	return v.done(v.Service.DeleteKey(v, v.caller, v.http.Params("key")), v.path("keys"), revoked)
}

func (v *visit) feedKeys() error {
	keys, err := v.Service.FeedKeys(v, v.caller, v.app.ID)
	if err != nil {
		return err
	}
	return v.render(feedKeysPage(v, keys))
}

func (v *visit) createFeedKey() error {
	key, err := v.Service.CreateFeedKey(v, v.caller, v.app.ID, v.form.Get("name"), models.Environment(v.form.Get("environment")))
	if err != nil {
		return err
	}
	v.reveal(key.Token)
	return v.feedKeys()
}

func (v *visit) deleteFeedKey() error {
	return v.done(v.Service.DeleteFeedKey(v, v.caller, v.app.ID, v.http.Params("key")), v.appPath("feed-keys"), revoked)
}

// keyNames names those of the keys that a maker made.
func keyNames(keys []*models.Key, maker models.Maker) (names []string) {
	for _, key := range keys {
		if key.MadeBy == maker {
			names = append(names, cmp.Or(key.Name, key.ID))
		}
	}
	return names
}
