package dashboard

import (
	"github.com/go-json-experiment/json/jsontext"

	"doorstep/models"
)

func (v *visit) catalogue() error {
	page, err := v.Service.EventTypes(v, v.caller, v.pageRequest())
	if err != nil {
		return err
	}
	return v.render(cataloguePage(v, page))
}

func (v *visit) editEventType() (err error) {
	entry := &models.EventType{}
	if eventType := v.form.Get("type"); eventType != "" && !v.posted() {
		if entry, err = v.Service.EventType(v, v.caller, eventType); err != nil {
			return err
		}
	}
	return v.render(eventTypeFormPage(v, entry))
}

func (v *visit) putEventType() error {
	info := models.EventTypeInfo{Description: v.form.Get("description")}
	if example := v.form.Get("example"); example != "" {
		if info.Example = jsontext.Value(example); !info.Example.IsValid(jsontext.AllowDuplicateNames(true)) {
			return models.Invalid("example", "is not valid JSON")
		}
	}
	_, err := v.Service.PutEventType(v, v.caller, v.form.Get("type"), info)
	return v.done(err, v.path("catalogue"), saved)
}

func (v *visit) deleteEventType() error {
	return v.done(v.Service.DeleteEventType(v, v.caller, v.form.Get("type")), v.path("catalogue"), deleted)
}
