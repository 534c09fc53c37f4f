package post

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

// countHeading names a column of counts, which never takes the unit of its row.
var countHeading = regexp.MustCompile(`(?i)^\s*(n|pairs|launches|waves|runs|requests|samples|depth|concurrency|users|tokens|context)\s*$`)

// readTable reads each cell with what its column's heading and its row say about it.
func (r *reader) readTable(table *extast.Table, covering marks) {
	var headings []*passage
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		cells := r.readRow(row, covering)
		if headings == nil {
			headings = cells
			continue
		}
		shared := rowOf(cells, headings)
		for i, cell := range cells[:min(len(cells), len(headings))] {
			heading := headings[i].text.String()
			cell.row, cell.heading = shared, "| "+headings[i].words(0, len(heading))+" |"
			cell.marks |= labelMarks(heading) | shared.marks
			cell.unit, _ = findUnit(unitInLabel, heading)
			if cell.unit.unit == "" && i > 0 && !countHeading.MatchString(heading) {
				cell.unit = shared.unit
			}
		}
	}
}

func (r *reader) readRow(row ast.Node, covering marks) []*passage {
	cells := []*passage{}
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		cells = append(cells, r.readPassage(cell, covering))
	}
	return cells
}

// tableRow is what the cells of a row share.
type tableRow struct {
	words string
	cited []string
	marks marks
	unit  spelledUnit // from its first cell
}

func rowOf(cells, headings []*passage) tableRow {
	var row tableRow
	for i, cell := range cells {
		words := cell.text.String()
		if i == 0 {
			if spelled, _ := findUnit(unitInLabel, words); spelled.unit != ratio { // a row may be named x
				row.unit = spelled
			}
		}
		label := cell.words(0, len(words))
		if i < len(headings) && countHeading.MatchString(headings[i].text.String()) {
			label = headings[i].words(0, headings[i].text.Len()) + " " + label // "depth 4096"
		}
		row.words += " | " + label + " |"
		row.marks |= labelMarks(words) | bracketedMarks(words)&admissions
		// A cell of verdicts or statuses needs no brackets.
		row.marks |= marksIn(strings.ReplaceAll(words, ";", ",")) & admissions
		for _, cite := range cell.cites {
			row.cited = append(row.cited, cite.id)
		}
	}
	return row
}

// labelMarks are the marks of a cell that has no figure for them to follow.
func labelMarks(words string) marks {
	if len(scanFigures(words, spelledUnit{})) > 0 || words != "" && words[0] >= '0' && words[0] <= '9' {
		return 0
	}
	return bracketedMarks(words)
}
