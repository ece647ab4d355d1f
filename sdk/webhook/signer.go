package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // Receivers that were written for another sender ask for it, and its HMAC is sound.
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"hash"
	"maps"
	"net/http"
	"slices"
	"time"
)

// A Signature describes the header that authenticates a request. Only Header is required.
type Signature struct {
	Header    string `json:"header" example:"X-Acme-Signature"`
	Algorithm string `json:"algorithm,omitempty" enum:"sha256,sha512,sha1" doc:"The HMAC's hash; sha256 by default."`
	Key       string `json:"key,omitempty" enum:"text,decoded" doc:"text, the default, is the secret as shown. decoded is as Standard Webhooks reads it."`
	Content   string `json:"content,omitempty" doc:"What is signed. It holds {body} once, which is the default." example:"{timestamp}.{body}"`
	Prefix    string `json:"prefix,omitempty" doc:"The start of the header's value."`
	Each      string `json:"each,omitempty" doc:"One signature, with {hex}, which is the default, or {base64}." example:"sha256={hex}"`
	Separator string `json:"separator,omitempty" doc:"Parts the signatures of the valid secrets. Without it only the oldest valid secret signs."`
}

// WithDefaults fills in what was left out.
func (s Signature) WithDefaults() Signature {
	s.Algorithm = cmp.Or(s.Algorithm, "sha256")
	s.Key = cmp.Or(s.Key, "text")
	s.Content = cmp.Or(s.Content, bodyPlaceholder)
	s.Each = cmp.Or(s.Each, hexPlaceholder)
	return s
}

var hashes = map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New, "sha1": sha1.New}

// A FormatError says which part of a format is wrong.
type FormatError struct {
	Field string
	Err   error
}

func (e *FormatError) Error() string { return e.Field + " " + e.Err.Error() }

// A Signer sets the headers of one format. It is safe for concurrent use.
type Signer struct {
	headers   []headerTemplate
	signature *signatureTemplate
}

type headerTemplate struct {
	name  string
	value template
}

type signatureTemplate struct {
	header                string
	hash                  func() hash.Hash
	decodesKey            bool
	beforeBody, afterBody template
	prefix, each          template
	separator             string
}

// NewSigner checks the placeholders of headers and of a signature, which may be nil. The error is a *FormatError.
func NewSigner(headers map[string]string, signature *Signature) (*Signer, error) {
	s := &Signer{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		value, err := parseTemplate(headers[name])
		if err != nil {
			return nil, &FormatError{"headers." + name, err}
		}
		s.headers = append(s.headers, headerTemplate{http.CanonicalHeaderKey(name), value})
	}
	if signature != nil {
		s.signature = &signatureTemplate{}
		if field, err := s.signature.parse(signature.WithDefaults()); err != nil {
			return nil, &FormatError{"signature." + field, err}
		}
	}
	return s, nil
}

func (t *signatureTemplate) parse(s Signature) (field string, err error) {
	t.header = http.CanonicalHeaderKey(s.Header)
	t.separator = s.Separator
	if t.hash = hashes[s.Algorithm]; t.hash == nil {
		return "algorithm", errors.New("must be sha256, sha512 or sha1")
	}
	if t.decodesKey = s.Key == "decoded"; !t.decodesKey && s.Key != "text" {
		return "key", errors.New("must be text or decoded")
	}
	content, err := parseTemplate(s.Content, bodyPlaceholder)
	if err != nil {
		return "content", err
	}
	if content.count(bodyPlaceholder) != 1 {
		return "content", errors.New("must hold {body} once, or the body could be changed on its way")
	}
	t.beforeBody, t.afterBody = content.cut(bodyPlaceholder)
	if t.prefix, err = parseTemplate(s.Prefix); err != nil {
		return "prefix", err
	}
	if t.each, err = parseTemplate(s.Each, hexPlaceholder, base64Placeholder); err != nil {
		return "each", err
	}
	if t.each.count(hexPlaceholder)+t.each.count(base64Placeholder) == 0 {
		return "each", errors.New("must hold {hex} or {base64}")
	}
	return "", nil
}

// Sign sets the headers for m. The secrets are the valid ones, newest first.
func (s *Signer) Sign(header http.Header, m Message, at time.Time, secrets ...string) {
	v := &values{Message: m, at: at}
	buffer := make([]byte, 0, 256)
	for _, h := range s.headers {
		header[h.name] = []string{string(h.value.appendTo(buffer, v))}
	}
	t := s.signature
	if t == nil {
		return
	}
	if t.separator == "" && len(secrets) > 1 {
		secrets = secrets[len(secrets)-1:] // the one that a deployed receiver is sure to have
	}
	buffer = t.prefix.appendTo(buffer, v)
	for i, secret := range secrets {
		if i > 0 {
			buffer = append(buffer, t.separator...)
		}
		v.mac = t.mac(secret, v)
		buffer = t.each.appendTo(buffer, v)
	}
	header[t.header] = []string{string(buffer)}
}

func (t *signatureTemplate) mac(secret string, v *values) []byte {
	key := []byte(secret)
	if t.decodesKey {
		key, _ = Key(secret)
	}
	h := hmac.New(t.hash, key)
	buffer := make([]byte, 0, 128)
	h.Write(t.beforeBody.appendTo(buffer, v))
	h.Write(v.Body)
	h.Write(t.afterBody.appendTo(buffer, v))
	return h.Sum(buffer)
}
