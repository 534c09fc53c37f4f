package patch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
)

// Unbuildable is the error of a version that a bisection passes over.
type Unbuildable struct{ error }

// Skip makes an error one that a bisection passes over.
func Skip(err error) error { return Unbuildable{err} }

func (u Unbuildable) Unwrap() error { return u.error }

// UnusableEnd words the error of one of the two ends, which cannot be passed over.
func UnusableEnd(err error) error {
	if _, ok := errors.AsType[Unbuildable](err); ok {
		return &fault.Input{Problem: err.Error(), Fix: "both ends must build: choose another, or correct --build"}
	}
	return err
}

// Search is a bisection. It asks for the same builds and plans whenever it gets the same answers,
// so a caller that remembers those can take it up again after an interruption.
type Search struct {
	// Versions run from the good end to the bad one.
	Versions []series.Version
	Work     record.Plan
	// Build gets a version ready, and returns it as a recipe's build.
	Build   func(context.Context, series.Version) (string, error)
	Measure Measure
	// Progress hears of each step, and of how many versions are still suspect.
	Progress func(step series.Step, suspects int)

	// loss is the comparison by which the bad end is slower; nil if it only fails a gate.
	loss *findings.Comparison
	// crashes says that the bad end fails to run. If not, a version that does has some other fault.
	crashes bool
	// parts says that the bad end writes other text, where no reference can tell that from rounding.
	parts  bool
	result series.Bisection
}

// Run finds the first bad version, and confirms it against the last good one.
func (s *Search) Run(ctx context.Context) (series.Bisection, error) {
	s.result = series.Bisection{Versions: s.Versions, Steps: []series.Step{}}
	good, bad := 0, len(s.Versions)-1
	if differ, err := s.compareEnds(ctx); err != nil || !differ {
		return s.result, err
	}
	skipped := map[int]bool{}
	for {
		next, found := nearestToMiddle(good, bad, skipped)
		if !found {
			break
		}
		step, err := s.step(ctx, next)
		if err != nil {
			return s.result, err
		}
		switch step.Finding {
		case series.Good:
			good = next
		case series.Bad:
			bad = next
		case series.Skipped:
			skipped[next] = true
		}
		s.result.Steps = append(s.result.Steps, step)
		s.Progress(step, bad-good)
	}
	err := s.confirm(ctx, good, bad)
	return s.result, err
}

func nearestToMiddle(good, bad int, skipped map[int]bool) (index int, found bool) {
	between := lo.Reject(lo.RangeFrom(good+1, bad-good-1), func(i, _ int) bool { return skipped[i] })
	off := func(i int) float64 { return math.Abs(float64(2*i - good - bad)) }
	return lo.MinBy(between, func(a, b int) bool { return off(a) < off(b) }), len(between) > 0
}

// compareEnds learns what to look for.
func (s *Search) compareEnds(ctx context.Context) (differ bool, err error) {
	outcome, err := s.compare(ctx, 0, len(s.Versions)-1, "the ends", func(*record.Plan) {})
	if err != nil {
		return false, UnusableEnd(err)
	}
	d := outcome.Decisions[0]
	s.result.Outcome, s.result.Decision = outcome, d
	if s.loss = outcome.Loss(d.Candidate); s.loss != nil {
		s.result.MarginPct = max(math.Round(-10**s.loss.GainPct()/2)/10, 0.1)
	}
	s.crashes, s.parts = d.Has(findings.ReasonFailures), writesOtherText(outcome)
	if d.Action != findings.Drop && !s.parts {
		return false, nil
	}
	step := series.Step{Version: lo.LastOrEmpty(s.Versions).ID, Finding: series.Bad, Why: d.Reasons[0].Text}
	step.Experiments = []string{outcome.ID}
	s.result.Steps = append(s.result.Steps, step)
	s.Progress(step, len(s.Versions)-1)
	return true, nil
}

// step sets a version against the good end. Where that is too close to call, it does so again with every wave.
func (s *Search) step(ctx context.Context, version int) (series.Step, error) {
	step := series.Step{Version: s.Versions[version].ID}
	for _, design := range []func(*record.Plan){s.untilSettled, s.everyWave} {
		outcome, err := s.compare(ctx, 0, version, "a step", design)
		if unbuildable, ok := errors.AsType[Unbuildable](err); ok {
			text := strings.TrimSuffix(unbuildable.Error(), ".")
			step.Finding, step.Why = series.Skipped, strings.ToUpper(text[:1])+text[1:]+"."
			return step, nil
		}
		if err != nil {
			return step, err
		}
		step.Experiments = append(step.Experiments, outcome.ID)
		var tooClose bool
		if step.Finding, step.Why, tooClose = s.read(outcome); !tooClose {
			break
		}
	}
	return step, nil
}

// read goes by the gates, and by the figure in which the ends differ. Less than half of their loss is not the fault.
func (s *Search) read(outcome findings.Outcome) (_ series.Finding, why string, tooClose bool) {
	d := outcome.Decisions[0]
	reason := func(code string) string {
		found, _ := lo.Find(d.Reasons, func(r findings.Reason) bool { return r.Code == code })
		return found.Text
	}
	switch {
	case d.Has(findings.ReasonControlFailed):
		return series.Skipped, reason(findings.ReasonControlFailed), false
	case d.Has(findings.ReasonFailures):
		return lo.Ternary(s.crashes, series.Bad, series.Skipped), reason(findings.ReasonFailures), false
	case d.Has(findings.ReasonGateFailed):
		return series.Bad, reason(findings.ReasonGateFailed), false
	case s.parts && writesOtherText(outcome):
		return series.Bad, "It writes other text.", false
	case s.loss == nil && !s.crashes && d.Has(findings.ReasonTextUnchecked):
		return series.Skipped, reason(findings.ReasonTextUnchecked), false
	case s.loss == nil:
		return series.Good, "It fails no gate.", false
	}
	now := outcome.Again(*s.loss)
	if now == nil {
		return series.Skipped, d.Sentence, false
	}
	slower := *now.GainPct() < -s.result.MarginPct
	withinMargin := lo.FromPtrOr(now.LeastGainPct(), math.Inf(-1)) >= -s.result.MarginPct
	settled := lo.Ternary(slower, now.Verdict == findings.Worse, withinMargin)
	return lo.Ternary(slower, series.Bad, series.Good), "I" + now.Clause()[1:] + ".", !settled
}

// writesOtherText says that parity is unchecked, and that the candidate differs from a control that agrees with itself.
func writesOtherText(outcome findings.Outcome) bool {
	control, candidate := lo.FromPtr(outcome.Arms[0].Outputs), lo.FromPtr(outcome.Arms[1].Outputs)
	steady := control.Compared > 0 && control.Identical == control.Compared
	return steady && candidate.Identical < candidate.Compared && outcome.Decisions[0].Has(findings.ReasonTextUnchecked)
}

func (s *Search) untilSettled(plan *record.Plan) {
	if s.loss == nil {
		plan.Waves, plan.AutoWaves = findings.FirstLook, false // text needs no interval
		return
	}
	plan.MarginPct = s.result.MarginPct
	plan.Quick = plan.Quick && s.loss.Scope != analysis.HeldOut // which a quick plan soon stops sending
}

func (s *Search) everyWave(plan *record.Plan) {
	s.untilSettled(plan)
	plan.AutoWaves = false
}

func (s *Search) confirm(ctx context.Context, good, bad int) error {
	result := &s.result
	result.LastGood, result.FirstBad = s.Versions[good].ID, &s.Versions[bad].ID
	result.Untested = lo.Map(s.Versions[good+1:bad], func(v series.Version, _ int) string { return v.ID })
	for _, design := range []func(*record.Plan){s.untilSettled, s.everyWave} {
		outcome, err := s.compare(ctx, good, bad, "the confirmation", design)
		if err != nil {
			return err
		}
		d := outcome.Decisions[0]
		result.Outcome, result.Decision = outcome, d
		wrong := d.Has(findings.ReasonGateFailed) || s.parts && writesOtherText(outcome)
		slower := s.loss != nil && lo.FromPtr(outcome.Again(*s.loss)).Verdict == findings.Worse
		result.Confirmed = lo.Ternary(d.Has(findings.ReasonFailures), s.crashes, wrong || slower)
		if result.Confirmed || s.loss == nil {
			break
		}
	}
	return nil
}

func (s *Search) compare(
	ctx context.Context,
	control, candidate int,
	part string,
	design func(*record.Plan),
) (findings.Outcome, error) {
	var sides []Side
	for _, version := range []series.Version{s.Versions[control], s.Versions[candidate]} {
		build, err := s.Build(ctx, version)
		if err != nil {
			return findings.Outcome{}, fmt.Errorf("%s: %w", version.Name, err)
		}
		sides = append(sides, Side{version.Name, build})
	}
	plan, err := Pair(s.Work, sides[0], sides[1])
	if err != nil {
		return findings.Outcome{}, err
	}
	design(&plan)
	plan.Name = fmt.Sprintf("%s, %s: %s against %s", s.Work.Name, part, sides[1].Name, sides[0].Name)
	if plan.Recipe, err = recipe.Source(plan); err != nil {
		return findings.Outcome{}, err
	}
	return s.Measure(ctx, plan)
}
