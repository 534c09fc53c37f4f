// Package measuring is the part of the service that starts, follows and stops experiments and tunings.
package measuring

import (
	"sync"

	"assay/backend/service/authoring"
	"assay/backend/service/history"
	"assay/backend/service/internal/workspace"
)

// Measurer starts, follows and stops one home's measurements. It is safe for concurrent use.
type Measurer struct {
	ws        *workspace.Workspace
	history   *history.Reader
	authoring *authoring.Author

	mu           sync.Mutex
	tunings      map[string]*startedTuning
	tries        map[string]*startedTry
	installation Installation
}

// New returns the measuring part of the service.
func New(ws *workspace.Workspace, past *history.Reader, author *authoring.Author) *Measurer {
	return &Measurer{
		ws: ws, history: past, authoring: author,
		tunings: map[string]*startedTuning{}, tries: map[string]*startedTry{},
	}
}

func (m *Measurer) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}
