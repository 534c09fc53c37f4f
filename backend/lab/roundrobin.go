package lab

import (
	"context"
	"slices"
	"sync"

	"assay/backend/lab/internal/wait"
	"assay/backend/recipe"
)

// roundRobin lets groups of launches work one group at a time, round after round.
// A group is a step: its launches, one in each slot, take their turn together.
// With a single group, it only keeps those launches in step.
type roundRobin struct {
	mu       sync.Mutex
	groups   [][]*member
	round    int
	position int // in the round's order

	emptied chan struct{} // closed when every member is left
	// alone is held by a launch that left the round robin to run alone after it.
	alone sync.Mutex
}

// member is one launch's place in a round robin.
type member struct {
	robin   *roundRobin
	group   int
	granted chan struct{}
	launch  *launch

	// The round robin's lock guards these.
	asked int // turns so far, which is one more than the round that it waits for or works in
	left  bool
}

// newRoundRobin has so many launches in each group.
func newRoundRobin(sizes []int) *roundRobin {
	r := &roundRobin{groups: make([][]*member, len(sizes)), emptied: make(chan struct{})}
	for group, size := range sizes {
		for range size {
			r.groups[group] = append(r.groups[group], &member{robin: r, group: group, granted: make(chan struct{}, 1)})
		}
	}
	r.grant()
	return r
}

func (r *roundRobin) current() []*member {
	return r.groups[recipe.TurnOrder(len(r.groups), r.round)[r.position]]
}

func (r *roundRobin) grant() {
	for _, s := range r.current() {
		wait.Signal(s.granted)
	}
}

// advance passes the turn on while nobody has a use for it. The caller holds the lock.
func (r *roundRobin) advance() {
	present := func(s *member) bool { return !s.left }
	if !slices.ContainsFunc(slices.Concat(r.groups...), present) {
		close(r.emptied)
		return
	}
	for !slices.ContainsFunc(r.current(), func(s *member) bool { return present(s) && s.asked <= r.round+1 }) {
		if r.position++; r.position == len(r.groups) {
			r.round, r.position = r.round+1, 0
		}
		r.grant()
	}
}

// next ends the member's turn, if it has one, and waits for the next.
func (s *member) next(ctx context.Context) error {
	s.robin.mu.Lock()
	left := s.left
	if !left {
		s.asked++
		s.robin.advance()
	}
	s.robin.mu.Unlock()
	if !left {
		select {
		case <-s.granted:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// leave gives up all further turns. It can be called again.
func (s *member) leave() {
	s.robin.mu.Lock()
	defer s.robin.mu.Unlock()
	if !s.left {
		s.left = true
		s.robin.advance()
	}
}

// waiting lists the launches of other groups that are past their first turn and still present.
func (s *member) waiting() []*launch {
	s.robin.mu.Lock()
	defer s.robin.mu.Unlock()
	var launches []*launch
	for _, other := range slices.Concat(s.robin.groups...) {
		if other.group != s.group && other.asked > 1 && !other.left && !s.left {
			launches = append(launches, other.launch)
		}
	}
	return launches
}

// waitToRunAlone leaves the round robin and waits until the machine is free. The caller
// then has it alone, until it calls done.
func (s *member) waitToRunAlone() (done func()) {
	s.leave()
	<-s.robin.emptied // a cancellation empties it too
	s.robin.alone.Lock()
	return s.robin.alone.Unlock
}
