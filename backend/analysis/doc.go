// Package analysis derives every number of one request and one run: its metrics, gates and limits.
// Its functions are pure and deterministic, and no number depends on a path, a log or the order of
// requests, so history, a bundle and its verification cannot disagree. No result holds NaN or Inf:
// what cannot be measured is nil, with a limit that says why. docs/metrics.md gives the formulas.
package analysis

// Version is the version of the formulas. Raise it whenever the same records
// would give another result: caches and bundles are marked with it.
const Version = 3
