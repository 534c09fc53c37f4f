package measuring

import (
	"context"
	"io"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/internal/checkout"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/setup"
)

func (m *Measurer) kept() builds.Store { return builds.Store{Home: m.ws.Home} }

// Builds lists the kept builds and the releases, the latest first.
func (m *Measurer) Builds() []builds.Build { return m.kept().List() }

// BuildProgram returns the program that launches a build.
func (m *Measurer) BuildProgram(build string) (string, error) {
	return engine.BuildProgram(build, m.ws.Home)
}

// KeepBuild saves a program as it is now. Without one, that is the one last kept under this name, else the usual one.
// formerAs is the new name of another build that had this one.
func (m *Measurer) KeepBuild(ctx context.Context, name, program string) (_ builds.Build, formerAs string, err error) {
	if err := builds.CheckName(name); err != nil {
		return builds.Build{}, "", err
	}
	build, err := m.findBuild(ctx, m.presentBuild(record.EngineSpec{Kind: record.LlamaCpp, Build: program}, name))
	if err != nil {
		return builds.Build{}, "", err
	}
	return m.kept().Keep(ctx, name, build)
}

// presentBuild is the build that a spec names, else the program that a build was kept from, else the usual one.
func (m *Measurer) presentBuild(spec record.EngineSpec, keptAs string) string {
	if spec.Build != "" {
		return spec.Build
	}
	if kept, _ := m.kept().Named(keptAs); kept.From != "" && spec.Command == nil {
		return kept.From
	}
	program := engine.NamedProgram(spec)
	spec.Command = []string{program}
	if found, err := engine.Find(spec, m.ws.Home); err == nil { // a missing one is refused later
		return found[0]
	}
	return program
}

// findBuild describes a kept build as it was kept, and a release or a program as it is now.
func (m *Measurer) findBuild(ctx context.Context, name string) (builds.Build, error) {
	program, err := engine.BuildProgram(name, m.ws.Home)
	if err != nil {
		return builds.Build{}, err
	}
	build, isKept := m.kept().LaunchedBy(program)
	if !isKept {
		if build, err = builds.Survey(ctx, program); err != nil {
			return build, err
		}
		if build.Version = m.kept().ReleaseOf(build.Files[0].Path); build.Version == "" {
			build.Version = build.AskVersion(ctx)
		}
		files := lo.Map(build.Files, func(file builds.File, _ int) record.File { return record.File{Path: file.Path} })
		found, diff := checkout.Of(ctx, record.Engine{Version: build.Version, Binary: files[0], Libraries: files[1:]})
		build.Checkout, build.Diff = (*builds.Checkout)(found), diff
	}
	build.Name = name
	return build, nil
}

// RemoveBuild deletes a kept build or a release. Its results stay in history.
func (m *Measurer) RemoveBuild(ctx context.Context, name string) error {
	return m.kept().Remove(ctx, name)
}

// GetRelease installs a release of llama.cpp; for "", the newest, which becomes the usual one.
func (m *Measurer) GetRelease(ctx context.Context, release string, log io.Writer) (builds.Build, error) {
	return setup.Get(ctx, m.ws.Home, release, log)
}

// GetReleases installs those of some builds that are releases, and are not here yet.
func (m *Measurer) GetReleases(ctx context.Context, log io.Writer, names ...string) error {
	for _, name := range names {
		if _, missing := m.kept().Named(name); missing != nil && builds.IsRelease(name) {
			if _, err := m.GetRelease(ctx, name, log); err != nil {
				return err
			}
		}
	}
	return nil
}

// StartGetting is GetRelease in the background. Installation says how it stands.
func (m *Measurer) StartGetting(release string) {
	m.startInstalling(func(ctx context.Context) (string, error) {
		_, err := m.GetRelease(ctx, release, installationLog{m})
		return "", err
	})
}
