// Package download fetches large files so that a cut connection costs little
// and a damaged file never takes the place of a whole one.
package download

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// File is a file to fetch.
type File struct {
	URL    string
	Header http.Header // sent to the URL's host alone
	Path   string
	Bytes  int64  // 0 if unknown
	SHA256 string // empty if unknown
	// Version tells one content of the URL from the next, so that a resumed
	// download never joins two of them. SHA256 does so too, when it is known.
	Version  string
	Progress func(done, total int64) // may be nil
}

// StatusError is a server's refusal.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

// ErrChecksum means that the whole file arrived, with other content than promised.
var ErrChecksum = errors.New("the download does not match its published SHA-256")

const maxFruitlessTries = 4

// Variables so that tests need not wait.
var (
	retryDelay   = 500 * time.Millisecond
	stallTimeout = time.Minute
)

// Client honours the proxy variables, and keeps credentials from the hosts that a server redirects to.
var Client = &http.Client{CheckRedirect: func(next *http.Request, previous []*http.Request) error {
	if len(previous) >= 10 {
		return errors.New("too many redirects")
	}
	if first := previous[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		next.Header.Del("Authorization")
	}
	return nil
}}

// Fetch puts the file at its Path, unless it is there, and returns the SHA-256
// of what it downloaded. It goes on from what an earlier call left. Of several
// processes that fetch one Path, one downloads and the others wait.
func (f File) Fetch(ctx context.Context) (sha string, err error) {
	unlock, err := Lock(ctx, f.Path)
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(f.Path); err == nil {
		return "", nil
	}
	partial := f.partialPath()
	_, statErr := os.Stat(partial)
	sha, err = f.complete(ctx, partial)
	if resumed := statErr == nil; resumed && errors.Is(err, ErrChecksum) {
		sha, err = f.complete(ctx, partial) // the damage may have been in the old part
	}
	if err != nil {
		return "", err
	}
	return sha, os.Rename(partial, f.Path)
}

// Lock waits until no other process is making the file at path, and creates its folder.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// partialPath names the unfinished file, and removes those of other versions.
func (f File) partialPath() string {
	version := sha256.Sum256(fmt.Append(nil, f.SHA256, f.Version, f.Bytes))
	folder, prefix := filepath.Dir(f.Path), filepath.Base(f.Path)+".partial-"
	name := prefix + hex.EncodeToString(version[:4])
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) && entry.Name() != name {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	return filepath.Join(folder, name)
}

func (f File) complete(ctx context.Context, partial string) (sha string, err error) {
	file, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return "", err
	}
	t := &transfer{File: f, file: file, hash: sha256.New()}
	if t.done, err = io.Copy(t.hash, Reader(ctx, file, nil)); err == nil {
		err = t.retry(ctx)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		if t.done == 0 && ctx.Err() == nil {
			_ = os.Remove(partial)
		}
		return "", err
	}
	if sha = hex.EncodeToString(t.hash.Sum(nil)); f.SHA256 != "" && sha != f.SHA256 {
		return "", errors.Join(ErrChecksum, os.Remove(partial))
	}
	return sha, nil
}

// Reader returns a reader that ends with the context, and reports the size of each read.
func Reader(ctx context.Context, source io.Reader, onRead func(bytes int)) io.Reader {
	return readerFunc(func(buffer []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		n, err := source.Read(buffer)
		if onRead != nil {
			onRead(n)
		}
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }
