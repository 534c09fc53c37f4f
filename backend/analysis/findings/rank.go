package findings

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"assay/backend/analysis"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/record"
)

// Ranking is a way of putting one run above another. Each asks more of them than the one before.
type Ranking int

// The rankings.
const (
	// ByVerdict may set two model files or devices against each other, since it names the difference.
	ByVerdict Ranking = iota
	// BySort orders a list of runs under one load, which shows each one's devices and settings beside it.
	BySort
	// ByRecord names one best run.
	ByRecord
)

// Peers is equal for runs that may be ranked together.
type Peers struct {
	Tool  string // empty for Assay's own runs
	Lane  record.Lane
	Suite string // its hash
	Model string // its hash, or its name where that is unknown
	// Setting is a digest of the load and, for a record, of the devices, the token cap and the sampling.
	Setting string
}

// PeersOf is the one rule for what may be ranked together.
func PeersOf(run analysis.Summary, ranking Ranking) Peers {
	peers := Peers{Lane: run.Lane, Suite: run.Identity.Suite.SHA256}
	if run.Imported != nil {
		peers.Tool = cmp.Or(run.Imported.Tool, "another tool")
	}
	if ranking >= BySort {
		peers.Model = cmp.Or(run.Identity.Model.SHA256, run.Identity.Model.Name)
		load := settingsOf(run.Workload)
		load.MaxTokens, load.Sampling = 0, record.Sampling{}
		peers.Setting = digest(load)
	}
	if ranking >= ByRecord {
		peers.Setting = digest(placeOf(run.Identity), settingsOf(run.Workload))
	}
	return peers
}

// placeOf names the devices by kind, since which of several like cards ran it does not matter.
func placeOf(identity record.Identity) []string {
	if identity.Engine.Remote {
		return []string{identity.Engine.URL}
	}
	return phrase.DeviceNames(identity)
}

// settingsOf keeps what changes the work. A seed, a timeout or a target does not.
func settingsOf(w record.Workload) record.Workload {
	kept := record.Workload{MaxTokens: w.MaxTokens, Depths: w.Depths, ArrivalRates: w.ArrivalRates}
	kept.NewTokens, kept.AnswerTokens, kept.Together = w.NewTokens, w.AnswerTokens, w.Together
	kept.Context, kept.TakeTurns = w.Context, w.TakeTurns
	if len(w.ArrivalRates) == 0 && len(w.Concurrency) > 0 && !slices.Equal(w.Concurrency, []int{1}) {
		kept.Concurrency = w.Concurrency
	}
	if w.Sampling.Temperature != 0 {
		kept.Sampling = record.Sampling{Temperature: w.Sampling.Temperature, TopP: w.Sampling.TopP, TopK: w.Sampling.TopK}
	}
	return kept
}

// LedgerKey names a run's entry in the ledger. It is empty for an imported run, which has none.
func LedgerKey(run analysis.Summary) string {
	if run.Imported != nil {
		return ""
	}
	return digest(PeersOf(run, ByRecord))
}

// ConfigKey is equal for repeats of one identity, on whichever of several like devices.
func ConfigKey(run analysis.Summary) string {
	return digest(LedgerKey(run), byField(configFacts(run)))
}

func digest(values ...any) string {
	text, _ := json.Marshal(values) // they all came from JSON
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
