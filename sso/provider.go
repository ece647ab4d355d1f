// Package sso is the client of an OpenID Connect provider, and the lists of who may sign in through it.
package sso

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/sync/singleflight"

	"doorstep/models"
)

const (
	requestTimeout = 10 * time.Second
	discoveryPath  = "/.well-known/openid-configuration"
	groupsScope    = "groups"
)

// A Provider is the operator's identity provider. It is asked nothing until someone signs in.
type Provider struct {
	Issuer, ClientID, ClientSecret string
	Lists

	discoveries singleflight.Group
}

// ParseIssuer checks an issuer's URL. It changes nothing, since tokens must name it exactly.
func ParseIssuer(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return "", errors.New("must be a URL such as https://login.example.com")
	}
	address, _ := netip.ParseAddr(u.Hostname()) // a name gives one that is not loopback
	isLocal := address.IsLoopback() || u.Hostname() == "localhost"
	if u.Scheme != "https" && (u.Scheme != "http" || !isLocal) {
		return "", errors.New("must start with https://, unless the provider is on loopback")
	}
	if strings.HasSuffix(text, discoveryPath) {
		return "", errors.New("must be the issuer itself, without " + discoveryPath)
	}
	return text, nil
}

// discovery is what the provider publishes about itself.
type discovery struct {
	*oidc.Provider `json:"-"`

	Scopes           []string `json:"scopes_supported"`
	ChallengeMethods []string `json:"code_challenge_methods_supported"`
}

func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: requestTimeout})
}

// discover asks afresh each time, so that no browser is sent to a provider that is down. Anyone can start a sign-in,
// so those who come together share one request.
func (p *Provider) discover(ctx context.Context) (*discovery, error) {
	answer := p.discoveries.DoChan("", func() (any, error) {
		provider, err := oidc.NewProvider(withClient(context.Background()), p.Issuer)
		if err != nil {
			return nil, err
		}
		if provider.Endpoint().AuthURL == "" || provider.Endpoint().TokenURL == "" {
			return nil, errors.New("it lacks an authorization_endpoint or a token_endpoint")
		}
		found := &discovery{Provider: provider}
		return found, provider.Claims(found)
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-answer:
		if result.Err != nil {
			return nil, fmt.Errorf("read the provider's configuration: %w", result.Err)
		}
		found, _ := result.Val.(*discovery) // it is nothing else
		return found, nil
	}
}

// Inspect checks that the issuer answers as a provider. Only a sign-in can try the client's id and secret.
func (p *Provider) Inspect(ctx context.Context) []models.Finding {
	const check = "Single sign-on"
	if p == nil {
		return nil
	}
	found, err := p.discover(ctx)
	finding := models.Found(check, "%s answers; only a sign-in tries the client's id and secret", p.Issuer)
	mismatch, isMismatch := errors.AsType[*oidc.IssuerMismatchError](err)
	switch {
	case isMismatch:
		finding = models.Found(check, "the provider at %s calls itself %.200q", p.Issuer, mismatch.Discovered).
			Needs(models.Failure, "if it is the right provider, set DOORSTEP_OIDC_ISSUER to exactly that")
	case err != nil: // it can quote a whole page
		finding = models.Found(check, "could not %.300s", err.Error()).
			Needs(models.Failure, "check DOORSTEP_OIDC_ISSUER, and that this machine can reach it; a key can still sign in")
	case found.ChallengeMethods != nil && !slices.Contains(found.ChallengeMethods, "S256"):
		finding = models.Found(check, "%s does not offer PKCE with S256", p.Issuer).
			Needs(models.Warning, "turn that on at the provider")
	}
	return []models.Finding{finding}
}
