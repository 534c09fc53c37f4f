package tune

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/backend/store"
)

// The kinds of stage, in the order in which they run.
const (
	Pilot    = "pilot"
	Fidelity = "fidelity" // of a lossy setting
	Search   = "search"
	Proof    = "proof" // of a full context
	Confirm  = "confirm"
	Guard    = "guard"
	Extent   = "extent" // of speculation's gain
)

// Report is what a tuning has done, and what it came to.
type Report struct {
	ID      string       `json:"id"`
	Name    string       `json:"name"`
	State   record.State `json:"state"`
	Started time.Time    `json:"started"`
	BudgetS float64      `json:"budget_s"`
	SpentS  float64      `json:"spent_s"`
	// Allows says what the budget has room for, once the pilots have priced a launch.
	Allows string  `json:"time_allows,omitempty"`
	Stages []Stage `json:"stages"`
	// Note is the user's. It is kept on the runs of the evidence, so that it travels with them.
	Note string `json:"note,omitempty"`

	// Winner is the arm that the search chose. Only Confirmed makes it a result.
	Winner    string `json:"winner,omitempty"`
	Confirmed bool   `json:"confirmed"`
	Sentence  string `json:"sentence"`
	// Decision is the confirmation's, on the winner.
	Decision *findings.Decision `json:"decision,omitempty"`
	// Gain and HeldOut come from the confirmation's fresh launches, never from the search.
	Gain    *findings.Comparison `json:"gain"`
	HeldOut *findings.Comparison `json:"held_out"`
	// HeldOutUses is the most experiments that have put one held-out prompt to this model.
	HeldOutUses int           `json:"held_out_uses"`
	Guards      []GuardResult `json:"guards"`
	// Command starts the confirmed winner from a POSIX shell.
	Command string           `json:"command,omitempty"`
	Limits  []analysis.Limit `json:"limits"`

	// Serve and Recipe run the confirmed winner or, where a model's tuning confirmed none, the defaults.
	Serve  *Serve `json:"serve,omitempty"`
	Recipe string `json:"recipe,omitempty"`
	// Space is what a tuning from a model alone searched, and Effects what it saw there.
	Space   *Space   `json:"space,omitempty"`
	Effects []Effect `json:"effects,omitempty"`
	// Context is there if the largest was asked for.
	Context *Context `json:"context,omitempty"`
	// Extent is the change by depth and by number of chats, from one launch of each arm, for a winner that speculates.
	Extent []findings.Comparison `json:"extent,omitempty"`
}

// Stage is one experiment of a tuning.
type Stage struct {
	Kind       string   `json:"kind"`
	Name       string   `json:"name"`
	Round      int      `json:"round,omitempty"`
	Experiment string   `json:"experiment"`
	Waves      int      `json:"waves"`
	Arms       []string `json:"arms"`
	Kept       []string `json:"kept,omitempty"`   // the best first
	Broken     []string `json:"broken,omitempty"` // dropped for a failure or a gate
	// OutOfMemory lists the arms that marked the edge of the memory.
	OutOfMemory []string `json:"out_of_memory,omitempty"`
	// Seconds is what it took of the budget. It is 0 until the stage has ended.
	Seconds float64 `json:"seconds,omitempty"`
}

// GuardResult is what the winner cost another lane.
type GuardResult struct {
	Name       string               `json:"name"`
	MaxLossPct float64              `json:"max_loss_pct"`
	Passed     bool                 `json:"passed"`
	Reason     string               `json:"reason"`
	Comparison *findings.Comparison `json:"comparison"`
}

// NewID returns an ID for a tuning.
func NewID() string { return "t-" + strings.ToLower(rand.Text()[:10]) }

// IsID says whether an ID is a tuning's.
func IsID(id string) bool { return strings.HasPrefix(id, "t-") }

// save stores a report, and the config that it is resumed by unless that is nil.
func save(history *store.Store, report Report, state record.State, config []byte) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return history.SaveTuning(store.Tuning{ID: report.ID, State: state, Report: text, Config: config})
}

// Evidence is the experiment that stands for a tuning: its confirmation, or else its last launch of the control alone.
// It is empty before the first stage.
func (r Report) Evidence() string {
	for _, kind := range []string{Confirm, Pilot} {
		if stage, _, found := lo.FindLastIndexOf(r.Stages, func(s Stage) bool { return s.Kind == kind }); found {
			return stage.Experiment
		}
	}
	return ""
}

// Experiments lists those of all stages.
func (r Report) Experiments() []string {
	return lo.Map(r.Stages, func(stage Stage, _ int) string { return stage.Experiment })
}

// Load returns a stored report as it stands now.
func Load(history *store.Store, id string) (Report, error) {
	stored, err := history.Tuning(id)
	if err != nil {
		return Report{}, err
	}
	report, err := reportOf(history, stored)
	if err != nil || report.Evidence() == "" {
		return report, err
	}
	page, err := history.History(store.Query{Experiment: report.Evidence()})
	notes := lo.UniqMap(page.Runs, func(run analysis.Summary, _ int) string { return run.Curation.Note })
	report.Note = strings.Join(lo.Compact(notes), "\n")
	return report, err
}

func reportOf(history *store.Store, stored store.Tuning) (report Report, err error) {
	if err := json.Unmarshal(stored.Report, &report); err != nil {
		return report, fmt.Errorf("tuning %s: %w", stored.ID, err)
	}
	if report.State == record.Running && stored.State != record.Running { // its process died
		report.State, report.Sentence = record.Interrupted, "The tuning was interrupted, and confirmed nothing."
	}
	err = report.withdrawIfUnfounded(history)
	return report, err
}

// List returns the stored reports, the newest first.
func List(history *store.Store) ([]Report, error) {
	stored, err := history.Tunings()
	if err != nil {
		return nil, err
	}
	reports := make([]Report, len(stored))
	for i := range stored {
		if reports[i], err = reportOf(history, stored[i]); err != nil {
			return nil, err
		}
	}
	return reports, nil
}
