package pages

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	h "doorstep/tests/harness"
)

func TestACustomerSetsOAuth2AndCertificates(t *testing.T) {
	t.Parallel()
	server, authority := h.Shared(t), h.NewAuthority(t)
	app, own, url := server.NewApp(), authority.Issue(), h.NewDownReceiver(t).URL
	customer, path := inPortal(t, server.URL, app), "/portal/apps/"+app.ID+"/endpoints/"
	form := customer.get(path + "new").ok()
	assert.Equal(t, 1, form.Find("details.more:not([open]) [name='tls.key']").Length(), "the plain form stays plain")
	form = form.submit("/new", "url", url, "id", "crm", "oauth2.token_url", url, "oauth2.client_id", "the-client",
		"oauth2.client_secret", "the-secret", "tls.certificate", own.PEM, "tls.key", authority.KeyPEM, "tls.ca", authority.PEM,
	).expect(http.StatusUnprocessableEntity)
	assert.Equal(t, "This does not match the certificate.", form.Find("[id='tls.key-notes'] .fault").Text())
	form.submit("/new", "tls.key", own.KeyPEM).ok().
		says("the-client", own.TLS.Leaf.Subject.String(), authority.TLS.Leaf.Subject.String(), "Expires on")

	older := customer.get(path + "crm/edit").ok()
	assert.Equal(t, "********", older.Find("[name='tls.key']").Text())
	assert.Equal(t, "********", older.Find("[name='oauth2.client_secret']").AttrOr("value", ""))
	customer.get(path+"crm/edit").submit("/edit", "oauth2.scopes", "read write", "tls.ca", "").ok()
	page := older.submit("/edit", "oauth2.audience", "the-api").ok()
	page.says("read write", "the-api", "Client certificate")
	assert.NotContains(t, page.Text(), "Trusted authorities")

	customer.get(path+"crm/edit").submit("/edit", "tls.certificate", "", "tls.key", "", "oauth2.token_url", "",
		"oauth2.client_id", "", "oauth2.client_secret", "", "oauth2.scopes", "", "oauth2.audience", "").ok()
	stored := h.Get[h.JSON](app.Client, "/webhook-endpoints/crm")
	assert.Nil(t, stored["oauth2"])
	assert.Nil(t, stored["tls"])
}
