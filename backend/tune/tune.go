// Package tune searches for the fastest way to run a model, within a budget of time.
//
// A recipe's arms are searched by successive halving. A Space, derived from the
// model alone, is too large for that, and is searched a few settings at a time.
// Either search sees the development workloads alone. Its
// numbers only choose: the best of many is a lucky one. The one winner is then
// measured against the control on fresh launches, on the held-out workloads
// and in each guard's lane, and only that result is reported.
package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/lab"
	"assay/backend/lab/live"
	"assay/backend/lab/preview"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// Lab is what a tuning needs of a *lab.Lab.
type Lab interface {
	Preview(context.Context, record.Plan) (preview.Preview, error)
	Submit(record.Plan) (string, error)
	Attend(ctx context.Context, id string) error
	Cancel(id string)
	Watch(page bool) *live.Watcher
}

// Config is one tuning to run. History keeps its JSON, to resume it by.
type Config struct {
	Lab    Lab          `json:"-"`
	Store  *store.Store `json:"-"`
	Plan   record.Plan
	Budget time.Duration
	ID     string `json:"-"` // empty for a new one
	// Space, if set, is searched around the plan's one arm.
	Space *Space
	// MaxKLD, if above 0, lets in the space's lossy values whose mean KL divergence stays within it.
	MaxKLD float64 `json:",omitempty"`
	// OnReport, if set, gets the report whenever a stage begins and at the end.
	OnReport func(Report) `json:"-"`

	earlier *Report // of the tuning that this one carries on
}

// Checked returns the config as it will run, or says why it cannot, as a *fault.Input.
func (c Config) Checked() (Config, error) {
	if c.Space == nil {
		return c, Check(c.Plan, c.Budget)
	}
	if c.MaxKLD == 0 {
		c.Space = new(c.Space.lossless())
	}
	c.Space.Time = c.Space.timeInWords(c.Budget.Seconds())
	return c, checkBudget(c.Budget)
}

func checkBudget(budget time.Duration) error {
	if budget > 0 {
		return nil
	}
	return &fault.Input{Key: "budget", Problem: fmt.Sprintf("the budget is %v", budget), Fix: "give a time, such as 30m or 2h"}
}

// Check says why a plan cannot be tuned, as a *fault.Input.
func Check(plan record.Plan, budget time.Duration) error {
	refuse := func(problem, fix string) error {
		return &fault.Input{File: plan.RecipePath, Problem: problem, Fix: fix}
	}
	attached, isAttached := lo.Find(plan.Arms, func(arm record.Arm) bool { return arm.Engine.URL != "" })
	switch {
	case budget <= 0:
		return checkBudget(budget)
	case len(plan.Arms) < 2:
		return refuse("there is nothing to tune: the recipe has only its control", `add a [sweep], such as args = { "-ub" = [256, 512, 1024] }, or more [[arms]]`)
	case isAttached:
		return refuse(fmt.Sprintf("arm %q attaches to a server, but a winner can only be confirmed on fresh launches", attached.Name), "give a command in place of the url")
	case len(plan.Suite.Prompts) > 0 && lo.EveryBy(plan.Suite.Prompts, func(p record.Prompt) bool { return p.HeldOut }):
		return refuse("every prompt of the suite is held out, and those never pick a winner", "add development prompts to the suite")
	}
	return nil
}

// errCancelled ends a tuning whose context ended, or whose stage was cancelled in the queue.
var errCancelled = errors.New("cancelled")

type tuner struct {
	Config
	report Report
	costs  costs
	waves  int // of the confirmation and of each guard
	// shutDown says that nobody asked for the tuning to stop, so it stays unfinished work.
	shutDown bool
	// measure is runStage, except in a simulation.
	measure func(context.Context, Stage, record.Plan, time.Duration) (result, error)
}

// Run tunes a plan, and returns when that has ended. Each stage is an
// experiment in the lab's queue and in history. Finding no gain is no error,
// and nor is a cancellation: the report tells of both.
func Run(ctx context.Context, config Config) (Report, error) {
	config, err := config.Checked()
	if err != nil {
		return Report{}, err
	}
	if _, err := config.Lab.Preview(ctx, config.Plan); err != nil {
		return Report{}, err
	}
	config.ID = cmp.Or(config.ID, NewID())
	letGo, err := config.Store.HoldTuning(config.ID)
	if err != nil {
		return Report{}, err
	}
	defer letGo()
	t := &tuner{Config: config, report: Report{
		ID: config.ID, Name: config.Plan.Name, State: record.Running, Started: time.Now().UTC(),
		BudgetS: config.Budget.Seconds(), Guards: []GuardResult{}, Limits: []analysis.Limit{}, Space: config.Space,
	}}
	if t.measure = t.runStage; t.earlier != nil {
		t.report.Started = t.earlier.Started
	}
	if err := t.begin(); err != nil {
		return Report{}, err
	}
	err = t.tune(ctx)
	t.shutDown = errors.Is(context.Cause(ctx), lab.ErrShutdown)
	switch {
	case err == nil || errors.Is(err, errNoTime):
		t.report.State, err = record.Finished, nil
	case t.report.Confirmed && t.report.Serve != nil && (errors.Is(err, errCancelled) || ctx.Err() != nil):
		t.report.State, err = record.Finished, nil // only the stages after the confirmation were given up
	case errors.Is(err, errCancelled) || ctx.Err() != nil:
		t.report.State, t.report.Sentence, err = record.Cancelled, "The tuning was cancelled, and confirmed nothing.", nil
	default:
		t.report.State, t.report.Sentence = record.Failed, "The tuning stopped: "+err.Error()
	}
	if t.earlier != nil && t.report.State != record.Finished && len(t.report.Stages) < len(t.earlier.Stages) {
		t.report.Stages = t.earlier.Stages // stopped on its way back to where it was
	}
	return t.report, errors.Join(err, t.publish())
}

func (t *tuner) tune(ctx context.Context) error {
	if t.Space != nil {
		return t.tuneModel(ctx)
	}
	if err := t.pilot(ctx); err != nil {
		return err
	}
	candidates, err := t.afford()
	if err != nil {
		return err
	}
	winner, err := t.search(ctx, candidates)
	if winner == nil {
		return err
	}
	t.report.Winner = winner.Name
	return t.confirm(ctx, *winner)
}

func (t *tuner) publish() error {
	state := t.report.State
	if state == record.Cancelled && t.shutDown {
		state = record.Interrupted
	}
	err := save(t.Store, t.report, state, nil)
	if t.OnReport != nil {
		snapshot := t.report
		snapshot.Stages = slices.Clone(snapshot.Stages) // the last is still being written
		t.OnReport(snapshot)
	}
	return err
}

func (t *tuner) limit(code, text string, args ...any) {
	t.report.Limits = lo.Uniq(append(t.report.Limits, analysis.Limit{Code: code, Text: fmt.Sprintf(text, args...)}))
}
