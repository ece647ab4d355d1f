package tests

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func withTLS(certificate, key, ca string) h.JSON {
	return h.JSON{"tls": h.JSON{"certificate": certificate, "key": key, "ca": ca}}
}

func clientCertificate(authority *h.Authority, name string, days int) h.Certificate {
	end := time.Now().AddDate(0, 0, days)
	return authority.IssueFrom(&x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: end}, nil)
}

func pemOf(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func TestEachEndpointShowsNginxItsOwnCertificateOrNone(t *testing.T) {
	t.Parallel()
	authority := h.NewAuthority(t)
	alice, bob := clientCertificate(authority, "alice", 90), clientCertificate(authority, "bob", 90)
	for _, http1 := range []bool{false, true} {
		nginx := h.StartNginx(t, h.NginxOptions{Certificate: authority.Issue("127.0.0.1"), HTTP1: http1, Directives: `
			ssl_protocols TLSv1.2 TLSv1.3; ssl_verify_client optional; ssl_client_certificate "` + authority.File + `";
			return 418 "as $ssl_client_s_dn";`})
		at := func(fields ...h.JSON) (*h.App, h.Endpoint) {
			app := h.Shared(t).NewApp(noRetry)
			return app, app.AddEndpoint(nginx.URL, fields...)
		}
		first, endpoint := at(withTLS(alice.PEM, alice.KeyPEM, authority.PEM))
		second, _ := at(withTLS(bob.PEM, bob.KeyPEM, authority.PEM))
		anonymous, _ := at(withTLS("", "", authority.PEM))
		plain, _ := at()
		for range 2 {
			assert.Equal(t, "as CN=alice", firstAttempt(first).Response)
			assert.Equal(t, "as CN=bob", firstAttempt(second).Response)
			assert.Equal(t, "as ", firstAttempt(anonymous).Response)
			assert.Contains(t, firstAttempt(plain).Error, "not from a trusted authority")
		}
		first.UpdateEndpoint(endpoint, withTLS(bob.PEM, bob.KeyPEM, masked))
		assert.Equal(t, "as CN=bob", firstAttempt(first).Response)
		first.UpdateEndpoint(endpoint, withTLS(masked, masked, h.NewAuthority(t).PEM))
		assert.Contains(t, firstAttempt(first).Error, "not from a trusted authority")
	}
}

func TestATokenServerGetsTheEndpointsCertificateAndTrust(t *testing.T) {
	t.Parallel()
	authority := h.NewAuthority(t)
	tokens := httptest.NewUnstartedServer(issueTokens(3600))
	tokens.TLS = &tls.Config{
		Certificates: []tls.Certificate{authority.Issue("127.0.0.1").TLS},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: authority.Pool(),
	}
	tokens.StartTLS()
	defer tokens.Close()
	app, receiver, own := h.Shared(t).NewApp(noRetry), h.NewReceiver(t), authority.Issue()
	endpoint := app.AddEndpoint(receiver.URL, grant(tokens.URL), withTLS(own.PEM, own.KeyPEM, authority.PEM))
	assert.Equal(t, "Bearer issued-token-1", deliver(t, app, receiver).Header.Get("Authorization"))

	elsewhere := h.NewDownReceiver(t).URL
	for _, move := range []h.JSON{
		grant(elsewhere),
		{"url": elsewhere, "oauth2": nil},
		withTLS(own.PEM, masked, "").With(h.JSON{"url": elsewhere, "oauth2": nil}),
	} {
		field, _ := refusedField(app.Patch(endpoint.Path(), move))
		assert.Equal(t, "tls.key", field)
	}
	app.UpdateEndpoint(endpoint, withTLS(masked, own.KeyPEM, masked).With(h.JSON{"url": elsewhere, "oauth2": nil}))
}

func TestPEMIsTakenAsPeoplePasteIt(t *testing.T) {
	t.Parallel()
	server, authority := h.Shared(t), h.NewAuthority(t)
	app, own := server.NewApp(), clientCertificate(authority, "own", 90)
	chain := own.PEM + authority.PEM
	endpoint := app.AddEndpoint(h.NewDownReceiver(t).URL, withTLS(chain, own.KeyPEM, authority.PEM))
	type shown struct {
		Subject   string
		ExpiresAt time.Time `json:"expires_at"`
	}
	read := h.Get[struct {
		TLS struct {
			Certificate       shown
			Key               string
			Intermediates, CA []shown
		}
	}](app.Client, endpoint.Path()).TLS
	assert.Equal(t, shown{"CN=own", own.TLS.Leaf.NotAfter}, read.Certificate)
	assert.Equal(t, masked, read.Key)
	assert.Equal(t, []shown{{authority.TLS.Leaf.Subject.String(), authority.TLS.Leaf.NotAfter}}, read.CA)
	assert.Equal(t, read.CA, read.Intermediates)

	ownKey, isECDSA := own.TLS.PrivateKey.(*ecdsa.PrivateKey)
	require.True(t, isECDSA)
	sec1, err := x509.MarshalECPrivateKey(ownKey)
	require.NoError(t, err)
	before := server.Audit("app=" + app.ID)
	for _, lineEnd := range []string{"\r\n", "\n    ", " ", `\n`} {
		as := func(text string) string { return "\uFEFFBag Attributes\n" + strings.ReplaceAll(text, "\n", lineEnd) }
		app.Put(endpoint.Path(), withTLS(as(chain), as(own.KeyPEM), as(authority.PEM))).Expect(http.StatusOK)
	}
	for _, same := range []h.JSON{
		withTLS(authority.PEM+own.PEM, pemOf("EC PARAMETERS", []byte{6})+pemOf("EC PRIVATE KEY", sec1), masked),
		withTLS(own.KeyPEM+chain, "", masked),
		withTLS(chain+own.KeyPEM, chain+own.KeyPEM, masked),
	} {
		app.Put(endpoint.Path(), same).Expect(http.StatusOK)
	}
	assert.Equal(t, before, server.Audit("app="+app.ID), "each of those is what is stored")

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	withRSA := authority.IssueFrom(&x509.Certificate{}, key)
	app.UpdateEndpoint(endpoint, withTLS(withRSA.PEM, pemOf("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), ""))
	assert.Equal(t, []string{"tls"}, server.Audit("app=" + app.ID)[0].Fields)

	legacy := strings.Replace(own.KeyPEM, "\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1)
	for _, c := range []struct{ certificate, key, ca, field, cause string }{
		{"", "", "", "tls", "null removes it"},
		{"hello", own.KeyPEM, "", "tls.certificate", "is not PEM"},
		{own.PEM + authority.PEM[:200], own.KeyPEM, "", "tls.certificate", "cut short"},
		{own.KeyPEM, own.PEM, "", "tls.certificate", "holds no certificate"},
		{"", own.KeyPEM, "", "tls.certificate", "is required"},
		{own.PEM, "", "", "tls.key", "is required"},
		{own.PEM, own.PEM, "", "tls.key", "holds no private key"},
		{own.PEM, authority.KeyPEM, "", "tls.key", "does not match"},
		{own.PEM, masked, "", "tls.key", "does not match"},
		{own.PEM, pemOf("ENCRYPTED PRIVATE KEY", sec1), "", "tls.key", "passphrase"},
		{own.PEM, legacy, "", "tls.key", "passphrase"},
		{own.PEM, pemOf("OPENSSH PRIVATE KEY", []byte("key")), "", "tls.key", "cannot be read"},
		{"", "", pemOf("CERTIFICATE", []byte("nonsense")), "tls.ca", "cannot be read"},
		{"", "", authority.PEM + authority.KeyPEM, "tls.ca", "holds a private key"},
		{"", "", strings.Repeat(authority.PEM, 100), "tls.ca", "limit"},
		{"", "", masked, "tls.ca", "no stored value"},
	} {
		field, detail := refusedField(app.Patch(endpoint.Path(), withTLS(c.certificate, c.key, c.ca)))
		assert.Equal(t, c.field, field, c.cause)
		assert.Contains(t, detail, c.cause)
	}
}

func TestACertificateNearItsEndIsNotifiedOnce(t *testing.T) {
	t.Parallel()
	mail, authority := h.NewMailServer(t), h.NewAuthority(t)
	server := h.Serve(t, healthSettings("1h", "2h", mail))
	app, url := server.NewApp(h.JSON{"admin_emails": []string{"ops@example.com"}}), h.NewDownReceiver(t).URL
	far, near := clientCertificate(authority, "far", 15), clientCertificate(authority, "near", 13)
	app.AddEndpoint(url, withTLS(far.PEM, far.KeyPEM, authority.PEM))
	endpoint := app.AddEndpoint(url, withTLS(near.PEM, near.KeyPEM, ""))
	assert.Contains(t, mail.Wait(1)[0].Subject, "certificate is expiring")
	assert.Contains(t, app.Notifications()[0].Body, "CN=near, with an expiry of "+near.TLS.Leaf.NotAfter.Format("2 January 2006"))

	app.UpdateEndpoint(endpoint, withTLS(masked, masked, clientCertificate(authority, "pinned", 3).PEM))
	mail.Wait(2)
	assert.Equal(t, []string{"endpoint.certificate_expiring", "endpoint.certificate_expiring"}, notificationKinds(app))
	assert.Contains(t, app.Notifications()[0].Body, "CN=pinned")
	assert.NotContains(t, app.Notifications()[0].Body, "CN=near")
}

func TestCredentialsAreSealedResealedAndWiped(t *testing.T) {
	t.Parallel()
	server, own := h.Serve(t), h.SelfSigned(t)
	deployment, app := server.Deployment, server.NewApp()
	tokens, receiver := h.NewReceiver(t, issueTokens(3600)), h.NewReceiver(t)
	fields := grant(tokens.URL).With(withTLS(own.PEM, own.KeyPEM, ""), h.JSON{"url": receiver.URL})
	endpoint := app.AddEndpoint(receiver.URL, fields)
	deliver(t, app, receiver)
	db := deployment.Postgres()
	shown := server.Output() + string(app.Get("/webhook-endpoints").Body)
	for _, secret := range []string{clientSecret, strings.Split(own.KeyPEM, "\n")[2], "issued-token"} {
		assert.NotContains(t, shown, secret)
		assert.Zero(t, storedRows(t, db, secret), secret)
	}
	line := fields.With(h.JSON{"org": app.OrgID, "id": endpoint.ID})
	assert.Contains(t, string(server.Put("/v1/import", h.JSON{"lines": []h.JSON{line}}).Body), `"unchanged"`)

	fresh := h.Env{"DOORSTEP_ENCRYPTION_KEY": h.NewEncryptionKey()}
	both := h.Env{"DOORSTEP_ENCRYPTION_KEY": fresh["DOORSTEP_ENCRYPTION_KEY"] + "," + deployment.Env["DOORSTEP_ENCRYPTION_KEY"]}
	require.Zero(t, h.Launch(t, h.Command{Args: []string{"reencrypt"}, Env: deployment.Env.With(both)}).ExitCode())
	findings, _ := doctor(t, deployment.Env.With(fresh))
	assert.Equal(t, "ok", findings["Encryption key"].Severity)
	h.Exec(t, deployment.Env["DATABASE_URL"], `UPDATE doorstep.endpoints SET sealed_tls = sealed_tls || '\x00'`)
	findings, _ = doctor(t, deployment.Env.With(fresh))
	assert.Equal(t, "failure", findings["Encryption key"].Severity)

	app.Delete(endpoint.Path()).Expect(http.StatusNoContent)
	assert.Zero(t, h.Query[int](t, deployment.Env["DATABASE_URL"],
		"SELECT count(*) FROM doorstep.endpoints WHERE num_nonnulls(sealed_oauth2, sealed_tls, oauth2, tls) > 0"))
}
