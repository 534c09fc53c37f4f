// Package service is what a user can do, one method each. Commands and pages
// parse their input, call it and render its answer. What needs no history is a plain function.
package service

import (
	"context"
	"sync"

	"assay/backend/lab"
	"assay/backend/model"
	"assay/backend/recipe/edit"
	"assay/backend/store"
	"assay/internal/home"
)

// Service is one home at work. It is safe for concurrent use.
type Service struct {
	home   home.Dir
	store  *store.Store
	lab    *lab.Lab
	models *model.Library
	files  edit.Files
	owner  bool // of the store and the lab

	lifetime context.Context
	stop     context.CancelCauseFunc
	jobs     sync.WaitGroup

	mu           sync.Mutex // guards the rest
	helps        map[string]*helpAnswer
	tunings      map[string]*startedTuning
	installation Installation
}

// Open opens a home's history, with an idle lab.
func Open(dir home.Dir) (*Service, error) {
	history, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	s := New(dir, history, lab.New(dir, history))
	s.owner = true
	return s, nil
}

// New is Open for a caller that has a store and a lab, and closes them itself.
func New(dir home.Dir, history *store.Store, bench *lab.Lab) *Service {
	s := &Service{
		home: dir, store: history, lab: bench, models: model.NewLibrary(dir), files: edit.Files{Home: dir},
		helps: map[string]*helpAnswer{}, tunings: map[string]*startedTuning{},
	}
	s.lifetime, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Close cancels all work, and returns when the engines are gone.
func (s *Service) Close() error {
	s.stop(lab.ErrShutdown)
	s.jobs.Wait()
	if !s.owner {
		return nil
	}
	s.lab.Close()
	return s.store.Close()
}

// background runs work that outlives its caller, until Close.
func (s *Service) background(work func(context.Context)) {
	s.jobs.Go(func() { work(s.lifetime) })
}

func (s *Service) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}
