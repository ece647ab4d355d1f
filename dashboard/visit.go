package dashboard

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/gofiber/fiber/v2"

	"doorstep/dashboard/ui"
	"doorstep/models"
	"doorstep/ops"
)

// A visit is one request for a page.
type visit struct {
	context.Context
	*site
	http   *fiber.Ctx
	caller ops.Caller
	// root starts the address of every page that this one leads to.
	root string
	// endTurn is set once the caller has asked for a turn.
	endTurn func()
	// organisation is the one in the path.
	organisation *models.Org
	// app is the one in the path or, in the portal, the customer's.
	app *models.App
	// subjectEndpoint is the one in the path, or the one that has just been created.
	subjectEndpoint *models.Endpoint
	installation    models.Installation
	// form holds the body of a POST, or else the query.
	form ui.Form
	// secret is a credential that this response shows for the only time.
	secret string
}

// admit applies a route's access rule, and reads what every page needs.
func (v *visit) admit(r route) (err error) {
	if err := v.checkOrigin(v.http); err != nil {
		return err
	}
	encoded := v.http.Request().URI().QueryString()
	if v.posted() {
		encoded = v.http.Body()
	}
	v.form.Values, _ = url.ParseQuery(string(encoded)) // it keeps the pairs that are well formed
	if r.action == anyone {
		return nil
	}
	if v.caller, err = v.signedIn(); err != nil {
		return err
	}
	v.root = v.rootOf(v.caller.Session)
	if err := v.readPause(); err != nil {
		return err
	}
	appID := v.http.Params("app", v.caller.AppID)
	if err := v.caller.May(r.action, appID); err != nil {
		return err
	}
	if v.caller, v.endTurn, err = v.Service.TakeTurn(v, v.caller, r.action); err != nil {
		return err
	}
	if err := v.readSubject(appID); err != nil {
		return err
	}
	return v.checkSubject()
}

// end gives up what admit took.
func (v *visit) end() {
	if v.endTurn != nil {
		v.endTurn()
	}
}

func (v *visit) posted() bool { return v.http.Method() == http.MethodPost }

func (v *visit) may(action ops.Action) bool { return v.caller.May(action, "") == nil }

func (v *visit) render(page templ.Component) error {
	ctx := ui.WithFraming(v, v.isFramed())
	if v.form.Refusal != nil {
		// The refusal heads the page and names a field by its label, which the form learns further down.
		if err := page.Render(ctx, io.Discard); err != nil {
			return err
		}
	}
	v.http.Response().ResetBody()
	v.http.Type("html", "utf-8")
	return page.Render(ctx, v.http)
}

// reveal has the page that follows show a credential, with its forms empty again.
func (v *visit) reveal(secret string) {
	v.secret = secret
	v.form.Values = nil
}

func (v *visit) redirect(path string) error { return v.http.Redirect(path, http.StatusSeeOther) }

// refuse makes the page that follows show why a form was refused.
func (v *visit) refuse(refusal *models.Error) {
	v.form.Refusal = refusal
	v.http.Status(refusal.Status)
	if refusal.RetryAfter > 0 {
		v.http.Set(fiber.HeaderRetryAfter, strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
	}
}

func (v *visit) fail(err error) error {
	if errors.Is(err, ops.ErrUnauthenticated) && !v.isPortal {
		return v.askToSignIn()
	}
	refusal := v.Service.Explain(err)
	v.refuse(refusal)
	v.form.Refusal = nil
	return v.render(errorPage(v, refusal))
}

func (v *visit) notFound() error { return models.NotFound("page", v.base.Address(v.http.Path())) }

// path returns the address of a page of this site. Ids need no escaping, but for one.
func (v *visit) path(parts ...string) string {
	all := append([]string{v.root}, parts...)
	if len(parts) > 3 && parts[2] == "endpoints" && parts[3] == "new" {
		all[4] = endpointNamedNew
	}
	return strings.Join(all, "/")
}

// here is the address of this page, with no query.
func (v *visit) here() string { return v.root + strings.TrimPrefix(v.http.Path(), v.mount) }

// hereWithQuery also has the query that was sent.
func (v *visit) hereWithQuery() string {
	return strings.TrimSuffix(v.here()+"?"+string(v.http.Request().URI().QueryString()), "?")
}

func (v *visit) appPath(parts ...string) string {
	return v.path(append([]string{"apps", v.app.ID}, parts...)...)
}

// with returns this page's address with one parameter changed, from its first page unless that is the cursor.
func (v *visit) with(path, name, value string) string {
	query := url.Values{}
	if !v.posted() {
		maps.Copy(query, v.form.Values)
	}
	query.Del("cursor")
	query.Del("done")
	query.Set(name, value)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func (v *visit) pageRequest() models.PageRequest {
	limit, _ := strconv.Atoi(v.form.Get("limit")) // anything else is the default
	return models.PageRequest{Limit: limit, Cursor: v.form.Get("cursor")}
}

// span returns the one that was asked for, or else an hour.
func (v *visit) span() models.Span {
	return models.Spans[max(0, slices.IndexFunc(models.Spans, func(s models.Span) bool { return s.Name == v.form.Get("span") }))]
}

// number reads a field that holds a whole number, or nil if it is empty.
func (v *visit) number(name string) (*int, error) {
	if v.form.Get(name) == "" {
		return nil, nil
	}
	n, err := strconv.Atoi(strings.ReplaceAll(v.form.Get(name), ",", ""))
	if err != nil {
		return nil, models.Invalid(name, "must be a whole number")
	}
	return &n, nil
}
