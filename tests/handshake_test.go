package tests

import (
	"bufio"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

// renegotiator does as IIS does: it reads a request, asks in a new handshake for an optional client certificate, and
// then answers. Go's server cannot.
const renegotiator = `
const [cert, key] = process.argv.slice(1).map((file) => fs.readFileSync(file));
const server = https.createServer({ cert, key, maxVersion: "TLSv1.2" }, (request, response) => {
  request.resume().on("end", () => {
    request.socket.renegotiate({ requestCert: true, rejectUnauthorized: false }, (error) => {
      response.writeHead(error ? 500 : 204).end();
    });
  });
});
server.listen(0, "127.0.0.1", () => console.log("https://127.0.0.1:" + server.address().port));
`

func TestAReceiverMayRenegotiateTLS(t *testing.T) {
	t.Parallel()
	site := newTLSSite(t)
	node := exec.CommandContext(t.Context(), "node", "--eval", renegotiator, site.certificate.File, site.certificate.KeyFile)
	output, err := node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, node.Start())
	t.Cleanup(func() { _ = node.Wait() }) // the end of the test has killed it
	url, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)

	attempt := site.endpoint(t, strings.TrimSpace(url))
	for _, data := range []string{`1`, largeData, `2`} {
		entry := attempt(data)
		assert.Equal(t, http.StatusNoContent, entry.StatusCode, entry.Error)
	}
}

func TestAFailedHandshakeSaysWhatToChange(t *testing.T) {
	t.Parallel()
	site := newTLSSite(t)
	nginx := func(certificate h.Certificate, directives string) string {
		return h.StartNginx(t, h.NginxOptions{Certificate: certificate, Directives: directives + "return 204;"}).URL
	}
	serve := func(version uint16, config *tls.Config) string {
		server := httptest.NewUnstartedServer(h.Status(http.StatusNoContent))
		server.TLS = config
		server.TLS.MinVersion, server.TLS.MaxVersion = version, version
		server.TLS.Certificates = []tls.Certificate{site.certificate.TLS}
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.StartTLS()
		t.Cleanup(server.Close)
		return server.URL
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	withRSA := site.authority.IssueFrom(&x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, key)
	withoutSAN := func(host string) string {
		certificate := site.authority.IssueFrom(&x509.Certificate{Subject: pkix.Name{CommonName: host}}, nil)
		return strings.Replace(nginx(certificate, ""), "127.0.0.1", host, 1)
	}
	hangUp := func(hello *tls.ClientHelloInfo) (*tls.Config, error) { return nil, hello.Conn.Close() }

	for name, c := range map[string]struct{ url, advice string }{
		"only RSA key exchange": {nginx(withRSA, "ssl_protocols TLSv1.2; ssl_ciphers kRSA;"), "ECDHE cipher suite (RSA key exchange is not"},
		"a name and no SAN":     {withoutSAN("localhost"), "reissue it with the host as a SAN"},
		"an address and no SAN": {withoutSAN("127.0.0.1"), "reissue it with the host as a SAN"},
		"only TLS 1.1":          {serve(tls.VersionTLS11, &tls.Config{}), "must offer TLS 1.3, or TLS 1.2"},
		"hangs up":              {serve(tls.VersionTLS13, &tls.Config{GetConfigForClient: hangUp}), "during the handshake; it must offer"},
		"wants a certificate":   {serve(tls.VersionTLS12, &tls.Config{ClientAuth: tls.RequireAnyClientCert}), "client certificate"},
		"knows no such host":    {nginx(site.certificate, "ssl_reject_handshake on;"), "a certificate for the URL's host name"},
	} {
		entry := site.endpoint(t, c.url)(`1`)
		assert.Regexp(t, "^TLS: ", entry.Error, name)
		assert.Contains(t, entry.Error, c.advice, name)
	}
	mended := nginx(withRSA, "ssl_protocols TLSv1.2; ssl_ciphers kRSA:ECDHE;")
	assert.Equal(t, "delivered", site.endpoint(t, mended)(`1`).Outcome, "the advice works")
}
