// Package checkout finds the git checkout in which an engine was built, and builds its other commits.
package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/backend/record"
	"assay/internal/userfile"
)

const (
	maxDiff = 256 << 10
	// buildDepth is how far above a program its build folder is looked for, as in build/bin/Release.
	buildDepth = 3
	patience   = 10 * time.Second
)

var (
	cmakeSource = regexp.MustCompile(`(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=(.+?)\r?$`)
	shortCommit = regexp.MustCompile(`\b[0-9a-f]{7,40}\b`)
)

// Of returns an engine's checkout and its uncommitted diff, or nil if there is none here.
func Of(ctx context.Context, engine record.Engine) (found *record.Checkout, diff string) {
	if !filepath.IsAbs(engine.Binary.Path) {
		return nil, ""
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	folder := filepath.Dir(engine.Binary.Path)
	source := sourceOf(folder)
	if source != "" {
		folder = source
	}
	head, err := git(ctx, folder, "rev-parse", "--show-toplevel", "HEAD")
	tree, commit, _ := strings.Cut(strings.TrimSpace(head), "\n")
	claimed := shortCommit.FindString(engine.Version)
	named := claimed != "" && strings.HasPrefix(commit, claimed)
	// A program may lie in an unrelated repository, such as one of dotfiles.
	if err != nil || !named && !userfile.Same(source, tree) {
		return nil, ""
	}
	diff, err = git(ctx, tree, "diff", "--no-ext-diff", "--no-textconv", "--no-color", "HEAD")
	if err != nil {
		return nil, ""
	}
	found = &record.Checkout{Commit: commit, Stale: claimed != "" && !named}
	if diff == "" {
		return found, ""
	}
	found.DiffSHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(diff)))
	found.Stale = found.Stale || editedAfter(ctx, tree, builtAt(engine))
	if len(diff) > maxDiff {
		diff = fmt.Sprintf("%s\n[%d more bytes were cut]\n", diff[:maxDiff], len(diff)-maxDiff)
	}
	return found, strings.ToValidUTF8(diff, "\uFFFD")
}

// sourceOf asks the CMake build that holds a folder where its source is.
func sourceOf(folder string) string {
	for range buildDepth {
		if cache, err := os.ReadFile(filepath.Join(folder, "CMakeCache.txt")); err == nil {
			if match := cmakeSource.FindSubmatch(cache); match != nil {
				return string(match[1])
			}
		}
		folder = filepath.Dir(folder)
	}
	return ""
}

// builtAt takes the newest file, since a changed kernel rebuilds a library and not the program.
func builtAt(engine record.Engine) (newest time.Time) {
	for _, file := range engine.OwnFiles() {
		if info, err := os.Stat(file.Path); err == nil && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	return newest
}

func editedAfter(ctx context.Context, tree string, built time.Time) bool {
	names, _ := git(ctx, tree, "diff", "--name-only", "-z", "HEAD") // without them, nothing shows an edit
	return slices.ContainsFunc(strings.Split(names, "\x00"), func(name string) bool {
		info, err := os.Stat(filepath.Join(tree, name))
		return name != "" && err == nil && info.ModTime().After(built)
	})
}

// withoutGit is our environment without the variables of a hook or a bisection, which would name another repository.
func withoutGit() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GIT_") })
}

// git reads a repository without writing to it, unless that is what it is asked to do.
func git(ctx context.Context, folder string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", append([]string{"-C", folder, "-c", "core.fsmonitor=false"}, args...)...)
	command.Env = append(withoutGit(), "GIT_OPTIONAL_LOCKS=0")
	out, err := command.Output()
	return string(out), err
}
