package models

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oapi-codegen/nullable"
)

// CertificateNotice is how long before a certificate's end its organisation is told.
const CertificateNotice = 14 * 24 * time.Hour

const (
	minRSABits = 1024
	maxRSABits = 8192
)

// TLS is an endpoint's client certificate, the authorities that it trusts, or both.
type TLS struct {
	Certificate string `json:"certificate,omitempty" maxLength:"32768" doc:"The client certificate in PEM, with any intermediates. ******** keeps what is stored." example:"-----BEGIN CERTIFICATE-----…"`
	Key         string `json:"key,omitempty" maxLength:"32768" doc:"Its private key in PEM, with no passphrase. ******** keeps what is stored, unless the scheme, host or port of url or token_url changes." example:"********"`
	CA          string `json:"ca,omitempty" maxLength:"32768" doc:"The authorities to trust for this endpoint in place of the public ones, in PEM. ******** keeps what is stored." example:"-----BEGIN CERTIFICATE-----…"`
}

// A TLSSummary is what reads show of an endpoint's TLS.
type TLSSummary struct {
	Certificate   *Certificate  `json:"certificate,omitempty" doc:"The client certificate."`
	Intermediates []Certificate `json:"intermediates,omitempty" doc:"Those that are sent with it."`
	Key           string        `json:"key,omitempty" doc:"Masked." example:"********"`
	CA            []Certificate `json:"ca,omitempty" doc:"The authorities that are trusted."`
}

// A Certificate is what reads show of one.
type Certificate struct {
	Subject     string    `json:"subject" example:"CN=doorstep,O=Acme Ltd"`
	Issuer      string    `json:"issuer" example:"CN=Acme Root CA"`
	ExpiresAt   time.Time `json:"expires_at"`
	Fingerprint string    `json:"fingerprint" doc:"Its SHA-256, in hex." example:"5f1c9be07a4d3e28b6a1c0f9d8e7b6a5948372615f4e3d2c1b0a998877665544"`
}

func (r EndpointRules) setTLS(e *Endpoint, change nullable.Nullable[TLS]) error {
	if !change.IsSpecified() {
		return nil
	}
	if change.IsNull() {
		e.TLS = nil
		e.SealedTLS = nil
		return nil
	}
	stored, _ := openJSON[TLS](r.Keyring, e.SealedFor, e.SealedTLS) // what does not open cannot be kept
	given, err := change.MustGet().unmasked(valueOr(stored, TLS{}))
	if err != nil {
		return err
	}
	if given == (TLS{}) {
		return Invalid("tls", "needs a certificate with its key, a ca, or both; null removes it")
	}
	var tidy TLS
	var summary TLSSummary
	if err := cmp.Or(given.readIdentity(&tidy, &summary), given.readAuthorities(&tidy, &summary)); err != nil {
		return err
	}
	changed, err := r.Keyring.sealJSON(e.SealedFor, &e.SealedTLS, tidy)
	if changed {
		e.TLS = &summary
	}
	return err
}

// unmasked puts the stored part in the place of each mask.
func (t TLS) unmasked(stored TLS) (TLS, error) {
	unmask := func(field string, given *string, kept string) error {
		if *given = strings.TrimSpace(*given); *given != Mask {
			return nil
		}
		if *given = kept; kept == "" {
			return errNothingToKeep(field)
		}
		return nil
	}
	err := cmp.Or(
		unmask("tls.certificate", &t.Certificate, stored.Certificate),
		unmask("tls.key", &t.Key, stored.Key),
		unmask("tls.ca", &t.CA, stored.CA))
	return t, err
}

// readIdentity checks the client certificate and its key, and puts them in the form that is stored and shown.
func (t TLS) readIdentity(tidy *TLS, summary *TLSSummary) error {
	if t.Certificate == "" && t.Key == "" {
		return nil
	}
	if t.Certificate == "" {
		return Invalid("tls.certificate", "is required with a key")
	}
	parts, err := readCertificates("tls.certificate", t.Certificate)
	if err != nil {
		return err
	}
	if t.Key == "" && len(parts.keys) == 0 {
		return Invalid("tls.key", "is required with a certificate")
	}
	key, err := readKey("tls.key", cmp.Or(t.Key, t.Certificate)) // one file often holds both
	if err != nil {
		return err
	}
	chain, err := chainFor(key, parts.certificates)
	if err != nil {
		return err
	}
	if tidy.Key, err = keyPEM(key); err != nil {
		return fmt.Errorf("encode the client certificate's key: %w", err)
	}
	tidy.Certificate = certificatesPEM(chain)
	shown := summarise(chain)
	summary.Certificate = &shown[0]
	summary.Intermediates = shown[1:]
	summary.Key = Mask
	return nil
}

// chainFor puts the key's own certificate first, as TLS needs it.
func chainFor(key crypto.Signer, certificates []*x509.Certificate) ([]*x509.Certificate, error) {
	if public, ok := key.Public().(*rsa.PublicKey); ok && (public.N.BitLen() < minRSABits || public.N.BitLen() > maxRSABits) {
		return nil, Invalid("tls.key", "has %d bits; an RSA key must have %d to %d", public.N.BitLen(), minRSABits, maxRSABits)
	}
	public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	own := slices.IndexFunc(certificates, func(c *x509.Certificate) bool { return ok && public.Equal(c.PublicKey) })
	if own < 0 {
		return nil, Invalid("tls.key", "does not match the certificate")
	}
	return slices.Concat(certificates[own:own+1], certificates[:own], certificates[own+1:]), nil
}

// readAuthorities is readIdentity for ca.
func (t TLS) readAuthorities(tidy *TLS, summary *TLSSummary) error {
	if t.CA == "" {
		return nil
	}
	parts, err := readCertificates("tls.ca", t.CA)
	if err != nil {
		return err
	}
	if len(parts.keys) > 0 {
		return Invalid("tls.ca", "holds a private key; give only the authorities' certificates")
	}
	tidy.CA = certificatesPEM(parts.certificates)
	summary.CA = summarise(parts.certificates)
	return nil
}

func summarise(certificates []*x509.Certificate) []Certificate {
	// A name is whatever its maker wrote, and goes into pages and mail.
	oneLine := func(name fmt.Stringer) string {
		return fmt.Sprintf("%.*s", maxNameLength, strings.Join(strings.Fields(Readable(name.String())), " "))
	}
	summaries := make([]Certificate, len(certificates))
	for i, c := range certificates {
		sum := sha256.Sum256(c.Raw)
		summaries[i] = Certificate{
			Subject: oneLine(c.Subject), Issuer: oneLine(c.Issuer),
			ExpiresAt: c.NotAfter.UTC(), Fingerprint: hex.EncodeToString(sum[:]),
		}
	}
	return summaries
}

// Name is what to call the certificate: one that has only alternative names has no subject.
func (c Certificate) Name() string { return cmp.Or(c.Subject, "SHA-256 "+c.Fingerprint) }
