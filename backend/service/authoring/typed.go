package authoring

import (
	"fmt"
	"path/filepath"
	"strings"

	"assay/internal/fault"
	"assay/internal/home"
)

// FullPath checks a path that a page sent. The server's own folder means nothing to a user.
func FullPath(typed string) (string, error) {
	path := home.Expand(strings.TrimSpace(typed))
	if !filepath.IsAbs(path) {
		return "", &fault.Input{Problem: fmt.Sprintf("%q is not a full path", typed), Fix: "start it with / or ~/"}
	}
	return filepath.Clean(path), nil
}
