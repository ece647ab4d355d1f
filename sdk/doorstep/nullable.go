package doorstep

import "encoding/json"

// A Nullable is a change to a field that can be null. The zero value leaves the field as it is.
type Nullable[T any] struct {
	given bool
	value *T
}

// Set gives a field a value.
func Set[T any](value T) Nullable[T] { return Nullable[T]{given: true, value: &value} }

// Null removes a field's value.
func Null[T any]() Nullable[T] { return Nullable[T]{given: true} }

// MarshalJSON implements json.Marshaler.
func (n Nullable[T]) MarshalJSON() ([]byte, error) { return json.Marshal(n.value) }

// A Limit is a change to one of an organisation's ceilings.
type Limit = Nullable[int]

// SetLimit sets a ceiling.
func SetLimit(n int) Limit { return Set(n) }

// DefaultLimit makes a ceiling follow the operator's default.
func DefaultLimit() Limit { return Null[int]() }
