package present

import (
	"fmt"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/format"
)

// LaneFigures draws the charts of one run's lane, in the colour of the arm at that index.
func LaneFigures(run analysis.Summary, arm int) []chart.Figure {
	frame := chart.Frame{Subtitle: run.Name + " · " + run.Arm, Notes: Notes(run.Limits)}
	only := []launches{{color: chart.ArmColor(arm), runs: []analysis.Summary{run}}}
	switch analysis.LaneOf(run.Lane).Axis {
	case analysis.ByTime:
		return soakFigures(frame, only)
	case analysis.ByDepth, analysis.ByLoad:
		return levelFigures(frame, run.Lane, only)
	default:
		return drawn(append([]chart.Figure{workloadBars(frame, run, chart.ArmColor(arm))}, levelFigures(frame, run.Lane, only)...))
	}
}

func workloadBars(frame chart.Frame, run analysis.Summary, color string) chart.Figure {
	spec := analysis.HeadlineOf(run.Lane).Spec()
	frame.Name, frame.Title = "workloads", spec.Label+" by workload, "+spec.Unit
	frame.Subtitle += " · a bar is the median"
	if spec.TotalBy == nil {
		frame.Subtitle += ", a dot one request"
	}
	var development, heldOut []chart.BarRow
	for _, workload := range run.Workloads {
		median := workload.Metrics[spec.Name].Median
		row := chart.BarRow{Group: "Development", Label: workload.Name, Text: format.Number(median), Bar: chart.Bar{Value: median, Color: color}}
		for _, request := range run.Requests {
			if request.Workload == workload.Name && request.HeldOut == workload.HeldOut && spec.TotalBy == nil {
				row.Dots = append(row.Dots, chart.Values(request.Value(spec.Name))...)
			}
		}
		if workload.HeldOut {
			row.Group = "Held out"
			heldOut = append(heldOut, row)
		} else {
			development = append(development, row)
		}
	}
	return chart.Bars(frame, append(development, heldOut...))
}

// TokenFigure draws tokens against time for the timed requests; of very many, an even sample.
func TokenFigure(run record.Run, limits []analysis.Limit, arm int) chart.Figure {
	const most = 48
	requests := timed(run)
	frame := chart.Frame{Name: "tokens", Title: "Tokens against time", Notes: Notes(limits),
		Subtitle: run.Name + " · " + run.Arm + " · one line for each request"}
	stride := max((len(requests)+most-1)/most, 1)
	if stride > 1 {
		frame.Subtitle = fmt.Sprintf("%s · %s · one request in every %d, of %d", run.Name, run.Arm, stride, len(requests))
	}
	var series []chart.Series
	for i := 0; i < len(requests); i += stride {
		series = append(series, tokenCurve(requests[i], chart.ArmColor(arm)))
	}
	return chart.Lines(frame, chart.Axis{Label: "seconds since the request was sent"}, chart.Axis{Label: "tokens"}, series)
}

func timed(run record.Run) []*record.Request {
	var requests []*record.Request
	for i := range run.Requests {
		if request := &run.Requests[i]; request.Phase == record.Timed && len(request.Chunks) > 0 {
			requests = append(requests, request)
		}
	}
	return requests
}

func tokenCurve(request *record.Request, color string) chart.Series {
	curve := chart.Series{Name: "development", Color: color, Shape: chart.Trace}
	switch {
	case request.Error != "":
		curve.Name, curve.Color, curve.Dash = "failed", faultColor, chart.Dotted
	case request.Prompt.HeldOut:
		curve.Name, curve.Dash = "held out", chart.Dashed
	}
	// Where the engine gave only a total, it is spread evenly over the chunks.
	perChunk := 1.0
	if request.Counting == record.CountedInTotal && request.OutputTokens != nil {
		perChunk = float64(*request.OutputTokens) / float64(len(request.Chunks))
	}
	tokens := 0.0
	for _, chunk := range request.Chunks {
		tokens += float64(chunk.Tokens) * perChunk
		curve.Points = append(curve.Points, chart.Point{X: (chunk.At - request.Sent).Seconds(), Y: new(tokens)})
	}
	return curve
}

// InterTokenFigure is the histogram of the time between tokens, over the timed requests that succeeded.
func InterTokenFigure(run record.Run, limits []analysis.Limit, arm int) chart.Figure {
	var gaps []float64
	for _, request := range timed(run) {
		if request.Error == "" {
			gaps = append(gaps, analysis.InterTokenMs(*request)...)
		}
	}
	frame := chart.Frame{Name: "inter-token", Title: "Time between tokens", Subtitle: run.Name + " · " + run.Arm, Notes: Notes(limits)}
	return chart.Histogram(frame, chart.Axis{Label: "ms"}, chart.Axis{Label: "count"}, chart.ArmColor(arm), gaps)
}
