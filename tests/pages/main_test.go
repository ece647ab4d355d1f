// Package pages checks the dashboard, the portal and asynqmon from outside: over plain HTTP, and in Chromium.
package pages

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestMain(m *testing.M) { h.Main(m) }

// A visitor is a browser without JavaScript: it keeps cookies and follows redirects.
type visitor struct {
	t      *testing.T
	base   string
	client *http.Client
	header http.Header
}

// A page is what a visitor got in the end.
type page struct {
	*goquery.Document
	visitor *visitor
	status  int
	header  http.Header
	url     *url.URL
	body    string
}

func newVisitor(t *testing.T, base string) *visitor {
	t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	return &visitor{t: t, base: base, client: &http.Client{Jar: jar, Timeout: h.Patience}, header: http.Header{}}
}

func signedIn(t *testing.T, base, key string) *visitor {
	t.Helper()
	v := newVisitor(t, base)
	require.Equal(t, "/dashboard", v.signIn(key).ok().url.Path)
	return v
}

func (v *visitor) signIn(key string) *page {
	return v.get("/dashboard").submit("/sign-in", "key", key)
}

// viewPath matches the start of the addresses that a portal link leads to.
const viewPath = `/portal/v/\w+`

func portalLink(app *h.App, fields ...h.JSON) string {
	return h.Decode[struct{ URL string }](app.Post("/portal-links", h.JSON{}.With(fields...)), http.StatusCreated).URL
}

func inPortal(t *testing.T, base string, app *h.App) *visitor {
	t.Helper()
	v := newVisitor(t, base)
	v.follow(portalLink(app))
	return v
}

func (v *visitor) follow(link string) *page {
	v.t.Helper()
	return v.get(strings.TrimPrefix(link, v.base)).ok()
}

func (v *visitor) do(method, path, body string) *page {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, strings.NewReader(body))
	require.NoError(v.t, err)
	request.Header = v.header.Clone()
	if !strings.HasPrefix(body, "{") {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := v.client.Do(request)
	require.NoError(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)
	document, err := goquery.NewDocumentFromReader(strings.NewReader(string(text)))
	require.NoError(v.t, err)
	return &page{Document: document, visitor: v, status: response.StatusCode, header: response.Header, url: response.Request.URL, body: string(text)}
}

func (v *visitor) get(path string) *page { return v.do(http.MethodGet, path, "") }

func (p *page) expect(status int) *page {
	p.visitor.t.Helper()
	require.Equal(p.visitor.t, status, p.status, "%s: %.600s", p.url, p.text())
	return p
}

func (p *page) ok() *page {
	p.visitor.t.Helper()
	return p.expect(http.StatusOK)
}

// text returns what the page says, in one line.
func (p *page) text() string { return strings.Join(strings.Fields(p.Find("body").Text()), " ") }

func (p *page) says(phrases ...string) *page {
	p.visitor.t.Helper()
	for _, phrase := range phrases {
		require.Contains(p.visitor.t, p.text(), phrase)
	}
	return p
}

// submit sends the first form whose action ends so, as it stands but for the pairs of name and value.
func (p *page) submit(action string, pairs ...string) *page {
	p.visitor.t.Helper()
	form := p.Find(`form[action$="` + action + `"]`).First()
	require.Equal(p.visitor.t, 1, form.Length(), "%s has no form for %s", p.url, action)
	values := url.Values{}
	form.Find("input:not([type=checkbox]), input[checked], select, textarea").Each(func(_ int, field *goquery.Selection) {
		value := field.AttrOr("value", field.Text())
		if field.Is("select") {
			value = field.Find("option[selected]").AttrOr("value", field.Find("option").AttrOr("value", ""))
		}
		values.Add(field.AttrOr("name", ""), value)
	})
	for pair := range slices.Chunk(pairs, 2) {
		require.Positive(p.visitor.t, form.Find(`[name="`+pair[0]+`"]`).Length(), "the form has no field %s", pair[0])
		values.Set(pair[0], pair[1])
	}
	if form.AttrOr("method", "get") == "get" {
		return p.visitor.get(form.AttrOr("action", "") + "?" + values.Encode())
	}
	return p.visitor.do(http.MethodPost, form.AttrOr("action", ""), values.Encode())
}

// fault returns the error beside a field.
func (p *page) fault(name string) string { return p.Find(`[id="` + name + `-notes"] .fault`).Text() }

func (p *page) value(name string) string { return p.Find(`[name="`+name+`"]`).AttrOr("value", "") }

func (p *page) secret() string { return p.Find("#shown-once").Text() }

// events returns the ids in a list of deliveries.
func (p *page) events() []string {
	return p.Find(".events small.code").Map(func(_ int, id *goquery.Selection) string { return id.Text() })
}

// await reloads a page until it says something.
func (v *visitor) await(path, phrase string) (p *page) {
	v.t.Helper()
	h.Eventually(v.t, path+" to say "+phrase, func() bool {
		p = v.get(path).ok()
		return strings.Contains(p.text(), phrase)
	})
	return p
}

func tagged(tags ...string) h.JSON { return h.JSON{"tags": tags} }
