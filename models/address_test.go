package models

import (
	"net/netip"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"doorstep/tests/seeded"
)

// These tests classify addresses. None of them connects or looks up a name.

func addressIn(t *rapid.T, network netip.Prefix) netip.Addr {
	raw := network.Addr().AsSlice()
	for bit := network.Bits(); bit < 8*len(raw); bit++ {
		if rapid.Bool().Draw(t, "bit") {
			raw[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	address, _ := netip.AddrFromSlice(raw)
	return address
}

func TestGuardRefusesEveryReservedNetworkUnlessAllowed(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		for _, cidr := range []string{
			"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24",
			"192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/4", "240.0.0.0/4",
			"::/96", "64:ff9b::a00:0/104", "64:ff9b:1::/48", "100::/64", "2001::/32", "2001:db8::/32", "2002::/16", "fc00::/7", "fe80::/10", "fec0::/10", "ff00::/8",
		} {
			network := netip.MustParsePrefix(cidr)
			address := addressIn(t, network)
			for _, form := range []netip.Addr{address, netip.AddrFrom16(address.As16()), address.WithZone("eth0")} {
				require.ErrorIs(t, Guard{}.Check(form, false), ErrNotPublic, form)
				require.NoError(t, Guard{Allowed: []netip.Prefix{network}}.Check(form, true), form)
			}
		}
	})
}

func TestGuardLetsOnlyHTTPSReachPublicAddresses(t *testing.T) {
	guard := Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}
	for _, text := range []string{"9.255.255.255", "11.0.0.0", "100.128.0.0", "172.32.0.0", "::ffff:11.0.0.0", "2600::1"} {
		assert.NoError(t, guard.Check(netip.MustParseAddr(text), false), text) //nolint:testifylint // Each case stands alone.
		assert.ErrorIs(t, guard.Check(netip.MustParseAddr(text), true), ErrPlainHTTP, text)
	}
}

func TestGuardJudgesNAT64ByTheAddressInside(t *testing.T) {
	for _, c := range []struct {
		allowed, address string
		https, plain     error
	}{
		{"", "64:ff9b::11.0.0.1", nil, ErrPlainHTTP},
		{"", "64:ff9b::10.0.0.1", ErrNotPublic, ErrNotPublic},
		{"64:ff9b::/96", "64:ff9b::11.0.0.1", nil, ErrPlainHTTP},
		{"64:ff9b::/96", "64:ff9b::10.0.0.1", ErrNotPublic, ErrNotPublic},
		{"64:ff9b::/96", "64:ff9b::127.0.0.1", ErrNotPublic, ErrNotPublic},
		{"::/0", "64:ff9b::169.254.0.1", ErrNotPublic, ErrNotPublic},
		{"10.0.0.0/8", "64:ff9b::10.0.0.1", nil, nil},
		{"10.0.0.0/8", "64:ff9b::192.168.0.1", ErrNotPublic, ErrNotPublic},
		{"64:ff9b::10.0.0.0/104", "64:ff9b::10.0.0.1", nil, nil},
		{"", "64:ff9b:1::11.0.0.1", ErrNotPublic, ErrNotPublic},
	} {
		var guard Guard
		if c.allowed != "" {
			guard.Allowed = []netip.Prefix{netip.MustParsePrefix(c.allowed)}
		}
		address := netip.MustParseAddr(c.address)
		assert.Equal(t, []error{c.https, c.plain}, []error{guard.Check(address, false), guard.Check(address, true)}, c)
	}
}

func FuzzTarget(f *testing.F) {
	for _, pasted := range []string{
		" https://u:p%40ss@example.com/h/?sp=%2Fa&b=1#x ", "HTTPS:\\\\bücher.example:443/a|b/../%zz", "https://0x7f.1/", "https://[::ffff:7f00:1]/", "http://example.com",
	} {
		f.Add(pasted)
	}
	f.Fuzz(func(t *testing.T, pasted string) {
		target, err := Guard{}.Target(t.Context(), pasted)
		if err != nil {
			requireRefusal(t, err)
			return
		}
		parsed, err := url.Parse(target.URL)
		require.NoError(t, err, "a URL that is saved can be sent to")
		require.Equal(t, "https", parsed.Scheme)
		require.NoError(t, CheckLine("url", target.URL, maxURLLength+len(Mask)))
		if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
			require.NoError(t, Guard{}.Check(address, false))
		}
		if password, set := parsed.User.Password(); set {
			require.Equal(t, Mask, password)
		}
	})
}
