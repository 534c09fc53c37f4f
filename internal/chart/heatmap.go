package chart

import (
	"math"
	"strings"
)

// Tile is one cell of a heat map. The zero Tile is a combination that was not run.
type Tile struct {
	// Gain colours it: blue above zero, orange below, stronger with size.
	Gain   *float64
	Text   string
	Detail string
	// Marked outlines it.
	Marked bool
}

// HeatMap draws tiles[row][column] under the names of two axes.
func HeatMap(frame Frame, columns, rows Axis, tiles [][]Tile) Figure {
	if len(columns.Names) == 0 || len(rows.Names) == 0 {
		return Figure{}
	}
	const labelWidth, top, tileHeight = 150, 42, 46
	tileWidth := max((plotWidth-2*Margin-labelWidth)/float64(len(columns.Names)), 104)
	span := tileWidth * float64(len(columns.Names))
	var c Canvas
	c.Text(Margin+labelWidth+span/2, 12, columns.Label, Font{Size: 11, Tone: Muted, Anchor: Middle, MaxWidth: span})
	c.Text(Margin, top-9, rows.Label, Font{Size: 11, Tone: Muted, MaxWidth: labelWidth - 10})
	for i, name := range columns.Names {
		c.Text(Margin+labelWidth+tileWidth*(float64(i)+0.5), top-9, name, Font{Size: 12, Bold: true, Anchor: Middle, MaxWidth: tileWidth - 6})
	}
	var said []string
	strongest := strongestGain(tiles)
	for r, row := range tiles[:min(len(tiles), len(rows.Names))] {
		y := top + tileHeight*float64(r)
		c.Text(Margin, y+tileHeight/2+4, rows.Names[r], Font{Size: 12, Bold: true, MaxWidth: labelWidth - 10})
		for i, tile := range row[:min(len(row), len(columns.Names))] {
			drawTile(&c, Margin+labelWidth+tileWidth*float64(i), y, tileWidth-3, tileHeight-3, tile, strongest)
			if tile.Text != "" {
				said = append(said, rows.Names[r]+" with "+columns.Names[i]+": "+tile.Text+" "+tile.Detail)
			}
		}
	}
	return c.Figure(frame, strings.Join(said, "; "), 2*Margin+labelWidth+span, top+tileHeight*float64(len(rows.Names))+4)
}

// strongestGain is at least a few percent, so that a map of noise stays pale.
func strongestGain(tiles [][]Tile) float64 {
	strongest := 5.0
	for _, row := range tiles {
		for _, tile := range row {
			if known(tile.Gain) {
				strongest = max(strongest, math.Abs(*tile.Gain))
			}
		}
	}
	return strongest
}

func drawTile(c *Canvas, x, y, width, height float64, tile Tile, strongest float64) {
	c.Shade(x, y, width, height)
	if known(tile.Gain) {
		color := "#2B95D6"
		if *tile.Gain < 0 {
			color = "#E0701A"
		}
		// At most .6 opaque: the text above must stay readable on white and on black.
		c.printf(`<rect x="%s" y="%s" width="%s" height="%s" rx="4" fill="%s" fill-opacity="%.2f"/>`,
			num(x), num(y), num(width), num(height), color, 0.6*(math.Abs(*tile.Gain)/strongest))
	}
	if tile.Marked {
		c.printf(`<rect x="%s" y="%s" width="%s" height="%s" rx="4" fill="none" stroke="currentColor" stroke-width="1.5"/>`,
			num(x), num(y), num(width), num(height))
	}
	if tile.Text == "" {
		c.Text(x+width/2, y+height/2+4, "not run", Font{Size: 11, Tone: Muted, Anchor: Middle})
		return
	}
	c.Text(x+width/2, y+19, tile.Text, Font{Size: 13, Bold: true, Anchor: Middle, MaxWidth: width - 6})
	c.Text(x+width/2, y+34, tile.Detail, Font{Size: 11, Anchor: Middle, MaxWidth: width - 6})
}
