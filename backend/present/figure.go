package present

import (
	"cmp"
	"fmt"
	"strings"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/format"
)

// Figures draws all that an outcome has to show: its board, a sweep's charts, and its lane's.
func Figures(outcome analysis.Outcome, runs []analysis.Summary) []chart.Figure {
	figures := []chart.Figure{Figure(BuildView(outcome, View{Runs: runs}))}
	figures = append(figures, SweepFigures(outcome, outcome.Headline)...)
	return drawn(append(figures, LevelFigures(outcome, View{Runs: runs})...))
}

// Figure draws the whole board. It is empty when nothing was measured.
func Figure(b Board) chart.Figure {
	if len(b.Blocks) == 0 {
		return chart.Figure{}
	}
	s := newSheet(b)
	for _, callout := range b.Callouts {
		s.y = s.Paragraph(chart.Margin, s.y, s.width-2*chart.Margin, callout, chart.Font{Size: 13, Bold: true, Tone: chart.Bad}) + 4
	}
	s.drawHeads()
	for _, block := range b.Blocks {
		s.drawBlock(block)
	}
	s.y = s.Paragraph(chart.Margin, s.y+6, s.width-2*chart.Margin, b.Legend(), chart.Font{Size: 11, Tone: chart.Muted})

	frame := chart.Frame{Name: "comparison-" + string(b.Metric), Title: cmp.Or(b.Sentence, b.Withheld, b.Name), Notes: b.Notes}
	frame.Subtitle = fmt.Sprintf("%s · %s, %s · %s", b.Name, b.Label, b.Unit, b.Direction())
	return s.Figure(frame, strings.Join(s.said, " "), s.width, s.y)
}

// Direction says which way is a gain.
func (b Board) Direction() string {
	if b.Metric.LowerIsBetter() {
		return "lower is better"
	}
	return "higher is better"
}

// Legend explains the marks.
func (b Board) Legend() string {
	legend := "Bars start at zero, and each dot on a bar is one launch."
	if len(b.Arms) > 1 {
		legend += " The dashed line is the control."
	}
	if b.Judged {
		legend += " Values are geometric means over prompts and launches. Each change has a 95% interval, widened for the number of arms and workloads; a hollow marker is inconclusive."
	}
	if b.Omitted > 0 {
		legend += fmt.Sprintf(" Arms not shown here: %d; the table of every arm has them.", b.Omitted)
	}
	return legend
}

// sheet is a board being drawn from the top down.
type sheet struct {
	chart.Canvas
	board    Board
	armWidth float64
	forest   chart.Track
	width, y float64
	said     []string
}

const (
	labelWidth   = 236.0
	valueWidth   = 58.0
	forestWidth  = 250.0
	verdictWidth = 190.0
	gutter       = 18.0
	// verdictHeight is what each candidate takes of a row.
	verdictHeight = 30.0
)

func newSheet(b Board) *sheet {
	s := &sheet{board: b, armWidth: max(480/float64(len(b.Arms)), 150)}
	s.width = s.armX(len(b.Arms)) + chart.Margin
	if b.Judged {
		s.forest = chart.Track{Scale: b.Changes, X: s.armX(len(b.Arms)) + gutter/2, Width: forestWidth}
		s.width += forestWidth + gutter + verdictWidth
	}
	return s
}

func (s *sheet) armX(column int) float64 {
	return chart.Margin + labelWidth + float64(column)*s.armWidth
}

func (s *sheet) drawHeads() {
	s.y += 18
	for i, arm := range s.board.Arms {
		s.Swatch(s.armX(i), s.y, arm.Color())
		s.Text(s.armX(i)+15, s.y, arm.Name, chart.Font{Size: 13, Bold: true, MaxWidth: s.armWidth - 24})
		s.Text(s.armX(i)+15, s.y+15, arm.Launched(), chart.Font{Size: 11, Tone: chart.Muted, MaxWidth: s.armWidth - 20})
	}
	if s.board.Judged {
		s.Text(s.forest.X, s.y, "Change against "+s.board.Arms[0].Name, chart.Font{Size: 13, Bold: true, MaxWidth: forestWidth + verdictWidth})
	}
	s.y += 20
}

// Launched counts the arm's launches in words.
func (a Arm) Launched() string {
	text := fmt.Sprintf("%d launches", a.Launches)
	if a.Launches == 1 {
		text = "1 launch"
	}
	if a.FailedLaunches > 0 {
		text += fmt.Sprintf(", %d failed", a.FailedLaunches)
	}
	return text
}

func (s *sheet) drawBlock(block Block) {
	s.y += 24
	title := chart.Font{Size: 13, Bold: true}
	s.Text(chart.Margin, s.y, block.Title, title)
	s.Text(chart.Margin+title.Width(block.Title)+8, s.y, block.Purpose, chart.Font{Size: 11, Tone: chart.Muted})
	if s.board.Judged {
		s.ChangeAxis(s.forest, s.y)
	}
	s.y += 7
	s.Rule(chart.Margin, s.y, s.width-chart.Margin, s.y, chart.Muted)
	for _, row := range block.Rows {
		s.drawRow(row)
		if row.Workload == "" && row.Codes() != "" {
			// A whole scope has too many limits for its first column.
			s.y = s.Paragraph(chart.Margin+6, s.y+3, s.width-2*chart.Margin, "limits: "+row.Codes(), chart.Font{Size: 10, Tone: chart.Muted}) + 3
			s.Rule(chart.Margin, s.y, s.width-chart.Margin, s.y, chart.Faint)
		}
	}
	s.y += 8
}

func (s *sheet) drawRow(row Row) {
	const pad = 7
	top := s.y
	small := chart.Font{Size: 10, Tone: chart.Muted}
	bottom := s.Paragraph(chart.Margin+6, top+pad+17, labelWidth-gutter, strings.Join(row.Facts(), " · "), small)
	if row.Codes() != "" && row.Workload != "" {
		bottom = s.Paragraph(chart.Margin+6, bottom, labelWidth-gutter, "limits: "+row.Codes(), small)
	}
	labelAlone := bottom == top+pad+17
	if s.board.Judged {
		bottom = max(bottom, top+pad+verdictHeight*float64(len(row.Candidates())))
	}
	s.y = max(bottom, top+pad+chart.MarkHeight) + pad
	middle := (top + s.y) / 2
	name := chart.Font{Size: 13, Bold: row.Workload == "", MaxWidth: labelWidth - gutter}
	baseline := top + pad + 12
	if labelAlone {
		baseline = middle + 4.5
	}
	s.Text(chart.Margin+6, baseline, row.Label, name)

	if row.Workload == "" {
		s.Shade(chart.Margin, top, s.width-2*chart.Margin, s.y-top)
	}
	s.Rule(chart.Margin, s.y, s.width-chart.Margin, s.y, chart.Faint)
	s.drawCells(row, top, middle)
}

func (s *sheet) drawCells(row Row, top, middle float64) {
	s.said = append(s.said, row.Label+":")
	for i, cell := range row.Cells {
		value := format.Number(cell.Value)
		s.Text(s.armX(i)+valueWidth-8, middle+4.5, value, chart.Font{Size: 13, Bold: row.Workload == "", Anchor: chart.End})
		s.Bar(chart.Track{Scale: s.board.Rates, X: s.armX(i) + valueWidth, Width: s.armWidth - valueWidth - gutter}, middle, cell.Bar())
		s.said = append(s.said, cell.Arm.Name+" "+value+" "+s.board.Unit+";")
	}
	if s.board.Judged {
		s.ChangeGrid(s.forest, top, s.y)
		for i, cell := range row.Candidates() {
			s.drawChange(cell, middle+verdictHeight*(float64(i)-float64(len(row.Candidates())-1)/2))
		}
	}
}

func (s *sheet) drawChange(cell Cell, y float64) {
	x := s.forest.X + forestWidth + gutter
	if cell.Comparison == nil {
		s.Text(x, y+4, "not compared", chart.Font{Size: 11, Tone: chart.Muted})
		return
	}
	verdict := cell.sign() + " " + cell.Change() + " " + string(cell.Verdict())
	s.Interval(s.forest, y, cell.Interval())
	s.Text(x, y-1, verdict, chart.Font{Size: 13, Bold: cell.tone() != chart.Muted, Tone: cell.tone()})
	s.Text(x, y+11, cell.Range(), chart.Font{Size: 10, Tone: chart.Muted})
	s.said = append(s.said, fmt.Sprintf("%s is %s (%s), %s.", cell.Arm.Name, cell.Change(), cell.Range(), cell.Verdict()))
}
