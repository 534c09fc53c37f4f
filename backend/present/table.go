package present

import (
	"fmt"
	"slices"
	"strings"

	"assay/backend/analysis"
	"assay/internal/doc"
	"assay/internal/format"
)

// column reads one cell from each item. A nil cell is a figure that the item
// does not have: a column of nothing else is left out.
type column[T any] struct {
	doc.Column
	cell func(T) doc.Text
}

func textColumn[T any](title string, cell func(T) doc.Text) column[T] {
	return column[T]{doc.Column{Title: title}, cell}
}

func numberColumn[T any](title, unit string, cell func(T) doc.Text) column[T] {
	return column[T]{doc.Column{Title: title, Unit: unit, Numeric: true}, cell}
}

// detail leaves a column out of a terminal that is not verbose.
func detail[T any](c column[T]) column[T] {
	c.Detail = true
	return c
}

// metricColumns gives each metric's value. The first is there even if it is unknown.
func metricColumns[T any](metrics []analysis.Metric, of func(T) analysis.Metrics) []column[T] {
	var columns []column[T]
	for i, metric := range metrics {
		spec := metric.Spec()
		columns = append(columns, numberColumn(spec.Label, spec.Unit, func(item T) doc.Text {
			if value := of(item)[metric].Value; value != nil || i == 0 {
				return number(value)
			}
			return nil
		}))
	}
	return columns
}

// tabulate makes a row of each item. Its first cell names it.
func tabulate[T any](items []T, columns ...column[T]) doc.Table {
	table := doc.Table{Rows: make([]doc.Row, len(items))}
	for _, c := range columns {
		cells := make([]doc.Text, len(items))
		for i, item := range items {
			cells[i] = c.cell(item)
		}
		if !slices.ContainsFunc(cells, func(cell doc.Text) bool { return cell != nil }) {
			continue
		}
		table.Columns = append(table.Columns, c.Column)
		for i, cell := range cells {
			if cell == nil && c.Unit != "" {
				cell = number(nil)
			}
			table.Rows[i].Cells = append(table.Rows[i].Cells, cell)
			table.Rows[i].Name = strings.TrimSpace(table.Rows[i].Cells[0].String())
		}
	}
	return table
}

// cited is a table for a report: each number has its unit beside it, and links to its source.
func cited(table doc.Table, name, source string) doc.Table {
	made := doc.Table{Columns: slices.Clone(table.Columns), Groups: table.Groups}
	for _, r := range table.Rows {
		cells := slices.Clone(r.Cells)
		for i, c := range table.Columns {
			if len(cells[i]) > 0 && c.Numeric && strings.ContainsAny(cells[i][0].Text, "0123456789") {
				cells[i] = slices.Clone(cells[i])
				cells[i][0].Text, cells[i][0].Link = strings.TrimSpace(cells[i][0].Text+" "+c.Unit), source
			}
		}
		r.Name, r.Cells = name+", "+r.Name, cells
		made.Rows = append(made.Rows, r)
	}
	for i := range made.Columns {
		made.Columns[i].Unit = ""
	}
	return made
}

// beside adds a column that holds one cell on every row, at a place or, for -1, at the end.
func beside(table doc.Table, at int, title string, cell doc.Text) doc.Table {
	if at < 0 {
		at = len(table.Columns)
	}
	made := doc.Table{Columns: slices.Insert(slices.Clone(table.Columns), at, doc.Column{Title: title}),
		Groups: table.Groups}
	for _, r := range table.Rows {
		r.Cells = slices.Insert(slices.Clone(r.Cells), at, cell)
		made.Rows = append(made.Rows, r)
	}
	return made
}

// stack joins tables, matching their columns by title.
func stack(tables ...doc.Table) doc.Table {
	var all doc.Table
	for _, table := range tables {
		at := 0
		for _, c := range table.Columns {
			if found := slices.Index(all.Columns, c); found >= 0 {
				at = found + 1
			} else {
				all.Columns, at = slices.Insert(all.Columns, at, c), at+1
			}
		}
	}
	for _, table := range tables {
		for _, r := range table.Rows {
			cells := make([]doc.Text, len(all.Columns))
			for i, c := range all.Columns {
				if found := slices.Index(table.Columns, c); found >= 0 {
					cells[i] = r.Cells[found]
				} else if c.Unit != "" {
					cells[i] = number(nil)
				}
			}
			r.Cells = cells
			all.Rows = append(all.Rows, r)
		}
	}
	return all
}

func number(value *float64) doc.Text {
	if value == nil {
		return muted(format.Unknown)
	}
	return doc.Words(format.Number(value))
}

// optional is a number whose column can be left out.
func optional(value *float64) doc.Text {
	if value == nil {
		return nil
	}
	return number(value)
}

func share(part *float64) doc.Text {
	if part == nil {
		return nil
	}
	return words("%.0f%%", 100**part)
}

func count(n *int) string {
	if n == nil {
		return format.Unknown
	}
	return fmt.Sprint(*n)
}

func withUnit(value *float64, unit string) string {
	if value == nil {
		return format.Unknown
	}
	return format.Number(value) + " " + unit
}

func muted(text string) doc.Text { return doc.Text{{Text: text, Style: doc.Muted}} }

func bold(text string) doc.Text { return doc.Text{{Text: text, Style: doc.Bold}} }

// said is words whose column can be left out.
func said(text string) doc.Text { return doc.Said(text) }
