package present

import (
	"slices"

	"github.com/samber/lo"

	"assay/internal/doc"
	"assay/internal/format"
)

// launches adds what each launch has beside its workloads: its levels, or its soak.
func (w *writer) launches() {
	for _, section := range joinSections(slices.Concat(w.arms...), func(r run, table doc.Table) doc.Table {
		name := append(doc.Text{{Text: w.armName(r), Link: r.ID}}, words(", wave %d", r.Wave)...)
		table = beside(cited(table, r.ID, r.ID), 0, "Run", name)
		if capped := powerCap(workers(r)...); capped.String() != format.Unknown {
			table = beside(table, -1, "Power cap", capped)
		}
		return beside(table, -1, "Status", status(r))
	}) {
		w.section(section.Title, section.About, section.Table)
	}
}

func (w *writer) otherTools() {
	var definitions []string
	for _, r := range w.foreign {
		if headline := lo.FirstOrEmpty(r.Imported.Figures); headline.Definition != "" {
			definitions = append(definitions, r.Imported.Tool+", "+headline.Name+": "+headline.Definition)
		}
	}
	w.section(foreignTitle, foreignAbout, byRun(foreignTable(w.foreign), w.foreign))
	w.add(foreignCharts(w.foreign))
	w.list(lo.Uniq(definitions))
}

// byRun cites each row to its own run, and makes it that run's anchor.
func byRun(table doc.Table, runs []run) doc.Table {
	var made doc.Table
	for i, r := range runs {
		one := cited(doc.Table{Columns: table.Columns, Rows: table.Rows[i : i+1]}, "", r.ID)
		one.Rows[0].Name, one.Rows[0].Anchor = r.ID, r.ID
		made.Columns, made.Rows = one.Columns, append(made.Rows, one.Rows[0])
	}
	return made
}

func (w *writer) list(items []string) {
	if len(items) > 0 {
		w.add(doc.List(lo.Map(items, func(item string, _ int) doc.Paragraph { return doc.Paragraph{Text: doc.Words(item)} })))
	}
}
