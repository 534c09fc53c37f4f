// Package scoring has engines predict a fixed text position by position, and
// sets an arm's predictions against the reference's.
package scoring

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/record"
)

// An arm lists more tokens than the reference, so that it seldom lacks one of the reference's.
const referenceTop, armTop = 512, 1024

// patience is how many positions in a row may come without a list before the engine counts as giving none.
const patience = 16

var (
	// ErrBroken is for a model that predicts NaN.
	ErrBroken = errors.New("its predictions are not numbers (NaN), so the model file or a kernel is broken")

	errNoLists   = errors.New("the engine gives no log-probabilities")
	errTokenizer = errors.New("its tokenizer is not the reference's, so their predictions are of different things")
)

// Engine is a running server.
type Engine interface {
	Tokenize(ctx context.Context, text string, special bool) ([]int, error)
	Predict(context.Context, adapter.Prefix) (record.Prediction, error)
}

// Job is what is scored in one experiment.
type Job struct {
	Texts  []Text
	Tokens int
	Depths []int
	// ByText is for a plan with an engine that takes no tokens.
	ByText bool
}

// NewJob returns the job of a plan that asks for fidelity, after the timed runs of its arms.
func NewJob(plan record.Plan, timed []analysis.Summary) Job {
	byText := slices.ContainsFunc(plan.Arms, func(arm record.Arm) bool {
		kind := adapter.For(arm.Engine.Kind)
		return kind.Predict != nil && kind.Tokenize == nil
	})
	return Job{Texts: texts(plan), Tokens: plan.Fidelity.Tokens, Depths: depths(plan, timed), ByText: byText}
}

// Reference is the windows that every arm is scored on, and the reference's predictions in each.
type Reference struct {
	Windows     []Window
	Predictions [][]record.Prediction
}

// Progress is told of each position that is done.
type Progress func(done, total int)

// Consult has the reference predict the text.
func (j Job) Consult(ctx context.Context, engine Engine, progress Progress) (Reference, error) {
	windows, err := j.layOut(ctx, engine)
	if err != nil {
		return Reference{}, err
	}
	reference := Reference{windows, make([][]record.Prediction, len(windows))}
	return reference, walk(ctx, engine, windows, referenceTop, progress, func(window, _ int, p record.Prediction) error {
		reference.Predictions[window] = append(reference.Predictions[window], p)
		return nil
	})
}

// Score has an arm predict the text, and fills in what the scoring holds of that.
func (j Job) Score(
	ctx context.Context, engine Engine, reference Reference, progress Progress, into *record.Scoring,
) error {
	windows, err := j.layOut(ctx, engine)
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(windows, reference.Windows) {
		return errTokenizer
	}
	scored := lo.Map(windows, func(w Window, _ int) record.ScoredText {
		return record.ScoredText{Workload: w.Workload, HeldOut: w.HeldOut, Depth: w.Depth, Positions: []byte{}}
	})
	err = walk(ctx, engine, windows, armTop, progress, func(window, n int, own record.Prediction) error {
		theirs := reference.Predictions[window][n]
		if j.ByText && own.PromptTokens > 0 && theirs.PromptTokens > 0 && own.PromptTokens != theirs.PromptTokens {
			return errTokenizer
		}
		if len(own.Tokens) > 0 && len(theirs.Tokens) > 0 {
			var common int
			scored[window].Positions, common = analysis.AppendPosition(scored[window].Positions, theirs, own)
			into.Top = max(into.Top, common)
		}
		return nil
	})
	if err == nil {
		into.Texts = scored
	}
	return err
}

// walk asks for each scored position in order, so that an engine with a cache reads one token a time.
func walk(
	ctx context.Context, engine Engine, windows []Window, top int, progress Progress,
	visit func(window, n int, predicted record.Prediction) error,
) error {
	done, listed, total := 0, false, lo.SumBy(windows, func(w Window) int { return w.Scored })
	for i, window := range windows {
		for n := range window.Scored {
			predicted, err := engine.Predict(ctx, window.prefix(n, top))
			if err != nil {
				return fmt.Errorf("asking for log-probabilities: %w", err)
			}
			if predicted.NaN {
				return ErrBroken
			}
			if err := visit(i, n, predicted); err != nil {
				return err
			}
			if done, listed = done+1, listed || len(predicted.Tokens) > 0; !listed && done == patience {
				return errNoLists
			}
			progress(done, total)
		}
	}
	if !listed {
		return errNoLists
	}
	return nil
}
