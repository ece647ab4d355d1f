package send

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"doorstep/models"
)

func defaultTLS() *tls.Config {
	return &tls.Config{
		MinVersion:    tls.VersionTLS12,
		Renegotiation: tls.RenegotiateFreelyAsClient, // IIS asks for it once it has seen a request's path
	}
}

// tlsConfig returns what an endpoint's settings, which may be nil, make of TLS. If it has authorities, they are added
// to roots, which are then all that is trusted.
func tlsConfig(settings *models.TLS, roots *x509.CertPool) (*tls.Config, error) {
	config := defaultTLS()
	if settings == nil {
		return config, nil
	}
	if settings.CA != "" {
		roots.AppendCertsFromPEM([]byte(settings.CA))
		config.RootCAs = roots
	}
	if settings.Certificate != "" {
		certificate, err := tls.X509KeyPair([]byte(settings.Certificate), []byte(settings.Key))
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		// From Certificates, none is offered unless the receiver names its issuer, and many name only their root.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	}
	return config, nil
}
