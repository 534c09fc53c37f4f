package present

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/doc"
)

const limitsAnchor = "limits"

func limitAnchor(code string) string { return "limit-" + code }

// borne is a limit and the run or outcome that carries it.
type borne struct {
	analysis.Limit
	by doc.Span
}

// borneLimits lists the runs' limits, then those of a kind that only outcomes have.
func (w *writer) borneLimits() []borne {
	var all []borne
	for _, r := range w.all {
		for _, limit := range r.Limits {
			all = append(all, borne{limit, link(r.ID)[0]})
		}
	}
	ofRuns := lo.KeyBy(all, func(b borne) string { return b.Code })
	for _, o := range w.outcomes {
		limits := slices.Concat(
			lo.FlatMap(o.Arms, func(arm findings.ArmOutcome, _ int) []analysis.Limit { return arm.Limits }),
			lo.FlatMap(o.Comparisons, func(c findings.Comparison, _ int) []analysis.Limit { return c.Limits }))
		for _, limit := range limits {
			if !lo.HasKey(ofRuns, limit.Code) {
				all = append(all, borne{limit,
					doc.Span{Text: lo.CoalesceOrEmpty(o.ID, "chosen runs"), Style: doc.Code, Link: anchorOf(o)}})
			}
		}
	}
	return lo.Uniq(all)
}

func (w *writer) limits() {
	w.add(doc.Heading{Level: 2, Text: LimitsTitle, Anchor: limitsAnchor})
	var list doc.List
	for _, kind := range lo.PartitionBy(w.borneLimits(), func(b borne) string { return b.Code }) {
		anchor := limitAnchor(kind[0].Code)
		for _, alike := range lo.PartitionBy(kind, func(b borne) string { return b.Text }) {
			limit := alike[0]
			list = append(list, doc.Paragraph{
				Name: limit.by.Text + ", limit " + limit.Code, Anchor: anchor,
				Text: slices.Concat(doc.Text{{Text: limit.Code, Style: doc.Chip}}, words(" %s (", limit.Text), w.bearers(alike),
					words(")")),
			})
			anchor = ""
		}
	}
	w.add(list)
}

func (w *writer) bearers(alike []borne) doc.Text {
	if len(alike) > 1 && len(alike) == len(w.own)+len(w.foreign) && strings.HasPrefix(alike[0].by.Link, "r-") {
		return doc.Words("every run")
	}
	return doc.Join(", ", lo.Map(alike, func(b borne, _ int) doc.Text { return doc.Text{b.by} })...)
}

func (w *writer) notMeasured() {
	var gaps []string
	unless := func(measured func(run) bool, gap string) {
		if !slices.ContainsFunc(w.own, measured) {
			gaps = append(gaps, gap)
		}
	}
	for _, lane := range analysis.Lanes {
		// Another tool's test at a depth is in no one lane of ours.
		imported := slices.ContainsFunc(w.foreign, func(r run) bool {
			return r.Lane == lane.Name || lane.Axis == analysis.ByDepth && len(r.Workload.Depths) > 0
		})
		if lane.Untested != "" && !imported {
			unless(func(r run) bool { return r.Lane == lane.Name && r.Answered > 0 }, lane.Untested)
		}
	}
	unless(func(r run) bool {
		return len(r.HeldOut) > 0
	}, "Held-out workloads: nothing shows that a result carries over to other prompts.")
	unless(func(r run) bool { return lo.FromPtr(r.Telemetry).JoulesPerToken != nil }, "Power and energy.")
	unless(func(r run) bool { return len(r.Canaries) > 0 }, "Whether known answers come back: no canary ran.")
	if !slices.ContainsFunc(w.outcomes, func(o findings.Outcome) bool { return len(o.Comparisons) > 0 }) {
		gaps = append(gaps, "Any difference between configurations: no comparison here has a verdict.")
	}
	ran := lo.KeyBy(lo.Filter(slices.Concat(w.own, w.foreign), func(r run, _ int) bool {
		return r.Answered > 0 || r.Imported != nil
	}), armOf)
	for _, e := range w.set.Experiments {
		for _, arm := range e.Plan.Arms {
			if w.set.Whole[e.ID] && !lo.HasKey(ran, [2]string{e.ID, arm.Name}) {
				gaps = append(gaps, "The arm "+arm.Name+" of "+e.Plan.Name+": it answered no request.")
			}
		}
	}
	w.add(doc.Heading{Level: 2, Text: "What was not measured"})
	w.list(append(gaps, "The quality of the answers, beyond the checks named here.",
		"Any other model file, engine build or device than those named here."))
}
