package dashboard

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"doorstep/models"
)

// mostCookies is how many of a site's a browser can send at once: for two paths, each partitioned and not.
const mostCookies = 4

// sessionTokens returns the values of the site's cookies. A browser puts first the one with the longest path.
func (v *visit) sessionTokens() (tokens []string) {
	for name, value := range v.http.Request().Header.Cookies() {
		if string(name) == v.cookie && len(tokens) < mostCookies && !slices.Contains(tokens, string(value)) {
			tokens = append(tokens, string(value))
		}
	}
	return tokens
}

// setCookie covers the pages under the visit's root.
func (v *visit) setCookie(token string, expires time.Time) { v.setCookieAt(v.root, token, expires) }

// setSessionCookies also covers the portal's addresses that name no view, such as one in a ticket. They lead to
// the link that was followed last, or the last of the app that they name.
func (v *visit) setSessionCookies(session *models.Pass, token string, expires time.Time) {
	v.setCookie(token, expires)
	if v.isPortal && session != nil {
		v.setCookieAt(v.home(), token, expires)
		v.setCookieAt(v.home()+"/apps/"+session.AppID, token, expires)
	}
}

// setCookieAt is Lax, since links to these pages are followed from the operator's product, from mail and from tickets.
// In another site's frame a browser keeps only a partitioned cookie.
func (v *visit) setCookieAt(path, token string, expires time.Time) {
	cookie := http.Cookie{ //nolint:gosec // It is Secure wherever there is HTTPS.
		Name: v.cookie, Value: token, Path: path, Expires: expires.Add(time.Second),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(v.PublicURL, "https:") || v.http.Secure(),
	}
	if v.isFramed() {
		cookie.SameSite, cookie.Secure, cookie.Partitioned = http.SameSiteNoneMode, true, true
	}
	// Fiber's own Cookie knows no Partitioned, and keeps one cookie for each name.
	v.http.Response().Header.Add(fiber.HeaderSetCookie, cookie.String())
}
