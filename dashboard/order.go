package dashboard

func (v *visit) skipDelivery() error {
	_, err := v.Service.SkipDelivery(v, v.caller, v.app.ID, v.eventID(), v.form.Get("endpoint_id"))
	return v.done(err, v.appPath("events", v.eventID()), skippedForOne)
}
