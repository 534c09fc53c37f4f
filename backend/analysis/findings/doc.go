// Package findings turns runs into one table of figures and comparisons, and one decision for each candidate.
// Every reader takes its numbers, signs and colours from these, and works nothing out itself.
//
// Comparisons work on log ratios and take the launch as the unit of replication. They assume that launches
// are independent, and that their noise is roughly normal on the log scale. docs/method.md gives the formulas.
package findings
