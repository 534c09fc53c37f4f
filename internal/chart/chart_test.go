package chart

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"
)

// shape is an element of a parsed SVG.
type shape struct {
	name  string
	attrs map[string]string
}

func (s shape) number(t *testing.T, attr string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(strings.TrimSuffix(s.attrs[attr], "%"), 64)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// parse fails on SVG that is not well formed, or that a strict content security policy would spoil.
func parse(t *testing.T, svg string) (shapes []shape, text string) {
	t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(svg))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return shapes, text
		}
		if err != nil {
			t.Fatalf("%v in:\n%s", err, svg)
		}
		switch token := token.(type) {
		case xml.CharData:
			text += string(token) + " "
		case xml.StartElement:
			s := shape{token.Name.Local, map[string]string{}}
			for _, attr := range token.Attr {
				name := attr.Name.Local
				s.attrs[name] = attr.Value
				if name == "style" || strings.HasPrefix(name, "on") || name != "aria-label" && (strings.Contains(attr.Value, "NaN") || strings.Contains(attr.Value, "Inf")) {
					t.Fatalf("<%s> has %s=%q", s.name, name, attr.Value)
				}
			}
			if s.name == "script" || s.name == "style" {
				t.Fatalf("a <%s> in:\n%s", s.name, svg)
			}
			shapes = append(shapes, s)
		}
	}
}

func where(t *testing.T, svg, name, attr, value string) (found []shape) {
	t.Helper()
	shapes, _ := parse(t, svg)
	for _, s := range shapes {
		if s.name == name && s.attrs[attr] == value {
			found = append(found, s)
		}
	}
	return found
}

func TestBarsStartAtZeroAndUnknownHasNoBar(t *testing.T) {
	bar := func(v *float64) BarRow { return BarRow{Label: "w", Bar: Bar{Value: v, Color: "red"}} }
	bars := where(t, Bars(Frame{}, []BarRow{bar(new(100.0)), bar(nil), bar(new(80.0))}).SVG(), "rect", "fill", "red")
	if len(bars) != 2 || bars[0].attrs["x"] != bars[1].attrs["x"] {
		t.Fatalf("want two bars from one line, got %v", bars)
	}
	if ratio := bars[1].number(t, "width") / bars[0].number(t, "width"); math.Abs(ratio-0.8) > 0.002 {
		t.Errorf("80 is drawn as %.3f of 100", ratio)
	}
}

func TestForestPutsEachChangeOnItsSideOfZero(t *testing.T) {
	row := func(color string, low, value, high float64, settled bool) ForestRow {
		return ForestRow{Interval: Interval{Low: &low, Value: &value, High: &high, Color: color, Settled: settled}}
	}
	svg := Forest(Frame{}, []ForestRow{row("green", 60, 63, 66, true), row("red", -18, -16, -14, true), row("grey", -900, 1, 4000, false)}).SVG()
	var zero float64
	for _, line := range where(t, svg, "line", "stroke-opacity", "") {
		if line.attrs["stroke"] == "currentColor" {
			zero = line.number(t, "x1")
		}
	}
	gain, loss := where(t, svg, "circle", "fill", "green")[0].number(t, "cx"), where(t, svg, "circle", "fill", "red")[0].number(t, "cx")
	if ratio := (gain - zero) / (zero - loss); math.Abs(ratio-63.0/16) > 0.05 || gain-loss < 80 {
		t.Errorf("+63%% at %v and -16%% at %v around zero at %v", gain, loss, zero)
	}
	if hollow := where(t, svg, "circle", "stroke", "grey"); hollow[0].attrs["fill"] == "grey" {
		t.Error("an inconclusive change has a filled marker")
	}
	if len(where(t, svg, "path", "d", "M5-4L0 0l5 4"))+len(where(t, svg, "path", "d", "M-5-4L0 0l-5 4")) != 2 {
		t.Error("an interval that is cut short lacks its arrows")
	}
}

func TestAnUnknownValueBreaksTheLine(t *testing.T) {
	points := []Point{{X: 512, Y: new(9.0)}, {X: 1024, Y: new(8.0)}, {X: 2048}, {X: 32768, Y: new(5.0)}}
	svg := Lines(Frame{}, Axis{Doubling: true}, Axis{}, []Series{{Color: "red", Points: points}}).SVG()
	if path := where(t, svg, "path", "stroke", "red")[0].attrs["d"]; strings.Count(path, "M") != 2 || strings.Count(path, "L") != 1 {
		t.Errorf("path %q", path)
	}
	if _, text := parse(t, svg); !strings.Contains(text, "at 2K: unknown") || !strings.Contains(text, "32K") {
		t.Errorf("text %q", text)
	}
	if !Lines(Frame{}, Axis{}, Axis{}, []Series{{Points: []Point{{X: 1}}}}).Empty() {
		t.Error("a chart without one known value is drawn")
	}
}

func TestHistogramOwnsUpToItsTail(t *testing.T) {
	values := []float64{5000}
	for i := range 999 {
		values = append(values, 10+float64(i%5))
	}
	svg := counted(values...).Histogram(Frame{}, Axis{}, Axis{}, "red").SVG()
	if bars := where(t, svg, "rect", "fill", "red"); len(bars) != 6 {
		t.Errorf("%d bars for five values and a stall", len(bars))
	}
	if _, text := parse(t, svg); !strings.Contains(text, "includes 1 beyond the axis, up to 5000") {
		t.Errorf("text %q", text)
	}
}

func TestASavedFigurePrintsItsLimits(t *testing.T) {
	figure := Bars(Frame{Notes: []Note{{Code: "decode-only", Text: "It is not throughput."}}}, []BarRow{{Bar: Bar{Value: new(1.0)}}})
	if _, text := parse(t, figure.SVG()); !strings.Contains(text, "It is not throughput.") || len(where(t, figure.SVG(), "g", "display", "none")) > 0 {
		t.Errorf("the file hides its limit: %q", text)
	}
	file, inline := where(t, figure.SVG(), "svg", "class", "chart")[0], where(t, figure.Inline(), "svg", "class", "chart")[0]
	if _, text := parse(t, figure.Inline()); !strings.Contains(text, "Limits: decode-only") || inline.attrs["data-full-height"] != file.attrs["height"] {
		t.Errorf("inline, the figure has %q and %v", text, inline.attrs)
	}
}

func FuzzAnyTextAndNumberGivesSoundSVG(f *testing.F) {
	f.Add(`</text><script>alert(1)</script>" onload="x`, 1.0, 2.0)
	f.Add("\x00\x1b[31m\xff\uffff 長い名前 "+strings.Repeat("w", 500), math.NaN(), math.Inf(1))
	f.Add("", 0.0, 0.0)
	f.Add("a b", -1.7e308, 1.7e308)
	f.Add("a", 5e-324, 1e18)
	f.Fuzz(func(t *testing.T, text string, a, b float64) {
		frame, axis := Frame{Title: text, Subtitle: text, Notes: []Note{{Code: text, Text: text}}}, Axis{Label: text}
		named := Axis{Names: []string{text, text}}
		series := []Series{{Name: text, Points: []Point{{X: a, Y: &b, Low: &a, High: &b}, {X: b, Y: &a}}}}
		for _, figure := range []Figure{
			Bars(frame, []BarRow{{text, text, text, Bar{Value: &a, Dots: []float64{a, b}, Reference: &b}}}),
			Forest(frame, []ForestRow{{Label: text, Text: text, Interval: Interval{Value: &a, Low: &b, High: &a}}}),
			Lines(frame, axis, axis, series),
			Lines(frame, Axis{Doubling: true}, axis, series),
			Lines(frame, named, Axis{Fitted: true}, series),
			counted(a, b).Histogram(frame, axis, axis, "red"),
			HeatMap(frame, named, named, [][]Tile{{{Gain: &a, Text: text, Detail: text}, {}}, {{Gain: &b}}}),
		} {
			parse(t, figure.SVG())
			parse(t, figure.Inline())
		}
	})
}

func counted(values ...float64) Counts {
	counts := Counts{}
	for _, value := range values {
		counts.Add(value)
	}
	return counts
}
