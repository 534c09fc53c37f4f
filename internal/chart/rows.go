package chart

import (
	"slices"
	"strings"
)

const (
	plotWidth = 640.0
	rowHeight = 28.0
)

// BarRow is a labelled bar. Text is its value as it should be printed.
type BarRow struct {
	Group string // rows of a group stand together under its name
	Label string
	Text  string
	Bar
}

// Bars draws horizontal bars from zero, with their dots.
func Bars(frame Frame, rows []BarRow) Figure {
	if len(rows) == 0 {
		return Figure{}
	}
	var values []float64
	for _, row := range rows {
		values = append(append(values, row.Dots...), Values(row.Value)...)
	}
	const leastLabel, mostLabel, textWidth = 160.0, 320.0, 70
	labelWidth := leastLabel
	for _, row := range rows {
		labelWidth = min(max(labelWidth, Font{Size: 13}.Width(row.Label)+12), mostLabel)
	}
	track := Track{Scale: FromZero(values...), X: Margin + labelWidth, Width: plotWidth - 2*Margin - labelWidth - textWidth}
	var c Canvas
	var said []string
	y, group := 0.0, ""
	for _, row := range rows {
		if row.Group != group {
			group = row.Group
			c.Text(Margin, y+18, group, Font{Size: 11, Bold: true, Tone: Muted})
			y += 24
		}
		middle := y + rowHeight/2
		c.Text(Margin, middle+4, row.Label, Font{Size: 13, MaxWidth: labelWidth - 10})
		c.Bar(track, middle, row.Bar)
		c.Text(plotWidth-Margin, middle+4, row.Text, Font{Size: 13, Bold: true, Anchor: End})
		said = append(said, row.Label+": "+row.Text)
		y += rowHeight
	}
	for _, tick := range track.Scale.ticks {
		c.text(track.at(tick), y+14, tickLabel(tick), Font{Size: 11, Tone: Muted, Anchor: Middle})
	}
	return c.Figure(frame, strings.Join(said, "; "), plotWidth, y+22)
}

// ForestRow is a labelled change. Text is the change and its verdict in words.
type ForestRow struct {
	Label string
	Text  string
	Tone  Tone
	Interval
}

// Forest draws each change with its interval, against a line at zero.
func Forest(frame Frame, rows []ForestRow) Figure {
	if len(rows) == 0 {
		return Figure{}
	}
	intervals := make([]Interval, len(rows))
	for i, row := range rows {
		intervals[i] = row.Interval
	}
	const width, labelWidth, textWidth, top = 900, 230, 280, 20
	track := Track{Scale: ChangeScale(intervals), X: Margin + labelWidth, Width: width - 2*Margin - labelWidth - textWidth}
	bottom := top + rowHeight*float64(len(rows))
	var c Canvas
	var said []string
	c.ChangeAxis(track, top-6)
	c.ChangeGrid(track, top, bottom)
	for i, row := range rows {
		y := top + rowHeight*(float64(i)+0.5)
		c.Text(Margin, y+4, row.Label, Font{Size: 13, MaxWidth: labelWidth - 10})
		c.Interval(track, y, row.Interval)
		c.Text(track.X+track.Width+16, y+4, row.Text, Font{Size: 12, Tone: row.Tone})
		said = append(said, row.Label+": "+row.Text)
	}
	return c.Figure(frame, strings.Join(said, "; "), width, bottom+6)
}

// ChangeScale fits a forest plot's intervals. One wild interval, as two
// launches give, is cut short so that it does not flatten all the others.
func ChangeScale(intervals []Interval) Scale {
	var centres, ends []float64
	for _, interval := range intervals {
		centres = append(centres, Values(interval.Value)...)
		ends = append(append(ends, interval.Dots...), Values(interval.Low, interval.High)...)
	}
	low, high := extent(append(slices.Clone(centres), 0))
	reach := max(high-low, 25)
	for _, end := range ends {
		centres = append(centres, min(max(end, low-reach), high+reach))
	}
	return AroundZero(centres...)
}

// Values keeps those that are known.
func Values(maybe ...*float64) []float64 {
	var values []float64
	for _, v := range maybe {
		if known(v) {
			values = append(values, *v)
		}
	}
	return values
}
