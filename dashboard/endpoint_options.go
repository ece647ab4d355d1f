package dashboard

import (
	"doorstep/models"
)

func (f endpointForm) hasOptions() bool {
	return f.Ordered || f.PerMinute != nil || f.OAuth2 != nil || f.TLS != nil || f.Expressions != models.Expressions{}
}

// readOptions adds what was edited under More options to a change.
func (v *visit) readOptions(change *models.EndpointChange) (err error) {
	change.Filter = v.editedExpression("filter")
	change.Transform = v.editedExpression("transform")
	if v.form.Edited("ordered") {
		change.Ordered.Set(v.form.Get("ordered") == "true")
	}
	v.readAuth(change)
	change.PerMinute, err = v.limit("per_minute")
	return err
}
