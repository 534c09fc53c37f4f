package series

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/internal/phrase"
)

// Standing is the little of a run that decides whether the ledger names it.
type Standing struct {
	ID, Experiment, Arm string
	Key, Config         string // Key is empty for a run that has no entry
	Started             int64
	Score               float64 // more is better
	Excluded            Exclusion
	Control, Remarked   bool // Remarked is retracted, or closed as negative
}

// StandingOf reduces a run to its standing.
func StandingOf(run analysis.Summary) Standing {
	s := Standing{
		ID: run.ID, Experiment: run.Experiment, Arm: run.Arm, Started: run.Started.UnixNano(), Control: run.Control,
		Score: lo.FromPtr(run.Value()), Remarked: run.Curation.Retracted+run.Curation.Negative != "",
	}
	if run.Imported == nil && run.Status != analysis.Running && (run.Answered > 0 || s.Remarked) {
		s.Key, s.Config = findings.LedgerKey(run), findings.ConfigKey(run)
	}
	if run.Headline.LowerIsBetter() {
		s.Score = -s.Score
	}
	if s.Excluded = exclusion(run); s.Excluded == "" && !vouchedFor(run) {
		s.Excluded = Unvouched
	}
	return s
}

// vouchedFor says that the run passed every gate, canaries included, with tokens that the engine counted.
func vouchedFor(s analysis.Summary) bool {
	return s.Status == analysis.Valid && s.Uncounted == 0 && s.Gate(analysis.GateCanaries).Result == analysis.GatePassed &&
		!analysis.HasLimit(s.Limits, analysis.LimitEstimated) &&
		!slices.ContainsFunc(s.Gates, func(g analysis.Gate) bool { return g.Result == analysis.GateWaived })
}

// String is the form that ParseStanding reads. The arm comes last, since it may hold any character.
func (s Standing) String() string {
	return strings.Join([]string{
		s.ID, s.Experiment, s.Key, s.Config, strconv.FormatInt(s.Started, 10), strconv.FormatFloat(s.Score, 'g', -1, 64),
		string(s.Excluded), phrase.When(s.Control, "control"), phrase.When(s.Remarked, "remarked"), s.Arm,
	}, "\t")
}

// ParseStanding reads what String wrote.
func ParseStanding(text string) (Standing, bool) {
	const fields = 10
	f := strings.SplitN(text, "\t", fields)
	if len(f) < fields {
		return Standing{}, false
	}
	started, badStart := strconv.ParseInt(f[4], 10, 64)
	score, badScore := strconv.ParseFloat(f[5], 64)
	return Standing{
		ID: f[0], Experiment: f[1], Key: f[2], Config: f[3], Started: started, Score: score,
		Excluded: Exclusion(f[6]), Control: f[7] != "", Remarked: f[8] != "", Arm: f[9],
	}, cmp.Or(badStart, badScore) == nil
}
