// Package service is what a user can do, one method each. Commands and pages
// parse their input, call it and render its answer. What needs no history is a plain function.
package service

import (
	"errors"
	"os"

	"assay/backend/lab"
	"assay/backend/service/authoring"
	"assay/backend/service/history"
	"assay/backend/service/internal/workspace"
	"assay/backend/service/measuring"
	"assay/backend/service/sharing"
	"assay/backend/store"
	"assay/internal/home"
)

// Service is one home at work, in four parts. It is safe for concurrent use.
type Service struct {
	*measuring.Measurer
	*history.Reader
	*sharing.Sharer
	*authoring.Author

	ws    *workspace.Workspace
	owner bool // of the store and the lab
}

// New is Open for a caller that has a store and a lab, and closes them itself.
func New(dir home.Dir, db *store.Store, bench *lab.Lab) *Service {
	ws := workspace.New(dir, db, bench)
	reader := history.New(ws)
	author := authoring.New(ws, reader)
	return &Service{
		Measurer: measuring.New(ws, reader, author), Reader: reader, Sharer: sharing.New(ws, reader), Author: author, ws: ws,
	}
}

// Close cancels all work, and returns when the engines are gone.
func (s *Service) Close() error {
	s.ws.Stop()
	if !s.owner {
		return nil
	}
	s.ws.Lab.Close()
	return s.ws.Store.Close()
}

// Open opens a home's db, with an idle lab.
func Open(dir home.Dir) (*Service, error) {
	db, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	s := New(dir, db, lab.New(dir, db))
	s.owner = true
	return s, nil
}

// WithoutHistory calls do with a service that has a home's engines and models, and forgets what it runs.
func WithoutHistory(dir home.Dir, do func(*Service) error) error {
	scratch, err := os.MkdirTemp("", "assay-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // a leftover temporary folder spoils no finding
	if err := dir.Create(); err != nil {
		return err
	}
	db, err := store.Open(home.Dir(scratch))
	if err != nil {
		return err
	}
	s := New(dir, db, lab.New(dir, db))
	s.owner = true
	return errors.Join(do(s), s.Close())
}
