package post

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit/staged"
)

// history holds a clear result, without noise: 50.3 to 82.2 tok/s on summarization (+63.4%), 50.2 to 42.1 held out
// (-16.1%), and a TTFT of 200 ms. Beside it are an inconclusive result, a diagnostic run and a retracted one.
var history = sync.OnceValue(func() map[string]analysis.Results {
	sharp := staged.Lookup()
	sharp.Noise, sharp.Change = 0, func(run *record.Run) { run.Identity.Devices[0].PowerCapW = new(90.0) }
	alone := func(name string, rate float64, change func(*record.Run)) staged.Script {
		return staged.Script{Name: name, Waves: 1, Arms: []staged.Arm{{Name: "only", Rates: [3]float64{rate, rate, rate}}}, Change: change}
	}
	all := map[string]analysis.Results{}
	for name, script := range map[string]staged.Script{
		"CLEAR": sharp,
		"ONCE":  {Name: "once", Waves: 1, Arms: []staged.Arm{{Name: "a", Rates: [3]float64{120, 120, 120}}, {Name: "b", Rates: [3]float64{124.8, 124.8, 124.8}}}},
		"WARM":  alone("warm", 1245.5, func(run *record.Run) { run.Requests[0].CachedTokens = new(200) }),
		"GONE":  alone("gone", 176, func(run *record.Run) { run.Curation.Retracted = "filler prompt" }),
	} {
		results := script.Stage().Results()
		all[name], all[results.Experiments[0].ID] = results, results
		for _, run := range results.Runs {
			all[run.ID] = analysis.Results{Runs: []analysis.Summary{run}}
		}
	}
	return all
})

func resolve(id string) (analysis.Results, error) {
	if results, ok := history()[id]; ok {
		return results, nil
	}
	return analysis.Results{}, &fault.Input{Problem: "no such ID", NotFound: true}
}

// withIDs puts the IDs of history in place of their names.
func withIDs(markdown string) string {
	for _, name := range []string{"CLEAR", "ONCE", "WARM", "GONE"} {
		results := history()[name]
		markdown = strings.NewReplacer(name+"1", results.Runs[0].ID, name+"2", lo.LastOrEmpty(results.Runs).ID, name, results.Experiments[0].ID).Replace(markdown)
	}
	return markdown
}

func check(t *testing.T, markdown string) Report {
	t.Helper()
	report, err := Check("post.md", withIDs(markdown), resolve)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestFigures(t *testing.T) {
	const cites = "\n\n[a](assay:CLEAR) [b](assay:ONCE) [c](assay:WARM1) [d](assay:GONE1)\n"
	for markdown, want := range map[string]string{
		"On summarization it reached 82.2 tok/s, or 82 tokens per second, not 82.3 t/s or 83tok/s.": "82.2 tok/s sourced; 82 tok/s sourced; 82.3 tok/s no-source; 83 tok/s no-source",
		"Summarization went from 50.3 to **82.2** tok/s, never 50.6–82.2&nbsp;tok/s.":               "50.3 tok/s sourced; 82.2 tok/s sourced; 50.6 tok/s no-source; 82.2 tok/s sourced",
		"# Summarization, prose\nWe saw 50.3, 49.8 and 77.7 tok/s; at depth 512, 82,2 tok/s.":       "50.3 tok/s sourced; 49.8 tok/s sourced; 77.7 tok/s no-source; 82,2 tok/s sourced",
		"TTFT is 200 ms, which is 0.20 s, or .2 seconds, but not 2 s.":                              "200 ms sourced; 0.20 s sourced; .2 s sourced; 2 s no-source",
		"It is 63% faster on held-out work, or 16% slower on held-out work.":                        "63% no-source; 16% sourced",
		"It is 28% faster, and 16.1% slower held out: −16%.":                                        "28% sourced; 16.1% sourced; −16% sourced",
		"It is 16% faster, +16%, or slower by 63 percent.":                                          "16% no-source; +16% no-source; 63% no-source",
		"A 90 W cap, then a 120-watt one.":                                                          "90 W sourced; 120 W no-source",
		"It ran 99 tok/s under a 120 W cap (setting).":                                              "99 tok/s no-source; 120 W setting",
		"They got 201.8 to 210 tok/s (external: their blog), we 138 tok/s.":                         "201.8 tok/s external; 210 tok/s external; 138 tok/s no-source",
		"TTFT is 0% faster.":                                                        "0% sourced",
		"It ran 99 tok/s (on an external GPU).":                                     "99 tok/s no-source",
		"At 120 W<!-- assay: setting --> it ran 66 tok/s.":                          "120 W setting; 66 tok/s sourced",
		"<!-- assay: external -->\n- 7 tok/s\n- 8 tok/s\n\nOurs: 9 tok/s":           "7 tok/s external; 8 tok/s external; 9 tok/s no-source",
		"It went from 120 to 124.8 tok/s, 4% faster.":                               "120 tok/s sourced; 124.8 tok/s sourced; 4% inconclusive",
		"It is 4% faster (inconclusive). So it is 4% faster.":                       "4% admitted; 4% inconclusive",
		"It is 9% faster (inconclusive).":                                           "9% no-source",
		"A record of 1,245.5 tok/s, or 1.2k tok/s!":                                 "1,245.5 tok/s diagnostic; 1.2k tok/s diagnostic",
		"We had 176 tok/s (inconclusive). We withdrew 176 tok/s (retracted).":       "176 tok/s retracted; 176 tok/s admitted",
		"With a 95% interval. It suits 95% of users.":                               "95% setting; 95% no-source",
		"Four B70s, two 3090s, Q8_0s, 120 Wh, 5 sets, `99 tok/s`\n\n```\n9 ms\n```": "",
		"<p width=\"100%\">Raw <b>77</b> tok/s</p>":                                 "77 tok/s no-source",
		"![We reach 500 tok/s](chart.png)":                                          "500 tok/s no-source",
		"---\ntags: [5 W]\nsummary: >\n  Now 500 tok/s\n---\n# 66 tok/s":            "500 tok/s no-source; 66 tok/s sourced",

		"| arm | decode (tok/s) | run(s) | theirs, tok/s (external) |\n|-|-|-|-|\n| x | 66.0 | 6 | 201.8 |\n| y | 99.9 | 6 | none |": "66.0 tok/s sourced; 201.8 tok/s external; 99.9 tok/s no-source",
		"| what | before | after | n |\n|-|-|-|-|\n| summarization, tok/s | 50.3 | 88.8 | 6 |":                                       "50.3 tok/s sourced; 88.8 tok/s no-source",
		"| change | verdict |\n|-|-|\n| +4.0% | inconclusive |\n| +4.0% | better |":                                                  "+4.0% admitted; +4.0% inconclusive",
	} {
		report := check(t, markdown+cites)
		got := strings.Join(lo.Map(report.Figures, func(f Finding, _ int) string { return f.Text + " " + string(f.Status) }), "; ")
		if got != want {
			t.Errorf("%q\n got %s\nwant %s\n%s", markdown, got, want, report)
		}
	}
}

func TestCitations(t *testing.T) {
	for markdown, passes := range map[string]bool{
		"[66.0 tok/s](http://localhost/experiments/CLEAR)":             true,
		"66.0 tok/s[^1]\n\n[^1]: Experiment `CLEAR`.":                  true,
		"66.0 tok/s[^CLEAR]\n\n[^CLEAR]: Six waves.":                   true,
		"66.0 tok/s [here][x]\n\n[x]: runs/CLEAR2.zip":                 true,
		"66.0 tok/s [`CLEAR2`](bundle.zip)":                            true,
		"66.0 tok/s <assay:CLEAR>":                                     true,
		`66.0 tok/s <a href="#CLEAR">here</a>`:                         true,
		"[63% faster on summarization](/compare?a=CLEAR1&b=CLEAR2)":    false, // one launch a side
		"[63% faster on summarization](#CLEAR1,CLEAR2) (inconclusive)": true,
		"66.0 tok/s in CLEAR":                                          false,
		"66.0 tok/s [here](assay:CLEAR1)":                              false, // the control's run
		"28% faster [here](assay:CLEAR2)":                              false, // a run alone has no change
		"66.0 tok/s\n\n```\n[here](assay:CLEAR)\n```":                  false,
		"No figure, but [a dead link](assay:r-000000000000)":           false,
		"No figure at all.":                                            false,
	} {
		if report := check(t, markdown); report.OK() != passes {
			t.Errorf("%q passes: %v\n%s", markdown, report.OK(), report)
		}
	}
}

func TestAChanceMatchDoesNotHideAWeakSource(t *testing.T) {
	// Both runs have a TTFT of 200 ms.
	report := check(t, "[200 ms](assay:WARM1) and [200 ms](assay:CLEAR1)")
	if got := []Status{report.Figures[0].Status, report.Figures[1].Status}; !cmp.Equal(got, []Status{Diagnostic, Sourced}) {
		t.Errorf("statuses %v", got)
	}
}

func TestAPostMayQuoteWhatAResultSaysOfItself(t *testing.T) {
	script := staged.Lookup()
	script.Change = func(run *record.Run) { run.Requests[0].Stated = &record.TextFacts{Overlap: new(0.77)} }
	results := script.Stage().Results()
	limits := strings.Join(limitTexts(results.Runs[0].Limits), "\n\n")
	markdown := fmt.Sprintf("%s [Source](#%s)\n\n%s\n\nIt is 77%% faster.", results.Experiments[0].Sentence, results.Experiments[0].ID, limits)
	report, err := Check("post.md", markdown, func(string) (analysis.Results, error) { return results, nil })
	if err != nil || len(report.Figures) < 5 || len(report.Problems) != 1 || report.Problems[0].Text != "77%" {
		t.Errorf("%v\n%s", err, report)
	}
}

func TestProblemsAreListedByLine(t *testing.T) {
	report := check(t, "---\r\ntitle: Faster\r\n---\r\n# Results[^1]\r\n\r\nIt reached\r\n84.0\r\ntok/s on summarization, and is\r\n16% faster held out.\r\n\r\n"+
		"> Once [176 tok/s](#GONE1), [too](#r-000000000000).\r\n\r\n[^1]: CLEAR\r\n")
	want := withIDs(`post.md:7: 84.0 tok/s: no source: the nearest that fits is 82.2 tok/s, lookup's decode_tok_s on summarization in CLEAR
post.md:9: 16%: no source: -16.1% is lookup's change in decode_tok_s on held-out work in CLEAR, but the direction differs
post.md:11: r-000000000000: nothing with this ID is in history, or in a bundle beside the post
post.md:11: 176 tok/s: it is the median decode_tok_s on development work in GONE1, but run GONE1 was retracted (filler prompt); drop it, or write (retracted) after it
Figures: 3 (0 sourced, 0 admitted as weak, 0 settings, 0 someone else's). Results cited: 2. Problems: 4.
Cite a result with a link or footnote that holds its ID, or write (setting) or (external) after the figure.
`)
	if diff := cmp.Diff(want, report.String()); diff != "" {
		t.Error(diff)
	}
}

func TestWhatEndsACheck(t *testing.T) {
	broken := errors.New("the database is damaged")
	if _, err := Check("post.md", withIDs("[x](#CLEAR)"), func(string) (analysis.Results, error) { return analysis.Results{}, broken }); !errors.Is(err, broken) {
		t.Errorf("a failing history gave %v", err)
	}
	for _, refused := range []string{" \n", strings.Repeat("a\n", MaxBytes), strings.Repeat("[", 100_000)} {
		if _, err := Check("post.md", refused, resolve); len(fault.Inputs(err)) != 1 {
			t.Errorf("a post of %d bytes gave %v", len(refused), err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(withIDs("---\nsummary: 5 W\n---\n# 1,2–3.5k tok/s[^a] (setting). −4% slower\n\n| ms | b |\n|-|-|\n| 1 to 2 | <b>3 s</b> |\n\n[^a]: CLEAR"))
	f.Add("<!-- assay: external -->\n\n<div>\n5 %\n</div>\n\n..5 s 1\u202f000\u202fms &#10; \xff")
	f.Add("An empty footnote.[^a]\n\n[^a]:")
	f.Add("<div>&#10;&#10;5 %")
	f.Fuzz(func(t *testing.T, markdown string) {
		report, err := Check("post.md", markdown, resolve)
		if err != nil {
			return
		}
		lines := 1 + strings.Count(markdown, "\n") + strings.Count(markdown, "\r")
		for _, figure := range report.Figures {
			if figure.Line < 1 || figure.Line > lines || figure.Status == Sourced && len(report.Citations) == 0 {
				t.Errorf("%+v in a post of %d lines", figure, lines)
			}
		}
	})
}
