package ops

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"doorstep/models"
	"doorstep/sso"
)

// SSOPatience is how long a person may take at the provider.
const SSOPatience = 15 * time.Minute

var (
	errNoSSO    = models.Refuse(http.StatusNotFound, "not_found", "single sign-on is not set up")
	errSSOState = models.Refuse(http.StatusBadRequest, "bad_request",
		"this sign-in took too long, or was not started in this browser at this address; start it again")

	stateEncoding = base64.RawURLEncoding.Strict()
)

// ssoState travels sealed in the state parameter. So any process can finish a sign-in, a browser can have several
// under way, and nothing is stored for someone who is not signed in.
type ssoState struct {
	sso.Flow
	Next    string `json:"p"`
	Expires int64  `json:"e"`
}

// An SSOCallback is what a browser brings back from the provider.
type SSOCallback struct {
	// Browser is the secret that StartSSO was given.
	Browser     string
	State, Code string
	// Error and ErrorDescription are the provider's, if it sent no code.
	Error, ErrorDescription string
}

// StartSSO returns the provider's page for a sign-in. browser is a secret from a cookie, without which the sign-in
// cannot be finished, and next is what FinishSSO hands back.
func (s *Service) StartSSO(ctx context.Context, browser, redirectURL, next string) (string, error) {
	if s.SSO == nil {
		return "", errNoSSO
	}
	state := ssoState{Flow: sso.NewFlow(redirectURL), Next: next, Expires: time.Now().Add(SSOPatience).Unix()}
	encoded, err := json.Marshal(state)
	if err != nil {
		return "", fmt.Errorf("encode a sign-in's state: %w", err)
	}
	sealed := s.rules.Keyring.Seal(stateOwner(browser), string(encoded))
	address, err := s.SSO.AuthorizationURL(ctx, state.Flow, stateEncoding.EncodeToString(sealed))
	if err != nil {
		return "", s.explainSSO(err)
	}
	return address, nil
}

// stateOwner has a space, which no endpoint's id has, so that a state and a stored secret never open as each other.
func stateOwner(browser string) string { return "sso " + browser }

func (s *Service) openState(callback SSOCallback) (state ssoState, ok bool) {
	sealed, err := stateEncoding.DecodeString(callback.State)
	if err != nil {
		return state, false
	}
	encoded, err := s.rules.Keyring.Open(stateOwner(callback.Browser), sealed)
	if err != nil || json.Unmarshal([]byte(encoded), &state) != nil {
		return state, false
	}
	return state, time.Now().Unix() < state.Expires
}

// FinishSSO begins a session for a person who is on the lists. It returns StartSSO's next with a refusal too.
func (s *Service) FinishSSO(ctx context.Context, callback SSOCallback, ip string) (session *models.Pass, next string, err error) {
	if s.SSO == nil {
		return nil, "", errNoSSO
	}
	state, ok := s.openState(callback)
	if !ok {
		return nil, "", errSSOState
	}
	person, err := s.identify(ctx, state.Flow, callback)
	if err != nil {
		return nil, state.Next, err
	}
	session = &models.Pass{Actor: person.Actor(), ListedAs: s.SSO.Matching(person), ExpiresAt: time.Now().Add(sessionLife)}
	if len(session.ListedAs) == 0 {
		s.log.Warn("single sign-on refused a person who is on neither list",
			"subject", session.Actor.ID, "name", session.Actor.Name, "groups", person.Groups, "ip", ip)
		return nil, state.Next, models.Forbidden("you are signed in at the provider as %s, "+
			"but neither a verified address nor a group of yours has access to Doorstep", session.Actor.Name)
	}
	return session, state.Next, s.issue(ctx, holderOf(session, ip), models.SignedIn, session)
}

func (s *Service) identify(ctx context.Context, flow sso.Flow, callback SSOCallback) (sso.Person, error) {
	if callback.Error != "" || callback.Code == "" {
		s.log.Warn("the provider sent a person back without signing them in",
			"error", fmt.Sprintf("%.40s", callback.Error), "description", fmt.Sprintf("%.300s", callback.ErrorDescription))
		return sso.Person{}, models.Forbidden("the provider did not sign you in; its answer was %.40q", callback.Error)
	}
	person, err := s.SSO.Identify(ctx, flow, callback.Code, s.log)
	if err != nil {
		return person, s.explainSSO(err)
	}
	return person, nil
}

// explainSSO keeps the cause for the log, since the visitor could be anyone.
func (s *Service) explainSSO(err error) error {
	s.log.Warn("single sign-on failed", "error", fmt.Sprintf("%.400s", err.Error()))
	if errors.Is(err, sso.ErrRejected) {
		return models.Refuse(http.StatusUnauthorized, "unauthorized",
			"the sign-in could not be confirmed with the provider; start it again, and if that fails, Doorstep's log has the cause")
	}
	return models.Unavailable("unavailable", "the provider is not available, and Doorstep's log has the cause; try again, or use a key")
}

// vouchedBy returns what a pass depends on besides the operator's key: for a person's, the provider and the client.
func (s *Service) vouchedBy(pass *models.Pass) string {
	if pass.ListedAs == nil || s.SSO == nil {
		return ""
	}
	return fmt.Sprintf("%q %q ", s.SSO.Issuer, s.SSO.ClientID)
}

// presentRole returns a session's role, or "" if it has none left. A person's follows the lists as they are now.
func (s *Service) presentRole(session *models.Pass) models.Role {
	switch {
	case session.ListedAs == nil:
		return session.Role
	case s.SSO == nil:
		return ""
	}
	return s.SSO.Role(session.ListedAs)
}
