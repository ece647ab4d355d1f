package models

import (
	"crypto"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"slices"
	"strings"
)

const (
	maxPEMLength = 32 << 10
	// maxKeyBytes holds an RSA key of maxRSABits. A larger one is slow even to read.
	maxKeyBytes = 5 << 10
)

// pemBlock does not ask for lines, as encoding/pem does: pasted text is often indented, or has lost its line breaks.
var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]{1,40})-----(.*?)-----END [A-Z0-9 ]+-----`)

// escapedLineEnds are those of text that was copied out of JSON or a file of variables.
var escapedLineEnds = strings.NewReplacer(`\n`, "", `\r`, "")

// pemParts are the certificates and private keys in a field's text, which may have anything else around them.
type pemParts struct {
	certificates []*x509.Certificate
	keys         [][]byte
}

// readPEM reads a field. Its errors quote none of the text.
func readPEM(field, text string) (parts pemParts, err error) {
	if err := CheckText(field, text, maxPEMLength); err != nil {
		return parts, err
	}
	blocks := pemBlock.FindAllStringSubmatch(text, -1)
	if len(blocks) == 0 && !strings.Contains(text, "-----") {
		return parts, Invalid(field, "is not PEM: give the file's text, from its -----BEGIN line to its -----END line")
	}
	if len(blocks) != strings.Count(text, "-----BEGIN") || len(blocks) != strings.Count(text, "-----END") {
		return parts, Invalid(field, "is cut short: each -----BEGIN line needs its -----END line")
	}
	for i, block := range blocks {
		label, body := block[1], block[2]
		if label == "ENCRYPTED PRIVATE KEY" || strings.Contains(body, "Proc-Type:") {
			return parts, Invalid(field, "holds a key that is encrypted with a passphrase; "+
				"remove that with: openssl pkey -in encrypted.pem -out key.pem")
		}
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(escapedLineEnds.Replace(body)), ""))
		if err != nil {
			return parts, Invalid(field, "is damaged: its PEM block %d is not base64", i+1)
		}
		switch {
		case strings.HasSuffix(label, "PRIVATE KEY"):
			parts.keys = append(parts.keys, der)
		case label == "CERTIFICATE":
			certificate, err := x509.ParseCertificate(der)
			if err != nil {
				return parts, Invalid(field, "has a certificate that cannot be read, in its PEM block %d", i+1)
			}
			if !slices.ContainsFunc(parts.certificates, certificate.Equal) {
				parts.certificates = append(parts.certificates, certificate)
			}
		}
	}
	return parts, nil
}

// readCertificates reads a field that must have one or more.
func readCertificates(field, text string) (pemParts, error) {
	parts, err := readPEM(field, text)
	if err == nil && len(parts.certificates) == 0 {
		err = Invalid(field, "holds no certificate: one starts with -----BEGIN CERTIFICATE-----")
	}
	return parts, err
}

// readKey reads a field that must have one private key.
func readKey(field, text string) (crypto.Signer, error) {
	parts, err := readPEM(field, text)
	switch {
	case err != nil:
		return nil, err
	case len(parts.keys) == 0:
		return nil, Invalid(field, "holds no private key: give the key's file, not a certificate or a public key")
	case len(parts.keys) > 1:
		return nil, Invalid(field, "holds %d private keys; give only the certificate's", len(parts.keys))
	case len(parts.keys[0]) > maxKeyBytes:
		return nil, Invalid(field, "is larger than the limit of %d bits", maxRSABits)
	}
	der := parts.keys[0]
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	key, _ := x509.ParsePKCS8PrivateKey(der) // a failure gives no signer
	if signer, ok := key.(crypto.Signer); ok {
		return signer, nil
	}
	return nil, Invalid(field, "cannot be read: it must be an RSA, ECDSA or Ed25519 key, in PKCS #8, PKCS #1 or SEC 1")
}

func certificatesPEM(certificates []*x509.Certificate) string {
	var text strings.Builder
	for _, certificate := range certificates {
		text.Write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	}
	return text.String()
}

func keyPEM(key crypto.Signer) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), err
}
