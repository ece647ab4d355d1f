package app

import (
	"errors"
	"fmt"
	"slices"

	"doorstep/sso"
)

const (
	oidcIssuer       = "DOORSTEP_OIDC_ISSUER"
	oidcClientID     = "DOORSTEP_OIDC_CLIENT_ID"
	oidcClientSecret = "DOORSTEP_OIDC_CLIENT_SECRET" //nolint:gosec // It is a variable's name.
	oidcAdmins       = "DOORSTEP_OIDC_ADMINS"
	oidcSupport      = "DOORSTEP_OIDC_SUPPORT"
)

// ssoSettings returns nil if none of them is given, and refuses some without the others.
func ssoSettings(s *settings) *sso.Provider {
	provider := &sso.Provider{
		Issuer:       setting(s, oidcIssuer, "", sso.ParseIssuer),
		ClientID:     setting(s, oidcClientID, "", asWritten),
		ClientSecret: setting(s, oidcClientSecret, "", asWritten),
		Admins:       setting(s, oidcAdmins, "", sso.ParseList),
		Support:      setting(s, oidcSupport, "", sso.ParseList),
	}
	all := []string{oidcIssuer, oidcClientID, oidcClientSecret, oidcAdmins, oidcSupport}
	first := slices.IndexFunc(all, s.has)
	if first < 0 {
		return nil
	}
	for _, name := range []string{oidcIssuer, oidcClientID, oidcClientSecret} {
		if !s.has(name) {
			given := s.variables().Source(all[first])
			s.problems = append(s.problems, fmt.Errorf("%s: must be set for single sign-on, since %s is", name, given))
		}
	}
	if !s.has(oidcAdmins) && !s.has(oidcSupport) {
		s.problems = append(s.problems, errors.New(oidcAdmins+" or "+oidcSupport+": must be set, or single sign-on would let nobody in"))
	}
	return provider
}
