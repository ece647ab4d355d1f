package models

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"
	whatwg "github.com/nlnwa/whatwg-url/url"
)

const (
	maxURLLength = 2048
	// lookupTimeout outlasts two silent nameservers, to each of which a resolver gives 5 s by default.
	lookupTimeout = 12 * time.Second
)

// The reasons for which the guard refuses a connection.
var (
	ErrNotPublic = errors.New("refused: not a public address")
	ErrPlainHTTP = errors.New("refused: plain HTTP is only for the networks in DOORSTEP_ALLOW_NETWORKS")
)

var publicAddresses = ssrf.New()

// A Guard decides which addresses endpoints may reach.
type Guard struct {
	// Allowed are the networks that are exempt, and the only ones open to plain HTTP.
	Allowed []netip.Prefix
}

// Check returns why a connection to the address is refused, or nil.
func (g Guard) Check(address netip.Addr, plainHTTP bool) error {
	address = address.Unmap().WithZone("")
	switch {
	case slices.ContainsFunc(g.Allowed, func(network netip.Prefix) bool { return network.Contains(address) }):
		return nil
	case publicAddresses.SafeAddr(address) != nil:
		return ErrNotPublic
	case plainHTTP:
		return ErrPlainHTTP
	}
	return nil
}

// A Target is a URL that deliveries can go to.
type Target struct {
	URL      string // with any password masked
	Password string
}

// browsersKeep are characters that a browser leaves in a path and that would make net/url encode the whole path anew.
var browsersKeep = strings.NewReplacer("|", "%7C", "^", "%5E")

// Target tidies a URL as a browser would, and refuses one that could never be delivered to.
func (g Guard) Target(ctx context.Context, pasted string) (Target, error) {
	pasted = strings.TrimSpace(pasted)
	if pasted == "" {
		return Target{}, Invalid("url", "is required")
	}
	if err := CheckText("url", pasted, maxURLLength); err != nil {
		return Target{}, err
	}
	tidy, err := whatwg.Parse(pasted)
	if err != nil || (tidy.Scheme() != "https" && tidy.Scheme() != "http") {
		return Target{}, Invalid("url", "must be a full HTTPS address, such as https://example.com/webhooks")
	}
	base, query, hasQuery := strings.Cut(tidy.Href(true), "?")
	parsed, err := url.Parse(browsersKeep.Replace(base))
	if err != nil {
		return Target{}, Invalid("url", "is not valid: check its host, and write a %% that starts no escape as %%25")
	}
	parsed.RawQuery, parsed.ForceQuery = query, hasQuery
	if parsed.Port() == "0" {
		return Target{}, Invalid("url", "has the port 0")
	}
	if err := g.checkHost(ctx, parsed.Hostname(), parsed.Scheme == "http"); err != nil {
		return Target{}, err
	}
	return maskPassword(parsed)
}

func maskPassword(parsed *url.URL) (Target, error) {
	password, _ := parsed.User.Password()
	user := parsed.User.Username()
	parsed.User = nil
	text := parsed.String()
	if user != "" || password != "" {
		userinfo := url.User(user).String()
		if password != "" {
			userinfo += ":" + Mask
		}
		text = strings.Replace(text, "://", "://"+userinfo+"@", 1)
	}
	if len(text) > maxURLLength+len(Mask) {
		return Target{}, Invalid("url", "is longer than the limit of %d characters once it is encoded", maxURLLength)
	}
	return Target{URL: text, Password: password}, nil
}

// checkHost refuses early what the check on the connection is sure to refuse.
func (g Guard) checkHost(ctx context.Context, host string, plainHTTP bool) error {
	const useHTTPS = "must be HTTPS: plain HTTP is only for the networks in DOORSTEP_ALLOW_NETWORKS"
	if address, err := netip.ParseAddr(host); err == nil {
		switch err := g.Check(address, plainHTTP); {
		case errors.Is(err, ErrPlainHTTP):
			return Invalid("url", useHTTPS)
		case err != nil:
			return Invalid("url", "is %s", err)
		}
		return nil
	}
	if slices.Contains(strings.Split(strings.TrimSuffix(host, "."), "."), "") {
		return Invalid("url", "has an empty part in its host name")
	}
	if !plainHTTP {
		return nil
	}
	if len(g.Allowed) > 0 {
		ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // a name that does not resolve is in no network
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return g.Check(a, true) == nil }) {
			return nil
		}
	}
	return Invalid("url", useHTTPS)
}
