package models

import (
	"cmp"
	"strings"

	"github.com/oapi-codegen/nullable"
)

const (
	maxClientFieldLength  = 2048
	maxClientSecretLength = 8192
)

// OAuth2 is how an endpoint's tokens are fetched, by the client-credentials grant.
type OAuth2 struct {
	TokenURL     string   `json:"token_url" maxLength:"2048" doc:"HTTPS, at a public address, as url is." example:"https://login.example.com/oauth/token"`
	ClientID     string   `json:"client_id" maxLength:"2048" example:"doorstep"`
	ClientSecret string   `json:"client_secret" maxLength:"8192" doc:"Masked in reads. The mask keeps what is stored, unless the scheme, host or port of url or token_url changes." example:"********"`
	Scopes       []string `json:"scopes" required:"false" doc:"Up to 2,048 characters in all." example:"[\"webhooks.write\"]"`
	Audience     string   `json:"audience" required:"false" maxLength:"2048" example:"https://api.example.com"`
}

// setOAuth2 applies a change whose token_url the guard has tidied.
func (r EndpointRules) setOAuth2(e *Endpoint, change nullable.Nullable[OAuth2], tokenURL string) error {
	if !change.IsSpecified() {
		return nil
	}
	if change.IsNull() {
		e.OAuth2 = nil
		e.SealedOAuth2 = nil
		return nil
	}
	given := change.MustGet()
	grant := OAuth2{
		TokenURL:     tokenURL,
		ClientID:     strings.TrimSpace(given.ClientID),
		ClientSecret: strings.TrimSpace(given.ClientSecret),
		Scopes:       strings.Fields(strings.Join(given.Scopes, " ")),
		Audience:     strings.TrimSpace(given.Audience),
	}
	if grant.ClientSecret == Mask {
		stored, _ := openJSON[OAuth2](r.Keyring, e.SealedFor, e.SealedOAuth2) // what does not open cannot be kept
		if stored == nil {
			return errNothingToKeep("oauth2.client_secret")
		}
		grant.ClientSecret = stored.ClientSecret
	}
	if err := grant.check(); err != nil {
		return err
	}
	changed, err := r.Keyring.sealJSON(e.SealedFor, &e.SealedOAuth2, grant)
	if changed {
		grant.ClientSecret = Mask
		e.OAuth2 = &grant
	}
	return err
}

func (o OAuth2) check() error {
	switch {
	case o.ClientID == "":
		return Invalid("oauth2.client_id", "is required")
	case o.ClientSecret == "":
		return Invalid("oauth2.client_secret", "is required")
	}
	return cmp.Or(
		CheckLine("oauth2.client_id", o.ClientID, maxClientFieldLength),
		CheckLine("oauth2.client_secret", o.ClientSecret, maxClientSecretLength),
		CheckLine("oauth2.scopes", strings.Join(o.Scopes, " "), maxClientFieldLength),
		CheckLine("oauth2.audience", o.Audience, maxClientFieldLength))
}
