package home

import (
	"os"
	"path/filepath"
	"strings"
)

// Expand replaces a leading ~/ or $HOME/.
func Expand(path string) string {
	for _, prefix := range []string{"~/", "$HOME/"} {
		if rest, ok := strings.CutPrefix(path, prefix); ok {
			if home, err := os.UserHomeDir(); err == nil {
				return filepath.Join(home, rest)
			}
		}
	}
	return path
}

// Abbreviate undoes Expand.
func Abbreviate(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, home+string(filepath.Separator)); ok && err == nil {
		return "~/" + filepath.ToSlash(rest)
	}
	return path
}
