package model

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The folders and variables are those of the huggingface_hub package.

func userPath(parts ...string) string {
	folder, _ := os.UserHomeDir()
	return filepath.Join(append([]string{folder}, parts...)...)
}

// envPath returns the path in a variable, with a leading ~ expanded.
func envPath(name string) string {
	if rest, ok := strings.CutPrefix(os.Getenv(name), "~/"); ok {
		return userPath(rest)
	}
	if path, err := filepath.Abs(os.Getenv(name)); err == nil && os.Getenv(name) != "" {
		return path
	}
	return ""
}

func userCache(name string) string {
	return filepath.Join(cmp.Or(envPath("XDG_CACHE_HOME"), userPath(".cache")), name)
}

func hubHome() string { return cmp.Or(envPath("HF_HOME"), userCache("huggingface")) }

func hubCache() string {
	return cmp.Or(envPath("HF_HUB_CACHE"), envPath("HUGGINGFACE_HUB_CACHE"), filepath.Join(hubHome(), "hub"))
}

func hubToken() string {
	saved, _ := os.ReadFile(cmp.Or(envPath("HF_TOKEN_PATH"), filepath.Join(hubHome(), "token")))
	return strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved)))
}

// hubCacheCopies lists where the cache may hold a file, the main branch first.
func hubCacheCopies(f hubFile) []string {
	repository := filepath.Join(hubCache(), "models--"+strings.ReplaceAll(f.repository, "/", "--"))
	main, _ := os.ReadFile(filepath.Join(repository, "refs", "main"))
	snapshots, _ := os.ReadDir(filepath.Join(repository, "snapshots"))
	var copies []string
	for _, snapshot := range snapshots {
		position := len(copies)
		if snapshot.Name() == strings.TrimSpace(string(main)) {
			position = 0
		}
		copies = slices.Insert(copies, position, filepath.Join(repository, "snapshots", snapshot.Name(), filepath.FromSlash(f.name)))
	}
	return copies
}

// blobHash returns the SHA-256 by which Hugging Face's or Ollama's cache names the file, or "".
// It takes the first such name along the links. Since huggingface_hub 1.32 that
// one leads on to a shared store, blobs/XX/, whose names are hashes of another kind.
func blobHash(path string) string {
	const maxLinks = 8
	for range maxLinks {
		folder := realPath(filepath.Dir(path))
		name := strings.TrimPrefix(filepath.Base(path), "sha256-")
		if sha256Pattern.MatchString(name) && filepath.Base(folder) != name[:2] {
			return name
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if path = target; !filepath.IsAbs(target) {
			path = filepath.Join(folder, target)
		}
	}
	return ""
}

// matchesBlobNames is false for a model that was damaged in another program's cache.
func (l *Library) matchesBlobNames(ctx context.Context, path string, progress Progress) bool {
	if blobHash(path) == "" {
		return true
	}
	m, err := describe(path)
	if err != nil || l.addHashes(ctx, &m, progress) != nil {
		return false
	}
	for _, file := range m.Files {
		if cmp.Or(blobHash(file.Path), file.SHA256) != file.SHA256 {
			return false
		}
	}
	return true
}
