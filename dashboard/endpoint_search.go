package dashboard

import "doorstep/models"

// mostNamesakes is how many endpoints with one id are offered.
const mostNamesakes = models.DefaultPageSize

// goToEndpoint leads to where link says for the endpoint with an id. If several apps have one, it asks which.
func (v *visit) goToEndpoint(id string, link func(appID string) string) error {
	found, err := v.Service.EndpointsWithID(v, v.caller, id, mostNamesakes+1)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return models.NotFound("endpoint", id)
	case len(found) == 1:
		return v.redirect(link(found[0].AppID))
	}
	return v.render(namesakesPage(v, id, found, link))
}
