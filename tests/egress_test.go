package tests

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

const proxyPassword = "theProxysPassword"

// behindTLS makes an HTTPS proxy of an HTTP one, as stunnel does, and returns its address.
func behindTLS(t *testing.T, certificate h.Certificate, proxyAddr string) string {
	t.Helper()
	listener, err := tls.Listen("tcp", h.FreeAddr(), &tls.Config{Certificates: []tls.Certificate{certificate.TLS}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		proxy, err := new(net.Dialer).DialContext(context.Background(), "tcp", proxyAddr)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(proxy, client)
			_ = proxy.Close()
		}()
		_, _ = io.Copy(client, proxy)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestTheEgressProxyCarriesEverything(t *testing.T) {
	t.Parallel()
	for scheme, start := range map[string]func(testing.TB, string, string) *h.EgressProxy{
		"http": h.StartTinyproxy, "https": h.StartTinyproxy, "socks5": h.StartSOCKS,
	} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			authority, addr := h.NewAuthority(t), h.FreeAddr()
			front, env := addr, h.Env{"DOORSTEP_ALLOW_NETWORKS": "127.0.0.1"}
			if scheme == "https" {
				front = behindTLS(t, authority.Issue("127.0.0.1"), addr)
				env = env.With(authority.Trusted())
			}
			env["DOORSTEP_EGRESS_PROXY"] = scheme + "://" + h.ProxyUser + ":" + proxyPassword + "@" + front
			server := h.Serve(t, env)
			checked := func() finding {
				findings, _ := doctor(t, server.Deployment.Env)
				assert.NotContains(t, findings["Egress proxy"].Detail, proxyPassword)
				return findings["Egress proxy"]
			}
			byName := func(url string) string { return strings.Replace(url, "127.0.0.1", "localhost", 1) }
			app, tokens, receiver := server.NewApp(noRetry), h.NewReceiver(t, issueTokens(3600)), h.NewReceiver(t)
			endpoint := app.AddEndpoint(byName(receiver.URL), grant(byName(tokens.URL)))

			id := app.Publish("invoice.paid", `{}`)
			assert.Regexp(t, "^not sent: .*egress proxy", app.WaitLog(id, 1).Log[0].Error)
			assert.Equal(t, "failure", checked().Severity)
			refusing := start(t, addr, "anotherPassword")
			assert.Contains(t, h.Decode[h.TestResult](app.Post(endpoint.Path()+"/test", nil), http.StatusOK).Error, "refuses Doorstep's credentials")
			assert.Contains(t, checked().Detail, "refuses Doorstep's credentials")
			refusing.Stop()
			assert.Zero(t, tokens.Connections()+receiver.Connections(), "nothing goes direct")
			assert.Nil(t, app.Endpoint(endpoint).FailingSince)

			proxy := start(t, addr, proxyPassword)
			assert.Equal(t, "ok", checked().Severity)
			assert.Equal(t, 1, app.WaitStatus(id, "delivered").Deliveries[0].Attempts)
			assert.NotContains(t, receiver.Requests()[0].Header, "Proxy-Authorization")
			attemptAt := func(url string, fields ...h.JSON) h.LogEntry {
				app := server.NewApp(noRetry)
				app.AddEndpoint(url, fields...)
				return firstAttempt(app)
			}
			own := authority.Issue()
			nginx := h.StartNginx(t, h.NginxOptions{
				Certificate: authority.Issue("localhost"),
				Directives:  `ssl_verify_client on; ssl_client_certificate "` + authority.File + `"; location / { return 204; }`,
			})
			assert.Equal(t, http.StatusNoContent, attemptAt(byName(nginx.URL), withTLS(own.PEM, own.KeyPEM, authority.PEM)).StatusCode)
			for _, url := range []string{tokens.URL, receiver.URL, nginx.URL} {
				_, target, _ := strings.Cut(url, "://")
				assert.Contains(t, proxy.Log(), target)
			}
			assert.NotContains(t, proxy.Log(), "localhost", "it is asked for addresses")

			closed := attemptAt(h.NewDownReceiver(t).URL)
			assert.Equal(t, 1, closed.Attempt)
			assert.Contains(t, closed.Error, "the egress proxy could not connect")
			assert.NotContains(t, server.Output(), proxyPassword)
		})
	}
}

func TestTheGuardHoldsForTokensAndBehindAProxy(t *testing.T) {
	t.Parallel()
	addr := h.FreeAddr()
	proxy := h.StartTinyproxy(t, addr, proxyPassword)
	server := h.Serve(t, h.Env{
		"DOORSTEP_ALLOW_NETWORKS": "", "DOORSTEP_EGRESS_PROXY": "http://" + h.ProxyUser + ":" + proxyPassword + "@" + addr,
	})
	private := h.NewReceiver(t)
	byAddress := strings.Replace(private.URL, "http:", "https:", 1)
	byName := strings.Replace(byAddress, "127.0.0.1", "localhost", 1)
	app := server.NewApp(noRetry)
	endpoint := app.AddEndpoint(byName)
	assert.Equal(t, "refused: not a public address", firstAttempt(app).Error)

	_, detail := refusedField(app.Patch(endpoint.Path(), grant(byAddress)))
	assert.Equal(t, "oauth2.token_url is refused: not a public address", detail)
	app.UpdateEndpoint(endpoint, grant(byName))
	assert.Equal(t, "OAuth2: no token: refused: not a public address", firstAttempt(app).Error)
	assert.Zero(t, private.Connections())
	assert.NotContains(t, proxy.Log(), "CONNECT "+strings.TrimPrefix(private.URL, "http://"))
}

func TestABadEgressProxyIsRefusedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	for _, form := range []string{"ftp://u:%s@127.0.0.1", "u:%s@127.0.0.1:3128", "http://u:%s/x@127.0.0.1", "http://u:%s%@127.0.0.1"} {
		env := h.Env{"DOORSTEP_EGRESS_PROXY": strings.Replace(form, "%s", proxyPassword, 1)}
		program := h.Launch(t, h.Command{Args: []string{"doctor"}, Env: env})
		assert.NotZero(t, program.ExitCode())
		assert.Contains(t, program.Output(), "DOORSTEP_EGRESS_PROXY: ")
		assert.NotContains(t, program.Output(), proxyPassword)
	}
}
