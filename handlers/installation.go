package handlers

import (
	"doorstep/models"
	"doorstep/ops"
)

type usagePage struct {
	models.UsageFilter
	models.PageRequest
}

func (a *api) installationRoutes() {
	const tag = "Installation"

	add(a, route{id: "getInstallation", at: "GET /v1/installation", action: ops.ReadOrgs, tag: tag, summary: "Read whether all deliveries are paused"},
		func(c call, _ *none, _ none) (models.Installation, error) { return a.ops.Installation(c, c.caller) })

	add(a, route{id: "updateInstallation", at: "PATCH /v1/installation", action: ops.Administer, tag: tag, summary: "Pause all deliveries, or resume them"},
		func(c call, _ *none, body models.InstallationChange) (models.Installation, error) {
			return a.ops.UpdateInstallation(c, c.caller, body)
		})

	add(a, route{id: "listUsage", at: "GET /v1/usage", action: ops.Administer, tag: tag, summary: "List what each organisation used, by day or month"},
		func(c call, p *usagePage, _ none) (models.Page[models.UsageRow], error) {
			return a.ops.Usage(c, c.caller, p.UsageFilter, p.PageRequest)
		})
}
