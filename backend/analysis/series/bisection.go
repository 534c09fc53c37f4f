package series

import (
	"assay/backend/analysis"
	"assay/backend/analysis/findings"
)

// Finding is what a step of a bisection makes of a version.
type Finding string

// The findings.
const (
	Good    Finding = "good"
	Bad     Finding = "bad"
	Skipped Finding = "skipped"
)

// Bisection is the search for the first version that is slower, or writes different text.
type Bisection struct {
	// FirstBad is nil where the two ends do not differ so.
	FirstBad *string `json:"first_bad"`
	LastGood string  `json:"last_good,omitempty"`
	// Untested lie between the two, and could not be built or judged. Any of them may be the first.
	Untested []string `json:"untested,omitempty"`
	// Confirmed says that fresh launches of the pair showed the fault again.
	Confirmed bool `json:"confirmed"`
	// Decision is on the pair, or on the ends where there is none.
	Decision findings.Decision `json:"decision"`
	// MarginPct is half of the loss between the ends; 0 where they differ by a gate alone.
	MarginPct float64 `json:"margin_pct"`
	Steps     []Step  `json:"steps"`

	// Versions has the two ends and all between them.
	Versions []Version `json:"-"`
	// Outcome and Runs are those of Decision.
	Outcome findings.Outcome   `json:"-"`
	Runs    []analysis.Summary `json:"-"`
}

// Version is a release, or a commit by its whole hash.
type Version struct {
	ID string
	// Name is its short form, and Subject that of a commit.
	Name, Subject string
}

// Step is one version against the good end.
type Step struct {
	Version     string   `json:"version"`
	Finding     Finding  `json:"finding"`
	Why         string   `json:"why"`
	Experiments []string `json:"experiments,omitempty"`
}
