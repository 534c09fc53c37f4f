// Package tail keeps the end of a growing sequence.
package tail

import "slices"

// Buffer is the end of a growing sequence. An item is never overwritten, so a
// reader may keep a slice of them after it has let go of the owner's lock.
type Buffer[T any] struct {
	Items   []T
	Dropped int
}

// Add keeps at least the last keep items, and at most twice as many.
func (b *Buffer[T]) Add(keep int, items ...T) {
	b.Items = append(b.Items, items...)
	if extra := len(b.Items) - keep; extra > keep {
		b.Items, b.Dropped = slices.Clone(b.Items[extra:]), b.Dropped+extra
	}
}

// Since returns what is left of the items from the position on, and moves the position to the end.
func (b *Buffer[T]) Since(position *int) []T {
	items := b.Items[max(*position-b.Dropped, 0):]
	*position = b.Dropped + len(b.Items)
	return items
}

// Forget drops every item.
func (b *Buffer[T]) Forget() { b.Items, b.Dropped = nil, b.Dropped+len(b.Items) }
