// Package history is the part of the service that reads, compares and curates what was measured.
package history

import "assay/backend/service/internal/workspace"

// Reader reads and curates one home's history.
type Reader struct{ ws *workspace.Workspace }

// New returns the history part of the service.
func New(ws *workspace.Workspace) *Reader { return &Reader{ws} }
