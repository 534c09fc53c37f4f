package engine

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/fault"
	"assay/internal/home"
)

// withBuild returns a spec's command with its build in place of the engine's program. A wrapper stays.
func withBuild(spec record.EngineSpec, h home.Dir) ([]string, error) {
	program, err := BuildProgram(spec.Build, h)
	for _, problem := range fault.Inputs(err) {
		problem.Key = "engine.build"
	}
	if err != nil || len(spec.Command) == 0 {
		return []string{program}, err
	}
	command := slices.Clone(spec.Command)
	command[programIndex(spec.Kind, command)] = program
	return command, nil
}

// programIndex finds the engine among the words of a command: the last that is one of its programs,
// else the last that is a path, else the first.
func programIndex(kind record.EngineKind, command []string) int {
	_, known, _ := lo.FindLastIndexOf(command, adapter.For(kind).IsProgram)
	_, path, _ := lo.FindLastIndexOf(command, builds.IsPath)
	return lo.Ternary(known >= 0, known, max(path, 0))
}

// NamedProgram is the engine that a spec's command names behind any wrapper, else its kind's usual one.
// It need not exist.
func NamedProgram(spec record.EngineSpec) string {
	if len(spec.Command) == 0 {
		return lo.FirstOrEmpty(adapter.For(spec.Kind).Programs)
	}
	program := spec.Command[programIndex(spec.Kind, spec.Command)]
	if builds.IsPath(program) {
		return inFolder(spec.Dir, program)
	}
	return program
}

// BuildProgram returns the program of a kept build or a release. A program stands for itself.
func BuildProgram(build string, h home.Dir) (string, error) {
	if builds.IsPath(build) {
		if _, err := exec.LookPath(build); err != nil {
			return "", missingProgram(build, record.EngineSpec{})
		}
		return filepath.Abs(build)
	}
	kept, err := builds.Store{Home: h}.Named(build)
	if err == nil {
		return kept.Program, nil
	}
	// A name such as patch or head must not find the system's tool.
	isEngine := slices.ContainsFunc(adapter.All, func(kind *adapter.Engine) bool { return kind.IsProgram(build) })
	if !isEngine {
		return "", err
	}
	found, err := findCommand(record.EngineSpec{Kind: adapter.All[0].Kind, Command: []string{build}}, h)
	return lo.FirstOrEmpty(found), err
}

// Kept returns the kept build that was launched, if it was one. It is an error if the process is no longer that build.
func (s *Server) Kept(ctx context.Context) (_ *builds.Build, err error) {
	store := builds.Store{Home: s.api.Launch.Home}
	for _, word := range s.line.prefix {
		build, found := store.LaunchedBy(word)
		if !found {
			continue
		}
		if main := s.mainProcess(); main != 0 && !build.Script {
			if stray, found := build.Stray(slices.Sorted(maps.Keys(main.Mapped()))); found {
				return nil, fmt.Errorf("the kept build loaded %s, which is not its own copy", stray)
			}
		}
		return &build, build.CheckOutside(ctx)
	}
	return nil, nil
}
