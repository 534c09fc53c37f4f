// Package authoring is the part of the service that edits recipes and suites, and checks them on this machine.
package authoring

import (
	"sync"

	"assay/backend/service/history"
	"assay/backend/service/internal/workspace"
)

// Author edits one home's recipes and suites. It is safe for concurrent use.
type Author struct {
	ws      *workspace.Workspace
	history *history.Reader

	mu    sync.Mutex
	helps map[string]*helpAnswer
}

// New returns the authoring part of the service.
func New(ws *workspace.Workspace, past *history.Reader) *Author {
	return &Author{ws: ws, history: past, helps: map[string]*helpAnswer{}}
}

func (a *Author) locked(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}
