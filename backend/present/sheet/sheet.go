// Package sheet writes results as rows of CSV, JSON Lines or SQL, in which text never
// becomes a formula or a statement or steers a terminal, and an unknown value is empty or null.
package sheet

import (
	"encoding/csv"
	"fmt"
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
	// value is a string, an int or a *float64.
	value func(Row) any
}

// formulaStart also looks behind a semicolon, a tab and a line break, where a
// spreadsheet set to another delimiter begins a cell.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s\p{Zs}\p{Cf}\x00-\x1f"]*[=+\-@＝＋－＠])`)

func text[Row any](name string, value func(Row) string) column[Row] {
	return column[Row]{name, func(row Row) any { return format.Plain(value(row)) }}
}

func number[Row any](name string, value func(Row) *float64) column[Row] {
	return column[Row]{name, func(row Row) any { return value(row) }}
}

func count[Row any](name string, value func(Row) int) column[Row] {
	return column[Row]{name, func(row Row) any { return value(row) }}
}

// cell is the value as CSV has it.
func (c column[Row]) cell(row Row) string {
	switch value := c.value(row).(type) {
	case string:
		return formulaStart.ReplaceAllString(value, "$1'$2")
	case *float64:
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(*value, 'f', -1, 64)
	default:
		return fmt.Sprint(value)
	}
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
