package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
)

func (w *writer) correctness() {
	table := doc.NewTable("Arm", "#Answered", "#Failed", "#Canaries right", "Gates not passed", "Runs")
	for _, runs := range w.arms {
		canaries := lo.FlatMap(runs, func(r run, _ int) []analysis.RequestResult { return r.Canaries })
		right := lo.CountBy(canaries, func(c analysis.RequestResult) bool { return lo.FromPtr(c.Correct) })
		open := lo.FlatMap(runs, func(r run, _ int) []analysis.Gate {
			return lo.Reject(r.Gates, func(g analysis.Gate, _ int) bool { return g.Result == analysis.GatePassed })
		})
		gates := lo.Map(lo.PartitionBy(open, func(g analysis.Gate) string { return g.Name + string(g.Result) }),
			func(alike []analysis.Gate, _ int) doc.Text {
				text := fmt.Sprintf("%s %s in %d of %d", alike[0].Name, alike[0].Result, len(alike), len(runs))
				return bad(alike[0].Result == analysis.GateFailed, text)
			})
		score, notPassed := words("none ran"), words("none")
		if len(canaries) > 0 {
			score = words("%d of %d", right, len(canaries))
		}
		if len(gates) > 0 {
			notPassed = doc.Join("; ", gates...)
		}
		table.Rows = append(table.Rows,
			row(runs[0].Experiment+", "+runs[0].Arm+", correctness", doc.Words(w.armName(runs[0])),
				words("%d", lo.SumBy(runs, func(r run) int { return r.Answered })), words("%d", lo.SumBy(runs, func(r run) int {
					return r.FailedRequests
				})),
				score, notPassed, links(runs)))
	}
	w.section("Correctness", "Canaries are prompts with known answers, sent after the timed requests.", table)
}

// proven says that a run is valid, still stands, and got every canary right.
func proven(r run) bool {
	return standing(r) == string(analysis.Valid) && len(r.Canaries) > 0 &&
		lo.EveryBy(r.Canaries, func(c analysis.RequestResult) bool { return lo.FromPtr(c.Correct) })
}

func (w *writer) catalog() {
	if len(w.own) == 0 {
		return
	}
	w.add(doc.Heading{Level: 2, Text: "Models proven on each device"})
	w.say("A model is proven on a device by a valid run there, not retracted, whose canaries ran and passed.")
	key := func(r run) [3]string {
		return [3]string{deviceNames(r), r.Identity.Model.Name, r.Identity.Model.SHA256}
	}
	table := doc.NewTable("Device", "Model", "Quantization", "Engines", "Lanes", "Runs")
	var unproven []string
	groups := lo.PartitionBy(w.own, key)
	slices.SortStableFunc(groups, func(a, b []run) int { return strings.Compare(deviceNames(a[0]), deviceNames(b[0])) })
	for _, group := range groups {
		model, device := group[0].Identity.Model, lo.CoalesceOrEmpty(deviceNames(group[0]), "an unknown device")
		runs := lo.Filter(group, func(r run, _ int) bool { return proven(r) })
		if len(runs) == 0 || len(workers(group[0])) == 0 {
			unproven = append(unproven, lo.CoalesceOrEmpty(model.Name, "an unknown model")+" on "+device)
			continue
		}
		distinct := func(of func(run) string) doc.Text {
			return known(strings.Join(lo.Uniq(lo.Map(runs, func(r run, _ int) string { return of(r) })), ", "))
		}
		table.Rows = append(table.Rows,
			row("catalog, "+device+", "+model.Name, doc.Words(device), known(model.Name), known(model.Quantization),
				distinct(func(r run) string { return engineName(r.Identity.Engine) }), distinct(func(r run) string { return string(r.Lane) }), links(runs)))
	}
	if len(table.Rows) > 0 {
		w.add(table)
	}
	if len(unproven) > 0 {
		w.add(doc.Paragraph{Name: "catalog, not proven",
			Text: words("Run but not proven: %s.", strings.Join(lo.Uniq(unproven), "; "))})
	}
}

// mostCharted bounds the page's size: each run's charts take some tens of kilobytes.
const mostCharted = 24

func (w *writer) runs() {
	if len(w.own) == 0 {
		return
	}
	w.add(doc.Heading{Level: 2, Text: "Runs"})
	w.say("A run is one launch. Its figures are geometric means over its development prompts, but for the held-out one. " + launchesAbout)
	for _, runs := range lo.PartitionBy(w.own, func(r run) string { return r.Experiment }) {
		id, lane := runs[0].Experiment, string(runs[0].Lane)
		if !w.set.Whole[id] {
			lane += ", chosen runs only"
		}
		w.add(doc.Paragraph{Name: id + ", runs",
			Text: slices.Concat(doc.Text{{Text: runs[0].Name, Style: doc.Bold}}, words(", experiment "), code(id),
				words(", lane %s: %s.", lane, Facts(runs...)))})
		w.add(byRun(launchTable(runs, nil), runs))
		w.remarks(runs)
	}
	for _, r := range lo.Slice(w.own, 0, mostCharted) {
		raw, _ := lo.Find(w.set.Runs, func(raw record.Run) bool { return raw.ID == r.ID })
		arm := max(w.armIndex(r), 0)
		charts := append(doc.Charts{TokenFigure(r, w.set.EventsOf(raw), arm)}, RunFigures(r, arm)...)
		w.add(doc.Folded{
			Summary: fmt.Sprintf("Charts of %s: %s, wave %d", r.ID, r.Arm, r.Wave), Blocks: []doc.Block{charts},
			Open: len(w.outcomes) == 0 && r.ID == w.own[0].ID,
		})
	}
}

// remarks lists what the user has said of runs since, and where imported ones came from.
func (w *writer) remarks(runs []run) {
	var list doc.List
	for _, kind := range []struct {
		name string
		text func(run) string
	}{
		{"Retracted", func(r run) string { return r.Curation.Retracted }},
		{"Closed as negative", func(r run) string { return r.Curation.Negative }},
		{"Note", func(r run) string { return r.Curation.Note }},
		{"Imported from", func(r run) string { return lo.FromPtr(r.Origin).File }},
	} {
		for _, alike := range lo.PartitionBy(runs, kind.text) {
			if text := kind.text(alike[0]); text != "" {
				list = append(list, doc.Paragraph{Name: alike[0].ID + ", " + kind.name,
					Text: slices.Concat(words("%s: %s (", kind.name, text), links(alike), words(")"))})
			}
		}
	}
	if len(list) > 0 {
		w.add(list)
	}
}
