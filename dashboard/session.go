package dashboard

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/gofiber/fiber/v2"

	"doorstep/dashboard/ui"
	"doorstep/handlers"
	"doorstep/models"
	"doorstep/ops"
)

func (v *visit) clientIP() string { return handlers.ClientIP(v.http, v.Service) }

// askToSignIn sends a visitor with no session to sign in, and from there back to their page.
func (v *visit) askToSignIn() error {
	query := url.Values{}
	next := v.http.OriginalURL()
	if v.posted() {
		next = v.form.Get(ui.PageField)
		query.Set("interrupted", "true")
	}
	if next != "" && next != v.root {
		query.Set("next", next)
	}
	return v.redirect(strings.TrimSuffix(v.path("sign-in")+"?"+query.Encode(), "?"))
}

func (v *visit) signInForm() error { return v.render(signInPage(v)) }

func (v *visit) signIn() error {
	session, err := v.Service.SignIn(v, v.form.Get("key"), v.clientIP())
	if refusal, ok := errors.AsType[*models.Error](err); ok {
		beside := *refusal
		if beside.Field = "key"; errors.Is(err, ops.ErrUnauthenticated) {
			beside.Detail = "that key is not valid, or has been revoked or has expired"
		}
		return &beside
	} else if err != nil {
		return err
	}
	v.setCookie(session.Token, session.ExpiresAt)
	return v.redirect(v.next())
}

// next returns the page that was asked for before signing in, if it is one of this site's.
func (v *visit) next() string {
	next := v.form.Get("next")
	if rest, ok := strings.CutPrefix(next, v.root); ok && strings.IndexAny(rest, "/?") == 0 && !strings.ContainsFunc(rest, unicode.IsControl) {
		return next
	}
	return v.root
}

// followLink swaps a link's token for a cookie, and takes the token out of the address bar.
func (v *visit) followLink() error {
	session, err := v.Service.FollowLink(v, v.form.Get("token"), v.clientIP())
	if errors.Is(err, ops.ErrUnauthenticated) || (err == nil && v.isPortal != (session.AppID != "")) {
		if !v.isPortal {
			return v.redirect(v.path("sign-in"))
		}
		return ops.ErrUnauthenticated
	} else if err != nil {
		return err
	}
	v.setCookie(session.Token, session.ExpiresAt)
	return v.redirect(v.root)
}

func (v *visit) signOut() error {
	if err := v.Service.SignOut(v, v.http.Cookies(v.cookie), v.clientIP()); err != nil {
		return err
	}
	v.setCookie("", time.Unix(1, 0))
	if v.isPortal {
		return v.render(signedOutPage(v))
	}
	return v.http.Redirect(v.path("sign-in"), http.StatusSeeOther)
}

// setCookie is Lax, since links to these pages are followed from the operator's product, from mail and from tickets.
func (v *visit) setCookie(token string, expires time.Time) {
	v.http.Cookie(&fiber.Cookie{
		Name: v.cookie, Value: token, Path: v.root, Expires: expires.Add(time.Second), HTTPOnly: true, SameSite: fiber.CookieSameSiteLaxMode,
		Secure: strings.HasPrefix(v.PublicURL, "https:") || v.http.Secure(),
	})
}
