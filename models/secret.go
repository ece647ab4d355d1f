package models

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"doorstep/sdk/webhook"
)

// MaxEarlierSecrets is how many secrets can sign beside an endpoint's current one.
const MaxEarlierSecrets = 5

const (
	defaultOverlap = 24 * 60 * 60
	maxSecretInUse = 256
	maxOverlap     = 365 * 24 * 60 * 60
)

// A Rotation replaces an endpoint's secret.
type Rotation struct {
	OverlapSeconds *int    `json:"overlap_seconds,omitempty" minimum:"0" doc:"How long the replaced secret also signs; 86400 by default. 0 ends every earlier secret at once."`
	Secret         *string `json:"secret,omitempty" doc:"A secret to import, in place of a generated one."`
}

// A Secret is what a rotation gives.
type Secret struct {
	Secret   string     `json:"secret" doc:"Shown once."`
	SwitchAt *time.Time `json:"switch_at,omitempty" doc:"When it first signs the format's header, if that holds one signature and an earlier secret still makes it."`
	Notice   string     `json:"notice,omitempty" doc:"What the receiver must do until switch_at."`
}

// SwitchAt returns when the current secret first signs a header that holds one signature, or nil if it does now.
func (e *Endpoint) SwitchAt(format *Format) *time.Time {
	if !format.SignsOnce() || len(e.OverlapsUntil) == 0 {
		return nil
	}
	return new(slices.MaxFunc(e.OverlapsUntil, time.Time.Compare))
}

// Rotated returns the answer to a rotation that gave the endpoint a secret.
func (e *Endpoint) Rotated(secret string, format *Format) *Secret {
	answer := &Secret{Secret: secret, SwitchAt: e.SwitchAt(format)}
	if answer.SwitchAt != nil {
		answer.Notice = fmt.Sprintf("%s holds one signature, which switches to this secret at %s. "+
			"Have the receiver accept both secrets until then, or rotate with no overlap to switch at once.",
			format.Signature.Header, answer.SwitchAt.UTC().Format(time.RFC3339))
	}
	return answer
}

// Rotate gives the endpoint a new secret and returns it. Earlier secrets keep their times, unless the overlap is 0.
func (r EndpointRules) Rotate(e *Endpoint, rotation Rotation, now time.Time) (string, error) {
	overlap := valueOr(rotation.OverlapSeconds, defaultOverlap)
	secret, err := r.secretOrNew(rotation.Secret)
	if err := cmp.Or(err, checkRange("overlap_seconds", overlap, 0, maxOverlap)); err != nil {
		return "", err
	}
	// A secret that cannot be read could not sign, and would stop every attempt until its overlap ended.
	e.keepEarlierSecrets(func(sealed []byte, until time.Time) bool {
		_, err := r.Keyring.Open(e.SealedFor, sealed)
		return overlap > 0 && until.After(now) && err == nil
	})
	// Importing the current secret again, as a repeated request does, replaces nothing.
	if current, err := r.Keyring.Open(e.SealedFor, e.SealedSecret); overlap > 0 && err == nil && current != secret {
		if len(e.OverlapsUntil) >= MaxEarlierSecrets {
			return "", errSecretLimit(slices.MinFunc(e.OverlapsUntil, time.Time.Compare))
		}
		e.SealedEarlierSecrets = append(e.SealedEarlierSecrets, e.SealedSecret)
		e.OverlapsUntil = append(e.OverlapsUntil, now.Add(time.Duration(overlap)*time.Second))
	}
	e.SealedSecret = r.Keyring.Seal(e.SealedFor, secret)
	return secret, nil
}

func errSecretLimit(firstEnd time.Time) error {
	return Conflict("secret_limit",
		"%d earlier secrets still sign, which is the limit; rotate after %s, or with no overlap, which ends them all",
		MaxEarlierSecrets, firstEnd.UTC().Format(time.RFC3339))
}

// endOverlaps forgets the earlier secrets whose time is over. Their encryption key may be gone already.
func (e *Endpoint) endOverlaps(now time.Time) {
	e.keepEarlierSecrets(func(_ []byte, until time.Time) bool { return until.After(now) })
}

func (e *Endpoint) keepEarlierSecrets(keep func(sealed []byte, until time.Time) bool) {
	secrets := [][]byte{}
	times := []time.Time{}
	for i, sealed := range e.SealedEarlierSecrets {
		if until := e.OverlapsUntil[i]; keep(sealed, until) {
			secrets = append(secrets, sealed)
			times = append(times, until.UTC())
		}
	}
	e.SealedEarlierSecrets = secrets
	e.OverlapsUntil = times
}

// NewSecret generates a signing secret.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return webhook.SecretPrefix + base64.StdEncoding.EncodeToString(key)
}

func (r EndpointRules) secretOrNew(imported *string) (string, error) {
	if imported == nil {
		return NewSecret(), nil
	}
	// Space around the whsec_ form comes from pasting; in other text it is part of the key.
	secret := strings.TrimSpace(*imported)
	key, encoded := webhook.Key(secret)
	if !encoded {
		secret = *imported
	}
	switch {
	case r.ForOperator && secret == "":
		return "", Invalid("secret", "is empty; leave it out to have one made")
	case r.ForOperator: // however weak it is, a receiver has it already
		return secret, CheckText("secret", secret, maxSecretInUse)
	case encoded:
		if len(key) < 16 || len(key) > 128 {
			return "", Invalid("secret", "of the whsec_ form must hold 16 to 128 bytes, not %d", len(key))
		}
		return secret, CheckLine("secret", secret, 255)
	case utf8.RuneCountInString(secret) < 16:
		return "", Invalid("secret", "must be whsec_ and base64, or any text of 16 to 128 characters")
	}
	return secret, CheckText("secret", secret, 128)
}
