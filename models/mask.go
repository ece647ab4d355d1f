package models

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// Mask stands for a value that is stored encrypted. Sent back in a change, it keeps that value.
const Mask = "********"

// checkMove refuses a change that would take a stored password, header or credential to another scheme, host or port.
// Whoever may change the URL could otherwise read them there.
func checkMove(e *Endpoint, target Target, change EndpointChange) error {
	if target.URL != "" && !sameOrigin(e.URL, target.URL) {
		const because = "because the URL's scheme, host or port changes"
		return cmp.Or(checkReceiversValues(e, target, change, because), checkCredentials(e, change, because))
	}
	if target.TokenURL != "" && e.OAuth2 != nil && !sameOrigin(e.OAuth2.TokenURL, target.TokenURL) {
		return checkCredentials(e, change, "because the token URL's scheme, host or port changes")
	}
	return nil
}

// checkReceiversValues refuses a change that keeps a value which only the receiver is sent.
func checkReceiversValues(e *Endpoint, target Target, change EndpointChange, because string) error {
	if target.Password == Mask && e.SealedPassword != nil {
		return Invalid("url", "cannot keep its stored password, %s; give the password again, or remove it", because)
	}
	if kept := keptHeaders(e, change); len(kept) > 0 {
		return Invalid("headers", "cannot keep what is stored for %s, %s; give each value again, or remove the header",
			strings.Join(kept, ", "), because)
	}
	return nil
}

// checkCredentials refuses a change that keeps the client secret or the client certificate's key. Each is used with
// both the receiver and the token server.
func checkCredentials(e *Endpoint, change EndpointChange, because string) error {
	grant, _ := change.OAuth2.Get() // null has no secret
	if e.OAuth2 != nil && (!change.OAuth2.IsSpecified() || strings.TrimSpace(grant.ClientSecret) == Mask) {
		return Invalid("oauth2.client_secret", "cannot keep its stored value, %s; give it again, or remove OAuth2", because)
	}
	parts, _ := change.TLS.Get()
	if e.TLS != nil && e.TLS.Key != "" && (!change.TLS.IsSpecified() || strings.TrimSpace(parts.Key) == Mask) {
		return Invalid("tls.key", "cannot keep its stored value, %s; give it again, or remove the client certificate", because)
	}
	return nil
}

func errNothingToKeep(field string) error {
	return Invalid(field, "holds the mask, but there is no stored value to keep; give the value itself")
}

// keptHeaders names the headers whose stored values a change leaves in place.
func keptHeaders(e *Endpoint, change EndpointChange) []string {
	if change.Headers == nil {
		return e.HeaderNames
	}
	masked := map[string]bool{}
	for name, value := range *change.Headers {
		if strings.TrimSpace(value) == Mask {
			masked[strings.ToLower(strings.TrimSpace(name))] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(e.HeaderNames), func(name string) bool { return !masked[strings.ToLower(name)] })
}

// sameOrigin compares URLs that Guard.Target has tidied, so that their case and default ports already agree.
func sameOrigin(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, secondErr := url.Parse(b)
	return firstErr == nil && secondErr == nil && first.Scheme == second.Scheme && first.Host == second.Host
}
