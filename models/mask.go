package models

import (
	"net/url"
	"slices"
	"strings"
)

// Mask stands for a value that is stored encrypted. Sent back in a change, it keeps that value.
const Mask = "********"

// checkMove refuses a change that would take a stored password or header to another scheme, host or port.
// Whoever may change the URL could otherwise read them there.
func checkMove(e *Endpoint, target Target, change EndpointChange) error {
	const because = "because the URL's scheme, host or port changes"
	if sameOrigin(e.URL, target.URL) {
		return nil
	}
	if target.Password == Mask && e.SealedPassword != nil {
		return Invalid("url", "cannot keep its stored password, %s; give the password again, or remove it", because)
	}
	if kept := keptHeaders(e, change); len(kept) > 0 {
		return Invalid("headers", "cannot keep what is stored for %s, %s; give each value again, or remove the header",
			strings.Join(kept, ", "), because)
	}
	return nil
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
