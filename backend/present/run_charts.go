package present

import (
	"cmp"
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
		return drawn(append([]chart.Figure{workloadBars(frame, run, chart.ArmColor(arm))},
			levelFigures(frame, run.Lane, only)...))
	}
}

func workloadBars(frame chart.Frame, run analysis.Summary, color string) chart.Figure {
	spec := cmp.Or(run.Headline, analysis.HeadlineOf(run.Lane)).Spec()
	frame.Name, frame.Title = "workloads", spec.Label+" by workload, "+spec.Unit
	frame.Subtitle += " · a bar is the geometric mean"
	if spec.TotalBy == nil {
		frame.Subtitle += ", a dot one request"
	}
	var development, heldOut []chart.BarRow
	dots := map[bool]map[string][]float64{false: {}, true: {}} // by whether they are held out
	for _, request := range run.Requests {
		if scope := dots[request.HeldOut]; spec.TotalBy == nil {
			scope[request.Workload] = append(scope[request.Workload], chart.Values(request.Value(spec.Name))...)
		}
	}
	for _, workload := range run.Workloads {
		value := workload.Metrics[spec.Name].Value
		row := chart.BarRow{Group: "Development", Label: workload.Name, Text: format.Number(value),
			Bar: chart.Bar{Value: value, Color: color}}
		row.Dots = dots[workload.HeldOut][workload.Name]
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
func TokenFigure(run analysis.Summary, events record.Events, arm int) chart.Figure {
	const most = 48
	strideFor := func(requests int) int { return max((requests+most-1)/most, 1) }
	sample := func(stride int) (series []chart.Series, requests int) {
		for request := range events.Requests {
			if !hasTimedTokens(request) {
				continue
			}
			if requests%stride == 0 && len(series) < most {
				series = append(series, tokenCurve(&request, chart.ArmColor(arm)))
			}
			requests++
		}
		return series, requests
	}
	// Nearly always each timed request has tokens, and one pass will do.
	stride := strideFor(len(run.Requests))
	series, requests := sample(stride)
	if strideFor(requests) != stride {
		stride = strideFor(requests)
		series, _ = sample(stride)
	}
	frame := chart.Frame{Name: "tokens", Title: "Tokens against time", Notes: Notes(run.Limits),
		Subtitle: run.Name + " · " + run.Arm + " · one line for each request"}
	if stride > 1 {
		frame.Subtitle = fmt.Sprintf("%s · %s · one request in every %d, of %d", run.Name, run.Arm, stride, requests)
	}
	return chart.Lines(frame, chart.Axis{Label: "seconds since the request was sent"}, chart.Axis{Label: "tokens"}, series)
}

func hasTimedTokens(request record.Request) bool {
	return request.Phase == record.Timed && len(request.Chunks) > 0
}

func tokenCurve(request *record.Request, color string) chart.Series {
	curve := chart.Series{Name: "development", Color: color, Shape: chart.Trace}
	switch {
	case request.Error != "":
		curve.Name, curve.Color, curve.Dash = "failed", faultColor, chart.Dotted
	case request.Prompt.HeldOut:
		curve.Name, curve.Dash = "held out", chart.Dashed
	}
	for at, tokens := range analysis.Arrivals(*request) {
		curve.Points = append(curve.Points, chart.Point{X: (at - request.Sent).Seconds(), Y: &tokens})
	}
	return curve
}

// InterTokenFigure is the histogram of the time between tokens, over the timed requests that succeeded.
func InterTokenFigure(run analysis.Summary, events record.Events, arm int) chart.Figure {
	gaps := chart.Counts{}
	for request := range events.Requests {
		if hasTimedTokens(request) && request.Error == "" {
			for _, gap := range analysis.InterTokenMs(request) {
				gaps.Add(gap)
			}
		}
	}
	frame := chart.Frame{Name: "inter-token", Title: "Time between tokens", Subtitle: run.Name + " · " + run.Arm,
		Notes: Notes(run.Limits)}
	return gaps.Histogram(frame, chart.Axis{Label: "ms"}, chart.Axis{Label: "count"}, chart.ArmColor(arm))
}
