package dashboard

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/gofiber/fiber/v2"

	"doorstep/models"
)

// A view is the portal as one kind of link shows it: its app, its actor and its options. Each has addresses and a
// cookie of its own, under /portal/v/{view}, so that no tab or frame ever acts with the rights of another.
// Links that are alike share a view, and so cookies do not pile up. Its name is no secret, and grants nothing.
const viewPrefix = "/v/"

type viewKey struct{}

func viewOf(session *models.Pass) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %q %q",
		session.AppID, session.Actor.ID, session.Actor.Name, session.ReadOnly, session.ReturnURL, session.Theme))
	return hex.EncodeToString(sum[:6])
}

func (s *site) viewRoot(view string) string { return s.home() + viewPrefix + view }

// rootOf returns the start of a session's addresses.
func (s *site) rootOf(session *models.Pass) string {
	if s.isPortal {
		return s.viewRoot(viewOf(session))
	}
	return s.home()
}

// takeView takes the view out of a request's path, so that the routes need not know of it.
func (s *site) takeView(c *fiber.Ctx) error {
	rest := strings.TrimPrefix(c.Path(), s.mount+viewPrefix)
	if view, _, _ := strings.Cut(rest, "/"); models.IsID(view) {
		c.Locals(viewKey{}, view)
		c.Path(s.mount + strings.TrimPrefix(rest, view))
	}
	return c.Next()
}

// askedView returns the view that the request's address names, if any.
func (v *visit) askedView() string {
	view, _ := v.http.Locals(viewKey{}).(string)
	return view
}

// ownAddress returns what the script should put in the address bar, if that is not what was asked for.
func (v *visit) ownAddress(f frame) string {
	switch {
	case v.posted():
		return f.self
	case v.askedView() == "" && v.root != v.home():
		return v.hereWithQuery()
	}
	return ""
}

// portalOptions returns those of the visitor's link, or none.
func (v *visit) portalOptions() models.PortalOptions {
	if v.caller.Session == nil {
		return models.PortalOptions{}
	}
	return v.caller.Session.PortalOptions
}
