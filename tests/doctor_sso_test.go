package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestDoctorChecksTheIssuer(t *testing.T) {
	t.Parallel()
	provider := h.NewIdentityProvider(t)
	env := h.Shared(t).Deployment.Env.With(provider.Env(), h.Env{"DOORSTEP_OIDC_ADMINS": "platform"})
	for _, c := range []struct {
		issuer, severity, says string
		code                   int
	}{
		{provider.Issuer(), "ok", "answers", 0},
		{provider.Issuer() + "/", "failure", `calls itself "` + provider.Issuer() + `"`, 1},
		{provider.Addr(), "failure", "404", 1},
		{"http://" + h.FreeAddr(), "failure", "refused", 1},
	} {
		findings, code := doctor(t, inFiles(t, env.With(h.Env{"DOORSTEP_OIDC_ISSUER": c.issuer}), "DOORSTEP_OIDC_CLIENT_SECRET"))
		assert.Equal(t, c.code, code, c.issuer)
		assert.Equal(t, c.severity, findings["Single sign-on"].Severity, c.issuer)
		assert.Contains(t, findings["Single sign-on"].Detail, c.says)
	}
}
