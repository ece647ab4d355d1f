package dashboard

import "doorstep/models"

func (v *visit) keys() error {
	page, err := v.Service.Keys(v, v.caller, v.pageRequest())
	if err != nil {
		return err
	}
	return v.render(keysPage(v, page))
}

func (v *visit) createKey() error {
	key, err := v.Service.CreateKey(v, v.caller, models.NewKey{
		Name: v.form.Get("name"), Role: models.Role(v.form.Get("role")), AppID: v.form.Get("app_id"), Environment: models.Environment(v.form.Get("environment")),
	})
	if err != nil {
		return err
	}
	v.secret, v.form.Values = key.Token, nil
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
	v.secret, v.form.Values = key.Token, nil
	return v.feedKeys()
}

func (v *visit) deleteFeedKey() error {
	return v.done(v.Service.DeleteFeedKey(v, v.caller, v.app.ID, v.http.Params("key")), v.appPath("feed-keys"), revoked)
}
