package pages

import (
	"crypto/tls"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

// ownCertificates lets Chromium take those that tests issue.
var ownCertificates = chromedp.Flag("ignore-certificate-errors", true)

// inTheManual returns the block of code in that language from the page on embedding.
func inTheManual(t *testing.T, language string) string {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(h.Root(), "docs", "embedding.md"))
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(manual, -1)
	require.Len(t, blocks, 1)
	return string(blocks[0][1])
}

// A proxied server is under /hooks of an nginx that is set up as the manual says. Its client goes direct.
type proxied struct {
	*h.Server
	public    string
	authority *h.Authority
}

func serveUnderAPath(t *testing.T, env h.Env) proxied {
	t.Helper()
	addr := h.FreeAddr()
	p := proxied{public: "https://" + addr + "/hooks", authority: h.NewAuthority(t)}
	p.Server = h.Serve(t, env, h.Env{"DOORSTEP_PUBLIC_URL": p.public})
	h.StartNginx(t, h.NginxOptions{
		Certificate: p.authority.Issue("127.0.0.1"), Addr: addr,
		Directives: strings.Replace(inTheManual(t, "nginx"), "http://127.0.0.1:8080", p.URL, 1),
	})
	return p
}

func (p proxied) transport() *http.Transport {
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: p.authority.Pool()}}
}

func TestInABrowserThePagesWorkUnderAPath(t *testing.T) {
	t.Parallel()
	server := serveUnderAPath(t, nil)
	b := startBrowser(t, []string{server.public}, nil, ownCertificates) // a request outside the path fails the test

	b.open("/dashboard/deliveries?limit=5")
	b.fill("key", h.AdminKey+"\r")
	b.sees("No events yet")
	require.Equal(t, server.public+"/dashboard/deliveries?limit=5", b.read("location.href"))

	b.press("Read the API docs")
	b.sees("Create a link that signs")
	assert.Equal(t, "/hooks", b.read(`document.querySelector(".servers select").value`))

	b.open("/")
	operatorsJourney(b, server.Server)
	asynqmonJourney(b, server.Server)
	customersJourney(b, server.Server)

	jar, err := chromedp.Call(b.ctx, storage.GetCookies, storage.GetCookiesParams{})
	require.NoError(t, err)
	require.NotEmpty(t, jar.Cookies)
	for _, cookie := range jar.Cookies {
		assert.Regexp(t, "^/hooks/(dashboard|portal)", cookie.Path)
	}
	b.open("/dashboard")
	b.press("Sign out")
	b.sees("API key")
}

func TestEveryAddressAndClientKeepsToThePath(t *testing.T) {
	t.Parallel()
	server, receiver := serveUnderAPath(t, nil), h.NewReceiver(t)
	app := server.NewApp()
	app.AddEndpoint(receiver.URL)

	sdk := doorstep.NewClient(server.public+"/", h.AdminKey)
	sdk.HTTPClient.Transport = server.transport()
	event, err := sdk.Publish(t.Context(), app.ID, doorstep.NewEvent{ID: "order:1", Type: "orders/create", Data: []byte(`{}`)})
	require.NoError(t, err)
	link, err := sdk.CreatePortalLink(t.Context(), app.ID, doorstep.NewPortalLink{Theme: doorstep.ThemeDark})
	require.NoError(t, err)
	receiver.Wait(1)

	origin := strings.TrimSuffix(server.public, "/hooks")
	v := newVisitor(t, origin)
	v.client.Transport = server.transport()
	v.follow(link.URL).press("Deliveries").press("orders/create").says(event)
	v.get("/hooks/dashboard").submit("/sign-in", "key", h.AdminKey).ok()

	// Each kind of page, asset and download that links lead to, once.
	seen := map[string]bool{}
	for queue := []string{"/hooks/dashboard", "/hooks/portal", "/hooks/docs/"}; len(queue) > 0; queue = queue[1:] {
		p := v.get(queue[0]).ok()
		for _, element := range p.Find(`[href], [src], [action], [name="source.page"]`).EachIter() {
			address := element.AttrOr("href", element.AttrOr("src", element.AttrOr("action", element.AttrOr("value", ""))))
			path, _, _ := strings.Cut(address, "?")
			if !strings.HasPrefix(path, "/") || !strings.HasPrefix(p.header.Get("Content-Type"), "text/html") {
				continue
			}
			require.True(t, strings.HasPrefix(path, "/hooks/"), "%s has %s", p.url, address)
			if !seen[path] && element.Is("[href], [src]") {
				seen[path] = true
				queue = append(queue, address)
			}
		}
	}
	for _, path := range []string{"usage.csv", "apps/" + app.ID + "/events/order:1/body", "queues/favicon.ico"} {
		assert.True(t, seen["/hooks/dashboard/"+path], path)
	}

	command := h.Launch(t, h.Command{
		Args: []string{"events", "list", "--app", app.ID},
		Env:  server.authority.Trusted().With(h.Env{"DOORSTEP_URL": server.public, "DOORSTEP_KEY": h.AdminKey}),
	})
	require.Zero(t, command.ExitCode())
	assert.Contains(t, command.Output(), event)
}
