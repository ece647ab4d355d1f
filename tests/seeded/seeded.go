// Package seeded runs property tests on the same cases every time. -rapid.seed=0 tries new ones.
package seeded

import (
	"errors"
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}

// Check tries a property on generated cases, beside the other tests.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	t.Parallel()
	rapid.Check(t, property)
}
