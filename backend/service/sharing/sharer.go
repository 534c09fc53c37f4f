// Package sharing is the part of the service that exports, reports, verifies, imports and reproduces results.
package sharing

import (
	"assay/backend/service/history"
	"assay/backend/service/internal/workspace"
)

// Sharer takes results out of one home, and into it.
type Sharer struct {
	ws      *workspace.Workspace
	history *history.Reader
}

// New returns the sharing part of the service.
func New(ws *workspace.Workspace, past *history.Reader) *Sharer { return &Sharer{ws, past} }
