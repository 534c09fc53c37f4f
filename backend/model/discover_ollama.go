package model

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ollamaStores lists the user's store and that of Ollama's system service.
func ollamaStores() []string {
	if store := envPath("OLLAMA_MODELS"); store != "" {
		return []string{store}
	}
	return []string{userPath(".ollama", "models"), "/usr/share/ollama/.ollama/models", "/var/lib/ollama"}
}

// ollama reads the manifests, which lie at manifests/REGISTRY/NAMESPACE/MODEL/TAG.
func (s *search) ollama(store string) {
	manifests, _ := fs.Glob(os.DirFS(store), "manifests/*/*/*/*")
	for _, manifest := range manifests {
		var content struct {
			Layers []struct{ MediaType, Digest string }
		}
		if readJSON(filepath.Join(store, manifest), &content) != nil {
			continue
		}
		for _, layer := range content.Layers {
			sha := strings.TrimPrefix(layer.Digest, "sha256:")
			if layer.MediaType != "application/vnd.ollama.image.model" || !sha256Pattern.MatchString(sha) {
				continue
			}
			found := newFound("Ollama", filepath.Join(store, "blobs", "sha256-"+sha))
			parts := strings.Split(manifest, "/")
			name := strings.TrimPrefix(strings.TrimPrefix(strings.Join(parts[1:4], "/"), "registry.ollama.ai/"), "library/")
			found.OllamaName = name + ":" + parts[4]
			found.Model.Name = found.OllamaName
			s.found = append(s.found, found)
		}
	}
}
