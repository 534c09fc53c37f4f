package engine

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"assay/internal/home"
)

// ollamaStore is where a launched Ollama keeps the model files given to it,
// apart from the user's own models.
func ollamaStore(h home.Dir) string { return filepath.Join(h.Cache(), "ollama") }

// importing keeps the launches of one wave from writing one manifest at once.
var importing sync.Mutex

// importIntoOllama makes the launch's file a model, named after its hash. The
// store gets a copy, once: given a link, Ollama would touch the user's file.
func importIntoOllama(ctx context.Context, s *Server) error {
	path := s.launch.ModelPath
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder; give one GGUF file, or make a model of it with `ollama create`")
	}
	file, err := s.hash(ctx, path)
	if err != nil {
		return err
	}
	s.model = "assay-" + file.SHA256[:16]

	importing.Lock()
	defer importing.Unlock()
	if s.endpoint.post(ctx, "/api/show", map[string]any{"model": s.model}, nil) == nil {
		return nil
	}
	content, err := os.Open(path)
	if err != nil {
		return err
	}
	defer content.Close()
	digest := "sha256:" + file.SHA256
	if _, err := s.endpoint.do(ctx, http.MethodHead, "/api/blobs/"+digest, nil); err != nil {
		if _, err := s.endpoint.do(ctx, http.MethodPost, "/api/blobs/"+digest, content); err != nil {
			return err
		}
	}
	order := map[string]any{"model": s.model, "files": map[string]string{"model.gguf": digest}, "stream": false}
	return s.endpoint.post(ctx, "/api/create", order, nil)
}
