package sso

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// ErrRejected marks an answer of the provider's that signs nobody in. Any other error is a failure to get an answer.
var ErrRejected = errors.New("not accepted")

// A Flow is one sign-in, from its start to its callback. Only Doorstep may read it.
type Flow struct {
	RedirectURL string `json:"r"`
	Nonce       string `json:"n"`
	Verifier    string `json:"v"`
}

// NewFlow begins a sign-in that the provider will send back to redirectURL.
func NewFlow(redirectURL string) Flow {
	return Flow{RedirectURL: redirectURL, Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
}

func (p *Provider) client(found *discovery, flow Flow) *oauth2.Config {
	scopes := []string{oidc.ScopeOpenID, oidc.ScopeEmail, oidc.ScopeProfile}
	// The scope is not standard, and providers refuse one that they do not know.
	if p.haveGroups() && slices.Contains(found.Scopes, groupsScope) {
		scopes = append(scopes, groupsScope)
	}
	return &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: p.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: flow.RedirectURL, Scopes: scopes,
	}
}

// AuthorizationURL returns the provider's page for a sign-in.
func (p *Provider) AuthorizationURL(ctx context.Context, flow Flow, state string) (string, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return p.client(found, flow).AuthCodeURL(state, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), nil
}

// Identify swaps a callback's code for the person who signed in. Its errors hold no secret.
func (p *Provider) Identify(ctx context.Context, flow Flow, code string, log *slog.Logger) (Person, error) {
	found, err := p.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	ctx = withClient(ctx)
	token, err := p.client(found, flow).Exchange(ctx, code, oauth2.VerifierOption(flow.Verifier))
	if err != nil {
		return Person{}, fmt.Errorf("redeem the code: %w", explainExchange(err))
	}
	said, err := p.verify(ctx, found, flow, token)
	if err != nil {
		return Person{}, fmt.Errorf("the ID token is %w: %w", ErrRejected, err)
	}
	// Some providers keep these claims out of the ID token.
	if found.UserInfoEndpoint() != "" && (said.EmailVerified == nil || (said.Groups == nil && p.haveGroups())) {
		if more, err := userInfo(ctx, found, token); err != nil {
			log.Warn("could not read a person's UserInfo, so only their ID token counts", "error", err)
		} else if more.Subject == said.Subject {
			said.fillFrom(more)
		}
	}
	return said.person(), nil
}

// explainExchange leaves out the provider's description, which can repeat the client's secret.
func explainExchange(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	status := refusal.Response.StatusCode
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		return fmt.Errorf("the provider answered %d", status)
	}
	return fmt.Errorf("%w: the provider answered %d %.40q", ErrRejected, status, refusal.ErrorCode)
}

func (p *Provider) verify(ctx context.Context, found *discovery, flow Flow, token *oauth2.Token) (claims, error) {
	raw, ok := token.Extra("id_token").(string)
	if !ok {
		return claims{}, errors.New("the provider sent none")
	}
	idToken, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	if err != nil {
		return claims{}, err
	}
	var said struct {
		claims
		AuthorizedParty string `json:"azp"`
	}
	switch err := idToken.Claims(&said); {
	case err != nil:
		return claims{}, err
	case idToken.Nonce != flow.Nonce:
		return claims{}, errors.New("its nonce is not this sign-in's")
	case said.AuthorizedParty != "" && said.AuthorizedParty != p.ClientID:
		return claims{}, fmt.Errorf("it was issued to another client, %.80q", said.AuthorizedParty)
	case said.Subject == "":
		return claims{}, errors.New("it has no subject")
	}
	return said.claims, nil
}

func userInfo(ctx context.Context, found *discovery, token *oauth2.Token) (said claims, err error) {
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil { // it quotes the answer, which can repeat the token
		return said, fmt.Errorf("%.300s", strings.ReplaceAll(err.Error(), token.AccessToken, "…"))
	}
	err = info.Claims(&said)
	return said, err
}
