package model

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/userfile"
)

// Found is a model on this machine.
type Found struct {
	// Ref is what a recipe's model key takes: the path of the file, first shard or folder.
	Ref string `json:"ref"`
	// OllamaName is what a recipe of kind ollama takes, for a model in Ollama's store.
	OllamaName string `json:"ollama_name,omitempty"`
	// Source is Assay, Hugging Face, llama.cpp, LM Studio, Ollama or the user's folder.
	Source string       `json:"source"`
	Model  record.Model `json:"model"` // without hashes
	// Problem says why the model cannot be used; then Model has only its Name.
	Problem string `json:"problem,omitempty"`
}

// A folder such as the user's home is searched only so far.
const (
	maxSearchDepth   = 8
	maxSearchEntries = 100_000
)

// Discover lists the models in the user's folders, in the home and in other
// programs' caches, each once, by name.
func (l *Library) Discover(extraFolders []string) []Found {
	s := search{seen: map[string]bool{}}
	for _, store := range ollamaStores() {
		s.ollama(store)
	}
	s.folders("Assay", l.home.Models())
	s.folders("Hugging Face", hubCache())
	s.folders("llama.cpp", cmp.Or(envPath("LLAMA_CACHE"), userCache("llama.cpp")), userPath("Library", "Caches", "llama.cpp"))
	s.folders("LM Studio", lmStudioFolders()...)
	for _, folder := range extraFolders {
		if rest, ok := strings.CutPrefix(folder, "~"); ok {
			s.folders(folder, userPath(rest))
		} else if absolute, err := filepath.Abs(folder); err == nil && folder != "" {
			s.folders(folder, absolute)
		}
	}
	slices.SortStableFunc(s.found, func(a, b Found) int {
		return cmp.Compare(strings.ToLower(a.Model.Name), strings.ToLower(b.Model.Name))
	})
	return s.found
}

func lmStudioFolders() []string {
	var settings struct {
		Folder string `json:"downloadsFolder"`
	}
	_ = readJSON(userPath(".lmstudio", "settings.json"), &settings) // absent without LM Studio
	return []string{settings.Folder, userPath(".lmstudio", "models"), userPath(".cache", "lm-studio", "models")}
}

type search struct {
	found       []Found
	seen        map[string]bool // real paths, against links that repeat or loop
	entriesLeft int
}

func (s *search) firstVisit(path string) bool {
	path = realPath(path)
	first := !s.seen[path]
	s.seen[path] = true
	return first
}

// folders goes level by level, so that the limits cost the deepest files.
func (s *search) folders(source string, level ...string) {
	s.entriesLeft = maxSearchEntries
	for range maxSearchDepth {
		var next []string
		for _, folder := range level {
			if s.entriesLeft > 0 && filepath.IsAbs(folder) && isFolder(folder) && s.firstVisit(folder) {
				next = append(next, s.folder(source, folder)...)
			}
		}
		level = next
	}
}

func (s *search) folder(source, folder string) (subfolders []string) {
	entries, _ := os.ReadDir(folder) // one that cannot be read holds no usable model
	s.entriesLeft -= len(entries)
	hasSafetensors := false
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(folder, entry.Name())
		switch {
		case strings.HasPrefix(name, ".") || name == "node_modules":
		case hasSuffix(name, ggufSuffix) && !isFolder(path):
			first := shards(path)[0]
			// A projector and an importance matrix come as GGUF files too.
			if !strings.Contains(strings.ToLower(name), "mmproj") && !strings.HasPrefix(name, "imatrix") && s.firstVisit(first) {
				s.found = append(s.found, newFound(source, first))
			}
		case hasSuffix(name, safetensorsSuffix):
			hasSafetensors = true
		case !entry.Type().IsRegular():
			subfolders = append(subfolders, path)
		}
	}
	if hasSafetensors && userfile.Exists(filepath.Join(folder, configName)) {
		s.found = append(s.found, newFound(source, folder))
	}
	return subfolders
}

func newFound(source, path string) Found {
	m, err := describe(path)
	if err != nil {
		return Found{Ref: path, Source: source, Model: record.Model{Name: folderName(path)}, Problem: err.Error()}
	}
	return Found{Ref: path, Source: source, Model: m}
}

// FindSame returns the path of the model with the wanted SHA-256, among those
// that Discover lists. Its size, if known, spares hashing the others.
func (l *Library) FindSame(ctx context.Context, wanted record.Model, extraFolders []string, progress Progress) (path string, ok bool) {
	if progress == nil {
		progress = func(string, int64, int64) {}
	}
	sha := strings.ToLower(wanted.SHA256)
	candidates := slices.DeleteFunc(l.Discover(extraFolders), func(f Found) bool {
		namedOtherwise := len(f.Model.Files) == 1 && cmp.Or(blobHash(f.Ref), sha) != sha
		return sha == "" || f.Problem != "" || namedOtherwise || wanted.Bytes > 0 && f.Model.Bytes != wanted.Bytes
	})
	slices.SortStableFunc(candidates, func(a, b Found) int { return cmp.Compare(l.unhashedBytes(a.Model), l.unhashedBytes(b.Model)) })
	for _, candidate := range candidates {
		if l.addHashes(ctx, &candidate.Model, progress) == nil && candidate.Model.SHA256 == sha {
			return candidate.Ref, true
		}
	}
	return "", false
}

func (l *Library) unhashedBytes(m record.Model) (bytes int64) {
	for _, file := range m.Files {
		if info, err := os.Stat(file.Path); err == nil {
			if _, cached := l.cachedHash(file.Path, info); !cached {
				bytes += file.Bytes
			}
		}
	}
	return bytes
}
