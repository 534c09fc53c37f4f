package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/container"
)

// launchKey is the API key that a launch gets in its environment or a private file, so that it serves nobody else.
// It is no part of a run's identity, and never stands on a command line, which anyone can read.
type launchKey struct{ variable, value string }

// apiKey is the key that the recipe names, or the one that it gives its own engine.
func apiKey(spec record.EngineSpec) string {
	if spec.APIKeyEnv != "" {
		return strings.TrimSpace(variable(spec, spec.APIKeyEnv))
	}
	if spec.URL != "" {
		return ""
	}
	kind := adapter.For(spec.Kind)
	first, _, _ := strings.Cut(kind.Settings(spec).Either("--api-key", kind.KeyVariable), ",")
	return first
}

// newLaunchKey is the user's key, or else a random one. It is empty where the
// engine takes none, or the recipe hands it one.
func newLaunchKey(spec record.EngineSpec, command []string) launchKey {
	kind := adapter.For(spec.Kind)
	if kind.Generic() {
		// An unknown program gets none: it may be a proxy, whose engine would then refuse it.
		for _, known := range adapter.All {
			if slices.ContainsFunc(command, known.IsProgram) {
				kind = known
			}
		}
	}
	if kind.KeyVariable == "" || spec.Env[kind.KeyVariable] != "" || kind.Settings(spec).Has("--api-key") {
		return launchKey{}
	}
	return launchKey{kind.KeyVariable, cmp.Or(apiKey(spec), rand.Text())}
}

// handKey returns the line with the key on its way to the engine, and the file that carries it, if any.
func (c commandLine) handKey() (_ commandLine, file string, err error) {
	box, boxed := inContainer(c.prefix)
	switch {
	case slices.Contains(c.prepared, adapter.KeyFileMark):
		file, err = writePrivate(c.key.value)
		c.settings = lo.Replace(c.settings, adapter.KeyFileMark, file, 1)
	case c.key.value == "":
	case boxed && box.Way == container.Toolbox:
		if file, err = writePrivate(c.key.value); err == nil {
			c.prefix = box.WithVariableFrom(c.key.variable, file).Words()
		}
	default:
		c.env = lo.Assign(c.env, map[string]string{c.key.variable: c.key.value})
	}
	return c, file, err
}

func writePrivate(text string) (path string, err error) {
	file, err := os.CreateTemp("", "assay-key-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}

// locked reports whether the engine really refuses those who lack the launch's key: a wrapper may have lost it.
func (s *Server) locked(ctx context.Context) bool {
	if s.line.key.value == "" || s.kind.GuardedPath == "" {
		return false
	}
	return s.api.StatusWithoutKey(ctx, s.kind.GuardedPath) == http.StatusUnauthorized
}
