package handlers

import (
	"net/http"

	"doorstep/models"
	"doorstep/ops"
)

type atKey struct {
	ID string `path:"id"`
}

func (a *api) keyRoutes() {
	const tag = "Keys"

	add(a, route{id: "createKey", at: "POST /v1/keys", action: ops.Administer, status: http.StatusCreated, tag: tag, summary: "Create a key, which is shown once"},
		func(c call, _ *none, body models.NewKey) (*models.Key, error) {
			return a.ops.CreateKey(c, c.caller, body)
		})

	add(a, route{id: "listKeys", at: "GET /v1/keys", action: ops.Administer, tag: tag, summary: "List keys"},
		func(c call, p *models.PageRequest, _ none) (models.Page[*models.Key], error) {
			return a.ops.Keys(c, c.caller, *p)
		})

	addDelete(a, route{id: "deleteKey", at: "DELETE /v1/keys/{id}", action: ops.Administer, tag: tag, summary: "Revoke a key"},
		func(c call, p *atKey) error { return a.ops.DeleteKey(c, c.caller, p.ID) })
}
