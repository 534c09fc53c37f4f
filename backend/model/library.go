// Package model finds, downloads, hashes and describes model files.
//
// A reference names a model as a recipe does: an absolute path,
// hf:OWNER/REPO/FILE, or a name that only a server knows.
package model

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"assay/backend/record"
	"assay/internal/home"
)

// Progress reports on work that takes time. A total of 0 is unknown.
type Progress = func(activity string, done, total int64)

// Library gives access to the models of one home. It is safe for concurrent use.
type Library struct{ home home.Dir }

// NewLibrary returns the library of a home. It touches no file.
func NewLibrary(h home.Dir) *Library { return &Library{home: h} }

// IsFile reports whether ref names something that Assay can read, rather than
// a name that only a server knows.
func IsFile(ref string) bool { return isHub(ref) || filepath.IsAbs(ref) }

func isHub(ref string) bool { return strings.HasPrefix(ref, hubPrefix) }

// Check returns a *fault.Input for a malformed reference and for a file that is
// missing or damaged. It neither downloads nor hashes.
func (l *Library) Check(ref string) error {
	if isHub(ref) {
		if _, err := parseHubFile(ref); err != nil {
			return err
		}
	}
	path, ok := l.localPath(ref)
	if !ok || isHub(ref) && blobHash(path) != "" { // Get replaces a damaged copy from the Hugging Face cache
		return nil
	}
	_, err := describe(path)
	return err
}

// Peek returns what the header of a model on this machine says, without hashes.
func (l *Library) Peek(ref string) (record.Model, bool) {
	path, ok := l.localPath(ref)
	if !ok {
		return record.Model{}, false
	}
	m, err := describe(path)
	return m, err == nil
}

// Get downloads the model if need be, and returns its identity. Files[0].Path
// is what an engine loads: the file, its first shard, or its folder. A name
// that only a server knows gives a Model with that Name alone.
func (l *Library) Get(ctx context.Context, ref string, progress Progress) (record.Model, error) {
	if !IsFile(ref) {
		return record.Model{Name: ref}, nil
	}
	if progress == nil {
		progress = func(string, int64, int64) {}
	}
	path, err := l.obtain(ctx, ref, progress)
	if err != nil {
		return record.Model{}, cmp.Or(ctx.Err(), err)
	}
	m, err := describe(path)
	if err != nil {
		return record.Model{}, err
	}
	return m, l.addHashes(ctx, &m, progress)
}

func (l *Library) obtain(ctx context.Context, ref string, progress Progress) (path string, err error) {
	if !isHub(ref) {
		return ref, nil
	}
	if ref == StarterRef {
		return l.obtainStarter(ctx, progress)
	}
	file, err := parseHubFile(ref)
	if err != nil {
		return "", err
	}
	return l.obtainHubFile(ctx, file, progress)
}

// localPath returns where the model is, if that is known without the network.
func (l *Library) localPath(ref string) (string, bool) {
	if !isHub(ref) {
		return ref, IsFile(ref)
	}
	if ref == StarterRef {
		file, ok := l.localStarter()
		if !ok {
			return "", false
		}
		return l.localCopy(file)
	}
	file, err := parseHubFile(ref)
	if err != nil {
		return "", false
	}
	return l.localCopy(file)
}
