package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/userfile"
)

// maxRowBytes is ten times the longest real row.
const maxRowBytes = 32 << 10

var (
	// testName is how llama-bench and llama-benchy begin the name of a test.
	testName    = regexp.MustCompile(`(?i)(^|[\s*])((pp|tg) ?\d+|ctx_(pp|tg))\b`)
	ruler       = regexp.MustCompile(`^[>\s]*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?\s*$`)
	numericCell = regexp.MustCompile(`\|[\s*]*\d+[.,]\d+[\s*]*(\||±)`)
	// measuredRow is a row of llama-bench's Markdown, or of llama-sweep-bench's.
	measuredRow = regexp.MustCompile(`\|\s*(pp|tg) ?\d+[^|]*\|\s*\d+[.,]\d|(\|\s*\d+\s*){3}(\|\s*\d+\.\d+\s*){4}\|`)
)

// table is a header, in Markdown or CSV, and the lines after it that are its rows.
type table struct {
	layout
	line      int
	delimiter rune
	columns   []string
	headings  []string // the columns as written
	closed    bool     // its lines end in a bar
	rows      []tableRow
	foreign   bool // another table is passing, such as a backend's list of devices

	end                 int // the offset after its last row
	logBefore, logAfter string
	facts               *logFacts
	launch              launch
	promptTokens        int // of llama-benchy's last prompt row
}

type tableRow struct {
	line     int
	cells    []string
	problem  string
	test     bool // some cell names a test
	measured bool // it looks like a row of results
}

func parseHeader(line string) *table {
	if len(line) > maxRowBytes {
		return nil
	}
	lower := strings.ToLower(line)
	if !slices.ContainsFunc(headerHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		return nil
	}
	delimiter, found := userfile.Separator(line, func(separator rune) int { return lo.Ternary(headerBy(line, separator) != nil, 1, 0) })
	if found == 0 {
		return nil
	}
	return headerBy(line, delimiter)
}

// headerBy is the table that a line heads when it is split so, or nil.
func headerBy(line string, delimiter rune) *table {
	const fewestColumns = 3
	t := &table{delimiter: delimiter, closed: delimiter == '|' && strings.HasSuffix(strings.TrimRight(line, " \t,;"), "|")}
	t.headings, _ = t.split(line)
	t.columns = lo.Map(t.headings, func(cell string, _ int) string { return columnName(cell) })
	header := fields{plain: lo.SliceToMap(t.columns, func(name string) (string, string) { return name, "" })}
	i := slices.IndexFunc(layouts, func(l layout) bool { return l.matches(header) })
	if i < 0 || len(header.plain) < fewestColumns {
		return nil
	}
	t.layout = layouts[i]
	return t
}

// headsUnknownTable says that a line is the header of a Markdown table, given the text after it.
// SYCL's list of devices is none: it comes between llama-bench's header and its rows.
func headsUnknownTable(line, after string) bool {
	if !strings.Contains(line, "|") || len(line) > maxRowBytes || strings.Contains(line, "Device Type") {
		return false
	}
	next, _, _ := strings.Cut(after[:min(len(after), maxRowBytes)], "\n")
	return strings.Contains(next, "--") && ruler.MatchString(next) && !numericCell.MatchString(line)
}

// quotedLines extends a line that ends inside a quoted cell to the line that closes it, if one near does.
func quotedLines(rest, line string) string {
	const longest = 50
	quotes, length, lines := 0, 0, 0
	for next := range strings.Lines(rest[:min(len(rest), maxRowBytes)]) {
		quotes, length, lines = quotes+strings.Count(next, `"`), length+len(next), lines+1
		if quotes%2 == 0 && lines > 1 {
			return strings.TrimSuffix(rest[:length], "\n")
		}
		if quotes%2 == 0 || lines == longest {
			break
		}
	}
	return line
}

// fits says that several lines are one row.
func (t *table) fits(lines string) bool {
	if t == nil || t.closed {
		return false
	}
	rows, err := userfile.Rows(lines, t.delimiter)
	return err == nil && len(rows) == 1 && len(rows[0].Cells) >= len(t.columns)
}

// split leaves out empty cells at the end, and whatever a log put before a Markdown row.
func (t *table) split(line string) (cells []string, problem string) {
	if t.closed {
		line = strings.TrimRight(line, " \t,;")
		if cells = strings.Split(line, "|")[1:]; !strings.HasSuffix(line, "|") {
			problem = "the row is cut short"
		}
	} else if rows, err := userfile.Rows(line, t.delimiter); err != nil {
		cells, problem = strings.Split(line, string(t.delimiter)), "a quoted cell is never closed"
	} else if len(rows) > 0 {
		cells = rows[0].Cells
	}
	cells = lo.Map(cells, func(cell string, _ int) string { return trim(cell) })
	return lo.DropRightWhile(cells, func(cell string) bool { return cell == "" }), problem
}

func (t *table) size() int {
	if t == nil {
		return 0
	}
	return len(t.rows)
}

// claims says that a line which begins so is a row, though JSON follows.
func (t *table) claims(start string) bool {
	return t != nil && strings.Count(start, string(t.delimiter)) >= 2
}

// offer keeps a line if it is a row, sound or not, and passes over the log lines between rows.
func (t *table) offer(number int, line string) bool {
	if !strings.Contains(line, string(t.delimiter)) || len(line) > maxRowBytes {
		t.foreign = false
		return false
	}
	row := tableRow{line: number}
	row.cells, row.problem = t.split(line)
	if strings.Trim(strings.Join(row.cells, ""), "-: ") == "" {
		if len(row.cells) > 0 && number > t.line+1 {
			t.dropForeignHeader(number)
		}
		return false
	}
	row.test, row.measured = slices.ContainsFunc(row.cells, testName.MatchString), t.closed && measuredRow.MatchString(line)
	if !t.resembles(row, line) {
		return false
	}
	t.rows, t.foreign = append(t.rows, row), false
	return true
}

// dropForeignHeader takes back the lines above a ruler, which head another table.
func (t *table) dropForeignHeader(line int) {
	t.foreign = true
	for last := len(t.rows) - 1; last >= 0 && t.rows[last].line == line-1 && !t.rows[last].test && !t.rows[last].measured; last-- {
		t.rows, line = t.rows[:last], line-1
	}
}

func (t *table) resembles(row tableRow, line string) bool {
	sameStart := len(t.rows) > 0 && row.cells[0] == t.rows[len(t.rows)-1].cells[0]
	if !t.closed {
		return len(row.cells) > len(t.columns)/2 || sameStart || row.test && len(row.cells) > 2 || line[0] == '"' && len(row.cells) > 2
	}
	barred := strings.HasPrefix(trim(line), "|")
	return (row.test || row.measured) && (barred || row.problem == "") ||
		barred && !t.foreign && (len(row.cells) == len(t.columns) || sameStart || row.problem != "")
}

func (t *table) read(f *harvest) {
	if len(t.rows) == 0 {
		f.noRows(t.line, t.tool)
	}
	decimal := t.decimalMark()
	for _, row := range t.rows {
		// llama-benchy leaves the last cells of its generation rows blank.
		short := len(row.cells) < len(t.columns) && t.tool != benchyTool && t.tool != vllmTool && !t.onlyExtrasAfter(len(row.cells))
		switch {
		case row.problem != "":
			f.skipf(row.line, "%s", row.problem)
		case short || len(row.cells) > len(t.columns):
			f.skipf(row.line, "the row has %d values where the header on line %d has %d", len(row.cells), t.line, len(t.columns))
		default:
			values := fields{plain: map[string]string{}, decimal: decimal}
			for i, name := range t.columns {
				values.plain[name] = lo.NthOrEmpty(row.cells, i)
			}
			if namesNoModel(values) {
				f.skipf(row.line, "the row names no model, like a row of totals")
			} else {
				t.readRow(f, t, row.line, values)
			}
		}
	}
}

func namesNoModel(row fields) bool {
	asked := false
	for _, column := range []string{"model", "model_filename", "model_type", "model_id"} {
		if row.plain[column] != "" {
			return false
		}
		asked = asked || row.has(column)
	}
	return asked
}

// onlyExtrasAfter allows blanks in columns that someone added after the tool's own.
func (t *table) onlyExtrasAfter(cells int) bool {
	return !slices.ContainsFunc(t.columns[cells:], func(name string) bool { return strings.Contains(name, "t/s") || strings.HasSuffix(name, "_ts") })
}

// decimalMark is the one mark that the table's measurements agree on, or 0.
func (t *table) decimalMark() byte {
	marks := map[byte]bool{}
	for i, name := range t.columns {
		if !isMeasurement(name) {
			continue
		}
		for _, row := range t.rows {
			value, deviation := splitSpread(lo.NthOrEmpty(row.cells, i))
			for _, number := range []string{value, deviation} {
				if _, err := parseNumber(number, '.'); err == nil {
					marks[decimalMark(number)] = true
				}
			}
		}
	}
	switch {
	case marks['.'] == marks[',']:
		return 0
	case marks['.']:
		return '.'
	}
	return ','
}

func isMeasurement(column string) bool {
	return lo.SomeBy([]string{"t/s", "_ts", "_mean", "_std", "ms", "throughput"}, func(part string) bool { return strings.Contains(column, part) })
}

// widestSeparator is the one that gives a header most columns.
func widestSeparator(header string) rune {
	separator, _ := userfile.Separator(header, func(separator rune) int { return 1 + len(userfile.Cells(header, separator)) })
	return separator
}
