package userfile

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"assay/internal/fault"
)

// NoSeparator reads a table of one column, in which a comma is text.
const NoSeparator = '\x1f'

// maxCells bounds the memory that a file of tiny cells can claim.
const maxCells = 4_000_000

// Row is one record of a table.
type Row struct {
	Line  int // where it starts, from 1
	Cells []string
}

// Separator returns the separator under which a line is the best header, and its score; 0 if it is none.
// Only the header can tell, since prose and decimals are full of commas.
func Separator(line string, score func(separator rune) int) (best rune, bestScore int) {
	for _, separator := range ",;\t|" {
		if separator != ',' && !strings.ContainsRune(line, separator) {
			continue
		}
		if points := score(separator); points > bestScore {
			best, bestScore = separator, points
		}
	}
	return best, bestScore
}

// Cells splits one row. It has no cells if it is blank or cannot be read.
func Cells(line string, separator rune) []string {
	rows, _ := Rows(line, separator)
	if len(rows) == 0 {
		return nil
	}
	return rows[0].Cells
}

// Rows splits decoded CSV into trimmed cells. Blank rows are left out.
// Rows may differ in width, as a title above the header does.
func Rows(text string, separator rune) ([]Row, error) {
	if strings.Count(text, string(separator))+strings.Count(text, "\n") > maxCells {
		return nil, &fault.Input{Problem: "the table is past the limit of 4 million cells", Fix: "split the file"}
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	var rows []Row
	for {
		start := reader.InputOffset()
		cells, err := reader.Read()
		row := Row{Cells: cells}
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if failed, ok := errors.AsType[*csv.ParseError](err); ok {
			row = Row{failed.StartLine, typedCells(text[start:reader.InputOffset()], separator)}
		} else {
			row.Line, _ = reader.FieldPos(0)
		}
		if row.Cells == nil {
			return nil, &fault.Input{
				Line: row.Line, Problem: "a quoted cell is never closed",
				Fix: `end the cell with ", and write a quote inside it as ""`,
			}
		}
		for i, cell := range row.Cells {
			row.Cells[i] = strings.TrimSpace(cell)
		}
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return cell != "" }) {
			rows = append(rows, row)
		}
	}
}

// typedCells reads a row whose quotes are text, as in `5" disk`, or gives nil if one is left open.
// The library's LazyQuotes would let that swallow the rows after it in silence.
func typedCells(row string, separator rune) (cells []string) {
	row = strings.Trim(row, "\n")
	start, end, quotes := 0, 0, 0
	for part := range strings.SplitSeq(row, string(separator)) {
		end, quotes = end+len(part)+1, quotes+strings.Count(part, `"`)
		cell := strings.TrimSpace(row[start : end-1])
		if strings.HasPrefix(cell, `"`) && quotes%2 == 1 {
			continue
		}
		inside := strings.TrimSuffix(strings.TrimPrefix(cell, `"`), `"`)
		if len(inside) == len(cell)-2 && !strings.Contains(strings.ReplaceAll(inside, `""`, ""), `"`) {
			cell = strings.ReplaceAll(inside, `""`, `"`)
		} else if strings.Contains(cell, "\n") {
			return nil
		}
		cells, start, quotes = append(cells, cell), end, 0
	}
	if start != end {
		return nil
	}
	return cells
}
