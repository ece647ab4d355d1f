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

var (
	publicAddresses = ssrf.New()
	// nat64 is where an IPv6-only network finds IPv4 hosts: a gateway connects to the address in the last 32 bits.
	nat64 = ssrf.IPv6NAT64Prefix
)

// A Guard decides which addresses endpoints may reach.
type Guard struct {
	// Allowed are the networks that are exempt, and the only ones open to plain HTTP.
	Allowed []netip.Prefix
	// Resolver looks up host names. Nil is the system's.
	Resolver *net.Resolver
}

// Check returns why a connection to the address is refused, or nil.
func (g Guard) Check(address netip.Addr, plainHTTP bool) error {
	address = address.Unmap().WithZone("")
	if nat64.Contains(address) {
		return g.checkNAT64(address, plainHTTP)
	}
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

// checkNAT64 judges an address by the IPv4 address inside. An allowed network exempts it only by naming a part of
// the NAT64 range, since the whole range holds every private address.
func (g Guard) checkNAT64(address netip.Addr, plainHTTP bool) error {
	for _, network := range g.Allowed {
		if network.Bits() > nat64.Bits() && network.Contains(address) {
			return nil
		}
	}
	return g.Check(netip.AddrFrom4([4]byte(address.AsSlice()[12:])), plainHTTP)
}

// Lookup returns a host's addresses, the preferred ones first. It does not check them.
func (g Guard) Lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	addresses, err := g.Resolver.LookupNetIP(ctx, "ip", host)
	for i, address := range addresses {
		addresses[i] = address.Unmap()
	}
	return addresses, err
}

// A Target is a URL that deliveries can go to.
type Target struct {
	URL      string // with any password masked
	Password string
	// TokenURL is that of a change's oauth2. A change can have it, URL, both or neither.
	TokenURL string
}

// browsersKeep are characters that a browser leaves in a path and that would make net/url encode the whole path anew.
var browsersKeep = strings.NewReplacer("|", "%7C", "^", "%5E")

// Target tidies a URL as a browser would, and refuses one that could never be delivered to.
func (g Guard) Target(ctx context.Context, pasted string) (Target, error) {
	return g.target(ctx, pasted, g.Lookup)
}

type lookupFunc func(ctx context.Context, host string) ([]netip.Addr, error)

func (g Guard) target(ctx context.Context, pasted string, lookUp lookupFunc) (Target, error) {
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
	if err := g.checkHost(ctx, parsed.Hostname(), parsed.Scheme == "http", lookUp); err != nil {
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
func (g Guard) checkHost(ctx context.Context, host string, plainHTTP bool, lookUp lookupFunc) error {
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
	if len(g.Allowed) == 0 {
		return Invalid("url", useHTTPS)
	}
	addresses, err := lookUp(ctx, host)
	if err != nil {
		return Invalid("url", "%s, and its host name could not be looked up", useHTTPS)
	}
	if !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return g.Check(a, true) == nil }) {
		return Invalid("url", useHTTPS)
	}
	return nil
}
