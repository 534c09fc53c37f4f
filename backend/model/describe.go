package model

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agnivade/levenshtein"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/userfile"
)

const (
	ggufMagic  = "GGUF"
	ggufSuffix = ".gguf"
	fixDamaged = "delete it and download or convert it again"
)

// describe reads a model's facts from its headers. It leaves the hashes empty.
func describe(path string) (record.Model, error) {
	found, err := examine(path)
	return found.Model, err
}

func examine(path string) (Anatomy, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Anatomy{}, unreadable(path, err)
	case info.IsDir():
		return describeFolder(path)
	case !info.Mode().IsRegular():
		return Anatomy{}, badModel(path, "is not a regular file", "name a model file or a folder of safetensors")
	}
	start, err := readStart(path)
	switch {
	case err != nil:
		return Anatomy{}, unreadable(path, err)
	case strings.HasPrefix(start, ggufMagic):
		return describeGGUF(path)
	case start == "":
		return Anatomy{}, badModel(path, "is empty", fixDamaged)
	case strings.HasPrefix(start, "version https://git-lfs"):
		return Anatomy{}, badModel(path, "is a Git LFS pointer, without the weights", "run `git lfs pull` in its repository")
	case hasSuffix(path, ggufSuffix):
		return Anatomy{}, badModel(path, fmt.Sprintf("is not a GGUF file: it starts with %.16q", start), fixDamaged)
	}
	// Some other engine's format, known by its hash alone.
	files := []record.File{{Path: path, Bytes: info.Size()}}
	return Anatomy{Model: record.Model{Name: filepath.Base(path), Bytes: info.Size(), Files: files}}, nil
}

func readStart(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 32))
	return string(start), err
}

// addFiles lists the files with their sizes.
func addFiles(m *record.Model, paths []string) error {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return badModel(path, "is missing, and is one of "+fmt.Sprint(len(paths))+" parts", "put all its parts in one folder")
		}
		if !info.Mode().IsRegular() {
			return badModel(path, "is not a regular file", fixDamaged)
		}
		m.Files = append(m.Files, record.File{Path: path, Bytes: info.Size()})
		m.Bytes += info.Size()
	}
	return nil
}

// badModel leaves File empty for the caller, who knows the recipe that named the model.
func badModel(path, problem, fix string) error {
	return &fault.Input{Problem: fmt.Sprintf("the model %s %s", path, problem), Fix: fix}
}

func unreadable(path string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return badModel(path, fmt.Sprintf("cannot be read: %v", errors.Unwrap(err)), "check the path and its permissions")
	}
	if neighbour := nearestNeighbour(path); neighbour != "" {
		return badModel(path, "does not exist", "did you mean "+neighbour+"?")
	}
	return badModel(path, "does not exist", "correct the path, or write hf:OWNER/REPO/FILE to download a model")
}

// nearestNeighbour returns the model in path's folder whose name is most like it.
func nearestNeighbour(path string) string {
	folder, name := filepath.Split(path)
	name = strings.TrimSuffix(strings.ToLower(name), ggufSuffix)
	entries, _ := os.ReadDir(folder)
	nearest, least := "", 1+len(name)/4
	for _, entry := range entries {
		other, isGGUF := strings.CutSuffix(strings.ToLower(entry.Name()), ggufSuffix)
		if !isGGUF || !userfile.Exists(folder+entry.Name()) {
			continue
		}
		if distance := levenshtein.ComputeDistance(name, other); distance <= least {
			nearest, least = folder+entry.Name(), distance
		}
	}
	return nearest
}

func hasSuffix(name, suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
