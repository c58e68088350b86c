package api

import "encoding/json"

// List is rows that are worked out only when they are read, so that one page of ten thousand costs little. The zero List is empty.
type List[T any] struct {
	Len int
	At  func(i int) T
}

// ListOf has a row for each key.
func ListOf[K, T any](keys []K, row func(K) T) List[T] {
	return List[T]{len(keys), func(i int) T { return row(keys[i]) }}
}

// Rows is a list of rows that are at hand.
func Rows[T any](rows []T) List[T] { return ListOf(rows, func(row T) T { return row }) }

// Map converts each row.
func Map[K, T any](l List[K], convert func(K) T) List[T] {
	return List[T]{l.Len, func(i int) T { return convert(l.At(i)) }}
}

// Join puts one list after another.
func Join[T any](a, b List[T]) List[T] {
	return List[T]{a.Len + b.Len, func(i int) T {
		if i < a.Len {
			return a.At(i)
		}
		return b.At(i - a.Len)
	}}
}

// Cut returns up to size rows from start.
func (l List[T]) Cut(start, size int) List[T] {
	return List[T]{max(0, min(size, l.Len-start)), func(i int) T { return l.At(start + i) }}
}

// All returns every row, and never nil.
func (l List[T]) All() []T {
	rows := make([]T, l.Len)
	for i := range rows {
		rows[i] = l.At(i)
	}
	return rows
}

// MarshalJSON gives an array.
func (l List[T]) MarshalJSON() ([]byte, error) { return json.Marshal(l.All()) }
