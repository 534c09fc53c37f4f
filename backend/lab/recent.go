package lab

import "slices"

// recent is the end of a growing sequence. An item is never overwritten, so a
// reader may keep a slice of them after it has let go of the owner's lock.
type recent[T any] struct {
	items   []T
	dropped int
}

// add keeps at least the last keep items, and at most twice as many.
func (r *recent[T]) add(keep int, items ...T) {
	r.items = append(r.items, items...)
	if extra := len(r.items) - keep; extra > keep {
		r.items, r.dropped = slices.Clone(r.items[extra:]), r.dropped+extra
	}
}

// since returns what is left of the items from the position on, and moves the position to the end.
func (r *recent[T]) since(position *int) []T {
	items := r.items[max(*position-r.dropped, 0):]
	*position = r.dropped + len(r.items)
	return items
}

func (r *recent[T]) forget() { r.items, r.dropped = nil, r.dropped+len(r.items) }
