package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/internal/builds"
	"assay/internal/download"
	"assay/internal/fault"
	"assay/internal/home"
)

func name(release int) string { return fmt.Sprint("b", release) }

// number reads b9222 or 9222. It is 0 for anything else.
func number(release string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(release, "b"))
	return lo.Ternary(builds.IsRelease(name(n)), n, 0)
}

// usual is the program that a recipe gets when it names none, and PATH has none.
func usual(h home.Dir) string { return filepath.Join(h.Engines(), "bin", program) }

// EnginePlan says, in a sentence or two, what InstallEngine would install and where.
func EnginePlan(h home.Dir) (description string, err error) {
	found, err := methods()
	if err != nil {
		return "", err
	}
	sentences := []string{fmt.Sprintf("Install %s, the newest, into %s.", found[0].description, h.Engines())}
	for _, fallback := range found[1:] {
		sentences = append(sentences, "If that fails: "+fallback.description+".")
	}
	return strings.Join(sentences, " "), nil
}

// InstallEngine gets the newest release, unless the home has a llama-server that runs.
func InstallEngine(ctx context.Context, h home.Dir, log io.Writer) error {
	if checkRuns(ctx, usual(h)) == nil {
		return nil
	}
	_, err := Get(ctx, h, "", log)
	return err
}

// Get installs a release, unless it is here. For "", that is the newest that can be had, which becomes the usual one.
func Get(ctx context.Context, h home.Dir, release string, log io.Writer) (builds.Build, error) {
	wanted := number(release)
	if wanted == 0 && release != "" {
		return builds.Build{}, &fault.Input{
			Problem: fmt.Sprintf("%q is not a release of llama.cpp", release),
			Fix:     "write one such as b9222, or none for the newest",
		}
	}
	found, err := methods()
	if err = errors.Join(err, h.Create()); err != nil {
		return builds.Build{}, err
	}
	unlock, err := download.Lock(ctx, usual(h))
	if err != nil {
		return builds.Build{}, err
	}
	defer unlock()

	var failures []error
	for _, m := range found {
		if wanted != 0 && m.releases == nil {
			continue
		}
		build, err := m.get(ctx, builds.Store{Home: h}, wanted, log)
		if _, missing := os.Stat(usual(h)); err == nil && (wanted == 0 || missing != nil) {
			return build, errors.Join(os.RemoveAll(usual(h)), os.Symlink(build.Program, usual(h)))
		}
		if err == nil || ctx.Err() != nil {
			return build, ctx.Err()
		}
		fmt.Fprintf(log, "Not from %s: %v\n", m.description, err)
		failures = append(failures, err)
	}
	return builds.Build{}, fmt.Errorf("llama.cpp could not be installed: %w%s", errors.Join(failures...), manualFix)
}

// get names the release last, so that an installation that was cut short is never taken for an engine.
func (m method) get(
	ctx context.Context,
	store builds.Store,
	release int,
	log io.Writer,
) (build builds.Build, err error) {
	if m.releases == nil {
		fmt.Fprintf(log, "Installing %s\n", m.description)
		if build.Program, err = m.install(ctx, 0, "", log); err != nil {
			return build, err
		}
		return build, checkRuns(ctx, build.Program)
	}
	here := func() bool {
		build, err = store.Named(name(release))
		return err == nil && checkRuns(ctx, build.Program) == nil
	}
	if here() {
		return build, nil
	}
	listed, err := m.releases(ctx)
	switch {
	case release == 0 && len(listed) == 0:
		return build, errors.Join(errors.New("it lists no release"), err)
	case release == 0:
		release = slices.Max(listed)
	case len(listed) > 0 && !slices.Contains(listed, release):
		return build, fmt.Errorf("it has no %s; its newest is %s", name(release), name(slices.Max(listed)))
	}
	if here() {
		return build, nil
	}
	fmt.Fprintf(log, "Installing %s of %s\n", name(release), m.description)
	folder := store.ReleaseFolder(name(release))
	installed, err := m.install(ctx, release, folder, log)
	if err == nil {
		err = checkRuns(ctx, installed)
	}
	if err != nil {
		return build, errors.Join(err, os.RemoveAll(folder))
	}
	return store.AddRelease(ctx, name(release), installed)
}

// Between lists the releases strictly between two, in the order from the first to the second.
// They are those of one source, since two packagers' builds differ in more than their version.
func Between(ctx context.Context, from, to string) ([]string, error) {
	found, failures := methods()
	for _, m := range found {
		if m.releases == nil {
			continue
		}
		listed, err := m.releases(ctx)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		a, b := number(from), number(to)
		if a > b {
			slices.Reverse(listed)
		}
		return lo.FilterMap(
			listed,
			func(n, _ int) (string, bool) { return name(n), min(a, b) < n && n < max(a, b) },
		), nil
	}
	return nil, fmt.Errorf("the releases cannot be listed: %w", failures)
}
