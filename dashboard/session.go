package dashboard

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"doorstep/dashboard/ui"
	"doorstep/handlers"
	"doorstep/models"
	"doorstep/ops"
)

func (v *visit) clientIP() string { return handlers.ClientIP(v.http, v.Service) }

// signedIn returns who is signed in to this site. A session of the other site, or of another view, does not count.
func (v *visit) signedIn() (ops.Caller, error) {
	for _, token := range v.sessionTokens() {
		caller, err := v.Service.Session(v, token, v.clientIP())
		switch {
		case errors.Is(err, ops.ErrUnauthenticated):
		case err != nil:
			return ops.Caller{}, err
		case v.isPortal == (caller.AppID != "") && (v.askedView() == "" || v.askedView() == viewOf(caller.Session)):
			return caller, nil
		}
	}
	return ops.Caller{}, ops.ErrUnauthenticated
}

// askToSignIn sends a visitor with no session to sign in, and from there back to their page.
func (v *visit) askToSignIn() error {
	query := url.Values{}
	next := v.hereWithQuery()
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
	v.root = v.rootOf(session)
	v.setSessionCookies(session, session.Token, session.ExpiresAt)
	if v.isFramed() {
		return v.done(nil, v.root, entered)
	}
	return v.redirect(v.root)
}

func (v *visit) signOut() (err error) {
	if v.caller, err = v.signedIn(); err == nil {
		v.root = v.rootOf(v.caller.Session)
		err = v.Service.SignOut(v, v.caller)
	}
	if err != nil && !errors.Is(err, ops.ErrUnauthenticated) {
		return err
	}
	v.setSessionCookies(v.caller.Session, "", time.Unix(1, 0))
	if v.isPortal {
		return v.render(signedOutPage(v))
	}
	return v.http.Redirect(v.path("sign-in"), http.StatusSeeOther)
}
