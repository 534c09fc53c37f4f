package present

import (
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
)

const faultColor = "#D55E00"

func soakFigures(frame chart.Frame, arms []launches) []chart.Figure {
	const gib = 1 << 30
	across, seconds := soakAxis(arms)
	var rates, memory []chart.Series
	for _, arm := range arms {
		var faults []chart.Point
		for _, run := range arm.runs {
			rate := chart.Series{Name: arm.name, Color: arm.color}
			held := rate
			for _, window := range lo.FromPtr(run.Soak).Windows {
				x := window.AtS / seconds
				// A stretch of held-out work alone has no rate; only a fault breaks the line.
				if window.DecodeTokS != nil || window.Faults > 0 {
					rate.Points = append(rate.Points, chart.Point{X: x, Y: window.DecodeTokS})
				}
				held.Points = append(held.Points, chart.Point{X: x, Y: scaled(window.MemoryBytes, gib)})
				if window.Faults > 0 {
					faults = append(faults, chart.Point{X: x})
				}
			}
			if soak := lo.FromPtr(run.Soak); run.Status == analysis.Failed && soak.Faults == 0 {
				faults = append(faults, chart.Point{X: lo.LastOrEmpty(soak.Windows).AtS / seconds}) // the engine itself ended
			}
			rates, memory = append(rates, rate), append(memory, held)
		}
		rates, memory = append(rates, arm.faults(faults)...), append(memory, arm.faults(faults)...)
	}
	frame.Name, frame.Title = "soak-decode", "Decode rate through the soak, on development work"
	drift := chart.Lines(frame, across, chart.Axis{Label: "tok/s"}, rates)
	frame.Name, frame.Title = "soak-memory", "Memory through the soak"
	return drawn([]chart.Figure{drift, chart.Lines(frame, across, chart.Axis{Label: "GiB"}, memory)})
}

// cycleFigures draws a soak of load cycles, where each launch is one point.
func cycleFigures(frame chart.Frame, arms []Arm) []chart.Figure {
	frame.Subtitle = "One point for each launch"
	figures := soakFigures(frame, lo.Map(arms, func(arm Arm, _ int) launches {
		return launches{arm.Name, arm.color(), []analysis.Summary{{Soak: arm.Soak}}}
	}))
	for i := range figures {
		figures[i].Name += "-cycles"
		figures[i].Title += ", from launch to launch"
	}
	return figures
}

// soakAxis picks the unit of time, and gives its length in seconds.
func soakAxis(arms []launches) (chart.Axis, float64) {
	longest := 0.0
	for _, run := range lo.FlatMap(arms, func(arm launches, _ int) []analysis.Summary { return arm.runs }) {
		longest = max(longest, lo.LastOrEmpty(lo.FromPtr(run.Soak).Windows).AtS)
	}
	switch {
	case longest > 3*3600:
		return chart.Axis{Label: "hours"}, 3600
	case longest > 3*60:
		return chart.Axis{Label: "minutes"}, 60
	default:
		return chart.Axis{Label: "seconds"}, 1
	}
}

func scaled(v *float64, unit float64) *float64 {
	if v == nil {
		return nil
	}
	return new(*v / unit)
}
