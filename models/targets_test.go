package models

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLinesShareTheLookupOfAHostAndPassTheGuard(t *testing.T) {
	var dials atomic.Int64
	guard := Guard{
		Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		Resolver: &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			return nil, errors.New("there is no nameserver")
		}},
	}
	dialsFor := func(count int, pattern, fault string) int64 {
		lines := make([]*ImportLine, count)
		for i := range lines {
			lines[i] = &ImportLine{URL: new(fmt.Sprintf(pattern, i))}
		}
		guard.SetTargets(t.Context(), lines)
		for _, line := range lines {
			require.ErrorContains(t, line.Fault, fault)
		}
		return dials.Swap(0)
	}
	one := dialsFor(1, "http://receiver.test/%d", "could not be looked up")
	require.Positive(t, one)
	require.Equal(t, one, dialsFor(200, "http://receiver.test/%d", "could not be looked up"))
	require.Zero(t, dialsFor(1, "https://127.0.0.2/%d", "not a public address"))
}
