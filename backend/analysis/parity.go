package analysis

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/format"
)

// ParityGate is the gate on an arm's text.
const ParityGate = "parity"

// LimitTextUnchecked marks a record from before Assay checked text.
const LimitTextUnchecked = "text-unchecked"

// TextVerdict says whether an arm wrote what the reference would have.
type TextVerdict string

// The verdicts.
const (
	TextIdentical TextVerdict = "identical"
	TextRounding  TextVerdict = "rounding" // it parts only where the reference nearly ties
	TextDifferent TextVerdict = "different"
	TextUnchecked TextVerdict = "unchecked"
)

// The rules by which a verdict is reached.
const (
	ruleEqualText  = "equal-text"
	ruleFloor      = "floor"
	ruleCalibrated = "calibrated"
	ruleMean       = "mean"
	ruleCrossed    = "crossed"
)

// Margins are in nats.
const (
	// Up to these, the largest margin and the mean for each token are rounding, whatever the reference's own noise.
	marginFloor, meanFloor = 1.0, 0.012
	// A mean counts from so many partings on.
	fewestForMean = 10
	// These allow for the calibration, which sees fewer tokens than the check.
	noiseFactor, meanFactor = 2.0, 5.0
	// loneFactor is how far beyond the bar one parting must lie to decide alone.
	loneFactor = 2.5
	// mostNoise is where the reference disagrees with itself too much for rounding to be the cause.
	mostNoise = 2.5
	// FewestFollowed is the tokens that a check which was cut short, or a calibration, needs to count.
	FewestFollowed = 32
)

// Parity is the verdict on one arm's text.
type Parity struct {
	Experiment string      `json:"experiment,omitempty"`
	Arm        string      `json:"arm"`
	Reference  string      `json:"reference"`
	Verdict    TextVerdict `json:"verdict"`
	Rule       string      `json:"rule,omitempty"`
	Reason     string      `json:"reason"`

	Tokens int `json:"tokens"`
	Parted int `json:"parted"`
	// MarginMean is for each token of the followed answers, as far as they were followed.
	MarginMean *float64 `json:"margin_mean"`
	MarginMax  *float64 `json:"margin_max"`
	// Noise is the reference's largest margin against itself, and Bar the margin beyond which a parting counts.
	Noise *float64        `json:"noise,omitempty"`
	Bar   *float64        `json:"bar,omitempty"`
	Worst *record.Parting `json:"worst"`
}

// JudgeText gives the verdict on what a reference made of an arm's answers.
func JudgeText(arm string, check record.TextCheck) Parity {
	p := Parity{Arm: arm, Reference: check.Reference, Tokens: check.Tokens, Parted: len(check.Margins)}
	if check.Tokens > 0 {
		p.MarginMean, p.MarginMax = new(meanMargin(check)), new(lo.Max(check.Margins))
	}
	if len(check.Places) > 0 {
		p.Worst = &check.Places[0]
	}

	reference := lo.Ternary(check.Reference == arm, "its own engine, asked alone,", check.Reference)
	cutShort := check.Obstacle != "" && check.Tokens < FewestFollowed
	switch {
	case check.Answers > 0 && check.Same == check.Answers:
		p.MarginMean, p.MarginMax = new(0.0), new(0.0)
		return p.Found(TextIdentical, ruleEqualText, "It wrote what %s did, in all of %s.",
			reference, format.Count(check.Answers, "answer"))
	case len(check.Crossed) > 0:
		first := check.Crossed[0]
		p.Worst = &record.Parting{Request: first.Request}
		return p.Found(TextDifferent, ruleCrossed, "Request %s got the answer that belongs to %s.",
			first.Request, first.Owner)
	case NeedsCalibration(check):
		return p.againstNoise(check, reference)
	case check.Tokens == 0 || cutShort:
		return p.Found(TextUnchecked, "", "Its text could not be checked: %s.",
			cmp.Or(check.Obstacle, "none of the answers in question can be rebuilt token by token"))
	case p.Parted == 0 && check.Unequal == 0:
		return p.Found(TextIdentical, ruleEqualText, "It wrote what %s would have, in %s.", reference, followed(check))
	}
	p.Bar = new(marginFloor)
	return p.Found(TextRounding, ruleFloor, "%s Margins so few and so small are rounding.",
		p.partings(check, reference))
}

// NeedsCalibration says that an arm's margins are too large, or too many, to pass without the reference's own noise.
func NeedsCalibration(check record.TextCheck) bool {
	return lo.Max(check.Margins) > marginFloor || drifts(check, meanFloor)
}

// drifts finds a fault that moves every prediction a little, as a wrong RoPE base does.
func drifts(check record.TextCheck, bar float64) bool {
	return len(check.Margins) >= fewestForMean && meanMargin(check) > bar
}

func meanMargin(check record.TextCheck) float64 {
	return lo.Sum(check.Margins) / float64(max(check.Tokens+check.Shared, 1))
}

// againstNoise holds margins above the floor against those of the reference with itself.
func (p Parity) againstNoise(check record.TextCheck, reference string) Parity {
	calibration, partings := lo.FromPtr(check.Calibration), p.partings(check, reference)
	if calibration.Tokens == 0 {
		return p.Found(TextUnchecked, "", "%s The reference's own noise could not be measured: %s.",
			partings, cmp.Or(check.Obstacle, "its own answers cannot be rebuilt token by token"))
	}
	noise := lo.Max(calibration.Margins)
	p.Noise = &noise
	if noise > mostNoise {
		return p.Found(TextUnchecked, "", "%s That proves nothing: the reference parts from its own answers by %.2f, "+
			"as under a penalty, a grammar or a template that Assay cannot rebuild.", partings, noise)
	}

	bar := max(marginFloor, noiseFactor*noise)
	p.Bar = &bar
	beyond := lo.CountBy(check.Margins, func(margin float64) bool { return margin > bar })
	glaring := beyond > 1 || lo.Max(check.Margins) > loneFactor*bar
	ownMean := lo.Sum(calibration.Margins) / float64(calibration.Tokens)
	if !glaring && drifts(check, max(meanFloor, meanFactor*ownMean)) {
		return p.Found(TextDifferent, ruleMean,
			"%s That is %.3f a token, where the reference parts from itself by %.3f.",
			partings, meanMargin(check), ownMean)
	}
	verdict := lo.Ternary(glaring, TextDifferent, TextRounding)
	return p.Found(verdict, ruleCalibrated, "%s The reference parts from itself by up to %.2f, "+
		"so a fault is two partings beyond %.1f or one beyond %.1f.", partings, noise, bar, loneFactor*bar)
}

func (p Parity) partings(check record.TextCheck, reference string) string {
	return fmt.Sprintf("It parts from what %s would write in %s, by up to %.2f nats, in %s.",
		reference, format.Count(p.Parted, "place"), lo.Max(check.Margins), followed(check))
}

func followed(check record.TextCheck) string {
	return fmt.Sprintf("%s of %s", format.Count(check.Tokens, "token"), format.Count(check.Followed, "answer"))
}

// Found returns the parity with its verdict.
func (p Parity) Found(verdict TextVerdict, rule, reason string, args ...any) Parity {
	p.Verdict, p.Rule, p.Reason = verdict, rule, fmt.Sprintf(reason, args...)
	return p
}

// Gate is the verdict as a gate, under a recipe that may waive it.
func (p Parity) Gate(policy record.GatePolicy) Gate {
	result := map[TextVerdict]GateResult{
		TextIdentical: GatePassed, TextRounding: GatePassed, TextDifferent: GateFailed, TextUnchecked: GateUnchecked,
	}[p.Verdict]
	return Gate{ParityGate, result, p.Reason}.under(policy)
}

// addParity gives a run the verdict on its arm. Only wrong text is held against the run's own figures.
func (s *Summary) addParity(run record.Run) {
	if run.TextCheck == nil {
		return
	}
	s.Parity = new(JudgeText(run.Arm, *run.TextCheck))
	s.Parity.Experiment = run.Experiment
	if s.Parity.Verdict == TextDifferent {
		s.Gates = append(s.Gates, s.Parity.Gate(run.Gates))
	}
}

// TextAtRisk says that a run drafted, ran chats at once or held a conversation, so that its text needs
// a check even where there is no other arm.
func (s Summary) TextAtRisk() bool {
	overlaps := lo.Max(s.Workload.Concurrency) > 1 || len(s.Workload.ArrivalRates) > 0
	drafts := s.Identity.Engine.Speculation != "" || s.Identity.Draft != nil
	return overlaps || drafts || len(s.Conversations) > 0
}

// repeatMark matches what a prompt's ID gains when it is sent again, at a depth or as a turn.
var repeatMark = regexp.MustCompile(`(\.[vdt]\d+)+$`)

// AskAlike says that two requests come from one prompt of a suite, and so may well have one answer.
func AskAlike(a, b string) bool {
	return repeatMark.ReplaceAllString(a, "") == repeatMark.ReplaceAllString(b, "")
}
