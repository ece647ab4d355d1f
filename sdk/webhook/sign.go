// Package webhook signs and verifies the requests that Doorstep sends.
package webhook

import (
	"encoding/base64"
	"net/http"
	"strings"
	"time"
)

const (
	// SecretPrefix starts a secret whose remainder is a key in base64.
	SecretPrefix = "whsec_"
	// DefaultHeaderPrefix starts the names of Doorstep's own headers, unless the operator chose another.
	DefaultHeaderPrefix = "x-doorstep"
)

// A Message is what a signature covers, and what the headers say about it.
type Message struct {
	ID   string
	Type string
	Body []byte
	// App and URL are needed only by a format that names them.
	App, URL string
}

var standardSigner = mustSigner(
	map[string]string{"webhook-id": "{id}", "webhook-timestamp": "{timestamp}"},
	Signature{Header: "webhook-signature", Key: "decoded", Content: "{id}.{timestamp}.{body}", Each: "v1,{base64}", Separator: " "},
)

// OwnSigners returns the signers of the headers that every request has: Standard Webhooks', and those with the prefix.
func OwnSigners(prefix string) []*Signer {
	return []*Signer{standardSigner, mustSigner(
		map[string]string{prefix + "-event-id": "{id}", prefix + "-event-type": "{type}"},
		Signature{Header: prefix + "-signature", Content: "{timestamp}.{body}", Prefix: "t={timestamp},", Each: "v1={hex}", Separator: ","},
	)}
}

func mustSigner(headers map[string]string, signature Signature) *Signer {
	signer, err := NewSigner(headers, &signature)
	if err != nil {
		panic(err) // its templates are constants
	}
	return signer
}

// Sign sets the headers that identify and authenticate m, with one signature of each kind for each secret.
func Sign(header http.Header, prefix string, m Message, at time.Time, secrets ...string) {
	for _, signer := range OwnSigners(prefix) {
		signer.Sign(header, m, at, secrets...)
	}
}

// Key returns the Standard Webhooks key of a secret: what follows SecretPrefix, decoded from base64 with or without
// its padding, or else the bytes of the text itself. encoded says which.
func Key(secret string) (key []byte, encoded bool) {
	if rest, ok := strings.CutPrefix(secret, SecretPrefix); ok {
		rest = strings.TrimSpace(rest)
		encoding := base64.RawStdEncoding
		if strings.HasSuffix(rest, "=") {
			encoding = base64.StdEncoding
		}
		if key, err := encoding.DecodeString(rest); err == nil {
			return key, true
		}
	}
	return []byte(secret), false
}
