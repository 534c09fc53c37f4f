package doc

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

// Table is a grid. A row's name and a column's title name each cell for Read.
type Table struct {
	Columns []Column
	Rows    []Row
	// Groups says what the rows' groups are, for the media that give them a column.
	Groups string
}

// Column heads a column of a Table.
type Column struct {
	Title, Unit string
	Numeric     bool
	// Detail leaves the column out of a terminal that is not verbose.
	Detail bool
	// Plot widens the column for the graphics in its cells. Graphic stands beside its title.
	Plot    bool
	Graphic string
}

// Head is the column's title with its unit.
func (c Column) Head() string {
	if c.Unit == "" {
		return c.Title
	}
	return c.Title + ", " + c.Unit
}

// Row is one cell for each column.
type Row struct {
	Name, Anchor string
	Cells        []Text
	// Group heads the rows in a run that share it.
	Group Text
	// Strong marks a row that sums up others. Detail leaves it out of a terminal that is not verbose.
	Strong, Detail bool
}

// NewTable takes the titles of its columns. One that begins with "#" heads numbers.
func NewTable(titles ...string) Table {
	return Table{Columns: lo.Map(titles, func(title string, _ int) Column {
		title, numeric := strings.CutPrefix(title, "#")
		return Column{Title: title, Numeric: numeric}
	})}
}

// Add appends a row.
func (t *Table) Add(cells ...Text) { t.Rows = append(t.Rows, Row{Cells: cells}) }

// Keep returns the table with only some of its columns.
func (t Table) Keep(keep func(i int, column Column) bool) Table {
	kept := lo.Map(t.Columns, func(column Column, i int) bool { return keep(i, column) })
	t.Columns = lo.Filter(t.Columns, func(_ Column, i int) bool { return kept[i] })
	t.Rows = lo.Map(t.Rows, func(row Row, _ int) Row {
		row.Cells = lo.Filter(row.Cells, func(_ Text, i int) bool { return kept[i] })
		return row
	})
	return t
}

// Brief returns the table without the rows and columns that are detail.
func (t Table) Brief() Table {
	t.Rows = lo.Reject(t.Rows, func(row Row, _ int) bool { return row.Detail })
	return t.Keep(func(_ int, column Column) bool { return !column.Detail })
}

func (t Table) withoutBlankColumns() Table {
	return t.Keep(func(i int, _ Column) bool {
		return slices.ContainsFunc(t.Rows, func(row Row) bool { return len(row.Cells[i]) > 0 })
	})
}

// asText is the table for a medium of text alone: its groups are a column, and no column is blank.
func (t Table) asText() Table {
	if t.Groups != "" {
		t.Columns = slices.Insert(slices.Clone(t.Columns), 0, Column{Title: t.Groups})
		t.Rows = lo.Map(t.Rows, func(row Row, _ int) Row {
			row.Cells = slices.Insert(slices.Clone(row.Cells), 0, row.Group)
			return row
		})
	}
	return t.Keep(func(i int, _ Column) bool {
		return slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Cells[i].String() != "" })
	})
}
