package present

import (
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

func row(name string, cells ...doc.Text) doc.Row { return doc.Row{Name: name, Cells: cells} }

func words(text string, args ...any) doc.Text { return doc.Words(fmt.Sprintf(text, args...)) }

func known(text string) doc.Text { return doc.Words(lo.CoalesceOrEmpty(text, format.Unknown)) }

func code(text string) doc.Text { return doc.Text{{Text: text, Style: doc.Code}} }

func link(id string) doc.Text { return doc.Text{{Text: id, Style: doc.Code, Link: id}} }

// links names the first few runs.
func links(runs []run) doc.Text {
	const most = 3
	text := doc.Join(", ", lo.Map(lo.Slice(runs, 0, most), func(r run, _ int) doc.Text { return link(r.ID) })...)
	if len(runs) > most {
		text = append(text, words(" and %d more", len(runs)-most)...)
	}
	return text
}

// standing is a run's status, unless its owner has withdrawn it.
func standing(r run) string {
	if r.Curation.Retracted != "" {
		return "retracted"
	}
	return string(r.Status)
}

// status gives the weakest standing of runs that are quoted together.
func status(runs ...run) doc.Text {
	if len(runs) == 0 {
		return doc.Words("none")
	}
	weak, found := lo.Find(runs, func(r run) bool { return standing(r) != string(analysis.Valid) })
	if !found {
		return Badge(analysis.Valid)
	}
	return Badge(standing(weak))
}

// weaknesses are the words that go with figures of runs that are not sound.
func weaknesses(runs []run) []string {
	var marks []string
	if slices.ContainsFunc(runs, func(r run) bool { return r.Status != analysis.Valid }) {
		marks = append(marks, string(analysis.Diagnostic))
	}
	if slices.ContainsFunc(runs, func(r run) bool { return r.Curation.Retracted != "" }) {
		marks = append(marks, "retracted")
	}
	return marks
}

// admissions are the marks of an outcome's sentence, which quotes a headline that is still open.
func admissions(o findings.Outcome, runs []run) []string {
	marks := weaknesses(runs)
	open := func(c comparison) bool { return c.Headline && c.Verdict == findings.Inconclusive }
	if slices.ContainsFunc(o.Comparisons, open) {
		marks = append(marks, string(findings.Inconclusive))
	}
	return marks
}

// tally gives a phrase such as "10 valid, 2 failed".
func tally[T any](items []T, word func(T) string) string {
	return strings.Join(lo.Map(lo.PartitionBy(items, word), func(alike []T, _ int) string {
		return fmt.Sprintf("%d %s", len(alike), word(alike[0]))
	}), ", ")
}

// workers are the devices that did a run's work: the CPU only where there is no other.
func workers(r run) []record.Device {
	accelerators := lo.Reject(r.Identity.Devices, func(d record.Device, _ int) bool { return d.Kind == record.CPU })
	if len(accelerators) == 0 {
		return r.Identity.Devices
	}
	return accelerators
}

func deviceNames(r run) string {
	if r.Identity.Engine.Remote {
		return "another host"
	}
	alike := lo.PartitionBy(workers(r), func(d record.Device) string { return d.Name })
	return strings.Join(lo.Map(alike, func(devices []record.Device, _ int) string {
		if len(devices) == 1 {
			return devices[0].Name
		}
		return fmt.Sprintf("%d × %s", len(devices), devices[0].Name)
	}), " + ")
}

func powerCap(devices ...record.Device) doc.Text {
	caps := lo.Uniq(lo.FilterMap(devices, func(d record.Device, _ int) (string, bool) {
		return fmt.Sprintf("%.4g W (setting)", lo.FromPtr(d.PowerCapW)), d.PowerCapW != nil
	}))
	return known(strings.Join(caps, ", "))
}

func size(bytes *uint64) doc.Text {
	if bytes == nil {
		return known("")
	}
	return doc.Words(format.Bytes(*bytes))
}

func engineName(engine record.Engine) string {
	return strings.Join(lo.Compact([]string{string(engine.Kind), engine.Version, engine.Backend}), " ")
}

// workloadName says so of a workload that is held out.
func workloadName(name string, heldOut bool) string {
	if heldOut {
		return name + " (held out)"
	}
	return name
}

// bad sets words as a loss where they report something that went wrong.
func bad(wrong bool, text string) doc.Text {
	return doc.Styled(lo.Ternary(wrong, doc.Loss, doc.Plain), text)
}

// Size gives a number of bytes, which may be unknown.
func Size(bytes *uint64) string { return size(bytes).String() }
