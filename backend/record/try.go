package record

import "time"

// Try is one build set against another. Its decision is that of its last experiment, and is not stored.
type Try struct {
	ID      int64     `json:"id"`
	Started time.Time `json:"started"`
	Name    string    `json:"name"` // the recipe's
	Against Build     `json:"against"`
	Build   Build     `json:"build"`
	// Work is equal for tries that measure alike.
	Work string `json:"work"`
	// Experiments are the first, and then the one that confirms its gain.
	Experiments []string `json:"experiments"`
	// Step marks one of a bisection.
	Step bool `json:"step,omitempty"`
	// Accepted says that the build has taken the name of the one that it beat.
	Accepted bool `json:"accepted,omitempty"`
}

// Build names an engine's program and its own libraries.
type Build struct {
	Name string `json:"name"`
	// ID is equal for builds whose files are equal.
	ID string `json:"id"`
	// Source is its commit and uncommitted changes, else its version; empty if neither is known.
	Source string `json:"source,omitempty"`
}
