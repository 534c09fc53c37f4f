package measuring

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/engine"
	"assay/backend/internal/checkout"
	"assay/backend/patch"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/download"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/setup"
)

// BisectRequest names two releases, or two commits of Source, which BuildCommand builds.
type BisectRequest struct {
	Work
	Good, Bad            string
	Source, BuildCommand string
	// Again measures even the steps that an earlier bisection has made.
	Again bool
}

// Bisect finds the first version that is slower, or writes different text. Its builds and its steps are kept,
// so the same request carries on where it was interrupted.
func (m *Measurer) Bisect(ctx context.Context, request BisectRequest, log io.Writer) (series.Bisection, error) {
	spec, err := request.engine()
	if err != nil {
		return series.Bisection{}, err
	}
	search := &patch.Search{Measure: m.measureStep(request.Again)}
	tidy := func(bool) {}
	if request.Source == "" {
		err = m.amongReleases(ctx, request, search, log)
	} else {
		tidy, err = m.amongCommits(ctx, request, spec, search, log)
	}
	if err != nil {
		return series.Bisection{}, err
	}
	result, err := m.search(ctx, request.Work, search, log)
	tidy(err == nil)
	if ctx.Err() != nil {
		return result, errors.New("the bisection was interrupted; the same command carries on")
	}
	return result, err
}

func (m *Measurer) search(
	ctx context.Context,
	work Work,
	search *patch.Search,
	log io.Writer,
) (series.Bisection, error) {
	good, err := search.Build(ctx, search.Versions[0])
	if err != nil {
		return series.Bisection{}, patch.UnusableEnd(fmt.Errorf("%s: %w", search.Versions[0].Name, err))
	}
	var notes []string
	if search.Work, notes, err = m.planOf(ctx, work, good, "Bisect"); err != nil {
		return series.Bisection{}, err
	}
	for _, note := range notes {
		fmt.Fprintln(log, format.Plain(note))
	}
	search.Progress = func(step series.Step, suspects int) {
		fmt.Fprintf(
			log,
			"%.9s is %s. %s Suspects left: %d.\n",
			step.Version,
			step.Finding,
			format.Line(step.Why),
			suspects,
		)
	}
	result, err := search.Run(ctx)
	if err != nil {
		return result, err
	}
	results, err := m.history.Results(result.Outcome.ID)
	result.Runs = results.Runs
	return result, err
}

func (m *Measurer) amongReleases(
	ctx context.Context,
	request BisectRequest,
	search *patch.Search,
	log io.Writer,
) error {
	if !builds.IsRelease(request.Good) || !builds.IsRelease(request.Bad) || request.Good == request.Bad {
		return &fault.Input{
			Problem: fmt.Sprintf("%s and %s are not two releases", request.Good, request.Bad),
			Fix:     "write two such as b8646 b9222; for commits add --source and --build; 'assay try' compares any two builds",
		}
	}
	between, err := setup.Between(ctx, request.Good, request.Bad)
	for _, name := range slices.Concat([]string{request.Good}, between, []string{request.Bad}) {
		search.Versions = append(search.Versions, series.Version{ID: name, Name: name})
	}
	search.Build = func(ctx context.Context, version series.Version) (string, error) {
		if err := m.GetReleases(ctx, log, version.ID); err != nil {
			return "", cmp.Or(ctx.Err(), patch.Skip(err))
		}
		return version.ID, nil
	}
	return err
}

func (m *Measurer) amongCommits(
	ctx context.Context, request BisectRequest, spec record.EngineSpec, search *patch.Search, log io.Writer,
) (tidy func(finished bool), err error) {
	tree := checkout.Worktree{Command: request.BuildCommand}
	if tree.Source, err = checkout.Root(ctx, request.Source); err != nil {
		return nil, err
	}
	if tree.Program, err = programIn(tree.Source, spec); err != nil {
		return nil, err
	}
	commits, err := checkout.Range(ctx, tree.Source, request.Good, request.Bad)
	if err != nil {
		return nil, err
	}
	search.Versions = lo.Map(commits, func(c checkout.Commit, _ int) series.Version {
		return series.Version{ID: c.Hash, Name: c.Hash[:9], Subject: c.Subject}
	})
	// Another command makes other builds of the same commits.
	how := fmt.Sprintf("%.3x", sha256.Sum256(fmt.Appendf(nil, "%q", tree)))
	tree.Folder = filepath.Join(m.ws.Home.Engines(), "worktrees", how)
	search.Build = func(ctx context.Context, version series.Version) (string, error) {
		name := "bisect-" + how + "-" + version.Name
		if _, err := m.kept().Named(name); err == nil {
			return name, nil
		}
		fmt.Fprintf(log, "Building %s %s\n", version.Name, format.Line(version.Subject))
		return name, m.buildCommit(ctx, tree, version.ID, name)
	}
	unlock, err := download.Lock(ctx, tree.Folder)
	return func(finished bool) {
		defer unlock()
		if finished {
			_ = os.RemoveAll(tree.Folder) // a leftover only takes room
		}
	}, err
}

func (m *Measurer) buildCommit(ctx context.Context, tree checkout.Worktree, commit, name string) error {
	program, err := tree.Build(ctx, commit)
	if err != nil {
		return cmp.Or(ctx.Err(), patch.Skip(err))
	}
	build, err := builds.Survey(ctx, program)
	if err != nil {
		return err
	}
	build.Version, build.Checkout = build.AskVersion(ctx), &builds.Checkout{Commit: commit}
	build.From = filepath.Join(tree.Source, tree.Program)
	_, _, err = m.kept().Keep(ctx, name, build)
	return err
}

// programIn is where a checkout has its engine: where the work says, else where llama.cpp's own instructions put it.
func programIn(source string, spec record.EngineSpec) (string, error) {
	program := cmp.Or(spec.Build, engine.NamedProgram(spec))
	if !builds.IsPath(program) {
		return filepath.Join("build", "bin", "llama-server"), nil
	}
	for folder := filepath.Dir(program); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if resolved, _ := filepath.EvalSymlinks(folder); resolved == source {
			return filepath.Rel(folder, program)
		}
	}
	return "", &fault.Input{
		File: program, Problem: "this program is not in " + source,
		Fix: "give --command the path at which the build puts the engine in your checkout",
	}
}

// measureStep runs an experiment of a bisection, unless history has it.
func (m *Measurer) measureStep(again bool) patch.Measure {
	return func(ctx context.Context, plan record.Plan) (_ findings.Outcome, err error) {
		sides := make([]builds.Build, len(plan.Arms))
		for i, arm := range plan.Arms {
			if sides[i], err = m.kept().Named(arm.Engine.Build); err != nil {
				return findings.Outcome{}, err
			}
		}
		try := record.Try{
			Started: time.Now().UTC(), Name: plan.Name, Step: true,
			Against: recordOf(sides[0], sides[0].Name), Build: recordOf(sides[1], sides[1].Name),
		}
		if try.Work, err = workKey(plan); err != nil {
			return findings.Outcome{}, err
		}
		if earlier, found := m.recall(ctx, try, sides...); found && !again {
			return earlier.Last(), nil
		}
		return m.measureFor(ctx, &try, plan)
	}
}
