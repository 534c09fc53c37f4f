package present

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/doc"
	"assay/internal/format"
)

// listedRequests bounds the table of requests where no page was asked for; JSON has them all.
const listedRequests = 40

// requestMetrics are those that every request has.
var requestMetrics = analysis.MetricsWhere(func(m analysis.MetricSpec) bool { return m.Always && m.Of != nil })

func requestPage(runID string, seq int) string {
	return fmt.Sprintf("/runs/%s/requests/%d", url.PathEscape(runID), seq)
}

// requests lists those that were asked for, or else the first, and failed ones in preference.
func (r Run) requests() doc.Block {
	type request = analysis.RequestResult
	if len(r.Requests) == 0 {
		return nil
	}
	about := format.Count(r.Answered, "timed request") + " answered"
	if r.FailedRequests > 0 {
		about += fmt.Sprintf(", %d failed", r.FailedRequests)
	}
	listed := r.Listed
	if listed == nil {
		listed = r.Requests
	}
	if r.Listed == nil && len(listed) > listedRequests {
		failed, answered := lo.FilterReject(listed, func(one request, _ int) bool { return one.Error != nil })
		listed = append(failed, answered...)[:listedRequests]
		about += fmt.Sprintf(". These are %d; --json lists them all", listedRequests)
	}
	columns := []column[request]{
		textColumn("Prompt", func(one request) doc.Text { return linked(one.ID, requestPage(r.ID, one.Seq)) }),
		textColumn("Workload", func(one request) doc.Text {
			work := said(workloadName(one.Workload, one.HeldOut))
			if len(r.Levels) > 1 {
				return doc.Join(" ", work, muted(analysis.LevelLabel(one.Level)))
			}
			return work
		}),
		numberColumn("Tokens", "in / cached / out", func(one request) doc.Text {
			return words("%s / %s / %s", count(one.PromptTokens), count(one.CachedTokens), count(one.OutputTokens))
		}),
		numberColumn("Lost", "", func(one request) doc.Text {
			if one.TurnResult == nil {
				return nil
			}
			return append(bad(one.Cause != nil, count(one.LostTokens)), aside(string(lo.FromPtr(one.Cause)))...)
		}),
	}
	for _, metric := range requestMetrics {
		spec := metric.Spec()
		columns = append(columns, numberColumn(spec.Label, spec.Unit, func(one request) doc.Text {
			return number(one.Value(metric))
		}))
	}
	columns = append(columns,
		numberColumn("Engine's decode", "tok/s", func(one request) doc.Text { return optional(one.EngineDecodeTokS) }),
		textColumn("Ending", ending))
	section := doc.Titled("Requests", about+".", tabulate(listed, columns...), PagerSlot)
	section.Anchor = "requests"
	return section
}

func ending(request analysis.RequestResult) doc.Text {
	text := muted(request.Finish)
	if request.Aborted {
		text = muted("cancelled")
	} else if request.Error != nil {
		text = bad(true, lo.Ellipsis(format.Plain(*request.Error), 300))
	}
	switch {
	case request.Correct == nil:
		return text
	case *request.Correct:
		return doc.Join(" ", text, Tag(doc.Good, "right answer"))
	}
	return doc.Join(" ", text, Tag(doc.Bad, "wrong answer"))
}

func (r Run) canaries() doc.Section {
	texts := lo.Map(r.Canaries, func(canary analysis.RequestResult, _ int) doc.Text {
		result := lo.Ternary(lo.FromPtr(canary.Correct), "passed", "failed")
		if canary.Aborted {
			result = "cancelled"
		}
		return doc.Join(" ", linked(canary.ID, requestPage(r.ID, canary.Seq)), Badge(result))
	})
	return doc.Titled("Canaries", "Prompts with known answers, sent after the timed ones.",
		paragraph(doc.Join(" · ", texts...)))
}

// Request lays out one request of the run: what was sent, what came back, and when.
func (r Run) Request(request record.Request) doc.Document {
	result := analysis.Measure(request)
	stats := lo.Map(requestMetrics, func(metric analysis.Metric, _ int) doc.Stat {
		return metricStat(metric, result.Value(metric))
	})
	work := dotted(string(request.Phase), workloadName(request.Prompt.Workload, request.Prompt.HeldOut))
	return doc.Document{Title: cmp.Or(request.Prompt.ID, fmt.Sprint("Request ", request.Seq)), Blocks: []doc.Block{
		paragraph(doc.Join(" ", linked(cmp.Or(r.Name, r.ID), r.ID), armLabel(r.Color, r.Arm), RunMarks(r.Summary),
			muted(work+" ·"), ending(result))),
		doc.Titled("This request", "One request is not a result: quote the run.",
			doc.Stats(stats), LimitLine("", r.Limits), requestFacts(request, result)),
		doc.Grid{doc.Titled("Sent", "", sent(request.Prompt)...), doc.Titled("Answered", "", answered(request)...)},
	}}
}

func requestFacts(request record.Request, result analysis.RequestResult) doc.Facts {
	level, speculation, engine := "", "", request.Engine
	if request.Level.Depth > 0 || request.Level.ArrivalRate > 0 || request.Level.Concurrency > 1 {
		level = analysis.LevelLabel(request.Level)
	}
	if engine.Drafted != nil {
		speculation = fmt.Sprintf("%s accepted of %d drafted", count(engine.Accepted), *engine.Drafted)
	}
	return append(facts(
		"Tokens", fmt.Sprintf("%s in, %s cached, %s out, in %s", count(result.PromptTokens), count(result.CachedTokens),
			count(result.OutputTokens), format.Count(len(request.Chunks), "chunk")),
		"Level", level,
		"The engine's timings", dotted(ifKnown(engine.QueueMs, "ms queued"), ifKnown(engine.PromptMs, "ms for the prompt"),
			ifKnown(engine.DecodeMs, "ms decoding"), ifKnown(result.EngineDecodeTokS, "tok/s by those"),
			ifKnown(engine.ReportedTokS, "tok/s as it prints it")),
		"Speculation", speculation,
		"Overlap with the input", cmp.Or(share(result.Overlap).String(), format.Unknown),
	), hashFact("Output's SHA-256", request.OutputSHA256)...)
}

// MessageText is a message with its tool calls, for reading.
func MessageText(message record.Message) string {
	lines := []string{message.Content}
	for _, call := range message.Calls() {
		lines = append(lines, call.Function.Name+" "+call.Function.Arguments)
	}
	return strings.Join(lo.Compact(lines), "\n")
}

func sent(prompt record.Prompt) []doc.Block {
	blocks := []doc.Block{doc.Titled("tools", "", doc.Verbatim(prompt.Tools))}
	for _, message := range prompt.Messages {
		blocks = append(blocks, doc.Titled(message.Role, "", doc.Verbatim(MessageText(message))))
	}
	if len(prompt.Messages) == 0 {
		blocks = append(blocks, paragraph(muted("The prompt did not come with this run.")))
	}
	return blocks
}

func answered(request record.Request) []doc.Block {
	blocks := []doc.Block{doc.Titled("reasoning", "", doc.Verbatim(request.Reasoning)),
		doc.Titled("output", "", doc.Verbatim(request.Output))}
	if request.Output == "" {
		blocks = append(blocks, paragraph(muted("There is no text: the answer was empty, or did not come with this run.")))
	}
	if expect := request.Prompt.Expect; expect != nil {
		blocks = append(blocks, doc.Titled("expected ("+string(expect.Match)+")", "", doc.Verbatim(expect.Value)))
	}
	return blocks
}
