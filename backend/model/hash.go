package model

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"assay/backend/record"
	"assay/internal/download"
)

// Smaller files are hashed each time: that is quick, and they can be rewritten
// within one tick of the file system's clock.
const minCachedBytes = 1 << 20

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// HashFile returns a file's SHA-256 and size. The hash is remembered for as
// long as the file keeps its size and modification time.
func (l *Library) HashFile(ctx context.Context, path string) (record.File, error) {
	return l.hashFile(ctx, path, nil)
}

func (l *Library) hashFile(ctx context.Context, path string, onRead func(bytes int)) (record.File, error) {
	before, err := os.Stat(path)
	if err != nil {
		return record.File{}, err
	}
	if !before.Mode().IsRegular() {
		return record.File{}, fmt.Errorf("%s is not a regular file", path)
	}
	if sha, ok := l.cachedHash(path, before); ok {
		return record.File{Path: path, SHA256: sha, Bytes: before.Size()}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return record.File{}, err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.CopyBuffer(hash, download.Reader(ctx, file, onRead), make([]byte, 256<<10)); err != nil {
		return record.File{}, err
	}
	if after, err := os.Stat(path); err != nil || stamp(after) != stamp(before) {
		return record.File{}, fmt.Errorf("%s changed while it was being hashed; wait until it is written", path)
	}
	sha := hex.EncodeToString(hash.Sum(nil))
	l.rememberHash(path, before, sha)
	return record.File{Path: path, SHA256: sha, Bytes: before.Size()}, nil
}

func stamp(info fs.FileInfo) string {
	return fmt.Sprintf("%d %d ", info.Size(), info.ModTime().UnixNano())
}

// cacheEntry is a file for each hashed file, so that processes need no lock.
func (l *Library) cacheEntry(path string) string {
	key := sha256.Sum256([]byte(realPath(path)))
	return filepath.Join(l.home.Cache(), "hashes", hex.EncodeToString(key[:16]))
}

func (l *Library) cachedHash(path string, info fs.FileInfo) (string, bool) {
	entry, _ := os.ReadFile(l.cacheEntry(path))
	sha, current := strings.CutPrefix(string(entry), stamp(info))
	return sha, current && sha256Pattern.MatchString(sha)
}

// rememberHash may fail: that costs time later, and nothing else.
func (l *Library) rememberHash(path string, info fs.FileInfo, sha string) {
	entry := l.cacheEntry(path)
	if info.Size() >= minCachedBytes && os.MkdirAll(filepath.Dir(entry), 0o700) == nil {
		_ = os.WriteFile(entry, []byte(stamp(info)+sha), 0o600)
	}
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// addHashes fills in the hash of each file and of the whole.
func (l *Library) addHashes(ctx context.Context, m *record.Model, progress Progress) error {
	var hashes []string
	var finished int64
	var reported time.Time
	for i, file := range m.Files {
		if i == 0 && isFolder(file.Path) {
			continue
		}
		done := finished
		hashed, err := l.hashFile(ctx, file.Path, func(bytes int) {
			if done += int64(bytes); done == m.Bytes || time.Since(reported) > 100*time.Millisecond {
				reported = time.Now()
				progress("Hashing "+m.Name, done, m.Bytes)
			}
		})
		if err != nil {
			return err
		}
		m.Files[i], hashes, finished = hashed, append(hashes, hashed.SHA256), finished+hashed.Bytes
	}
	m.SHA256 = hashes[0]
	if len(hashes) > 1 {
		whole := sha256.Sum256([]byte(strings.Join(hashes, "\n") + "\n"))
		m.SHA256 = hex.EncodeToString(whole[:])
	}
	return nil
}
