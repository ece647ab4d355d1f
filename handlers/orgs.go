package handlers

import (
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

type orgPage struct {
	InOrg
	models.PageRequest
}

func (a *api) orgRoutes() {
	const orgs, apps = "Organisations", "Apps"
	taken := []int{http.StatusConflict}

	add(a, route{id: "createOrg", at: "POST /v1/orgs", action: ops.Provision, status: http.StatusCreated, errors: taken,
		tag: orgs, summary: "Create an organisation, and an app with the same id"},
		func(c call, _ *none, body models.NewOrg) (*models.Org, error) {
			return a.ops.CreateOrg(c, c.caller, body)
		})

	addPut(a, route{id: "putOrg", at: "PUT /v1/orgs/{org}", action: ops.Provision, errors: taken,
		tag: orgs, summary: "Create an organisation with this id, or change it"},
		func(c call, p *InOrg, body models.NewOrg) (*models.Org, bool, error) {
			return a.ops.PutOrg(c, c.caller, p.Org, body)
		})

	add(a, route{id: "listOrgs", at: "GET /v1/orgs", action: ops.ReadOrgs, tag: orgs, summary: "List organisations"},
		func(c call, p *models.PageRequest, _ none) (models.Page[*models.Org], error) {
			return a.ops.Orgs(c, c.caller, *p)
		})

	add(a, route{id: "getOrg", at: "GET /v1/orgs/{org}", action: ops.ReadOrgs, tag: orgs, summary: "Read an organisation, with its limits and their use"},
		func(c call, p *InOrg, _ none) (*models.Org, error) { return a.ops.Org(c, c.caller, p.Org) })

	add(a, route{id: "updateOrg", at: "PATCH /v1/orgs/{org}", action: ops.Provision, tag: orgs, summary: "Change an organisation"},
		func(c call, p *InOrg, body models.OrgChange) (*models.Org, error) {
			return a.ops.UpdateOrg(c, c.caller, p.Org, body)
		})

	addDelete(a, route{id: "deleteOrg", at: "DELETE /v1/orgs/{org}", action: ops.Provision, tag: orgs, summary: "Delete an organisation and all that it has"},
		func(c call, p *InOrg) error { return a.ops.DeleteOrg(c, c.caller, p.Org) })

	add(a, route{id: "listNotifications", at: "GET /v1/orgs/{org}/notifications", action: ops.ReadOrgs, tag: orgs, summary: "List notifications, newest first"},
		func(c call, p *orgPage, _ none) (models.Page[*models.Notification], error) {
			return a.ops.Notifications(c, c.caller, p.Org, p.PageRequest)
		})

	add(a, route{id: "createApp", at: "POST /v1/orgs/{org}/apps", action: ops.Provision, status: http.StatusCreated, errors: taken, tag: apps, summary: "Create an app"},
		func(c call, p *InOrg, body models.NewApp) (*models.App, error) {
			return a.ops.CreateApp(c, c.caller, p.Org, body)
		})

	add(a, route{id: "listApps", at: "GET /v1/orgs/{org}/apps", action: ops.ReadOrgs, tag: apps, summary: "List an organisation's apps"},
		func(c call, p *orgPage, _ none) (models.Page[*models.App], error) {
			return a.ops.Apps(c, c.caller, p.Org, p.PageRequest)
		})

	add(a, route{id: "getApp", at: "GET /v1/apps/{app}", action: ops.ReadEndpoints, tag: apps, summary: "Read an app"},
		func(c call, p *InApp, _ none) (*models.App, error) { return a.ops.App(c, c.caller, p.App) })

	add(a, route{id: "updateApp", at: "PATCH /v1/apps/{app}", action: ops.Provision, tag: apps, summary: "Rename an app"},
		func(c call, p *InApp, body models.AppChange) (*models.App, error) {
			return a.ops.UpdateApp(c, c.caller, p.App, body)
		})

	addDelete(a, route{id: "deleteApp", at: "DELETE /v1/apps/{app}", action: ops.Provision, tag: apps, summary: "Delete an app with its keys, endpoints and events"},
		func(c call, p *InApp) error { return a.ops.DeleteApp(c, c.caller, p.App) })
}
