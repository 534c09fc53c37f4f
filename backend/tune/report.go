package tune

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/fault"
)

// The kinds of stage, in the order in which they run.
const (
	Pilot    = "pilot"
	Fidelity = "fidelity" // of a lossy setting
	Search   = "search"
	Proof    = "proof" // of a full context
	Confirm  = "confirm"
	Guard    = "guard"
)

// Report is what a tuning has done, and what it came to.
type Report struct {
	ID      string       `json:"id"`
	Name    string       `json:"name"`
	State   record.State `json:"state"`
	Started time.Time    `json:"started"`
	BudgetS float64      `json:"budget_s"`
	SpentS  float64      `json:"spent_s"`
	Stages  []Stage      `json:"stages"`

	// Winner is the arm that the search chose. Only Confirmed makes it a result.
	Winner    string `json:"winner,omitempty"`
	Confirmed bool   `json:"confirmed"`
	Sentence  string `json:"sentence"`
	// Gain and HeldOut come from the confirmation's fresh launches, never from the search.
	Gain    *analysis.Comparison `json:"gain"`
	HeldOut *analysis.Comparison `json:"held_out"`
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
	Comparison *analysis.Comparison `json:"comparison"`
}

// NewID returns an ID for a tuning.
func NewID() string { return "t-" + strings.ToLower(rand.Text()[:10]) }

// IsID says whether an ID is a tuning's.
func IsID(id string) bool { return strings.HasPrefix(id, "t-") }

// Reports are kept among the store's settings, beside a list of their IDs.
const (
	indexKey  = "tunings"
	keyPrefix = "tuning/"
)

func save(history *store.Store, report Report) error {
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	if err := history.SetSetting(keyPrefix+report.ID, string(text)); err != nil {
		return err
	}
	index, err := history.Setting(indexKey)
	if err != nil || slices.Contains(strings.Fields(index), report.ID) {
		return err
	}
	return history.SetSetting(indexKey, report.ID+" "+index)
}

// Load returns a stored report as it stands now.
func Load(history *store.Store, id string) (Report, error) {
	report, err := read(history, id)
	if err == nil && report.State == record.Running {
		if held, err := history.TuningIsHeld(id); held || err != nil {
			return report, err
		}
		// Its process has just ended it, or died and could not say so.
		if report, err = read(history, id); report.State == record.Running {
			report.State, report.Sentence = record.Interrupted, "The tuning was interrupted, and confirmed nothing."
		}
	}
	if err == nil {
		err = report.withdrawIfUnfounded(history)
	}
	return report, err
}

func read(history *store.Store, id string) (Report, error) {
	var report Report
	text, err := history.Setting(keyPrefix + id)
	if err != nil {
		return report, err
	}
	if text == "" {
		return report, &fault.Input{Problem: fmt.Sprintf("no tuning has the ID %q", id), Fix: "the Tune page lists them", NotFound: true}
	}
	if err := json.Unmarshal([]byte(text), &report); err != nil {
		return report, fmt.Errorf("tuning %s: %w", id, err)
	}
	return report, nil
}

// List returns the stored reports, the newest first.
func List(history *store.Store) ([]Report, error) {
	index, err := history.Setting(indexKey)
	if err != nil {
		return nil, err
	}
	reports := []Report{}
	for id := range strings.FieldsSeq(index) {
		report, err := Load(history, id)
		if err != nil {
			return nil, err
		}
		reports = append(reports, report)
	}
	return reports, nil
}
