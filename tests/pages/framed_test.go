package pages

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// fitsItsFrame holds once the parent has followed the content's height.
const fitsItsFrame = `innerHeight === Math.ceil(document.body.getBoundingClientRect().height)`

const productsPage = `<!doctype html><meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<body style="color-scheme: %[1]s; margin: 0; font: 15px system-ui; background: light-dark(#fbfaf7, #15171c); color: CanvasText">
<header style="padding: 16px; border-bottom: 1px solid #8884"><b>Ledgerly</b> · Invoices · Customers · Settings</header>
<main style="max-width: 1140px; margin: auto; padding: 0 12px 40px"><h2 style="margin-left: 4px">Webhooks</h2>%[2]s</main>
<script>window.heard = []; addEventListener("message", ({ data }) => heard.push(data.type));</script>`

// A product embeds the portal with the manual's lines. It answers as two sites, of which one is listed.
type product struct {
	server           proxied
	app              *h.App
	listed, unlisted string
	links            atomic.Int32
}

func newProduct(t *testing.T) *product {
	t.Helper()
	routes := http.NewServeMux()
	site := httptest.NewTLSServer(routes)
	t.Cleanup(site.Close)
	p := &product{
		listed:   strings.Replace(site.URL, "127.0.0.1", "product.test", 1),
		unlisted: strings.Replace(site.URL, "127.0.0.1", "elsewhere.test", 1),
	}
	p.server = serveUnderAPath(t, h.Env{
		"DOORSTEP_PORTAL_FRAME_ANCESTORS": "https://other.example," + p.listed, "DOORSTEP_BRAND_COLOR": "0f766e",
	})
	p.app = p.server.NewApp(h.Retries())
	embedding := inTheManual(t, "html")
	routes.HandleFunc("GET /{theme}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, productsPage, html.EscapeString(r.PathValue("theme")), embedding)
	})
	routes.HandleFunc("POST /portal-link", func(w http.ResponseWriter, r *http.Request) {
		p.links.Add(1)
		link, err := p.app.Try(http.MethodPost, "/portal-links", h.JSON{"theme": filepath.Base(r.Referer()), "return_url": p.listed})
		if assert.NoError(t, err) {
			_, _ = w.Write(link.Body)
		}
	})
	return p
}

// browse starts a browser whose user has chosen to block third-party cookies.
func (p *product) browse(t *testing.T, expected ...string) *browser {
	t.Helper()
	profile := h.TempDir(t)
	require.NoError(t, os.Mkdir(filepath.Join(profile, "Default"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(profile, "Default", "Preferences"), []byte(`{"profile":{"cookie_controls_mode":1}}`), 0o600))
	return startBrowser(t, []string{p.listed, p.unlisted, p.server.public}, expected, ownCertificates, chromedp.UserDataDir(profile),
		chromedp.Flag("disable-site-isolation-trials", true)) // so that the frame's console and requests are watched too
}

// download presses Download, and returns what was saved.
func (b *browser) download() (content string) {
	b.t.Helper()
	dir := h.TempDir(b.t)
	_, err := chromedp.Call(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	require.NoError(b.t, err)
	b.press("Download")
	h.Eventually(b.t, "the download", func() bool {
		if files, _ := filepath.Glob(filepath.Join(dir, "*.json")); len(files) > 0 {
			saved, _ := os.ReadFile(files[0]) // it may be about to be replaced
			content = string(saved)
		}
		return content != ""
	})
	return content
}

func TestInABrowserAnotherSiteFramesThePortal(t *testing.T) {
	t.Parallel()
	p := newProduct(t)
	b := p.browse(t, "status of 401", "status of 403", "frame-ancestors")
	frame := b.frame()
	b.open("/dark")
	frame.sees("No endpoints yet")
	assert.Equal(t, "kept=1", frame.read(`document.cookie = "blocked=1; SameSite=None; Secure",
		document.cookie = "kept=1; SameSite=None; Secure; Partitioned", document.cookie`), "third-party cookies are blocked")
	assert.Equal(t, "dark", frame.read(`getComputedStyle(document.documentElement).colorScheme`))
	assert.NotRegexp(t, "Sign out|Back to", frame.read("document.body.innerText"))

	addTestAndResend(frame, p.app)
	assert.Contains(t, frame.download(), `{"total":42}`)

	// At the foot of a tall page a dialog opens within sight, and the next page starts within sight.
	frame.click(`document.querySelector("h2 a.url")`)
	frame.press("Rotate the secret")
	frame.until(`document.activeElement.innerText === "Cancel"`)
	endpoint := frame.read(`location.href`)
	frame.until(`Math.abs(document.activeElement.getBoundingClientRect().y - document.querySelector("[popovertarget=rotate]").getBoundingClientRect().y) < 400`)
	frame.press("Rotate")
	frame.sees("Copy the signing secret now")
	b.until(`document.querySelector("iframe").getBoundingClientRect().top > -1`)
	frame.press("Feed keys")
	frame.sees("No feed keys yet")
	frame.until(fitsItsFrame) // it shrinks too

	// A link that runs out is replaced: by the page's own clock, or else on its next request.
	db := p.server.Deployment.Postgres()
	for i, left := range []string{"1 s", "-1 s"} {
		_, err := db.Exec(t.Context(), "UPDATE doorstep.passes SET expires_at = now() + $1::text::interval", left)
		require.NoError(t, err)
		frame.read(`location.pathname += "/"`)
		h.Eventually(t, "another link", func() bool { return int(p.links.Load()) == i+2 })
		frame.until(`document.querySelector("h1").innerText === "Endpoints"`)
	}

	// The listed site's form goes with the frame's own cookie, and is refused all the same.
	post := `(form => (document.body.append(form), form.submit(), ""))(
		Object.assign(document.createElement("form"), { method: "post", target: "webhooks", action: "` + endpoint + `/delete" }))`
	frame.read(`window.name = "webhooks"`)
	b.read(post)
	frame.sees("came from another site")

	const refused = `location.protocol === "chrome-error:"`
	b.read(`document.querySelector("iframe").src = "` + p.server.public + `/dashboard"`)
	frame.until(refused)

	run(b, "open a site that is not listed", chromedp.Navigate(p.unlisted+"/light"))
	frame.until(refused)
	assert.Empty(t, b.read("heard.join()"))
	b.read(strings.Replace(post, `"webhooks"`, `"_self"`, 1))
	b.sees("came from another site")
	assert.Len(t, h.List[h.Endpoint](p.app.Client, "/webhook-endpoints"), 1)
}

func TestOnlyAFramedPortalHasThePartitionedCookie(t *testing.T) {
	t.Parallel()
	const listed = "https://app.example.com"
	framable, closed := h.Serve(t, h.Env{"DOORSTEP_PORTAL_FRAME_ANCESTORS": listed}), h.Shared(t)
	asked := func(server *h.Server, destination string) *visitor {
		v := newVisitor(t, server.URL)
		v.header.Set("Sec-Fetch-Dest", destination)
		v.client.Jar = nil
		v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		return v
	}
	enter := func(server *h.Server, destination string) *page {
		return asked(server, destination).get(strings.TrimPrefix(portalLink(server.NewApp()), server.URL))
	}
	framed := enter(framable, "iframe")
	for name, c := range map[string]struct {
		*page
		cookie, ancestors, frameOptions string
	}{
		"framed":         {framed, "; HttpOnly; Secure; SameSite=None; Partitioned", listed, ""},
		"in a tab":       {enter(framable, "document"), "; HttpOnly; SameSite=Lax", listed, ""},
		"nothing listed": {enter(closed, "iframe"), "; HttpOnly; SameSite=Lax", "'none'", "DENY"},
		"the dashboard":  {asked(framable, "iframe").do(http.MethodPost, "/dashboard/sign-in", "key="+h.AdminKey), "; HttpOnly; SameSite=Lax", "'none'", "DENY"},
	} {
		require.NotEmpty(t, c.header.Values("Set-Cookie"), name)
		for _, cookie := range c.header.Values("Set-Cookie") {
			assert.Regexp(t, "GMT"+c.cookie+"$", cookie, name)
		}
		assert.Regexp(t, "frame-ancestors "+c.ancestors+"$", c.header.Get("Content-Security-Policy"), name)
		assert.Equal(t, c.frameOptions, c.header.Get("X-Frame-Options"), name)
	}

	// A browser that keeps no cookie must not have its parent fetch links for ever.
	blocked := framed.visitor.get(framed.header.Get("Location")).expect(http.StatusUnauthorized).says("This browser blocks")
	assert.Equal(t, "blocked", blocked.Find("[data-tell]").AttrOr("data-tell", ""))
}

func TestScreenshotsOfTheFrame(t *testing.T) {
	if *screenshots == "" {
		t.Skip("make screenshot runs this")
	}
	require.NoError(t, os.MkdirAll(*screenshots, 0o750))
	p := newProduct(t)
	p.app.AddEndpoint(h.NewReceiver(t).URL+"/webhooks/orders", h.JSON{"description": "Order system"})
	p.app.WaitStatus(p.app.Publish("invoice.paid", `{}`), "delivered")
	b := p.browse(t)
	frame := b.frame()
	for _, theme := range []string{"light", "dark"} {
		for width, pixels := range map[string]int64{"wide": 1280, "narrow": 390} {
			take := func(name string) {
				frame.until(fitsItsFrame)
				file := filepath.Join(*screenshots, fmt.Sprintf("framed-%s-%s-%s.png", name, width, theme))
				require.NoError(t, os.WriteFile(file, run(b, "photograph "+name, chromedp.CaptureScreenshot()), 0o600))
			}
			run(b, "size the window", chromedp.EmulateViewport(pixels, 720))
			b.open("/" + theme)
			frame.sees("Order system")
			take("endpoints")
			frame.click(`document.querySelector(".row-link")`)
			frame.sees("Latest deliveries")
			take("endpoint")
			frame.press("Rotate the secret")
			frame.until(`document.querySelector(":popover-open")`)
			take("question")
		}
	}
}
