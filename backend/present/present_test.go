package present

import (
	"encoding/xml"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
	"assay/internal/testkit/staged"
)

func judged(script staged.Script) (findings.Outcome, []analysis.Summary) {
	results := script.Stage().Results()
	return results.Experiments[0], results.Runs
}

// onPage is a script's result as its page has it.
func onPage(script staged.Script) Result {
	result := NewResult(judged(script))
	result.Page = &url.URL{Path: "/experiments/e-1"}
	return result
}

func chartsOf(blocks ...doc.Block) []chart.Figure {
	var figures []chart.Figure
	doc.Map(doc.Filled(blocks...), func(block doc.Block) doc.Block {
		if charts, ok := block.(doc.Charts); ok {
			figures = append(figures, charts...)
		}
		return block
	})
	return figures
}

// inEveryMedium draws a result's one document as a terminal, as Markdown and as HTML do.
func inEveryMedium(result Result) []string {
	document := result.Document()
	return []string{doc.Terminal{Verbose: true}.Document(document), document.Markdown(), document.HTML()}
}

func TestEveryMediumHasTheSameFindings(t *testing.T) {
	result := onPage(staged.Lookup())
	for _, text := range inEveryMedium(result) {
		holds(t, text, "Drop lookup", "all held-out", "summarization")
		for _, c := range result.Comparisons {
			holds(t, text, format.Number(c.ControlValue), format.Number(c.CandidateValue), format.Change(c.ChangePct))
		}
	}
	if result.Document().HTML() != onPage(staged.Lookup()).Document().HTML() {
		t.Error("the same runs gave other bytes")
	}
	pictures := chartsOf(result.findings()...)
	drawnAs(t, pictures, "comparison")
	holds(t, pictures[0].SVG(), "Drop lookup", "▼ -16.", "▲ +63.")
}

func TestOnlyAnArmThatIsKeptIsGreen(t *testing.T) {
	script := staged.Lookup()
	dropped := onPage(script).Document().HTML()
	holds(t, dropped, `class="bad strong">-16.`, `class="strong">+63.`)
	lacks(t, dropped, `class="good strong"`, `class="badge good">better`)

	script.Arms[1] = staged.Arm{Name: "50% slower", Rates: [3]float64{60, 60, 60}}
	holds(t, onPage(script).Document().HTML(), `class="good strong">keep`, `class="badge good">better`)
}

func TestNoVerdictShowsWhileOneIsWithheld(t *testing.T) {
	experiment := staged.Lookup().Stage()
	experiment.State, experiment.Runs = record.Interrupted, experiment.Runs[:10]
	results := experiment.Results()
	for _, text := range inEveryMedium(NewResult(results.Experiments[0], results.Runs)) {
		holds(t, text, "No verdict before the last wave", "summarization", "82.")
		lacks(t, text, "+63.", "-16.")
	}
}

// drawnAs checks that the figures are well formed and have these names. With
// ASSAY_SCREENSHOTS set to a folder, it saves them there.
func drawnAs(t *testing.T, figures []chart.Figure, names ...string) {
	t.Helper()
	if diff := cmp.Diff(names, lo.Map(figures, func(f chart.Figure, _ int) string { return f.Name })); diff != "" {
		t.Fatal(diff)
	}
	for _, figure := range figures {
		if err := xml.Unmarshal([]byte(figure.SVG()), new(struct{})); err != nil {
			t.Errorf("%s: %v", figure.Name, err)
		}
		holds(t, figure.SVG(), "What these numbers do not establish", "Holds for suite staged")
		if folder := os.Getenv("ASSAY_SCREENSHOTS"); folder != "" {
			if err := os.WriteFile(filepath.Join(folder, t.Name()+"-"+figure.Name+".svg"), []byte(figure.SVG()), 0o600); err != nil {
				t.Error(err)
			}
		}
	}
}

func holds(t *testing.T, svg string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(svg, text) {
			t.Errorf("the figure lacks %q", text)
		}
	}
}

func TestALimitOfTheWholeStandsOnceAndARowsOwnOnItsRow(t *testing.T) {
	script := staged.Lookup()
	script.Change = func(run *record.Run) {
		if request := &run.Requests[0]; run.Arm == "lookup" {
			request.Stated = &record.TextFacts{Overlap: new(0.8)}
			request.Engine = record.EngineTimings{Drafted: new(100), Accepted: new(71)}
			run.Identity.Model.Quantization = "Q4_0"
		}
		for i := range run.Requests {
			run.Requests[i].CachedTokens = nil
		}
	}
	text := printed(script.Stage().Results(), true)
	if n := strings.Count(text, "cache-unknown"); n != 1 {
		t.Errorf("a limit of every row stands %d times in:\n%s", n, text)
	}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "Decode ") && strings.Contains(line, "overlap") != strings.Contains(line, "summarization") {
			t.Errorf("only summarization repeats its input: %s", line)
		}
	}
	holds(t, onPage(script).Document().HTML(), "overlap 80%", "Drafts accepted", "71%", "Not the same quantization: lookup has Q4_0, plain has Q8_0.")
}

func sweep(axes ...string) staged.Script {
	script := staged.Script{Name: "Sweep", Waves: 4, Noise: 0.004, Arms: []staged.Arm{{Name: "control", Rates: [3]float64{50, 50, 50}}}}
	for i, batch := range []string{"1024", "128", "256", "512"} {
		for j, flash := range axes {
			rate := []float64{56, 44, 50, 53}[i] + 2*float64(j)
			// The held-out rates run the other way, and must not decide who leads.
			script.Arms = append(script.Arms, staged.Arm{Name: "-ub " + batch + " -fa " + flash, Rates: [3]float64{rate, rate, 100 - rate},
				Swept: map[string]string{"-ub": batch, "-fa": flash}})
		}
	}
	return script
}

func TestASweepOfTwoAxesIsAHeatMap(t *testing.T) {
	script := sweep("off", "on")
	script.Arms = script.Arms[:len(script.Arms)-1]
	result := onPage(script)
	figures := chartsOf(result.ranking(), result.sweepCharts())
	drawnAs(t, figures, "ranking", "sweep")
	holds(t, figures[1].SVG(), "off with 128: 4", "not run", "drop")

	names := func(arms []Arm) []string { return lo.Map(arms, func(a Arm, _ int) string { return a.Name }) }
	ranked := result.Ranked()
	if diff := cmp.Diff([]string{"control", ranked[0].Candidate, ranked[1].Candidate, ranked[6].Candidate}, names(result.Leading())); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"control", "-ub 128 -fa on"}, names(result.Leading("-ub 128 -fa on", "no such"))); diff != "" {
		t.Error(diff)
	}
}

func TestASweepOfOneAxisIsALineInOrder(t *testing.T) {
	figures := chartsOf(onPage(sweep("on")).sweepCharts())
	drawnAs(t, figures, "sweep")
	if svg := figures[0].SVG(); strings.Index(svg, ">128<") > strings.Index(svg, ">1024<") || !strings.Contains(svg, ">128<") {
		t.Error("the axis is not in numeric order")
	}
}

func TestTheLadderIsDrawnAgainstDepth(t *testing.T) {
	script := staged.Lookup()
	script.Lane, script.Levels = record.LongContext, []record.Level{{Depth: 512, Concurrency: 1}, {Depth: 4096, Concurrency: 1}, {Depth: 32768, Concurrency: 1}}
	result := onPage(script)
	runs := result.Runs
	drawnAs(t, chartsOf(result.levelCharts()), "prefill-1", "decode-1", "ttft-1")
	holds(t, strings.Join(laneSVGs(runs[0]), ""), "at 32K: 200", "Decode against depth")

	text := printed(script.Stage().Results(), false)
	if !regexp.MustCompile(`Decode +depth 32768 +41.\d tok/s .* better`).MatchString(text) {
		t.Errorf("the deepest row is not in:\n%s", text)
	}
	lacks(t, text, "all development") // a ladder's depths are never one figure
	if prompts, _ := Prompts(result.Leading(), runs, Filter{Scope: analysis.Development, Level: "depth 4096"}); len(prompts) != 2 || len(prompts[0].Answers[1]) != 6 {
		t.Errorf("%d prompts at depth 4096", len(prompts))
	}
}

func TestUsersAndArrivalRatesGetChartsOfTheirOwn(t *testing.T) {
	script := staged.Lookup()
	script.Lane, script.Levels = record.Concurrency, []record.Level{{Concurrency: 1}, {Concurrency: 8}, {Concurrency: 64}, {ArrivalRate: 0.5}}
	figures := chartsOf(onPage(script).levelCharts())
	drawnAs(t, figures, "aggregate-1", "per-user-1", "ttft-1", "inter-token-1", "aggregate-2", "per-user-2", "ttft-2", "inter-token-2")
	holds(t, figures[2].SVG(), "lookup p99", "against concurrency")
	holds(t, figures[4].SVG(), "against arrivals a second")
}

func TestASoakShowsDriftFaultsAndMemory(t *testing.T) {
	_, runs := judged(staged.Lookup())
	run := runs[0]
	run.Lane, run.Soak = record.Soak, &analysis.SoakSummary{}
	for hour := range 10 {
		run.Soak.Windows = append(run.Soak.Windows, analysis.SoakWindow{
			AtS: 3600 * float64(hour), DecodeTokS: new(50 - float64(hour)), MemoryBytes: new(float64(20+hour) * (1 << 30)), Faults: hour / 9})
	}
	figures := LaneFigures(run, 1)
	drawnAs(t, figures, "soak-decode", "soak-memory")
	holds(t, figures[0].SVG(), "hours", "at 9: 41", "faults")
	holds(t, figures[1].SVG(), "at 9: 29 GiB")
}

func TestARunsOwnCharts(t *testing.T) {
	run := staged.Lookup().Stage().Runs[1]
	summary := analysis.Summarize(run)
	figures := append(LaneFigures(summary, 1), TokenFigure(summary, run.Events(), 1), InterTokenFigure(summary, run.Events(), 1))
	drawnAs(t, figures, "workloads", "tokens", "inter-token")
	holds(t, TokenFigure(summary, run.Events(), chart.NoArm).SVG(), "at 0.2: 1,", ": 110.", "held out")
	holds(t, figures[2].SVG(), "327 values") // 109 gaps in each of three answers; the canary's are left out
	if TokenFigure(analysis.Summary{}, record.Run{}.Events(), chart.NoArm).SVG() != "" || len(laneSVGs(analysis.Summary{})) > 0 || len(chartsOf(Result{}.findings()...)) > 0 {
		t.Error("something is drawn of nothing")
	}
}

func TestTheRecordOverTime(t *testing.T) {
	_, runs := judged(staged.Lookup())
	figure := RecordFigure(staged.Ledger(runs)[0], time.UTC)
	drawnAs(t, []chart.Figure{figure}, "record")
	holds(t, figure.SVG(), "record at 2 Mar 2026, 09:00: 50", "repeats of the record", "controls")
}

func laneSVGs(run analysis.Summary) []string {
	return lo.Map(LaneFigures(run, chart.NoArm), func(f chart.Figure, _ int) string { return f.SVG() })
}

func TestTheTokenChartDrawsTheArrivalsThatWereMeasured(t *testing.T) {
	// The engine counted only a total, and the second chunk's text is many tokens long.
	request := record.Request{
		Phase: record.Timed, Counting: record.CountedInTotal, OutputTokens: new(12), Finish: "length",
		Chunks: []record.Chunk{{At: time.Second, Tokens: 1}, {At: 2 * time.Second, Tokens: 1}, {At: 3 * time.Second, Tokens: 1}},
		Tally:  &record.Tally{ChunkBytes: []int{4, 40, 4}},
	}
	got := lo.Map(tokenCurve(&request, "").Points, func(p chart.Point, _ int) float64 { return math.Round(*p.Y) })
	if diff := cmp.Diff([]float64{1, 11, 12}, got); diff != "" {
		t.Error(diff)
	}
}
