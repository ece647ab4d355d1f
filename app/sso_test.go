package app

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sso"
)

func loadSSO(changes map[string]string) (Config, error) {
	environ := map[string]string{
		oidcIssuer: "https://login.example.com/", oidcClientID: "doorstep", oidcClientSecret: "sesame", oidcAdmins: "platform",
	}
	maps.Copy(environ, leastSettings)
	maps.Copy(environ, changes)
	return LoadConfig(environ)
}

func TestSSOSettings(t *testing.T) {
	cfg, err := loadSSO(map[string]string{oidcAdmins: "", oidcSupport: "Help@Example.com , Help Desk,\r\n/ops/on-call,"})
	require.NoError(t, err)
	assert.Equal(t, "https://login.example.com/", cfg.SSO.Issuer)
	assert.Equal(t, sso.Lists{Support: []string{"help@example.com", "Help Desk", "/ops/on-call"}}, cfg.SSO.Lists)

	cfg, err = LoadConfig(leastSettings)
	require.NoError(t, err)
	assert.Nil(t, cfg.SSO)
}

func TestHalfGivenOrWrongSSOSettingsAreRefused(t *testing.T) {
	for _, c := range []struct{ name, value, says string }{
		{oidcIssuer, "", "must be set for single sign-on, since DOORSTEP_OIDC_CLIENT_ID is"},
		{oidcClientID, "", "must be set for single sign-on, since DOORSTEP_OIDC_ISSUER is"},
		{oidcClientSecret, " ", "must be set for single sign-on"},
		{oidcAdmins, "", "would let nobody in"},
		{oidcIssuer, "login.example.com", "must be a URL"},
		{oidcIssuer, "https://u:sesame@login.example.com", "must be a URL"},
		{oidcIssuer, "http://login.example.com", "https://"},
		{oidcIssuer, "https://login.example.com/.well-known/openid-configuration", "the issuer itself"},
		{oidcAdmins, ",", "has none"},
		{oidcAdmins, "@example.com", "not one address"},
		{oidcAdmins, "*@example.com", "not one address"},
		{oidcSupport, "a@example.com b@example.com", "not one address"},
		{oidcSupport, "a@example.com;b@example.com", "not one address"},
		{oidcSupport, "Help <a@example.com>", "not one address"},
	} {
		_, err := loadSSO(map[string]string{c.name: c.value})
		require.ErrorContains(t, err, c.says, c)
		assert.Regexp(t, "^"+c.name+"[^\n]*$", err.Error())
		assert.NotContains(t, err.Error(), "sesame")
	}
}
