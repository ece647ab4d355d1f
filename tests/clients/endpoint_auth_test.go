package clients

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/sdk/doorstep"
	h "doorstep/tests/harness"
)

func TestTheCommandAndTheSDKSetOAuth2AndTLS(t *testing.T) {
	t.Parallel()
	app, own, url := h.Shared(t).NewApp(), h.SelfSigned(t), h.NewDownReceiver(t).URL
	var added doorstep.Endpoint
	require.NoError(t, json.Unmarshal([]byte(succeed(t, envOf(app), "", "endpoints", "add", url, "--json",
		"--oauth2-token-url", url, "--oauth2-client-id", "client", "--oauth2-client-secret", "secret", "--oauth2-scope", "a",
		"--tls-certificate", own.File, "--tls-key", own.KeyFile, "--tls-ca", own.File)), &added))
	assert.Equal(t, &doorstep.OAuth2{TokenURL: url + "/", ClientID: "client", ClientSecret: "********", Scopes: []string{"a"}}, added.OAuth2)
	assert.Equal(t, own.TLS.Leaf.Subject.String(), added.TLS.Certificate.Subject)
	requireFits(t, servedDocument(t).Components.Schemas["Endpoint"], app.Get("/webhook-endpoints/"+added.ID).Body, "the endpoint")

	changed, err := clientOf(app).UpdateEndpoint(t.Context(), app.ID, added.ID, doorstep.EndpointChange{
		OAuth2: doorstep.Null[doorstep.OAuth2](), TLS: doorstep.Set(doorstep.TLS{CA: "********"}),
	})
	require.NoError(t, err)
	assert.Nil(t, changed.OAuth2)
	assert.Equal(t, &doorstep.TLSSummary{CA: added.TLS.CA}, changed.TLS)
}
