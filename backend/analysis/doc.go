// Package analysis derives every number from the records: metrics, gates,
// limits, verdicts and the ledger. Its functions are pure and deterministic,
// and no number depends on a path, a log or the order of requests, so history,
// a bundle and its verification cannot disagree. No result holds NaN or Inf:
// what cannot be measured is nil, with a limit that says why.
//
// Comparisons work on log ratios and take the launch as the unit of
// replication. They assume that launches are independent and that their noise
// is roughly normal on the log scale. docs/metrics.md and docs/method.md give
// the formulas.
package analysis

// Version is the version of the formulas. Raise it whenever the same records
// would give another result: caches and bundles are marked with it.
const Version = 2
