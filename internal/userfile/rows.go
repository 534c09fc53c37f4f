package userfile

import (
	"slices"
	"strings"

	"assay/internal/fault"
)

// Delimiters are those that Rows chooses among.
const Delimiters = ",;\t|"

// These bound the memory that a file of tiny cells can claim.
const (
	maxCells   = 4_000_000
	maxRows    = 1_000_000
	maxColumns = 100_000
)

// Row is one record of a table.
type Row struct {
	Line  int // where it starts, from 1
	Cells []string
}

// Rows splits decoded CSV at the delimiter that fits it best. Blank rows are
// left out. Rows may differ in width, as a title above the header does.
func Rows(text string) ([]Row, error) {
	return RowsBy(text, sniff(text))
}

// RowsBy is Rows for a known delimiter.
func RowsBy(text string, delimiter byte) ([]Row, error) {
	table := newScanner(text, delimiter)
	var rows []Row
	for table.rest != "" {
		row, err := table.row()
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(row.Cells, func(cell string) bool { return cell != "" }) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// sniff picks the delimiter under which most rows have one width.
func sniff(text string) byte {
	const sampleRows, widest = 500, 1000
	best, bestScore := byte(','), 0
	for _, delimiter := range []byte(Delimiters) {
		rowsOfWidth := map[int]int{}
		table := newScanner(text[:min(len(text), 1<<20)], delimiter)
		for range sampleRows {
			row, err := table.row()
			if err != nil {
				break
			}
			if width := len(row.Cells); width > 1 {
				rowsOfWidth[width]++
				if score := rowsOfWidth[width]*widest + min(width, widest-1); score > bestScore {
					best, bestScore = delimiter, score
				}
			}
		}
	}
	return best
}

// scanner stands in for encoding/csv, which either refuses a quote inside a
// bare cell or lets an unclosed one swallow the rest of the file in silence.
type scanner struct {
	rest      string
	line      int
	rows      int
	cells     int
	delimiter byte
}

func newScanner(text string, delimiter byte) *scanner {
	first, rest, _ := strings.Cut(text, "\n")
	// Excel's own way to name the delimiter.
	if hint := strings.Trim(first, `"`); len(hint) == len("sep=;") && strings.EqualFold(hint[:4], "sep=") {
		return &scanner{rest: rest, line: 2, delimiter: hint[4]}
	}
	return &scanner{rest: text, line: 1, delimiter: delimiter}
}

func (s *scanner) row() (Row, error) {
	row := Row{Line: s.line}
	for {
		if s.cells++; s.cells > maxCells || s.rows >= maxRows || len(row.Cells) >= maxColumns {
			return row, &fault.Input{
				Line:    s.line,
				Problem: "the table is past the limit of a million rows, 100,000 columns or 4 million cells",
				Fix:     "split the file",
			}
		}
		cell, err := s.cell()
		if err != nil {
			return row, err
		}
		row.Cells = append(row.Cells, cell)
		if s.rest == "" {
			return row, nil
		}
		end := s.rest[0]
		s.rest = s.rest[1:]
		if end == '\n' {
			s.line, s.rows = s.line+1, s.rows+1
			return row, nil
		}
	}
}

func (s *scanner) cell() (string, error) {
	s.rest = strings.TrimLeft(s.rest, " ")
	if !strings.HasPrefix(s.rest, `"`) {
		return s.bareCell(), nil
	}
	end := closingQuote(s.rest)
	if end > 0 {
		inside, after := s.rest[1:end], strings.TrimLeft(s.rest[end+1:], " ")
		if after == "" || after[0] == '\n' || after[0] == s.delimiter {
			s.rest, s.line = after, s.line+strings.Count(inside, "\n")
			return strings.ReplaceAll(inside, `""`, `"`), nil
		}
		if !strings.Contains(inside, "\n") {
			return s.bareCell(), nil // text that merely begins with a quotation
		}
	}
	return "", &fault.Input{
		Line:    s.line,
		Problem: "a quoted cell is never closed",
		Fix:     `end the cell with ", and write a quote inside it as ""`,
	}
}

func (s *scanner) bareCell() string {
	end := 0
	for end < len(s.rest) && s.rest[end] != s.delimiter && s.rest[end] != '\n' {
		end++
	}
	cell := strings.TrimSpace(s.rest[:end])
	s.rest = s.rest[end:]
	return cell
}

// closingQuote returns the index of the quote that ends the cell at the start of text, or -1.
func closingQuote(text string) int {
	for i := 1; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i+1:], `"`) {
			return i
		}
		i++
	}
	return -1
}
