package dashboard

import (
	"crypto/rand"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"doorstep/models"
	"doorstep/ops"
)

const (
	ssoCookie = "doorstep_sso"
	// maxSSONext keeps the state, which holds the page to return to, within what providers and proxies take.
	maxSSONext = 1000
)

// publicAddress returns the URL at which people reach one of the site's paths.
func (v *visit) publicAddress(path string) *url.URL {
	public, _ := url.Parse(v.PublicURL) // the settings have checked it
	return public.ResolveReference(&url.URL{Path: path})
}

// ssoLink leads to the public host, since the provider sends the browser back there and it must bring the cookie.
func (v *visit) ssoLink() string {
	link := v.publicAddress(v.path("sso"))
	if next := v.next(); next != v.root {
		link.RawQuery = url.Values{"next": {next}}.Encode()
	}
	return link.String()
}

func (v *visit) startSSO() error {
	browser := v.http.Cookies(ssoCookie) // kept, so that a sign-in in another tab can still finish
	if !models.IsID(browser) {
		browser = rand.Text()
	}
	next := v.next()
	if len(next) > maxSSONext {
		next = v.root
	}
	callback := v.publicAddress(v.path("sso", "callback"))
	provider, err := v.Service.StartSSO(v, browser, callback.String(), next)
	if err != nil {
		return err
	}
	v.http.Cookie(&fiber.Cookie{
		Name: ssoCookie, Value: browser, Path: v.path("sso"), MaxAge: int(ops.SSOPatience.Seconds()), HTTPOnly: true,
		SameSite: fiber.CookieSameSiteLaxMode, // the browser comes back from another site
		Secure:   callback.Scheme == "https",
	})
	return v.http.Redirect(provider)
}

func (v *visit) finishSSO() error {
	session, next, err := v.Service.FinishSSO(v, ops.SSOCallback{
		Browser: v.http.Cookies(ssoCookie), State: v.form.Get("state"), Code: v.form.Get("code"),
		Error: v.form.Get("error"), ErrorDescription: v.form.Get("error_description"),
	}, v.clientIP())
	v.form.Values = url.Values{"next": {next}}
	if err != nil {
		return err
	}
	v.setCookie(session.Token, session.ExpiresAt)
	return v.redirect(v.next())
}
