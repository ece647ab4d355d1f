package handlers

import (
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

func (a *api) portalRoutes() {
	add(a, route{id: "createPortalLink", at: "POST /v1/apps/{app}/portal-links", action: ops.Provision, status: http.StatusCreated,
		tag: "Portal", summary: "Create a link that signs the app's customer in to the portal"},
		func(c call, p *InApp, body models.NewPortalLink) (*models.PortalLink, error) {
			return a.ops.CreatePortalLink(c, c.caller, p.App, body)
		})
}
