package dashboard

import (
	"cmp"
	"errors"

	"doorstep/models"
	"doorstep/ops"
)

// recentChanges is how much of its history an endpoint's page shows.
const recentChanges = 5

func (v *visit) auditLog() error {
	v.form.Values = filledFields(v.http)
	var query struct {
		models.AuditFilter
		models.PageRequest
	}
	var page ops.AuditPage
	err := v.readQuery(&query, "since", "until")
	if err == nil {
		page, err = v.Service.AuditLog(v, v.caller, query.AuditFilter, query.PageRequest)
	}
	if refusal, ok := errors.AsType[*models.Error](err); ok && refusal.Field != "" {
		v.refuse(refusal)
	} else if err != nil {
		return err
	}
	return v.render(auditPage(v, page, query.AuditFilter != models.AuditFilter{}))
}

func (v *visit) appHistory() error {
	page, err := v.Service.AppHistory(v, v.caller, v.app.ID, v.pageRequest())
	if err != nil {
		return err
	}
	return v.render(historyPage(v, page, v.appPath("audit"), "Who changed what in "+v.app.Name+", newest first."))
}

func (v *visit) endpointHistory() error {
	page, err := v.Service.EndpointHistory(v, v.caller, v.app.ID, v.endpointID(), v.pageRequest())
	if err != nil {
		return err
	}
	return v.render(historyPage(v, page, v.endpointPath()+"/audit", "Who changed the endpoint "+v.endpointID()+", newest first."))
}

// actorName gives Doorstep's own changes the operator's brand in the portal.
func (v *visit) actorName(actor models.Actor) string {
	if v.isPortal && actor.Kind == models.ActorSystem {
		return v.name + " (automatic)"
	}
	return cmp.Or(actor.Name, actor.ID)
}
