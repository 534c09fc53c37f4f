package present

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

const lossesAbout = "Lost tokens are those that a turn read although its cache could have kept them. " +
	"Their time is their share of the turn's reading, in the mean launch."

// waiting charges the avoidable wait to its causes, and offers to test the fix.
func (r Result) waiting() doc.Block {
	waits := analysis.Waits(r.Runs)
	var list doc.List
	for _, w := range waits {
		for _, loss := range w.Losses {
			arm := lo.Ternary(len(waits) > 1, w.Arm+": ", "")
			cost := fmt.Sprintf("%s%s ms, %s (%s).", arm, format.Number(&loss.Ms), format.Count(loss.Tokens, "token"), loss.Cause)
			list = append(list, paragraph(bold(cost), words(" %s %s", w.Explain(loss), loss.Advice())))
		}
	}
	if list == nil {
		return nil
	}
	return doc.Titled("Why it waits", lossesAbout, list, r.proveOffer(waits[0]))
}

func (r Result) proveOffer(control analysis.Waiting) doc.Block {
	first := r.Runs[0]
	loss, fixable := control.Fixable(first.Identity.Engine.Attached)
	// An experiment of several arms has its own candidates.
	alone := lo.EveryBy(r.Runs, func(one run) bool { return one.Arm == first.Arm && one.Experiment == first.Experiment })
	if !fixable || !alone || first.Origin != nil {
		return nil
	}
	return doc.Actions{{
		Label: "Prove the fix (" + loss.Fix.Name() + ")", Icon: "compare",
		Post: "/experiments/" + url.PathEscape(first.Experiment) + "/prove", Command: "assay prove " + first.Experiment,
	}}
}

var turnLayers = []chart.Layer{{Name: "kept", Color: "#8B929C"}, {Name: "read again", Color: faultColor}, {Name: "new", Color: "#0072B2"}}

// turnChart draws each turn's prompt of an arm's first launch, in the order of sending.
func (l launches) turnChart(index int, notes []chart.Note) chart.Figure {
	type request = analysis.RequestResult
	whole := slices.MaxFunc(l.runs, func(a, b run) int { return cmp.Compare(a.Answered, b.Answered) })
	turns := lo.Filter(whole.Requests, func(one request, _ int) bool {
		return one.TurnResult != nil && one.PromptTokens != nil && one.CachedTokens != nil
	})
	frame := chart.Frame{
		Name: fmt.Sprint("turns-", index+1), Title: "Each turn's prompt", Notes: notes,
		Subtitle: dotted(l.name, "one launch, in the order of sending"),
	}
	const mostTurns = 240
	if len(turns) > mostTurns {
		frame.Subtitle += fmt.Sprintf("; the last %d of %d turns", mostTurns, len(turns))
		turns = turns[len(turns)-mostTurns:]
	}
	stacks := lo.Map(turns, func(one request, _ int) chart.Stack {
		kept, lost := *one.CachedTokens, lo.FromPtr(one.LostTokens)
		name := fmt.Sprintf("%s, turn %d: waited %s ms", one.Conversation, one.Turn, format.Number(one.TTFTMs))
		if one.Cause != nil {
			name += fmt.Sprintf(", and lost %d tokens (%s)", lost, *one.Cause)
		}
		values := []float64{float64(kept), float64(lost), float64(max(*one.PromptTokens-kept-lost, 0))}
		return chart.Stack{Label: strconv.Itoa(one.Turn), Name: name, Values: values}
	})
	return chart.Stacks(frame, chart.Axis{Label: "turn of its conversation"}, chart.Axis{Label: "tokens"}, turnLayers, stacks)
}
