package dashboard

import (
	_ "embed"
	"strings"

	"doorstep/sdk/webhook"
)

var (
	//go:embed assets/verify.py
	pythonExample string
	//go:embed assets/verify.mjs
	nodeExample string
	//go:embed assets/text-secret.mjs
	textSecretExample string
)

func (v *visit) verifyGuide() error {
	terms, err := v.Service.Terms(v, v.caller, v.app.ID)
	if err != nil {
		return err
	}
	withTextSecrets, err := v.Service.EndpointsWithTextSecrets(v, v.caller, v.app.ID)
	if err != nil {
		return err
	}
	formats, err := v.Service.FormatsInUse(v, v.caller, v.app.ID, "")
	if err != nil {
		return err
	}
	return v.render(verifyPage(v, terms, formats, withTextSecrets))
}

// example gives a piece of code this deployment's header names.
func (v *visit) example(code string) string {
	return strings.ReplaceAll(strings.TrimSpace(code), webhook.DefaultHeaderPrefix, v.HeaderPrefix)
}
