// Package builds keeps engine builds by name, so that a rebuild or an update cannot change them.
//
// Under a home's engines folder:
//
//	builds/NAME    a link to one of the folders below
//	kept/ID        a copy of a program with its own libraries, and a script that launches it
//	releases/NAME  a release as it was installed
//	files/SHA256   each kept file, once; the copies are hard links to these
package builds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/download"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/suggest"
	"assay/internal/userfile"
)

const (
	manifestFile = "build.json"
	diffFile     = "source.diff"
)

var (
	validName   = regexp.MustCompile(`^[A-Za-z0-9][\w.+-]{0,63}$`)
	releaseName = regexp.MustCompile(`^b[1-9]\d{2,5}$`)
)

// Build is a program with the libraries that were built with it.
type Build struct {
	Name string `json:"name"`
	// ID is equal for builds whose files are equal.
	ID      string `json:"id"`
	Version string `json:"version,omitempty"`
	// Program launches it. From is the program that it was copied from; a release has none.
	Program  string    `json:"program"`
	From     string    `json:"from,omitempty"`
	Checkout *Checkout `json:"checkout,omitempty"`
	Since    time.Time `json:"since"`
	Files    []File    `json:"files"` // the program first
	// Script says that the program is one. Outside lists what it starts by path, which stays where it is.
	Script  bool   `json:"script,omitempty"`
	Outside []File `json:"outside,omitempty"`

	// Diff holds the checkout's uncommitted changes.
	Diff string `json:"-"`
	// toolkits are the folders of the other libraries that it loads, apart from the system's.
	toolkits []string
}

// Checkout is the state of the source that a build was made from.
type Checkout struct {
	Commit     string `json:"commit"`
	DiffSHA256 string `json:"diff_sha256,omitempty"`
	Stale      bool   `json:"stale,omitempty"`
}

// File is a file of a build. Name is what the loader asks for, and Path where it was found.
type File struct {
	Name   string `json:"name"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Bytes  int64  `json:"bytes"`
}

// Bytes is the size of the build's own files.
func (b Build) Bytes() int64 { return lo.SumBy(b.Files, func(file File) int64 { return file.Bytes }) }

// IsRelease says whether a name is that of a release of llama.cpp, such as b9222.
func IsRelease(name string) bool { return releaseName.MatchString(name) }

// IsPath tells a program from the name of a build.
func IsPath(build string) bool { return strings.ContainsRune(filepath.ToSlash(build), '/') }

// Store is the builds of one home.
type Store struct{ Home home.Dir }

func (s Store) path(parts ...string) string {
	return filepath.Join(s.Home.Engines(), filepath.Join(parts...))
}

// ReleaseFolder is where a release is to be installed.
func (s Store) ReleaseFolder(release string) string { return s.path("releases", release) }

func (s Store) lock(ctx context.Context) (unlock func(), err error) {
	if err := s.Home.Create(); err != nil {
		return nil, err
	}
	return download.Lock(ctx, s.path("builds"))
}

func (s Store) names() []string {
	entries, _ := os.ReadDir(s.path("builds")) // there is no folder before the first build
	return lo.FilterMap(entries, func(entry os.DirEntry, _ int) (string, bool) {
		return entry.Name(), validName.MatchString(entry.Name())
	})
}

// List returns every build, the latest first.
func (s Store) List() []Build {
	all := lo.FilterMap(s.names(), func(name string, _ int) (Build, bool) {
		build, err := s.Named(name)
		return build, err == nil
	})
	slices.SortStableFunc(all, func(a, b Build) int { return b.Since.Compare(a.Since) })
	return all
}

// Named returns a build by its name.
func (s Store) Named(name string) (Build, error) {
	if !slices.Contains(s.names(), name) {
		return Build{}, s.unknown(name)
	}
	build, err := read(s.path("builds", name))
	if err != nil {
		return Build{}, &fault.Input{
			Problem: fmt.Sprintf("the build %s is damaged: %v", name, err),
			Fix:     "run 'assay engine remove " + name + "', and keep or get it again",
		}
	}
	build.Name = name
	return build, nil
}

func (s Store) unknown(name string) error {
	fix := "'assay engine list' names the builds, and 'assay engine keep NAME' keeps one; a program needs a / in its path"
	if meant := suggest.Closest(name, s.names()); meant != "" {
		fix = fmt.Sprintf("did you mean %s?", meant)
	}
	if IsRelease(name) {
		fix = "run 'assay engine get " + name + "'"
	}
	return &fault.Input{Problem: fmt.Sprintf("there is no build named %q", name), Fix: fix, NotFound: true}
}

// ReleaseOf names the installed release that a file is part of; "" if none.
func (s Store) ReleaseOf(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if IsRelease(filepath.Base(path)) && userfile.Same(filepath.Dir(path), s.path("releases")) {
			return filepath.Base(path)
		}
	}
	return ""
}

// LaunchedBy returns the kept build whose program this is.
func (s Store) LaunchedBy(program string) (_ Build, found bool) {
	folder := filepath.Dir(program)
	if !userfile.Same(filepath.Dir(folder), s.path("kept")) {
		return Build{}, false
	}
	build, err := read(folder)
	return build, err == nil
}

func read(folder string) (build Build, err error) {
	manifest, err := os.ReadFile(filepath.Join(folder, manifestFile))
	if err != nil {
		return build, err
	}
	diff, _ := os.ReadFile(filepath.Join(folder, diffFile)) // without it, the build still runs
	build.Diff = string(diff)
	err = json.Unmarshal(manifest, &build)
	return build, err
}

func (b Build) write(folder string) error {
	b.Since = time.Now().UTC()
	if err := os.WriteFile(filepath.Join(folder, diffFile), []byte(b.Diff), 0o600); err != nil {
		return err
	}
	return userfile.Write(
		filepath.Join(folder, manifestFile),
		func(w io.Writer) error { return json.NewEncoder(w).Encode(b) },
	)
}

// link gives a folder a name in one step, so that no reader finds the name missing.
func (s Store) link(name, folder string) error {
	next := s.path("builds", ".next")
	if err := errors.Join(os.MkdirAll(filepath.Dir(next), 0o700), os.RemoveAll(next)); err != nil {
		return err
	}
	if err := os.Symlink(folder, next); err != nil {
		return err
	}
	return os.Rename(next, s.path("builds", name))
}

// AddRelease names the program that has been installed in a release's folder.
func (s Store) AddRelease(ctx context.Context, release, program string) (Build, error) {
	build, err := Survey(ctx, program)
	if err != nil {
		return Build{}, err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return Build{}, err
	}
	defer unlock()
	build.Version, build.From = release, ""
	if err := build.write(s.ReleaseFolder(release)); err != nil {
		return Build{}, err
	}
	if err := s.link(release, s.ReleaseFolder(release)); err != nil {
		return Build{}, err
	}
	return s.Named(release)
}

// Remove forgets a name, and deletes the files that no other build has.
func (s Store) Remove(ctx context.Context, name string) error {
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if !slices.Contains(s.names(), name) {
		return s.unknown(name)
	}
	if err := os.Remove(s.path("builds", name)); err != nil {
		return err
	}
	if IsRelease(name) {
		return os.RemoveAll(s.ReleaseFolder(name))
	}
	return s.sweep()
}

// sweep deletes the copies and the files that no name leads to.
func (s Store) sweep() (err error) {
	used := map[string]bool{}
	for _, name := range s.names() {
		folder, _ := os.Readlink(s.path("builds", name))
		build, _ := read(folder) // a damaged build keeps its folder, which has links of its own to its files
		used[filepath.Base(folder)] = true
		for _, file := range build.Files {
			used[file.SHA256] = true
		}
	}
	for _, folder := range []string{"kept", "files"} {
		entries, _ := os.ReadDir(s.path(folder))
		for _, entry := range entries {
			if !used[entry.Name()] {
				err = errors.Join(err, os.RemoveAll(s.path(folder, entry.Name())))
			}
		}
	}
	return err
}
