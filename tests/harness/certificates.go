package harness

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Certificate is a certificate and its key, in each form that a server or a client may want.
type Certificate struct {
	TLS           tls.Certificate
	PEM, KeyPEM   string
	File, KeyFile string
}

func (c *Certificate) serverConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{c.TLS}}
}

// Authority is a certificate authority that only this test knows.
type Authority struct {
	Certificate

	t testing.TB
}

// NewAuthority makes an authority.
func NewAuthority(t testing.TB) *Authority {
	t.Helper()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: NewID("authority")},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	}
	key := newKey(t)
	return &Authority{Certificate: sign(t, template, key, template, key), t: t}
}

// Trusted is the setting that makes a program trust the authority. Where there is none, it skips the test.
func (a *Authority) Trusted() Env {
	a.t.Helper()
	if runtime.GOOS != "linux" {
		a.t.Skip("only on Linux does SSL_CERT_FILE set the trusted roots")
	}
	return Env{"SSL_CERT_FILE": a.File}
}

// Pool returns the roots with which the test itself trusts the authority.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.TLS.Leaf)
	return pool
}

// Issue returns a certificate for host names or addresses, which suits a server or a client.
func (a *Authority) Issue(hosts ...string) Certificate {
	a.t.Helper()
	return a.IssueFrom(templateFor(hosts), nil)
}

// SelfSigned returns a certificate for host names or addresses that no authority vouches for.
func SelfSigned(t testing.TB, hosts ...string) Certificate {
	t.Helper()
	template := templateFor(hosts)
	key := newKey(t)
	return sign(t, template, key, template, key)
}

func templateFor(hosts []string) *x509.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: NewID("certificate")}}
	for _, host := range hosts {
		if address := net.ParseIP(host); address != nil {
			template.IPAddresses = append(template.IPAddresses, address)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// IssueFrom is Issue for an unusual certificate. It lasts a year unless the template has an end; a nil key is a new one.
func (a *Authority) IssueFrom(template *x509.Certificate, key crypto.Signer) Certificate {
	a.t.Helper()
	if key == nil {
		key = newKey(a.t)
	}
	return sign(a.t, template, key, a.TLS.Leaf, a.TLS.PrivateKey)
}

func newKey(t testing.TB) crypto.Signer {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	return key
}

func sign(t testing.TB, template *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey any) Certificate {
	t.Helper()
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().AddDate(1, 0, 0)
	}
	template.NotBefore = time.Now().AddDate(0, 0, -7)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyText := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	pair, err := tls.X509KeyPair(text, keyText)
	require.NoError(t, err)

	dir := TempDir(t)
	certificate := Certificate{
		TLS: pair, PEM: string(text), KeyPEM: string(keyText),
		File: filepath.Join(dir, "certificate.pem"), KeyFile: filepath.Join(dir, "key.pem"),
	}
	require.NoError(t, os.WriteFile(certificate.File, text, 0o600))
	require.NoError(t, os.WriteFile(certificate.KeyFile, keyText, 0o600))
	return certificate
}
