package explore

import (
	"slices"

	"github.com/samber/lo"
)

// choice is one value of one axis.
type choice struct{ axis, value int }

// bounds is what failed launches have ruled out.
type bounds struct {
	axes      []Axis
	sound     []Point
	tooLarge  []Point    // nothing that takes as much memory in every setting will fit
	forbidden [][]choice // each fails when all of it is chosen
}

// Forbid rules out every point that has all these values, given by axis.
func (b *bounds) Forbid(values map[int]int) {
	var together []choice
	for axis, value := range values {
		together = append(together, choice{axis, value})
	}
	b.forbidden = append(b.forbidden, together)
}

// OutOfMemory learns a boundary. Where the ranks say that the point should have fitted, they
// do not explain it, and it counts as any other failure.
func (b *bounds) OutOfMemory(at Point) {
	if b.provenToFit(at) {
		b.Broke(at)
	} else {
		b.tooLarge = append(b.tooLarge, at)
	}
}

// Broke blames the values that have never run, together. If all have, it blames the whole combination.
func (b *bounds) Broke(at Point) {
	blamed := b.suspects(at)
	if len(blamed) == 0 {
		for axis, value := range at {
			if value != b.axes[axis].Default {
				blamed = append(blamed, choice{axis, value})
			}
		}
	}
	if len(blamed) > 0 { // the defaults are never ruled out
		b.forbidden = append(b.forbidden, blamed)
	}
}

func (b *bounds) suspects(at Point) []choice {
	var untried []choice
	for axis, value := range at {
		if !b.ran(choice{axis, value}) {
			untried = append(untried, choice{axis, value})
		}
	}
	return untried
}

func (b *bounds) ran(c choice) bool {
	return slices.ContainsFunc(b.sound, func(at Point) bool { return at[c.axis] == c.value })
}

// ranOnce says that one of a point's values has been in a single sound launch.
func (b *bounds) ranOnce(at Point) bool {
	for axis, value := range at {
		if lo.CountBy(b.sound, func(other Point) bool { return other[axis] == value }) == 1 {
			return true
		}
	}
	return false
}

func (b *bounds) allows(at Point) bool {
	for _, together := range b.forbidden {
		if !slices.ContainsFunc(together, func(c choice) bool { return at[c.axis] != c.value }) {
			return false
		}
	}
	return !slices.ContainsFunc(b.tooLarge, func(edge Point) bool { return b.takesAsMuch(at, edge) })
}

func (b *bounds) provenToFit(at Point) bool {
	return slices.ContainsFunc(b.sound, func(fitted Point) bool { return b.takesAsMuch(fitted, at) })
}

func (b *bounds) takesAsMuch(at, as Point) bool {
	for i, axis := range b.axes {
		if axis.Memory[at[i]] < axis.Memory[as[i]] {
			return false
		}
	}
	return true
}

// Overflowed learns that a point which ran does not fit once its context is full.
// Only the defaults are proven that far, so short launches do not speak against the boundary.
func (b *bounds) Overflowed(at, defaults Point) {
	if b.takesAsMuch(defaults, at) {
		b.Broke(at)
	} else {
		b.tooLarge = append(b.tooLarge, at)
	}
}
