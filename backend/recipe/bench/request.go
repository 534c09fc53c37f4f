// Package bench turns a command line in llama-bench's words into a recipe.
package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
)

// usualRecipe gives the defaults that a plan must hold for its recipe to leave them unsaid.
const usualRecipe = `name = "usual"
engine = { kind = "llama.cpp", model = "m" }
experiment = { waves = "auto" }
arms = [{}, {}]`

// Request is a quick measurement. What it leaves out has llama-bench's default.
type Request struct {
	Models []string
	// Repositories are OWNER/REPO[:QUANT], and Files their files where given. They must become Models before Plan.
	Repositories, Files []string

	Kind    record.EngineKind
	Command []string
	// Builds take the place of the engine's program, each in arms of its own.
	Builds []string
	URL    string
	// APIKeyEnv names the variable that holds the key.
	APIKeyEnv string
	// Args go to the engine of every arm.
	Args []string
	// Axes are the settings given, each with one value or more. Every combination is an arm.
	Axes []Axis

	Depths, NewTokens, AnswerTokens []int
	Together                        [][2]int
	Repetitions                     int
	// FullDepth asks for the greatest depth that fits, too. It must become one of Depths before Plan.
	FullDepth bool
	// Suite is a file or a built-in suite to send in place of llama-bench's tests.
	Suite string
	Waive []string
	// The limits are a recipe's defaults where they are 0.
	StartTimeoutS, StallTimeoutS, FirstTokenTimeoutS float64
	// Notes say where a flag does not do what one might think.
	Notes  []string
	others []otherFlag

	// Waves is a number or "auto"; empty for one launch of each arm.
	Waves string
	// Quality scores every arm against the first, at QualityTokens positions unless that is 0.
	Quality       bool
	QualityTokens int
	MaxKLD        float64
}

// Plan writes the request's recipe and reads it. Relative paths start at the working folder.
func (r Request) Plan() (record.Plan, error) {
	plan, err := r.plan()
	return plan, InFlags(err)
}

func (r Request) plan() (record.Plan, error) {
	if len(r.others) > 0 {
		return record.Plan{}, r.others[0].refusal()
	}
	arms, err := r.arms()
	if err != nil {
		return record.Plan{}, err
	}
	usual, err := recipe.Parse(usualRecipe, "")
	if err != nil {
		return record.Plan{}, err
	}
	plan := record.Plan{Name: "Bench " + modelsInWords(arms), Arms: arms, Gates: record.GatePolicy{Waive: r.Waive}}
	if r.Quality {
		plan.Fidelity = &record.Fidelity{Reference: arms[0].Name, Tokens: cmp.Or(r.QualityTokens, recipe.FidelityTokens)}
		plan.Fidelity.MaxKLD = r.MaxKLD
	}
	if err := cmp.Or(r.setWaves(&plan, usual.Waves), r.setWorkload(&plan, usual.Workload)); err != nil {
		return record.Plan{}, err
	}
	// The first reading fills in the defaults and makes the paths absolute, so the second has a recipe that runs anywhere.
	if plan, err = reread(plan); err != nil {
		return record.Plan{}, err
	}
	if slices.ContainsFunc(r.Axes, func(axis Axis) bool { return axis.Flag == "-fitt" || axis.Flag == "-fitc" }) {
		for i, arm := range plan.Arms {
			plan.Arms[i].Engine.Args = fitAsLlamaBench(arm.Engine, recipe.ContextNeeded(plan.Workload))
		}
	}
	return reread(plan)
}

func reread(plan record.Plan) (record.Plan, error) {
	source, err := recipe.Source(plan)
	if err != nil {
		return record.Plan{}, err
	}
	return recipe.Parse(source, "")
}

// HasTests says that the request measures llama-bench's tests, not a suite.
func (r Request) HasTests() bool { return r.Suite == "" || r.Suite == suite.Passages }

func (r Request) setWorkload(plan *record.Plan, usual record.Workload) error {
	w := &plan.Workload
	w.Depths, w.TelemetryHz = r.Depths, usual.TelemetryHz
	w.StallTimeoutS = cmp.Or(r.StallTimeoutS, usual.StallTimeoutS)
	w.FirstTokenTimeoutS = cmp.Or(r.FirstTokenTimeoutS, usual.FirstTokenTimeoutS)
	if r.HasTests() {
		w.Lane, w.RequestsPerLevel = recipe.LaneOfTests, r.Repetitions
		w.NewTokens, w.AnswerTokens, w.Together = r.NewTokens, r.AnswerTokens, r.Together
		return nil
	}
	refuse := func(flag, fix string) error {
		return &fault.Input{Key: flag, Problem: "it has no meaning with --suite", Fix: fix}
	}
	switch {
	case r.NewTokens != nil:
		return refuse("-p", "remove it: the suite has its own prompts")
	case r.Together != nil:
		return refuse("-pg", "remove it: the suite has its own prompts")
	case (r.Depths != nil || r.FullDepth) && !strings.EqualFold(r.Suite, suite.Ladder):
		return refuse("-d", "remove it, or write --suite ladder")
	case r.Repetitions != 0:
		return refuse("-r", "repeat the whole suite with --waves")
	case len(r.AnswerTokens) > 1 || slices.Contains(r.AnswerTokens, 0):
		return &fault.Input{Key: "-n", Problem: "with --suite it is the most tokens of an answer", Fix: "give one number above 0"}
	}
	w.MaxTokens, plan.Suite.Name = lo.FirstOrEmpty(r.AnswerTokens), r.Suite
	read, err := reread(*plan)
	if err != nil {
		return err
	}
	w.Lane = recipe.LaneFor(read.Suite, read.Workload.Lane)
	return nil
}

// LeavesFlashAttention says that a request launches llama-server, and neither sets flash attention nor needs it.
func (r Request) LeavesFlashAttention() bool {
	engine := adapter.For(record.LlamaCpp)
	own := engine.Settings(record.EngineSpec{Command: r.Command, Args: r.Args})
	for _, axis := range r.Axes {
		switch {
		case axis.Flag != "-ctv" && axis.Flag != "-ctkv":
			own.Args = append(slices.Clone(own.Args), axis.engineFlag(engine))
		case !slices.Equal(axis.Values, []string{"f16"}):
			return false
		}
	}
	launched := r.URL == "" && cmp.Or(r.Kind, record.LlamaCpp) == record.LlamaCpp
	return launched && !own.Has("-fa", "-ctv") && own.Env["LLAMA_ARG_FLASH_ATTN"] == ""
}

func (r Request) setWaves(plan *record.Plan, most int) error {
	plan.Waves = 1
	if r.Waves == "" {
		return nil
	}
	plan.Turns = record.AutoTurns
	if r.Waves == "auto" {
		plan.Waves, plan.AutoWaves = most, true
		return nil
	}
	waves, err := whole(r.Waves)
	if err != nil || waves == 0 {
		return &fault.Input{Key: "--waves", Problem: fmt.Sprintf("%q is not a number of waves", r.Waves), Fix: "write --waves 6, or --waves auto"}
	}
	plan.Waves = waves
	return nil
}
