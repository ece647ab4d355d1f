package dashboard

import (
	"encoding/json/jsontext"

	"doorstep/models"
)

func (v *visit) catalogue() error {
	page, err := v.Service.EventTypes(v, v.caller, v.pageRequest())
	if err != nil {
		return err
	}
	return v.render(cataloguePage(v, page))
}

// editedEntry returns the entry that the form edits, or an empty one if it adds one.
// The form that edits has a type that cannot be edited.
func (v *visit) editedEntry() (*models.EventType, error) {
	if v.form.Get("type") == "" || (v.posted() && v.form.Edited("type")) {
		return &models.EventType{}, nil
	}
	return v.Service.EventType(v, v.caller, v.form.Get("type"))
}

func (v *visit) editEventType() error {
	entry, err := v.editedEntry()
	if err != nil {
		return err
	}
	v.form.Editing = entry.Type != ""
	return v.render(eventTypeFormPage(v, entry))
}

func (v *visit) putEventType() error {
	entry, err := v.editedEntry()
	if err != nil {
		return err
	}
	if v.form.Edited("description") {
		entry.Description = v.form.Get("description")
	}
	if v.form.Edited("example") {
		entry.Example = nil
		if example := v.form.Get("example"); example != "" {
			if entry.Example = jsontext.Value(example); !entry.Example.IsValid(jsontext.AllowDuplicateNames(true)) {
				return models.Invalid("example", "is not valid JSON")
			}
		}
	}
	if entry.Type == "" || !v.form.Untouched() {
		_, err = v.Service.PutEventType(v, v.caller, v.form.Get("type"), entry.EventTypeInfo)
	}
	return v.edited(err, v.path("catalogue"))
}

func (v *visit) deleteEventType() error {
	return v.done(v.Service.DeleteEventType(v, v.caller, v.form.Get("type")), v.path("catalogue"), deleted)
}
