package present

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/testkit/staged"
)

func judged(script staged.Script) (analysis.Outcome, []analysis.Summary) {
	results := script.Stage().Results()
	return results.Experiments[0], results.Runs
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

func TestHeldOutWorkHasItsOwnBlock(t *testing.T) {
	outcome, runs := judged(staged.Lookup())
	b := BuildView(outcome, View{})
	var rows []string
	for _, block := range b.Blocks {
		for _, row := range block.Rows {
			cell := row.Cells[1]
			rows = append(rows, fmt.Sprintf("%s/%s %.0f %.0f %s, %d dots", block.Title, row.Workload, *row.Cells[0].Value, *cell.Value, cell.Verdict(), len(cell.Launches)))
		}
	}
	if diff := cmp.Diff([]string{
		"Development/ 50 64 better, 6 dots", "Development/summarization 50 82 better, 6 dots", "Development/prose 50 50 equivalent, 6 dots",
		"Held out/ 50 42 worse, 6 dots", "Held out/explanation 50 42 worse, 6 dots",
	}, rows); diff != "" {
		t.Error(diff)
	}
	drawnAs(t, Figures(outcome, runs), "comparison-decode_tok_s")
	holds(t, Figure(b).SVG(), "16% slower on held-out work", "▼ -16.", "▲ +63.")
	if again, _ := judged(staged.Lookup()); Figure(BuildView(again, View{})).SVG() != Figure(b).SVG() {
		t.Error("the same runs gave other bytes")
	}
}

func TestNoVerdictShowsWhileOneIsWithheld(t *testing.T) {
	outcome, runs := judged(staged.Lookup())
	outcome.Sentence, outcome.Withheld = "", "No verdict before the last wave."
	b := BuildView(outcome, View{Runs: runs})
	cell := b.Blocks[0].Rows[1].Cells[1]
	if b.Judged || strings.Contains(Figure(b).SVG(), "worse") || math.Abs(*cell.Value-82.2) > 1 || len(cell.Launches) != 6 {
		t.Errorf("judged %v, with the cell %+v", b.Judged, cell)
	}
}

func TestARowCarriesItsOwnLimitsAndAcceptance(t *testing.T) {
	script := staged.Lookup()
	script.Change = func(run *record.Run) {
		if request := &run.Requests[0]; run.Arm == "lookup" {
			request.Stated = &record.TextFacts{Overlap: new(0.8)}
			request.Engine = record.EngineTimings{Drafted: new(100), Accepted: new(71)}
			run.Identity.Model.Quantization = "Q4_0"
		}
	}
	outcome, _ := judged(script)
	b := BuildView(outcome, View{})
	summarization, prose := b.Blocks[0].Rows[1], b.Blocks[0].Rows[2]
	if summarization.Codes() != "overlap" || prose.Codes() != "" {
		t.Errorf("summarization has the limits %q, prose %q", summarization.Codes(), prose.Codes())
	}
	if development, heldOut := b.Blocks[0].Rows[0].Codes(), b.Blocks[1].Rows[0].Codes(); !strings.Contains(development, "overlap") || strings.Contains(heldOut, "overlap") {
		t.Errorf("development work has the limits %q, held-out work %q", development, heldOut)
	}
	holds(t, Figure(b).SVG(), "overlap 0–80%", "drafts accepted 71%", "Not the same quantization: lookup has Q4_0, plain has Q8_0.")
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
	outcome, runs := judged(script)
	figures := Figures(outcome, runs)
	drawnAs(t, figures, "comparison-decode_tok_s", "sweep", "ranking")
	holds(t, figures[1].SVG(), "off with 128: 4", "not run")

	names := func(b Board) []string { return lo.Map(b.Arms, func(a Arm, _ int) string { return a.Name }) }
	if diff := cmp.Diff([]string{"control", "-ub 1024 -fa on", "-ub 1024 -fa off", "-ub 128 -fa off"}, names(BuildView(outcome, View{}))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"control", "-ub 128 -fa on"}, names(BuildView(outcome, View{Arms: []string{"-ub 128 -fa on", "no such"}}))); diff != "" {
		t.Error(diff)
	}
}

func TestASweepOfOneAxisIsALineInOrder(t *testing.T) {
	outcome, _ := judged(sweep("on"))
	figures := SweepFigures(outcome, analysis.Decode)
	drawnAs(t, figures, "sweep", "ranking")
	if svg := figures[0].SVG(); strings.Index(svg, ">128<") > strings.Index(svg, ">1024<") || !strings.Contains(svg, ">128<") {
		t.Error("the axis is not in numeric order")
	}
}

func TestTheLadderIsDrawnAgainstDepth(t *testing.T) {
	script := staged.Lookup()
	script.Lane, script.Levels = record.LongContext, []record.Level{{Depth: 512, Concurrency: 1}, {Depth: 4096, Concurrency: 1}, {Depth: 32768, Concurrency: 1}}
	outcome, runs := judged(script)
	drawnAs(t, Figures(outcome, runs), "comparison-prefill_tok_s", "prefill-1", "decode-1", "ttft-1")
	holds(t, strings.Join(laneSVGs(runs[0]), ""), "at 32K: 200", "Decode against depth")

	b := BuildView(outcome, View{Metric: analysis.Decode})
	if deepest := b.Blocks[1].Rows[2]; deepest.Label != "depth 32768" || math.Abs(*deepest.Cells[0].Value-50/1.2) > 0.5 || deepest.Cells[1].Verdict() != analysis.Better {
		t.Errorf("the deepest row is %+v", deepest)
	}
	if prompts, _ := Prompts(b, runs, Filter{Scope: analysis.Development, Level: "depth 4096"}); len(prompts) != 2 || len(prompts[0].Answers[1]) != 6 {
		t.Errorf("%d prompts at depth 4096", len(prompts))
	}
}

func TestUsersAndArrivalRatesGetChartsOfTheirOwn(t *testing.T) {
	script := staged.Lookup()
	script.Lane, script.Levels = record.Concurrency, []record.Level{{Concurrency: 1}, {Concurrency: 8}, {Concurrency: 64}, {ArrivalRate: 0.5}}
	outcome, runs := judged(script)
	figures := LevelFigures(outcome, View{Runs: runs})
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
	figures := append(LaneFigures(summary, 1), TokenFigure(run, summary.Limits, 1), InterTokenFigure(run, summary.Limits, 1))
	drawnAs(t, figures, "workloads", "tokens", "inter-token")
	holds(t, TokenFigure(run, summary.Limits, chart.NoArm).SVG(), "at 0.2: 1,", ": 110.", "held out")
	holds(t, figures[2].SVG(), "327 values") // 109 gaps in each of three answers; the canary's are left out
	if TokenFigure(record.Run{}, nil, chart.NoArm).SVG() != "" || len(laneSVGs(analysis.Summary{})) > 0 || Figure(BuildView(analysis.Outcome{}, View{})).SVG() != "" {
		t.Error("something is drawn of nothing")
	}
}

func TestTheRecordOverTime(t *testing.T) {
	_, runs := judged(staged.Lookup())
	figure := RecordFigure(analysis.Ledger(runs)[0], time.UTC)
	drawnAs(t, []chart.Figure{figure}, "record")
	holds(t, figure.SVG(), "record at 2 Mar 2026, 09:00: 50", "repeats of the record", "controls")
}

func laneSVGs(run analysis.Summary) []string {
	return lo.Map(LaneFigures(run, chart.NoArm), func(f chart.Figure, _ int) string { return f.SVG() })
}
