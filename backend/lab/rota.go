package lab

import (
	"context"
	"slices"
	"sync"

	"assay/backend/recipe"
)

// rota lets parties of launches work one party at a time, round after round.
// A party is a step: its launches, one in each slot, take their turn together.
// With a single party, it only keeps those launches in step.
type rota struct {
	mu       sync.Mutex
	parties  [][]*seat
	round    int
	position int // in the round's order

	emptied chan struct{} // closed when every seat is left
	// aside is held by a launch that left the rota to run alone after it.
	aside sync.Mutex
}

// seat is one launch's place in a rota.
type seat struct {
	rota    *rota
	party   int
	granted chan struct{}
	launch  *launch

	// The rota's lock guards these.
	asked int // turns so far, which is one more than the round that it waits for or works in
	left  bool
}

// newRota seats so many launches in each party.
func newRota(sizes []int) *rota {
	r := &rota{parties: make([][]*seat, len(sizes)), emptied: make(chan struct{})}
	for party, size := range sizes {
		for range size {
			r.parties[party] = append(r.parties[party], &seat{rota: r, party: party, granted: make(chan struct{}, 1)})
		}
	}
	r.grant()
	return r
}

func (r *rota) current() []*seat {
	return r.parties[recipe.TurnOrder(len(r.parties), r.round)[r.position]]
}

func (r *rota) grant() {
	for _, s := range r.current() {
		signal(s.granted)
	}
}

// advance passes the turn on while nobody has a use for it. The caller holds the lock.
func (r *rota) advance() {
	seated := func(s *seat) bool { return !s.left }
	if !slices.ContainsFunc(slices.Concat(r.parties...), seated) {
		close(r.emptied)
		return
	}
	for !slices.ContainsFunc(r.current(), func(s *seat) bool { return seated(s) && s.asked <= r.round+1 }) {
		if r.position++; r.position == len(r.parties) {
			r.round, r.position = r.round+1, 0
		}
		r.grant()
	}
}

// next ends the seat's turn, if it has one, and waits for the next.
func (s *seat) next(ctx context.Context) error {
	s.rota.mu.Lock()
	left := s.left
	if !left {
		s.asked++
		s.rota.advance()
	}
	s.rota.mu.Unlock()
	if !left {
		select {
		case <-s.granted:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// leave gives up all further turns. It can be called again.
func (s *seat) leave() {
	s.rota.mu.Lock()
	defer s.rota.mu.Unlock()
	if !s.left {
		s.left = true
		s.rota.advance()
	}
}

// resting lists the launches of other parties that are past their first turn and still seated.
func (s *seat) resting() []*launch {
	s.rota.mu.Lock()
	defer s.rota.mu.Unlock()
	var launches []*launch
	for _, other := range slices.Concat(s.rota.parties...) {
		if other.party != s.party && other.asked > 1 && !other.left && !s.left {
			launches = append(launches, other.launch)
		}
	}
	return launches
}

// stepAside leaves the rota and waits until the machine is free. The caller
// then has it alone, until it calls done.
func (s *seat) stepAside() (done func()) {
	s.leave()
	<-s.rota.emptied // a cancellation empties it too
	s.rota.aside.Lock()
	return s.rota.aside.Unlock
}
