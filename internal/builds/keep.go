package builds

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/samber/lo"

	"assay/internal/fault"
	"assay/internal/userfile"
)

// CheckName refuses a name under which nothing can be kept.
func CheckName(name string) error {
	switch {
	case runtime.GOOS != "linux":
		return &fault.Input{
			Problem: "builds are kept on Linux only",
			Fix:     "build in two folders, and name each program",
		}
	case IsRelease(name):
		return &fault.Input{
			Problem: name + " is the name of a release",
			Fix:     "keep your build under another, such as base",
		}
	case !validName.MatchString(name):
		return &fault.Input{
			Problem: fmt.Sprintf("%q cannot be the name of a kept build", name),
			Fix:     "use up to 64 letters, digits, dots and dashes, such as base",
		}
	}
	return nil
}

// Keep copies a surveyed build and names it. Another build that had the name stays, as NAME.1, NAME.2 and so on.
func (s Store) Keep(ctx context.Context, name string, build Build) (kept Build, formerAs string, err error) {
	if err := CheckName(name); err != nil {
		return Build{}, "", err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return Build{}, "", err
	}
	defer unlock()
	folder := s.path("kept", build.ID)
	build.Program = filepath.Join(folder, build.Files[0].Name)
	if same, missing := read(folder); missing == nil {
		build.Program = same.Program
	} else if err := s.copy(ctx, build, folder); err != nil {
		return Build{}, "", errors.Join(err, os.RemoveAll(folder))
	}
	// The manifest comes last, so that a copy that was cut short is never taken for a build.
	// It is written anew for files that are here, since they may now come from another tree.
	if err := build.write(folder); err != nil {
		return Build{}, "", err
	}
	if former, err := os.Readlink(s.path("builds", name)); err == nil && former != folder {
		formerAs = s.freeName(name)
		if err := s.link(formerAs, former); err != nil {
			return Build{}, "", err
		}
	}
	if err := s.link(name, folder); err != nil {
		return Build{}, "", err
	}
	kept, err = s.Named(name)
	return kept, formerAs, err
}

func (s Store) freeName(name string) string {
	taken := s.names()
	for n := 1; ; n++ {
		if numbered := fmt.Sprintf("%.58s.%d", name, n); !slices.Contains(taken, numbered) {
			return numbered
		}
	}
}

func (s Store) copy(ctx context.Context, build Build, folder string) error {
	bin := filepath.Join(folder, "bin")
	err := errors.Join(os.RemoveAll(folder), os.MkdirAll(bin, 0o700), os.MkdirAll(s.path("files"), 0o700))
	if err != nil {
		return err
	}
	for _, file := range build.Files {
		if err := s.store(ctx, file); err != nil {
			return err
		}
		if err := os.Link(s.path("files", file.SHA256), filepath.Join(bin, file.Name)); err != nil {
			return err
		}
	}
	return os.WriteFile(build.Program, []byte(launcher(build, bin)), 0o500)
}

// store copies a file unless an equal one is here. It never links to the original, which a build may write over.
func (s Store) store(ctx context.Context, file File) error {
	path := s.path("files", file.SHA256)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }() // it is gone once it has been renamed
	sha, _, err := copyAndHash(ctx, partial, file.Path)
	if err = errors.Join(err, partial.Chmod(0o500), partial.Close()); err != nil {
		return err
	}
	if sha != file.SHA256 {
		return &fault.Input{
			File:    file.Path,
			Problem: "it has changed meanwhile",
			Fix:     "let the build end, and repeat this",
		}
	}
	return os.Rename(partial.Name(), path)
}

// launcher is a script that makes the loader take the copies, although they still name their old folders.
// The loader reads $ORIGIN as the program's folder, which spares that path any quoting.
func launcher(build Build, bin string) string {
	lines := []string{"#!/bin/sh"}
	if len(build.Files) > 1 || len(build.toolkits) > 0 {
		toolkits := strings.Join(append([]string{""}, build.toolkits...), ":")
		lines = append(
			lines,
			`export LD_LIBRARY_PATH='$ORIGIN'"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"`+shellquote.Join(toolkits),
		)
	}
	if preloaded := overruledLibraries(build); len(preloaded) > 0 {
		lines = append(
			lines,
			`export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}"`+shellquote.Join(strings.Join(preloaded, ":")),
		)
	}
	program := shellquote.Join(filepath.Join(bin, build.Files[0].Name))
	return strings.Join(append(lines, "exec "+program+` "$@"`), "\n") + "\n"
}

// overruledLibraries are those that a fixed RPATH would take from their old folder. Unlike a RUNPATH, it is
// searched before LD_LIBRARY_PATH.
func overruledLibraries(build Build) []string {
	var fixed, needed []string
	for _, file := range build.Files {
		for _, list := range dynamic(file.Path, elf.DT_RPATH) {
			fixed = append(
				fixed,
				lo.Filter(filepath.SplitList(list), func(dir string, _ int) bool { return filepath.IsAbs(dir) })...)
		}
		needed = append(needed, dynamic(file.Path, elf.DT_NEEDED)...)
	}
	return lo.FilterMap(build.Files, func(file File, _ int) (string, bool) {
		there := slices.ContainsFunc(
			fixed,
			func(dir string) bool { return userfile.Same(filepath.Join(dir, file.Name), file.Path) },
		)
		return "$ORIGIN/" + file.Name, there && slices.Contains(needed, file.Name)
	})
}

// Stray returns a library, of those that a process of a kept build has loaded, that is not the kept copy.
func (b Build) Stray(loaded []string) (path string, found bool) {
	stem := func(name string) string { return strings.SplitAfter(name, ".so")[0] }
	bin := filepath.Join(filepath.Dir(b.Program), "bin")
	return lo.Find(loaded, func(path string) bool {
		name := filepath.Base(path)
		own := slices.ContainsFunc(b.Files[1:], func(file File) bool { return stem(file.Name) == stem(name) })
		return (own || engineLibrary.MatchString(name)) && !userfile.Same(path, filepath.Join(bin, name))
	})
}
