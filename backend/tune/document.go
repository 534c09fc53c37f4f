package tune

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

func code(text string) doc.Text { return doc.Styled(doc.Code, text) }

func sentence(text string) doc.Paragraph { return doc.Paragraph{Text: doc.Words(text)} }

// Section is the plan of a search.
func (s Space) Section() doc.Section {
	context := fmt.Sprintf("a context of %d tokens", s.ContextTokens)
	if s.Largest != nil {
		context = fmt.Sprintf("the largest context that fits and stays fast, up to %d tokens a slot", s.Largest.Tokens)
	}
	about := []string{
		fmt.Sprintf("It tunes %s, with %s.", s.Purpose.Spec().Aim, context),
		fmt.Sprintf("Of %s, it launches a few near the best so far, and takes at most %d launches.",
			format.Count(s.Combinations(), "combination"), s.MostLaunches()),
		s.Time, "The winner must hold a full context, and beat the engine's defaults on fresh launches.", s.Fit,
	}
	if largest := lo.LastOrEmpty(s.Work.Sizes); largest.Suite.Name != "" {
		heldOut := lo.CountBy(largest.Suite.Prompts, func(p record.Prompt) bool { return p.HeldOut })
		about = append(about, fmt.Sprintf("The work is %s, with %d of its %s held out, at temperature %g.",
			largest.Suite.Name, heldOut, format.Count(len(largest.Suite.Prompts), "prompt"),
			largest.Workload.Sampling.Temperature))
	}
	table := doc.NewTable("Setting", "Values")
	for _, setting := range s.Settings {
		table.Add(doc.Words(setting.Name), code(setting.Choices()))
	}
	return doc.Titled("The plan", "", sentence(strings.Join(lo.Compact(append(about, s.Notes...)), " ")), table)
}

// Section is the plan of a model's tuning, or of a recipe's.
func (c Config) Section() doc.Section {
	if c.Space != nil {
		return c.Space.Section()
	}
	table := doc.NewTable("Candidate", "Arguments")
	for _, arm := range c.Plan.Arms[1:] {
		table.Add(doc.Words(arm.Name), code(format.Command(arm.Engine.Args...)))
	}
	launches := len(c.Plan.Arms) + 1 + 2*fewestWaves*(1+len(c.Plan.Guards))
	about := fmt.Sprintf("It halves these round by round, and confirms the last against %s on fresh launches. "+
		"The budget allows all of them if a launch takes under about %s.",
		c.Plan.Arms[0].Name, format.Seconds(c.Budget.Seconds()/float64(launches)))
	return doc.Titled("The plan", "", sentence(about), table)
}

// ProgressSlot is where the page of a tuning that runs shows how far it is.
const ProgressSlot doc.Slot = "progress"

// Document lays a tuning out, with the results of its confirmation.
func (r Report) Document(confirmation findings.Results) doc.Document {
	document := doc.Document{Title: "Tuning: " + r.Name, ID: r.ID}
	if r.State == record.Running {
		document.Blocks = []doc.Block{ProgressSlot, sentence(r.Allows), r.stages()}
		if r.Space != nil {
			document.Blocks = append(document.Blocks, r.Space.Section())
		}
		return document
	}
	var evidence []doc.Block
	for _, outcome := range confirmation.Experiments {
		evidence = append(evidence, present.NewResult(outcome, nil).Against(outcome.Arms[len(outcome.Arms)-1].Name))
	}
	evidence = append(evidence, r.guards(), r.stages())
	evidence = append(evidence, present.LimitSection(r.Limits))
	if r.Space != nil { // a model's tuning has many stages, and its answer is what to serve with
		evidence = []doc.Block{doc.Folded{Summary: "The confirmation, the stages and the limits", Blocks: evidence}}
	}
	answer := []doc.Block{r.outcome(), r.commands(), r.Context.section(), r.mattered(), r.extent(confirmation)}
	document.Blocks = slices.Concat(answer, evidence)
	return document
}

func (r Report) outcome() doc.Section {
	badge := present.Badge(lo.Ternary(r.Confirmed, "confirmed", "nothing confirmed"))
	spent := format.Seconds(r.SpentS) + " of a budget of " + format.Seconds(r.BudgetS)
	blocks := []doc.Block{
		doc.Paragraph{Text: doc.Join(" ", badge, doc.Styled(doc.Muted, spent))},
		doc.Paragraph{Text: doc.Words(r.Sentence), Headline: true},
	}
	if r.Note != "" {
		blocks = append(blocks, sentence("Note: "+r.Note))
	}
	if r.Space != nil {
		blocks = append(blocks, present.LimitLine("", r.Limits))
	}
	if r.HeldOutUses > 0 {
		uses := "The held-out prompts have been consulted for this model in " + format.Count(r.HeldOutUses,
			"experiment") + "."
		blocks = append(blocks, doc.Detail{doc.Paragraph{Text: doc.Styled(doc.Muted, uses)}})
	}
	if r.Gain != nil {
		confirmation := "/experiments/" + url.PathEscape(r.Gain.Experiment)
		gains := doc.Stats{confirmedChange("Development work", r.Gain), confirmedChange("Held-out work", r.HeldOut)}
		blocks = append(blocks, doc.Detail{gains},
			doc.Actions{{Label: "See the confirmation", Icon: "compare", Link: confirmation}})
	}
	return doc.Titled("", "", blocks...)
}

func confirmedChange(label string, c *findings.Comparison) doc.Stat {
	if c == nil {
		return doc.Stat{Label: label, Value: doc.Words(format.Unknown), Note: "The suite holds none out."}
	}
	note := "There is no interval."
	if c.CILowPct != nil {
		note = fmt.Sprintf("%s: %.4g%% interval %s to %s, over %s.", c.Metric.Spec().Label, 100*c.Confidence,
			format.Change(c.CILowPct), format.Change(c.CIHighPct), format.Count(c.Pairs, "fresh wave"))
	}
	return doc.Stat{Label: label, Value: doc.Words(format.Change(c.ChangePct)), More: present.Badge(c.Verdict), Note: note}
}

// commands is what to run from day to day.
func (r Report) commands() doc.Block {
	var measured, served doc.Block
	if r.Space == nil {
		measured = doc.Titled("The command line", "It starts "+r.Winner+" as it was measured.",
			doc.Snippet{Text: r.Command, Anchor: "tuned-command"})
	}
	if serve := r.Serve; serve != nil {
		what := "The engine's defaults, with its caches on."
		if r.Confirmed {
			what = r.Winner + ", with the engine's caches on."
		}
		served = doc.Titled("What to serve with", what,
			doc.Snippet{Text: serve.Command, Anchor: "serve-command"},
			doc.Folded{Summary: "For llama-swap, or llama-server's router", Blocks: []doc.Block{
				doc.Snippet{Title: "llama-swap", Text: serve.LlamaSwap, Anchor: "serve-swap"},
				doc.Snippet{Title: "llama-server router preset", Text: serve.Preset, Anchor: "serve-preset"},
			}},
			doc.Actions{{Label: "Save as a recipe", Icon: "recipe", Post: "/tune/" + url.PathEscape(r.ID) + "/save"}})
	}
	return doc.Group{served, measured}
}

// mattered is what the search saw of each value. A terminal shows the winner's, and the first few others that mattered.
func (r Report) mattered() doc.Block {
	const most = 5
	table := doc.NewTable("Setting", "Value", "Speed", "Outcome")
	for i, effect := range r.Effects {
		size := doc.Words(effect.Size())
		if effect.LowPct > 0 {
			size[0].Style = doc.Gain
		} else if effect.HighPct < 0 {
			size[0].Style = doc.Loss
		}
		table.Add(doc.Words(effect.Setting), code(effect.Value), size, doc.Said(r.fate(effect)))
		table.Rows[i].Detail = !effect.Chosen && (!effect.Mattered() || i >= most)
	}
	for _, stage := range lo.Ternary(r.Space != nil, r.Stages, nil) {
		for _, arm := range slices.Concat(stage.OutOfMemory, stage.Broken) {
			why := lo.Ternary(slices.Contains(stage.OutOfMemory, arm), "out of memory", "failed")
			table.Add(doc.Words(stage.Name), code(arm), nil, doc.Words(why))
			table.Rows[len(table.Rows)-1].Detail = true
		}
	}
	about := "Each value's speed against its default. These are estimates from the search, not confirmed one by one."
	block := doc.Titled("Which settings mattered", about, table)
	if lo.EveryBy(table.Rows, func(row doc.Row) bool { return row.Detail }) {
		return doc.Detail{block}
	}
	return block
}

func (r Report) fate(effect Effect) string {
	switch {
	case effect.Chosen && !r.Confirmed:
		return "not confirmed"
	case effect.Chosen && effect.LowPct <= 0:
		return "the others need it"
	case effect.Chosen:
		return "kept"
	case effect.Costs != "":
		return "costs " + effect.Costs
	}
	return ""
}

// extent shows where a speculating winner's gain ends: by workload, then by depth and by number of chats.
func (r Report) extent(confirmation findings.Results) doc.Block {
	if !r.Confirmed || !strings.Contains(r.Winner, speculationFlag) {
		return nil
	}
	byWorkload := lo.Filter(confirmation.Comparisons, func(c findings.Comparison, _ int) bool {
		return c.Metric == analysis.Decode && c.Workload != nil && c.ChangePct != nil
	})
	table := doc.NewTable("Work", "Figure", "Change", "Drafts accepted", "Flattered")
	for _, c := range slices.Concat(byWorkload, r.Extent) {
		accepted := "none drafted"
		if c.Acceptance != nil {
			accepted = fmt.Sprintf("%.0f%%", 100**c.Acceptance)
		}
		flattered := lo.Ternary(analysis.HasLimit(c.Limits, analysis.LimitOverlap), "the text repeats its input", "")
		table.Add(doc.Words(strings.TrimSpace(c.Where())), doc.Words(c.Metric.Spec().Label),
			doc.Words(format.Change(c.ChangePct)), doc.Words(accepted), doc.Said(flattered))
		// Those without a gain are the news.
		table.Rows[len(table.Rows)-1].Detail = c.Verdict == findings.Better && c.Level == nil
	}
	about := "Workloads are the confirmation's. Depths and chats have one launch of each arm, so they have no verdict."
	return doc.Titled("Where the gain ends", about, table)
}

var edgeWords = map[Edge]string{
	MemoryEdge: "a larger one does not fit the memory", SpillEdge: "a larger one spills into system memory",
	SlowdownEdge: "a larger one is far slower than its length explains", FailureEdge: "a larger one fails",
	TrainedEdge: "that is the length that the model was trained on",
	BudgetEdge:  "the budget had no time to fill a larger one",
}

// section is speed against context, and what a quantized cache would change.
func (c *Context) section() doc.Block {
	if c == nil {
		return nil
	}
	table := doc.NewTable("Context", "Cache", "Reads, tok/s", "Writes, tok/s", "Edge")
	add := func(step ContextStep, cache string) {
		table.Add(doc.Text{{Text: strconv.Itoa(step.Tokens), Link: step.Experiment}}, doc.Words(cache),
			doc.Words(format.Number(step.PrefillTokS)), doc.Words(format.Number(step.DecodeTokS)),
			doc.Said(string(step.Edge)))
	}
	line := chart.Series{Name: "Writing", Color: chart.ArmColor(0)}
	for _, step := range c.Steps {
		add(step, "as served")
		line.Points = append(line.Points, chart.Point{X: float64(step.Tokens), Y: step.DecodeTokS})
	}
	said := fmt.Sprintf("The largest context is %d tokens: %s.", c.Tokens, edgeWords[c.Edge])
	switch q := c.Quantized; {
	case q == nil:
		said += " A quantized cache was not measured."
	case q.Edge != "":
		add(*q, "q8_0")
		said += fmt.Sprintf(" A q8_0 cache did not hold up at %d.", q.Tokens)
	default:
		add(*q, "q8_0")
		said += fmt.Sprintf(" A q8_0 cache holds %s", lo.Ternary(q.Tokens > c.Tokens, strconv.Itoa(q.Tokens), "no more"))
		if c.QuantizedKLD != nil {
			said += fmt.Sprintf(", at a mean KL divergence of %.2g", *c.QuantizedKLD)
		}
		said += "."
	}
	frame := chart.Frame{Name: "context", Title: "Writing with the context full"}
	tokens, rate := chart.Axis{Label: "Context, in tokens", Doubling: true}, chart.Axis{Label: "tok/s"}
	plot := doc.Folded{Summary: "As a chart", Blocks: []doc.Block{
		doc.Charts{chart.Lines(frame, tokens, rate, []chart.Series{line})},
	}}
	return doc.Titled("Speed against context", "One launch of the defaults for each, filled.", sentence(said), table, plot)
}

func (r Report) guards() doc.Section {
	table := doc.NewTable("Guard", "Result", "Why")
	for _, guard := range r.Guards {
		table.Add(doc.Words(guard.Name), present.Badge(lo.Ternary(guard.Passed, "passed", "failed")),
			doc.Join(" ", doc.Words(guard.Reason), present.LimitLine("", lo.FromPtr(guard.Comparison).Limits).Chips))
	}
	return doc.Titled("Guards", "What the winner must not cost.", table)
}

func (r Report) stages() doc.Section {
	const most = 4
	arms := func(tone doc.Tone, names []string) doc.Text {
		tags := lo.Map(lo.Slice(names, 0, most), func(name string, _ int) doc.Text { return present.Tag(tone, name) })
		if len(names) > most {
			tags = append(tags, doc.Styled(doc.Muted, fmt.Sprintf("%d more", len(names)-most)))
		}
		return doc.Join("; ", tags...)
	}
	table := doc.NewTable("Stage", "Experiment", "Work", "Kept", "Failed", "Out of memory")
	for _, stage := range r.Stages {
		table.Add(doc.Words(stage.Name), doc.Text{{Text: stage.Experiment, Style: doc.Code, Link: stage.Experiment}},
			doc.Words(format.Count(len(stage.Arms), "arm")+", "+format.Count(stage.Waves, "wave")),
			arms(doc.Info, stage.Kept), arms(doc.Bad, stage.Broken), arms(doc.Warn, stage.OutOfMemory))
	}
	return doc.Titled("Stages", "Each is an experiment in history.", table)
}
