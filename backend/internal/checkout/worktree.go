package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"assay/internal/fault"
	"assay/internal/format"
)

// Commit is one of a repository.
type Commit struct{ Hash, Subject string }

// Root returns the top of the checkout that a folder is in.
func Root(ctx context.Context, folder string) (string, error) {
	root, err := git(ctx, folder, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", &fault.Input{
			File:    folder,
			Problem: "git finds no checkout here",
			Fix:     "give --source the engine's checkout",
		}
	}
	return strings.TrimSpace(root), nil
}

// Range lists two commits and those between them, the oldest first. A merge stands for its whole branch.
func Range(ctx context.Context, source, first, last string) ([]Commit, error) {
	var ends []Commit
	for _, name := range []string{first, last} {
		found := log(ctx, source, "-1", "--end-of-options", name+"^{commit}")
		if len(found) == 0 {
			return nil, &fault.Input{
				File:    source,
				Problem: fmt.Sprintf("there is no commit %q", name),
				Fix:     "check it with git log",
			}
		}
		ends = append(ends, found...)
	}
	later := log(ctx, source, "--reverse", "--first-parent", "--ancestry-path", ends[0].Hash+".."+ends[1].Hash)
	if len(later) == 0 {
		return nil, &fault.Input{
			File: source, Problem: fmt.Sprintf("%s does not come before %s", first, last),
			Fix: "name the older, good commit first",
		}
	}
	return append(ends[:1], later...), nil
}

func log(ctx context.Context, source string, args ...string) (commits []Commit) {
	args = append([]string{"log", "--no-show-signature", "--format=%H %s"}, args...)
	listing, _ := git(ctx, source, append(args, "--")...) // a name that git does not know lists nothing
	for line := range strings.Lines(listing) {
		hash, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, Commit{hash, subject})
	}
	return commits
}

// Worktree builds a checkout's commits in a folder of its own.
// It borrows the checkout's objects, and writes nothing there.
type Worktree struct {
	Source, Folder string
	// Command builds Program, which is relative to the folder. A shell reads it.
	Command, Program string
}

// Build checks a commit out, builds it and returns the program. Untracked files stay, so that the next build is short.
func (w Worktree) Build(ctx context.Context, commit string) (program string, err error) {
	if _, missing := os.Stat(filepath.Join(w.Folder, ".git")); missing != nil {
		if _, err := git(ctx, w.Source, "clone", "--quiet", "--shared", "--no-checkout", ".", w.Folder); err != nil {
			return "", fmt.Errorf("git clone: %w", err)
		}
	}
	// The program of the commit before must not pass for this one's. A lock can only be that of a killed git.
	program = filepath.Join(w.Folder, w.Program)
	if err := errors.Join(
		os.RemoveAll(program),
		os.RemoveAll(filepath.Join(w.Folder, ".git", "index.lock")),
	); err != nil {
		return "", err
	}
	if _, err := git(ctx, w.Folder, "checkout", "--quiet", "--force", "--detach", commit); err != nil {
		return "", fmt.Errorf("git checkout: %w", err)
	}
	build := exec.CommandContext(ctx, "sh", "-c", w.Command)
	build.Dir, build.Env, build.WaitDelay = w.Folder, withoutGit(), patience
	stopAsGroup(build)
	if said, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("it does not build: %s", cmp.Or(complaint(string(said)), err.Error()))
	}
	if _, err := exec.LookPath(program); err != nil {
		return "", fmt.Errorf("its build made no program %s", w.Program)
	}
	return program, nil
}

// complaint is a build's first error, else its last line.
func complaint(said string) (line string) {
	for line = range strings.Lines(strings.TrimSpace(said)) {
		if strings.Contains(strings.ToLower(line), "error") {
			break
		}
	}
	return fmt.Sprintf("%.200s", format.Line(line))
}
