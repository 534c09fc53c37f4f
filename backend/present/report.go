package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

type run = analysis.Summary

type writer struct {
	set findings.Set
	// all keeps every limit, for the list of them.
	all []run
	// own holds Assay's runs, and foreign those of other tools.
	own, foreign []run
	byID         map[string]run
	severalNames bool // of recipes
	// arms groups Assay's runs by experiment and arm, in the order of the plans.
	arms     [][]run
	outcomes []findings.Outcome
	blocks   []doc.Block
}

// Report tells what ran and how it measured. It is also a bundle's page. Each
// number links to its run or experiment, and a loss is set like a gain.
func Report(set findings.Set, results findings.Results) doc.Document {
	w := newWriter(set, results)
	w.opening()
	w.results()
	w.launches()
	w.otherTools()
	w.correctness()
	w.machines()
	w.pins()
	w.catalog()
	w.limits()
	w.notMeasured()
	w.runs()
	return doc.Document{Title: w.title(), Blocks: w.blocks}
}

// Abstract gives the outcome in a line, for a summary.
func Abstract(set findings.Set, results findings.Results) string {
	w := newWriter(set, results)
	sentences := lo.FilterMap(w.outcomes, func(o findings.Outcome, _ int) (string, bool) {
		if admitted := admissions(o, w.runsOf(o)); len(admitted) > 0 {
			o.Sentence = strings.ReplaceAll(strings.TrimSuffix(o.Sentence, "."), ". ", "; ") + " (" + strings.Join(admitted,
				", ") + ")."
		}
		return o.Sentence, len(o.Comparisons) > 0
	})
	return format.Line(strings.Join(append(sentences, w.census()), " "))
}

func newWriter(set findings.Set, results findings.Results) *writer {
	w := &writer{set: set, all: results.Runs}
	w.own, w.foreign = lo.FilterReject(WithoutFalseAlarms(results.Runs...), func(r run, _ int) bool {
		return r.Imported == nil
	})
	w.byID = lo.KeyBy(w.own, func(r run) string { return r.ID })
	w.severalNames = slices.ContainsFunc(w.own, func(r run) bool { return r.Name != w.own[0].Name })
	w.groupArms()
	w.outcomes = lo.Filter(results.Experiments, func(o findings.Outcome, _ int) bool { return len(w.runsOf(o)) > 0 })
	for i, o := range w.outcomes {
		w.outcomes[i], _ = outcomeWithoutFalseAlarms(o, w.own)
	}
	// Two configurations that no experiment compares are a before and an after.
	judged := slices.ContainsFunc(w.outcomes, func(o findings.Outcome) bool { return len(o.Arms) > 1 })
	if arms := w.arms; !judged && len(arms) == 2 && arms[0][0].Lane == arms[1][0].Lane && arms[0][0].Experiment != arms[1][0].Experiment {
		w.outcomes = []findings.Outcome{findings.CompareRuns(arms[0], arms[1])}
	}
	return w
}

func armOf(r run) [2]string { return [2]string{r.Experiment, r.Arm} }

func (w *writer) groupArms() {
	place := map[[2]string]int{}
	for _, e := range w.set.Experiments {
		for _, arm := range e.Plan.Arms {
			place[[2]string{e.ID, arm.Name}] = len(place)
		}
	}
	w.arms = lo.PartitionBy(w.own, armOf)
	slices.SortStableFunc(w.arms, func(a, b []run) int { return place[armOf(a[0])] - place[armOf(b[0])] })
}

func (w *writer) experiment(id string) record.Experiment {
	found, _ := lo.Find(w.set.Experiments, func(e record.Experiment) bool { return e.ID == id })
	return found
}

func (w *writer) armIndex(r run) int {
	return slices.IndexFunc(w.experiment(r.Experiment).Plan.Arms, func(arm record.Arm) bool { return arm.Name == r.Arm })
}

// armName says which experiment too, where there are several.
func (w *writer) armName(r run) string {
	if w.severalNames {
		return r.Name + ": " + r.Arm
	}
	return r.Arm
}

func (w *writer) runsOf(outcome findings.Outcome) []run {
	return w.named(lo.FlatMap(outcome.Arms, func(arm findings.ArmOutcome, _ int) []string { return arm.Runs }))
}

func (w *writer) named(ids []string) []run {
	return lo.FilterMap(ids, func(id string, _ int) (run, bool) {
		r, ok := w.byID[id]
		return r, ok
	})
}

func (w *writer) title() string {
	names := lo.Uniq(lo.Map(slices.Concat(w.own, w.foreign), func(r run, _ int) string { return r.Name }))
	const most = 2
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", names[0], len(names)-1)
	}
	return cmp.Or(strings.Join(names, "; "), "Measurements")
}

func (w *writer) opening() {
	w.add(doc.Paragraph{Name: "count of runs", Text: doc.Text{
		{Text: w.census() + " Each number links to its source, and holds only within "},
		{Text: "its limits", Link: limitsAnchor}, {Text: "."},
	}})
}

// census counts the runs by status, with their dates.
func (w *writer) census() string {
	var parts []string
	if len(w.own) > 0 {
		const day = "2 January 2006"
		first, last := w.own[0].Started.Format(day), w.own[len(w.own)-1].Started.Format(day)
		when := "on " + first
		if first != last {
			when = "from " + first + " to " + last
		}
		parts = append(parts, fmt.Sprintf("%s, measured with Assay %s: %s.", format.Count(len(w.own), "run"), when,
			tally(w.own, standing)))
	}
	if bundled := lo.Filter(w.own, func(r run, _ int) bool { return r.Origin != nil }); len(bundled) > 0 {
		parts = append(parts, fmt.Sprintf("%s came from %s.", format.Count(len(bundled), "run"),
			each(bundled, func(r run) string { return r.Origin.File })))
	}
	if len(w.foreign) > 0 {
		parts = append(parts, format.Count(len(w.foreign), "result")+" from other tools.")
	}
	return strings.Join(parts, " ")
}

func (w *writer) add(blocks ...doc.Block) { w.blocks = append(w.blocks, blocks...) }

func (w *writer) say(text string) { w.add(doc.Paragraph{Text: doc.Words(text)}) }

// section adds a titled table, unless it has no rows.
func (w *writer) section(title, about string, table doc.Table) {
	if len(table.Rows) > 0 {
		w.add(doc.Heading{Level: 2, Text: title})
		w.say(about)
		w.add(table)
	}
}
