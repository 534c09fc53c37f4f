// Package record holds the facts of a measurement: what was planned, what ran
// and what arrived when. It has no derived number; package analysis computes
// those, so a corrected formula corrects old runs too.
//
// These types are stored in history and in bundles as JSON. Add fields freely,
// but never rename one or change its meaning. A nil pointer means unknown.
package record
