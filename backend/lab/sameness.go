package lab

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/lab/internal/prepare"
	"assay/backend/record"
)

// sameness holds what an experiment's launches ran, so that one verdict never
// pools two models or two builds.
type sameness struct {
	mu    sync.Mutex
	first map[part]string // the hash or version that each part had
}

// part is one thing that must not change. A file that Assay reads itself has
// no arm. What an engine reports has one: two containers may share a path.
type part struct{ arm, what string }

// changedError stops an experiment whose model or program is no longer the one that it began with.
type changedError struct{ experiment, changes string }

func (e changedError) Error() string {
	return fmt.Sprintf("experiment %s was stopped, since its launches would no longer measure the same thing: %s\n"+
		"  fix: put that back and 'assay resume %[1]s', or start anew with 'assay resume %[1]s --fresh'", e.experiment, e.changes)
}

// filesOf lists the files that a launch is given.
func filesOf(identity record.Identity) map[part]string {
	parts := map[part]string{}
	if identity.Engine.Attached {
		return parts
	}
	for _, file := range slices.Concat(identity.Model.Files, lo.FromPtr(identity.Draft).Files) {
		parts[part{what: "the model file " + file.Path}] = file.SHA256
	}
	for _, file := range identity.Engine.Programs {
		parts[part{what: "the program " + file.Path}] = file.SHA256
	}
	return parts
}

// answersOf lists what the engine of a launch turned out to be.
func answersOf(arm string, identity record.Identity) map[part]string {
	parts := map[part]string{
		{arm, "the engine"}:           identity.Engine.Binary.SHA256,
		{arm, "the engine's version"}: identity.Engine.Version,
		{arm, "the model"}:            identity.Model.SHA256,
	}
	for _, file := range identity.Engine.Libraries {
		parts[part{arm, "the library " + file.Path}] = file.SHA256
	}
	return parts
}

// admit remembers the parts that are new, and describes those that differ. An unknown part differs from nothing.
func (s *sameness) admit(parts map[part]string) (changes string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var differing []string
	for p, now := range parts {
		if before := s.first[p]; before != "" && now != "" && before != now {
			differing = append(differing, fmt.Sprintf("%s changed from %.24s to %.24s", p, before, now))
		}
	}
	if len(differing) == 0 {
		s.first = lo.Assign(lo.OmitByValues(parts, []string{""}), s.first)
	}
	const named = 3 // a rebuild changes every library
	slices.Sort(differing)
	if more := len(differing) - named; more > 0 {
		differing = append(differing[:named], fmt.Sprint("and ", more, " more"))
	}
	return strings.Join(differing, "; ")
}

func (p part) String() string {
	if p.arm == "" {
		return p.what
	}
	return fmt.Sprintf("%s of arm %q", p.what, p.arm)
}

// recall starts from a launch that an earlier process made.
func (s *sameness) recall(arm string, identity record.Identity) {
	parts := filesOf(identity)
	maps.Copy(parts, answersOf(arm, identity))
	s.admit(parts)
}

func (e *experiment) requireSame(parts map[part]string) error {
	if changes := e.same.admit(parts); changes != "" {
		return changedError{e.ID, changes}
	}
	return nil
}

// checkFiles hashes anew what a launch is about to be given. That costs nothing for a large file that has not changed.
func (l *launch) checkFiles(ctx context.Context, setup engine.Launch) error {
	lab, identity := l.experiment.lab, &l.record.Identity
	if identity.Engine.Attached {
		return nil
	}
	argv, _ := engine.CommandLine(setup)
	for _, path := range programsIn(argv, setup.Spec.Dir) {
		// A program that may be run but not read stays unknown.
		if file, err := lab.models.HashFile(ctx, path); err == nil {
			identity.Engine.Programs = append(identity.Engine.Programs, file)
		}
	}
	if err := l.experiment.requireSame(filesOf(*identity)); err != nil {
		return err
	}
	return l.experiment.checkModelFiles(ctx, l.arm)
}

// checkModelFiles holds the model files, as they are now, against the hashes that the arm's launches record.
func (e *experiment) checkModelFiles(ctx context.Context, arm *prepare.Arm) error {
	now := map[part]string{}
	for _, file := range slices.Concat(arm.Model.Files, lo.FromPtr(arm.Draft).Files) {
		if file.SHA256 == "" {
			continue // a folder, whose files follow
		}
		hashed, err := e.lab.models.HashFile(ctx, file.Path)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return changedError{e.ID, fmt.Sprintf("the model file cannot be read (%v)", err)}
		}
		now[part{what: "the model file " + file.Path}] = hashed.SHA256
	}
	return e.requireSame(now)
}

// programsIn finds the programs and scripts that a command line names. Other
// files in it are left alone: a log or a profile changes with every launch.
func programsIn(argv []string, dir string) (paths []string) {
	for _, word := range argv {
		if !filepath.IsAbs(word) {
			word = filepath.Join(dir, word)
		}
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && isProgram(word) {
			paths = append(paths, word)
		}
	}
	return lo.Uniq(paths)
}

// isProgram goes by content, since every file on some mounts counts as executable.
func isProgram(path string) bool {
	if slices.Contains([]string{".sh", ".py", ".js", ".exe", ".bat"}, filepath.Ext(path)) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 4)
	n, _ := file.Read(head)
	return slices.ContainsFunc([]string{"#!", "\x7fELF", "\xcf\xfa\xed\xfe"}, func(magic string) bool {
		return strings.HasPrefix(string(head[:n]), magic)
	})
}
