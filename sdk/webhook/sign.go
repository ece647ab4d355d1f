// Package webhook signs and verifies the requests that Doorstep sends.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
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
}

// Sign sets the headers that identify and authenticate m, with one signature of each kind for each secret.
func Sign(header http.Header, prefix string, m Message, at time.Time, secrets ...string) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	standard := make([]string, len(secrets))
	own := []string{"t=" + timestamp}
	for i, secret := range secrets {
		standard[i] = "v1," + base64.StdEncoding.EncodeToString(standardMAC(secret, m.ID, timestamp, m.Body))
		own = append(own, "v1="+hex.EncodeToString(mac([]byte(secret), timestamp+".", m.Body)))
	}
	header.Set("Webhook-Id", m.ID)
	header.Set("Webhook-Timestamp", timestamp)
	header.Set("Webhook-Signature", strings.Join(standard, " "))
	header.Set(prefix+"-Signature", strings.Join(own, ","))
	header.Set(prefix+"-Event-Id", m.ID)
	header.Set(prefix+"-Event-Type", m.Type)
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

func standardMAC(secret, id, timestamp string, body []byte) []byte {
	key, _ := Key(secret)
	return mac(key, id+"."+timestamp+".", body)
}

func mac(key []byte, prefix string, body []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(prefix))
	h.Write(body)
	return h.Sum(nil)
}
