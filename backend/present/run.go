package present

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// The places in a run's document that its page fills.
const (
	ContentsSlot doc.Slot = "contents"
	TimelineSlot doc.Slot = "timeline"
	PagerSlot    doc.Slot = "pager"
)

// Run is one launch. Only its Summary is needed; a page knows the rest.
type Run struct {
	analysis.Summary
	// Color is its arm's place in the plan.
	Color int
	// Listed is the requests to list, in place of the first few.
	Listed []analysis.RequestResult
	// Figures are the charts that take its raw events.
	Figures        []chart.Figure
	Log, Placement string
}

// Document lays the run out. More follows its own figures.
func (r Run) Document(more ...doc.Block) doc.Document {
	launch := "wave " + strconv.Itoa(r.Wave)
	if r.Imported != nil {
		launch = ""
	}
	about := dotted(launch, analysis.LaneOf(r.Lane).Label, Setup(r.Summary), when(r.Started))
	blocks := []doc.Block{
		paragraph(doc.Join(" · ", armLabel(r.Color, r.Arm), RunMarks(r.Summary), muted(about))),
		ContentsSlot,
	}
	log := doc.Section{Title: "Engine log", Anchor: "log", Blocks: []doc.Block{doc.Verbatim(r.Log)}}
	blocks = slices.Concat(blocks, r.notices(), r.results(), r.parity(), more, []doc.Block{
		doc.Grid{r.limits(), doc.Detail{gateSection(r.Gates)}},
		TimelineSlot,
		doc.Charts(append(RunFigures(r.Summary, r.Color), r.Figures...)),
		doc.Detail{r.costs(), r.requests(), r.canaries(), r.identity(), log},
	})
	return doc.Document{Title: cmp.Or(r.Name, r.ID), ID: r.ID, Blocks: blocks}
}

func (r Run) notices() []doc.Block {
	var blocks []doc.Block
	if r.Status == analysis.Running {
		blocks = append(blocks, notice(doc.Info, doc.Words("This run is still going, so its numbers will change. "),
			linked("Watch it live.", "/live")))
	}
	if reason := r.Curation.Retracted; reason != "" {
		blocks = append(blocks, notice(doc.Bad, bold("Retracted:"), words(" %s", reason)))
	}
	if reason := r.Curation.Negative; reason != "" {
		blocks = append(blocks, notice(doc.Info, bold("Closed as a negative result:"), words(" %s", reason)))
	}
	blocks = append(blocks, facts("Note", r.Curation.Note))
	return append(blocks, failures([]run{r.Summary})...)
}

func (r Run) results() []doc.Block {
	var blocks []doc.Block
	if r.Imported != nil {
		blocks = append(blocks, importedSection(r.Summary))
	} else {
		blocks = append(blocks, card(headline(sentenceOf(r.Summary)), spelledLimitLine(Facts(r.Summary), r.Limits)))
	}
	if r.Answered == 0 || r.Imported != nil && len(r.Requests) == 0 {
		return blocks
	}
	// A figure over unlike levels would describe none of them.
	if len(r.Levels) <= 1 {
		blocks = append(blocks, doc.Detail{doc.Titled("Results",
			"Geometric means over the development workloads. p10 is the tenth percentile of the requests, "+
				"and balanced the median of the workloads' medians.", r.stats())})
	}
	workloads := doc.Titled("Workloads", figuresAbout, Result{Outcome: alone(r.Summary)}.figureTable())
	own := RunSections(r.Summary)
	if len(own) == 0 {
		return append(blocks, workloads)
	}
	blocks = append(blocks, Result{Runs: []run{r.Summary}}.waiting())
	for _, section := range own {
		blocks = append(blocks, doc.Titled(section.Title, section.About, section.Table))
	}
	if len(r.Workloads) > 1 && len(r.Levels) <= 1 {
		blocks = append(blocks, doc.Detail{workloads})
	}
	return blocks
}

func (r Run) stats() doc.Stats {
	named := func(name string, value *float64) string {
		if value == nil {
			return ""
		}
		return name + " " + format.Number(value)
	}
	var stats doc.Stats
	for _, metric := range lo.Without(runMetrics(r.Summary), analysis.JoulesPerToken) { // energy is among the costs
		values := r.Metrics[metric]
		stat := metricStat(metric, values.Value)
		if values.N > 1 {
			stat.More = doc.Words(dotted(named("median", values.Median), named("p10", values.P10), named("mean", values.Mean),
				named("balanced", values.Balanced), named("held out", r.HeldOut[metric].Value)))
		}
		stats = append(stats, stat)
	}
	return stats
}

func metricStat(metric analysis.Metric, value *float64) doc.Stat {
	label, unit, meaning := analysis.Explain(metric)
	return figureStat(label, value, unit, meaning)
}

func importedSection(r run) doc.Section {
	const large = 4
	imported := r.Imported
	var stats doc.Stats
	for _, figure := range lo.Slice(imported.Figures, 0, large) {
		one := figureStat(figure.Name, figure.Value, figure.Unit, "")
		one.More = muted(figure.Definition)
		if figure.StdDev != nil {
			one.More = doc.Join(" ", words("± %s standard deviation.", format.Number(figure.StdDev)), one.More)
		}
		stats = append(stats, one)
	}
	blocks := []doc.Block{stats, spelledLimitLine(Facts(r), r.Limits)}
	for _, caveat := range imported.Caveats {
		blocks = append(blocks, doc.Detail{notice(doc.Warn, doc.Words(caveat))})
	}
	requests := ""
	if imported.Completed != nil || imported.Failed != nil {
		requests = count(imported.Completed) + " completed, " + count(imported.Failed) + " failed"
	}
	rest := lo.Drop(imported.Figures, large)
	blocks = append(blocks, doc.Detail{facts("Requests", requests, "Settings", settings(imported.Settings))},
		folded(format.Count(len(rest), "more figure"), figureTable(rest)))
	return doc.Titled("As "+strings.TrimSpace(imported.Tool+" "+imported.Version)+" measured it",
		dotted(imported.Test, "These follow that tool's definitions, and are never ranked with Assay's."), blocks...)
}

func (r Run) limits() doc.Block {
	if r.Value() == nil && r.Answered > 0 && r.Imported == nil { // the usual limits say why it is unknown
		return doc.Titled(LimitsTitle, "", LimitList(r.Limits))
	}
	return LimitSection(r.Limits)
}

func gateSection(gates []analysis.Gate) doc.Section {
	return doc.Titled("Gates", "A run is valid, and may be quoted, only when it passes all these checks.",
		tabulate(gates,
			textColumn("Gate", func(g analysis.Gate) doc.Text { return doc.Words(g.Name) }),
			textColumn("Result", func(g analysis.Gate) doc.Text { return Badge(g.Result) }),
			textColumn("Why", func(g analysis.Gate) doc.Text { return said(g.Reason) })))
}

func (r Run) costs() doc.Block {
	if r.Imported != nil || len(r.Requests) == 0 {
		return nil
	}
	timed, loaded := "The engine gave no timings.", "From the launch until the engine was healthy."
	if r.EngineDecodeTokS != nil {
		timed = "Its own timing of the whole answer; Assay measured " + format.Number(r.Metrics[analysis.DecodeFull].Median) + "."
	}
	if r.Identity.Engine.Attached {
		loaded = "Assay attached to a running server."
	}
	ceiling := figureStat("Share of the ceiling (estimate)", nil, "",
		"It needs a decode rate, the device's memory bandwidth and the model's active bytes.")
	if c := r.Ceiling; c != nil {
		ceiling = figureStat(ceiling.Label, &c.SharePct, "%",
			"Memory bandwidth allows about "+withUnit(&c.TokS, "tok/s")+" for this model's active bytes, without speculation.")
	}
	t := lo.FromPtr(r.Telemetry)
	return doc.Grid{
		doc.Titled("Engine and ceiling", "", doc.Stats{
			figureStat("Decode, by the engine's clock", r.EngineDecodeTokS, "tok/s", timed), ceiling,
			figureStat("Load time", r.LoadMs, "ms", loaded),
			figureStat("First request's TTFT", r.FirstTTFTMs, "ms", "Before any warm-up."),
		}),
		doc.Titled("Energy and memory", t.PowerScope, doc.Stats{
			r.sensed("power_w", metricStat(analysis.JoulesPerToken, t.JoulesPerToken)),
			r.sensed("power_w", figureStat("Mean power", t.MeanPowerW, "W",
				"Over the timed requests; the peak was "+withUnit(t.PeakPowerW, "W")+".")),
			r.sensed("memory_used_bytes", figureStat("Peak memory", gibibytes(t.PeakMemoryBytes), "GiB",
				"The engine's own where the system tells, else the whole device's.")),
			r.sensed("temperature_c",
				figureStat("Peak temperature", t.PeakTemperatureC, "°C", "The highest during the timed requests.")),
		}),
	}
}

// sensed says why a figure from telemetry is unknown, if it is.
func (r Run) sensed(reading string, figure doc.Stat) doc.Stat {
	if figure.Value.String() != format.Unknown {
		return figure
	}
	figure.Note = "No sensor of the run's devices gave it."
	if r.Telemetry == nil {
		figure.Note = "This run has no telemetry."
	}
	for _, device := range r.Identity.Devices {
		if reason := device.Unknown[reading]; reason != "" {
			figure.Note = device.Name + ": " + reason
			break
		}
	}
	return figure
}

func gibibytes(bytes *uint64) *float64 {
	if bytes == nil {
		return nil
	}
	return new(float64(*bytes) / (1 << 30))
}

// alone is a launch as an experiment of its own.
func alone(r run) findings.Outcome {
	plan := record.Plan{Name: r.Name, Workload: r.Workload}
	return findings.Judge(record.Experiment{ID: r.Experiment, Plan: plan}, []run{r})
}

func sentenceOf(r run) string { return alone(r).Sentence }
