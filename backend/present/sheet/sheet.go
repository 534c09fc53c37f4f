// Package sheet writes results as CSV, in which text never becomes a
// spreadsheet formula or steers a terminal, and an unknown value is an empty cell.
package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/format"
)

type column[Row any] struct {
	name string
	cell func(Row) string
}

// formulaStart also looks behind a semicolon, a tab and a line break, where a
// spreadsheet set to another delimiter begins a cell.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s\p{Zs}\p{Cf}\x00-\x1f"]*[=+\-@＝＋－＠])`)

func text[Row any](name string, value func(Row) string) column[Row] {
	return column[Row]{name, func(row Row) string { return formulaStart.ReplaceAllString(format.Plain(value(row)), "$1'$2") }}
}

func number[Row any](name string, value func(Row) *float64) column[Row] {
	return column[Row]{name, func(row Row) string {
		if v := value(row); v != nil {
			return strconv.FormatFloat(*v, 'f', -1, 64)
		}
		return ""
	}}
}

func count[Row any](name string, value func(Row) int) column[Row] {
	return column[Row]{name, func(row Row) string { return strconv.Itoa(value(row)) }}
}

func limitColumns[Row any](limits func(Row) []analysis.Limit) []column[Row] {
	joined := func(part func(analysis.Limit, int) string) func(Row) string {
		return func(row Row) string { return strings.Join(lo.Map(limits(row), part), " ") }
	}
	return []column[Row]{
		text("limit_codes", joined(func(l analysis.Limit, _ int) string { return l.Code })),
		text("limits", joined(func(l analysis.Limit, _ int) string { return l.Text })),
	}
}

func write[Row any](w io.Writer, columns []column[Row], rows func(yield func(Row, error) bool)) error {
	out := csv.NewWriter(w)
	if err := out.Write(lo.Map(columns, func(c column[Row], _ int) string { return c.name })); err != nil {
		return err
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		if err := out.Write(lo.Map(columns, func(c column[Row], _ int) string { return c.cell(row) })); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Rows turns a slice into the sequence that the writers take.
func Rows[Row any](rows []Row) func(yield func(Row, error) bool) {
	return func(yield func(Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}
