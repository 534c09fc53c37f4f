// Package workspace holds what the four parts of the service share.
package workspace

import (
	"context"
	"sync"

	"assay/backend/lab"
	"assay/backend/model"
	"assay/backend/recipe/edit"
	"assay/backend/store"
	"assay/internal/home"
)

// Workspace is what the parts of the service share: one home, with its history and its lab.
type Workspace struct {
	Home   home.Dir
	Store  *store.Store
	Lab    *lab.Lab
	Models *model.Library
	Files  edit.Files

	// Lifetime ends with Stop, which then waits for Jobs.
	Lifetime context.Context
	Jobs     sync.WaitGroup
	stop     context.CancelCauseFunc
}

// New gathers a home's parts. The store and the lab stay the caller's to close.
func New(dir home.Dir, history *store.Store, bench *lab.Lab) *Workspace {
	w := &Workspace{Home: dir, Store: history, Lab: bench, Models: model.NewLibrary(dir), Files: edit.Files{Home: dir}}
	w.Lifetime, w.stop = context.WithCancelCause(context.Background())
	return w
}

// Stop ends all background work, and waits for it.
func (w *Workspace) Stop() {
	w.stop(lab.ErrShutdown)
	w.Jobs.Wait()
}

// Background runs work that outlives its caller, until Stop.
func (w *Workspace) Background(work func(context.Context)) {
	w.Jobs.Go(func() { work(w.Lifetime) })
}

// Remembered is empty when the store fails: less is then offered, and nothing is approved.
func (w *Workspace) Remembered(list store.List) []string {
	items, _ := w.Store.Remembered(list)
	return items
}
