// Package reproduce turns an experiment from a bundle into a plan for this
// machine, and sets what was claimed beside what was then measured.
//
// A bundle's recipe is a stranger's program. Proposing runs nothing, not even
// the engine's --version: the caller shows the launches, and asks.
package reproduce

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/home"
)

// Choices stand in for what this machine lacks. All are optional.
type Choices struct {
	// Models are files and folders to search by hash. A file whose hash no
	// arm asks for takes the place of a model that is not found.
	Models []string
	// Folders are searched too, if they exist: those that the user keeps models in.
	Folders []string
	Command string
	URL     string
	Suite   string
	Devices []string
	Waves   int
}

// Proposal is a plan for this machine, with all that the user must see before it runs.
type Proposal struct {
	Plan     record.Plan `json:"-"`
	Claimed  string      `json:"claimed"` // the bundle's experiment
	Launches []Launch    `json:"launches"`
	// Differences is how this machine, its engine and its model differ from the claim's.
	Differences []Difference `json:"differences"`
	// Changes is what was done to the recipe so that it can run here.
	Changes []string `json:"changes"`
}

// Difference is one thing that is not here as it was there.
type Difference struct {
	Field   string `json:"field"`
	Claimed string `json:"claimed"`
	Here    string `json:"here"`
}

// Digest identifies what would run, so that a consent cannot pass to another plan.
func (p *Proposal) Digest() string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{p.Launches, p.Plan}) // a plan is stored as JSON
	return hex.EncodeToString(sum.Sum(nil))
}

type proposer struct {
	Proposal
	Choices
	home     home.Dir
	machine  *hardware.Machine
	library  *model.Library
	runs     []analysis.Summary
	attached []record.Attachment
}

// Propose adapts the arms of which runs has a launch.
func Propose(ctx context.Context, h home.Dir, machine *hardware.Machine, claimed record.Experiment, runs []analysis.Summary, choices Choices) (*Proposal, error) {
	p := &proposer{
		Proposal: Proposal{Claimed: claimed.ID, Differences: []Difference{}, Changes: []string{}},
		Choices:  choices, home: h, machine: machine, library: model.NewLibrary(h), attached: claimed.Plan.Attached,
		runs: lo.Filter(runs, func(run analysis.Summary, _ int) bool { return run.Experiment == claimed.ID && run.Imported == nil }),
	}
	plan := claimed.Plan
	plan.Arms = lo.Filter(plan.Arms, func(arm record.Arm, _ int) bool { return len(p.runsOf(arm.Name)) > 0 })
	if len(plan.Arms) == 0 {
		return nil, &fault.Input{Problem: "experiment " + claimed.ID + " has no recipe to run: another tool measured it", Fix: "write a recipe with the same model and flags"}
	}
	plan.Guards, plan.Tuning = nil, nil
	p.dropStatements(&plan)
	if waves := cmp.Or(choices.Waves, plan.Waves); waves != plan.Waves {
		plan.Waves, plan.AutoWaves = waves, false
	}
	plan.Tags = append(slices.Clone(plan.Tags), tagOf(claimed.ID))
	plan.Slots = p.slots(plan.Slots)

	problems := []error{p.chooseSuite(&plan.Suite), p.restoreCanaries(&plan)}
	for i := range plan.Arms {
		problems = append(problems, p.adapt(ctx, &plan.Arms[i]))
	}
	problems = slices.DeleteFunc(problems, func(err error) bool { return err == nil })
	if err := errors.Join(lo.UniqBy(problems, error.Error)...); err != nil {
		return nil, err
	}
	if err := p.settle(plan); err != nil {
		return nil, err
	}
	p.differ("suite", shortHash(claimed.Plan.Suite.SHA256), shortHash(p.Plan.Suite.SHA256))
	p.differ("waves", fmt.Sprint(claimed.Plan.Waves), fmt.Sprint(p.Plan.Waves))
	p.compareHosts()
	for _, arm := range p.Plan.Arms {
		p.compareArm(ctx, arm)
		p.Launches = append(p.Launches, p.launches(arm)...)
	}
	return &p.Proposal, nil
}

// dropStatements takes out what the author said of their own machine and build, which the new runs would state as theirs.
func (p *proposer) dropStatements(plan *record.Plan) {
	said := slices.Clone(plan.Limits)
	for _, name := range slices.Sorted(maps.Keys(plan.Pins)) {
		said = append(said, name+" = "+plan.Pins[name])
	}
	for _, statement := range lo.Compact(append(said, plan.Notes)) {
		p.change("The author's own statement is not recorded for this machine: %q", lo.Ellipsis(statement, 200))
	}
	plan.Limits, plan.Pins, plan.Notes = nil, nil, ""
}

// settle writes the plan as a recipe and reads it again, so that a stranger's
// plan passes every check that the user's own would.
func (p *proposer) settle(plan record.Plan) error {
	source, err := recipe.Source(plan)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(p.folder(), 0o700); err != nil {
		return err
	}
	if p.Plan, err = recipe.Parse(source, filepath.Join(p.folder(), "recipe.toml")); err != nil {
		for _, problem := range fault.Inputs(err) {
			problem.File, problem.Line, problem.Problem = "", 0, "the bundle's recipe cannot run: "+problem.Problem
		}
		return err
	}
	p.Plan.RecipePath = ""
	for i, arm := range plan.Arms {
		p.Plan.Arms[i].Swept = arm.Swept
		if info, err := os.Stat(arm.Engine.Dir); err == nil && info.IsDir() && filepath.IsAbs(arm.Engine.Dir) {
			p.Plan.Arms[i].Engine.Dir = arm.Engine.Dir
		}
	}
	return nil
}

// folder holds the bundle's suite and files, and is where an engine starts if the recipe's own folder is not here.
func (p *proposer) folder() string { return filepath.Join(p.home.Cache(), "reproduce", p.Claimed) }

func (p *proposer) runsOf(arm string) []analysis.Summary {
	return lo.Filter(p.runs, func(run analysis.Summary, _ int) bool { return run.Arm == arm })
}

// identityOf prefers a run that got far enough to know its engine.
func (p *proposer) identityOf(arm string) record.Identity {
	runs := p.runsOf(arm)
	for _, run := range runs {
		if run.Answered > 0 {
			return run.Identity
		}
	}
	return lo.FirstOrEmpty(runs).Identity
}

func (p *proposer) change(text string, args ...any) {
	p.Changes = lo.Uniq(append(p.Changes, fmt.Sprintf(text, args...)))
}

func (p *proposer) differ(field, claimed, here string) {
	if claimed != here {
		d := Difference{field, cmp.Or(claimed, "unknown"), cmp.Or(here, "unknown")}
		p.Differences = lo.Uniq(append(p.Differences, d))
	}
}

func shortHash(sha string) string { return lo.Substring(sha, 0, 12) }
