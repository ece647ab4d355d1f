package pages

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func TestInABrowserThePagesWorkBehindNginxWithHTTPS(t *testing.T) {
	t.Parallel()
	certificate := h.NewAuthority(t).Issue("127.0.0.1")
	addr := h.FreeAddr()
	server := h.Serve(t, h.Env{"DOORSTEP_PUBLIC_URL": "https://" + addr})
	// The barest proxy: it passes on neither the public host nor the scheme.
	proxy := h.StartNginx(t, h.NginxOptions{
		Certificate: certificate, Addr: addr, Directives: "location / { proxy_pass " + server.URL + "; }",
	})
	app := server.NewApp()

	b := newBrowser(t, "https:/", "status of 403") // which lets it request any HTTPS origin on loopback
	b.base = proxy.URL
	_, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	require.NoError(t, err)

	useSite := func(root string) {
		endpoints := root + "/apps/" + app.ID + "/endpoints"
		jar, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{URLs: []string{proxy.URL + root}})
		require.NoError(t, err)
		require.NotEmpty(t, jar.Cookies)
		for _, cookie := range jar.Cookies {
			assert.True(t, cookie.Secure && cookie.HTTPOnly, cookie.Name)
		}

		b.open(endpoints + "/new")
		b.fill("url", h.NewReceiver(t).URL)
		b.press("Create the endpoint")
		b.sees("Copy the signing secret now")
		created := b.read("location.href")
		require.True(t, strings.HasPrefix(created, proxy.URL+endpoints+"/ep_"), created)

		// Another port is another origin of the same site, so the browser does send the cookie.
		form := fmt.Sprintf(`<link rel=icon href=data:,><form method=post action=%s/delete><button>Go</button></form>`, created)
		other := h.StartNginx(t, h.NginxOptions{
			Certificate: certificate, Directives: `default_type text/html; return 200 "` + form + `";`,
		})
		run(b, "open another origin", chromedp.Navigate(other.URL))
		b.press("Go")
		b.sees("came from another site")
		app.Get("/webhook-endpoints/" + created[strings.LastIndex(created, "/")+1:]).Expect(http.StatusOK)
	}

	b.signIn(server.NewKey("admin"))
	require.Equal(t, proxy.URL+"/dashboard", b.read("location.href"))
	useSite("/dashboard")

	b.open(portalLink(app))
	require.Regexp(t, "^"+proxy.URL+viewPath+"$", b.read("location.href"))
	useSite(b.read("location.pathname"))
}
