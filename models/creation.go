package models

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"

	"github.com/uptrace/bun"
)

// A Creation is a request with an Idempotency-Key that made an endpoint. Its digests are keyed with the caller's
// API key, which is not stored, so they tell nothing of the secrets that went into them.
type Creation struct {
	bun.BaseModel `bun:"doorstep.endpoint_creations,alias:c"`

	EndpointPK                          int64 `bun:",pk"`
	KeyDigest, BodyDigest, SecretDigest []byte

	apiKey string
}

// NewCreation describes a request to create an endpoint in an app.
func NewCreation(apiKey, idempotencyKey string, app *App, n NewEndpoint) (*Creation, error) {
	if err := CheckLine("Idempotency-Key", idempotencyKey, maxKeyLength); err != nil {
		return nil, err
	}
	body, err := json.Marshal(n, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encode the endpoint's description: %w", err)
	}
	c := &Creation{apiKey: apiKey}
	c.KeyDigest = c.digest(fmt.Sprint(app.PK, " ", idempotencyKey))
	c.BodyDigest = c.digest(string(body))
	return c, nil
}

func (c *Creation) digest(text string) []byte {
	mac := hmac.New(sha256.New, []byte(c.apiKey))
	mac.Write(c.KeyDigest)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// Made notes the endpoint that the request made.
func (c *Creation) Made(e *Endpoint) {
	c.EndpointPK = e.PK
	c.SecretDigest = c.digest(e.Secret)
}

// Repeat checks that a request is the same as the first with its key, and gives the endpoint that the first made
// its secret, unless that has been replaced.
func (r EndpointRules) Repeat(request, first *Creation, made *Endpoint) error {
	if !hmac.Equal(request.BodyDigest, first.BodyDigest) {
		return Conflict("idempotency_conflict", "this Idempotency-Key was used to create an endpoint with other fields")
	}
	secret, err := r.Keyring.Open(made.SealedFor, made.SealedSecret)
	if err != nil {
		return fmt.Errorf("open the endpoint's secret: %w", err)
	}
	if hmac.Equal(request.digest(secret), first.SecretDigest) {
		made.Secret = secret
	}
	return nil
}
