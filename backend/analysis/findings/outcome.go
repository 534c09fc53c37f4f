package findings

import (
	"assay/backend/analysis"
	"assay/backend/record"
)

// Verdict is what an interval allows one to say.
type Verdict string

// The verdicts.
const (
	Equivalent   Verdict = "equivalent"
	Better       Verdict = "better"
	Worse        Verdict = "worse"
	Inconclusive Verdict = "inconclusive"
)

// Role is what a figure does in a decision.
type Role string

// The roles.
const (
	Decides Role = "decides" // it can keep a candidate, or drop it
	Vetoes  Role = "vetoes"  // it can only drop it
)

// Comparison is one metric of a candidate against the control.
type Comparison struct {
	Experiment string          `json:"experiment,omitempty"`
	Control    string          `json:"control"`
	Candidate  string          `json:"candidate"`
	Metric     analysis.Metric `json:"metric"`
	Scope      analysis.Scope  `json:"scope"`
	Workload   *string         `json:"workload"` // nil for the whole scope
	// Level is set for one depth or load of a lane; Workload is then its label.
	Level  *record.Level `json:"level,omitempty"`
	Runs   []string      `json:"runs"`
	Paired bool          `json:"paired"`
	Pairs  int           `json:"pairs"`
	// Confidence is the interval's own level, after any correction. With planned looks it holds over all of them.
	Confidence float64 `json:"confidence"`
	// Role says what the verdict does in the decision. Without one, it only informs.
	Role Role `json:"role,omitempty"`
	// Headline marks the lane's metric over all development work.
	Headline bool `json:"headline"`
	// DecidedAt is set where the figures of a whole scope are those of the depth that decides it.
	DecidedAt *record.Level `json:"decided_at,omitempty"`

	// The two values are those of the arms' figures. Where both answered every prompt, their ratio is the change.
	ControlValue   *float64         `json:"control_value"`
	CandidateValue *float64         `json:"candidate_value"`
	ChangePct      *float64         `json:"change_pct"`
	CILowPct       *float64         `json:"ci_low_pct"`
	CIHighPct      *float64         `json:"ci_high_pct"`
	Verdict        Verdict          `json:"verdict"`
	Limits         []analysis.Limit `json:"limits"`

	// Acceptance is the share of the candidate's drafted tokens that this row's requests kept; nil if it drafted none.
	// ControlAcceptance is the control's.
	Acceptance        *float64 `json:"draft_acceptance,omitempty"`
	ControlAcceptance *float64 `json:"control_draft_acceptance,omitempty"`
	// ControlLaunches and CandidateLaunches hold each launch's value, and
	// PairChangesPct each wave's change: the dots of the charts.
	ControlLaunches   []float64 `json:"control_launches,omitempty"`
	CandidateLaunches []float64 `json:"candidate_launches,omitempty"`
	PairChangesPct    []float64 `json:"pair_changes_pct,omitempty"`

	// At is the level of its requests, also where there is only one.
	At record.Level `json:"at,omitzero"`
}

// Outcome is what an experiment, or a comparison of chosen runs, comes to.
type Outcome struct {
	ID       string          `json:"id,omitempty"` // empty for runs chosen from history
	Name     string          `json:"name"`
	State    record.State    `json:"state"`
	Lane     record.Lane     `json:"lane"`
	Headline analysis.Metric `json:"headline"`
	// Sentence gives the outcome in plain words, losses included.
	Sentence string `json:"sentence"`
	// Withheld says why there is no verdict: waves remain, or lanes or suites differ.
	Withheld string `json:"withheld,omitempty"`
	// Stopped says why an experiment with planned looks needs no more waves.
	Stopped Stop         `json:"stopped,omitempty"`
	Arms    []ArmOutcome `json:"arms"` // the control first

	// These appear in JSON at the top of Results.
	Decisions   []Decision   `json:"-"`
	Figures     []Figure     `json:"-"`
	Comparisons []Comparison `json:"-"`
}

// ArmOutcome is one arm over all its launches.
type ArmOutcome struct {
	Name           string            `json:"name"`
	Runs           []string          `json:"runs"`
	Launches       int               `json:"launches"`
	FailedLaunches int               `json:"failed_launches"`
	Swept          map[string]string `json:"swept,omitempty"`

	// Failure explains the first launch that failed.
	Failure *analysis.Failure `json:"failure,omitempty"`

	// Gates has the worst result of each gate over its launches.
	Gates []analysis.Gate `json:"gates"`
	// These are its figures' values, with statistics over launches of each launch's median.
	Metrics   analysis.Metrics           `json:"metrics"`
	HeldOut   analysis.Metrics           `json:"held_out,omitempty"`
	Workloads []analysis.WorkloadSummary `json:"workloads,omitempty"`
	Levels    []analysis.WorkloadSummary `json:"levels,omitempty"` // named by LevelLabel, where there are several
	// Soak treats each launch as one window: that is a soak of load cycles.
	Soak   *analysis.SoakSummary `json:"soak,omitempty"`
	Limits []analysis.Limit      `json:"limits"`

	// Differences lists how its identity differs from the control's.
	Differences []Difference `json:"differences,omitempty"`
	// Parity is nil for an arm whose text needs no check.
	Parity *analysis.Parity `json:"parity,omitempty"`
	// Outputs compares its text with the control's; for the control, with its own other launches.
	Outputs *Agreement `json:"outputs,omitempty"`
	// WavesToSettle sizes a fresh experiment that would settle a change of SettlePct.
	WavesToSettle int     `json:"waves_to_settle,omitempty"`
	SettlePct     float64 `json:"settle_pct,omitempty"`
}

// Difference is one thing that two identities do not share.
type Difference struct {
	Field     string `json:"field"`
	Control   string `json:"control"`
	Candidate string `json:"candidate"`
	// Major marks what is called out above the number: model file, quantization, engine kind, device.
	Major bool `json:"major,omitempty"`
}

// Agreement counts the prompts on which outputs were the same text.
type Agreement struct {
	Compared  int      `json:"compared"`
	Identical int      `json:"identical"`
	Differing []string `json:"differing,omitempty"` // prompt ids
	Text      string   `json:"text"`
}
