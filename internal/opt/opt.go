// Package opt holds values that may be unknown, so that "could not read" is never mistaken for zero.
package opt

import "encoding/json"

// Value is a T that may be unknown. The zero Value is unknown.
type Value[T any] struct {
	V     T
	Known bool
}

// Of returns a known value.
func Of[T any](v T) Value[T] { return Value[T]{V: v, Known: true} }

// Get returns the value and whether it is known.
func (v Value[T]) Get() (T, bool) { return v.V, v.Known }

// MarshalJSON gives null for a value that is unknown.
func (v Value[T]) MarshalJSON() ([]byte, error) {
	if !v.Known {
		return []byte("null"), nil
	}
	return json.Marshal(v.V)
}

// UnmarshalJSON is the reverse.
func (v *Value[T]) UnmarshalJSON(text []byte) error {
	*v = Value[T]{Known: string(text) != "null"}
	return json.Unmarshal(text, &v.V)
}
