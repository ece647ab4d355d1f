package doorstep

import "encoding/json"

// A Limit is a change to one of an organisation's ceilings. The zero value leaves it as it is.
type Limit struct {
	given bool
	value *int
}

// SetLimit sets a ceiling.
func SetLimit(n int) Limit { return Limit{given: true, value: &n} }

// DefaultLimit makes a ceiling follow the operator's default.
func DefaultLimit() Limit { return Limit{given: true} }

// MarshalJSON implements json.Marshaler.
func (l Limit) MarshalJSON() ([]byte, error) { return json.Marshal(l.value) }
