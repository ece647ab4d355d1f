package dashboard

// An outcome names what a change did, which may not be what was asked for.
// Only these fixed words come from the address into a page.
type outcome string

const (
	saved         outcome = "saved"
	unchanged     outcome = "unchanged"
	created       outcome = "created"
	deleted       outcome = "deleted"
	revoked       outcome = "revoked"
	resent        outcome = "resent"
	resentWaiting outcome = "resent-waiting"
	resentPaused  outcome = "resent-paused"
	resentToSome  outcome = "resent-to-some"
	cancelled     outcome = "cancelled"
	paused        outcome = "paused"
	resumed       outcome = "resumed"
	skippedForOne outcome = "passed-over"
	allPaused     outcome = "all-paused"
	allResumed    outcome = "all-resumed"
	turnedOn      outcome = "on"
	turnedOff     outcome = "off"

	// entered has no words. It tells a frame's first page from a later one.
	entered outcome = "entered"

	linksRevoked        outcome = "links-revoked"
	linksAndKeysRevoked outcome = "links-and-keys-revoked"
)

var outcomeWords = map[outcome]string{
	saved:         "Saved.",
	unchanged:     "Nothing was edited, so nothing has changed.",
	created:       "Created.",
	deleted:       "Deleted.",
	revoked:       "Revoked.",
	resent:        "The event is on its way again.",
	resentWaiting: "The event is queued again, and has to wait.",
	resentPaused:  "The event is queued again, but nothing is sent while deliveries are paused.",
	resentToSome:  "The event is queued again, but not for the endpoints that are off or that missed it.",
	cancelled:     "The event is cancelled.",
	paused:        "Deliveries are paused.",
	resumed:       "Deliveries have resumed.",
	skippedForOne: "This event is skipped for that endpoint, and holds up no other.",
	allPaused:     "No new attempt starts. Those that were running finish.",
	allResumed:    "Deliveries have resumed, but for those of an organisation that is paused itself.",
	turnedOn:      "The endpoint is on. That sends nothing old by itself.",
	turnedOff:     "The endpoint is off.",

	linksRevoked:        "The links are revoked. No feed key was.",
	linksAndKeysRevoked: "The links are revoked, and so are the feed keys that were made through them.",
}

// done ends a change by going to a page, which says what was done.
func (v *visit) done(err error, path string, what outcome) error {
	if err != nil {
		return err
	}
	return v.redirect(path + "?done=" + string(what))
}

// edited is done for a form that edits.
func (v *visit) edited(err error, path string) error {
	if v.form.Untouched() {
		return v.done(err, path, unchanged)
	}
	return v.done(err, path, saved)
}
