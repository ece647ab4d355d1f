package dashboard

import (
	"cmp"
	"strings"
	"time"

	"doorstep/models"
)

// shownOAuth2 is what the form's fields show of an endpoint's oauth2.
func shownOAuth2(e *models.Endpoint) models.OAuth2 { return *cmp.Or(e.OAuth2, &models.OAuth2{}) }

// shownTLS has the mask for each part that is stored.
func shownTLS(e *models.Endpoint) (shown models.TLS) {
	if e.TLS != nil && e.TLS.Certificate != nil {
		shown.Certificate = models.Mask
		shown.Key = models.Mask
	}
	if e.TLS != nil && len(e.TLS.CA) > 0 {
		shown.CA = models.Mask
	}
	return shown
}

// readAuth adds oauth2 and tls to a change, if they were edited. Emptying all the fields of one removes it.
func (v *visit) readAuth(change *models.EndpointChange) {
	stored := cmp.Or(v.subjectEndpoint, &models.Endpoint{})

	grant := shownOAuth2(stored)
	scopes := strings.Join(grant.Scopes, " ")
	edited, empty := v.readEdits(map[string]*string{
		"oauth2.token_url": &grant.TokenURL, "oauth2.client_id": &grant.ClientID, "oauth2.client_secret": &grant.ClientSecret,
		"oauth2.scopes": &scopes, "oauth2.audience": &grant.Audience,
	})
	grant.Scopes = strings.Fields(scopes)
	if edited && empty {
		change.OAuth2.SetNull()
	} else if edited {
		change.OAuth2.Set(grant)
	}

	parts := shownTLS(stored)
	edited, empty = v.readEdits(map[string]*string{"tls.certificate": &parts.Certificate, "tls.key": &parts.Key, "tls.ca": &parts.CA})
	if edited && empty {
		change.TLS.SetNull()
	} else if edited {
		change.TLS.Set(parts)
	}
}

// readEdits lays the fields that were edited over their stored values, and says whether all are then empty.
func (v *visit) readEdits(values map[string]*string) (edited, empty bool) {
	empty = true
	for name, value := range values {
		if edit := v.form.Edit(name); edit != nil {
			*value = *edit
			edited = true
		}
		empty = empty && *value == ""
	}
	return edited, empty
}

func endsSoon(c models.Certificate) bool { return time.Until(c.ExpiresAt) < models.CertificateNotice }
