package post

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/testkit/staged"
)

// history holds a clear result, without noise: 50.3 to 82.2 tok/s on summarization (+63.4%), 50.2 to 42.1 held out
// (-16.1%), and a TTFT of 200 ms. Beside it are an inconclusive result, a diagnostic run and a retracted one.
var history = sync.OnceValue(func() map[string]findings.Set {
	sharp := staged.Lookup()
	sharp.Noise = 0
	steady := func(name string, rate float64) staged.Arm {
		return staged.Arm{Name: name, Rates: [3]float64{rate, rate, rate}}
	}
	alone := func(name string, rate float64, change func(*record.Run)) staged.Script {
		return staged.Script{Name: name, Waves: 1, Arms: []staged.Arm{steady("only", rate)}, Change: change}
	}
	return lo.MapValues(map[string]staged.Script{
		"CLEAR": sharp,
		"ONCE":  {Name: "once", Waves: 1, Arms: []staged.Arm{steady("a", 120), steady("b", 124.8)}},
		"WARM":  alone("warm", 1645.5, func(run *record.Run) { run.Requests[0].CachedTokens = new(200) }),
		"GONE":  alone("gone", 176, func(run *record.Run) { run.Curation.Retracted = "filler prompt" }),
	}, func(script staged.Script, _ string) findings.Set { return staged.Set(script.Stage()) })
})

func load(id string) (findings.Set, error) {
	for _, set := range history() {
		if len(set.Only(id).Runs) > 0 {
			return set, nil
		}
	}
	return findings.Set{}, &fault.Input{Problem: "no such ID", NotFound: true}
}

// withIDs puts the IDs of history in place of their names: NAME1 is a first run, and NAME2 the last.
func withIDs(markdown string) string {
	for name, set := range history() {
		first, last := set.Runs[0].ID, lo.LastOrEmpty(set.Runs).ID
		markdown = strings.NewReplacer(name+"1", first, name+"2", last, name, set.Experiments[0].ID).Replace(markdown)
	}
	return markdown
}

func check(markdown string) Report { return lo.Must(Check("post.md", withIDs(markdown), load)) }

func link(markdown string) (string, Report) {
	return lo.Must2(Link("post.md", withIDs(markdown), load))
}

func statuses(report Report) string {
	return strings.Join(lo.Map(report.Figures, func(e Entry, _ int) string { return e.Text + " " + string(e.Status) }), "; ")
}

func TestFiguresOnceLinked(t *testing.T) {
	for _, c := range [][2]string{
		{"82.2 tok/s, or 82 tokens per second, not 82.3 t/s or 83tok/s.",
			"82.2 tok/s sourced; 82 tok/s sourced; 82.3 tok/s no-source; 83 tok/s no-source"},
		{"From 50.3 to **82.2** tok/s, never 50.6–82.2&nbsp;tok/s.",
			"50.3 tok/s sourced; 82.2 tok/s sourced; 50.6 tok/s no-source; 82.2 tok/s sourced"},
		{"42.1 and 77.7 tok/s; at depth 512, 82,2 tok/s.", "42.1 tok/s sourced; 77.7 tok/s no-source; 82,2 tok/s sourced"},
		{"16.1% slower: −16%, not +16%.", "16.1% sourced; −16% sourced; +16% no-source"},
		{"1.63x as fast on 2x B70, or 1.19x slower.", "1.63x sourced; 1.19x sourced"},
		{"It ran 999 tok/s under a 120 W cap (setting).", "999 tok/s no-source; 120 W setting"},
		{"They got 201.8 to 210 tok/s (external: their blog), we 138 tok/s.",
			"201.8 tok/s external; 210 tok/s external; 138 tok/s no-source"},
		{"It ran 999 tok/s (on an external GPU).", "999 tok/s no-source"},
		{"At 120 W<!-- assay: setting --> it ran 82 tok/s.", "120 W setting; 82 tok/s sourced"},
		{"<!-- assay: external -->\n- 7 tok/s\n- 8 tok/s\n\nOurs: 9 tok/s",
			"7 tok/s external; 8 tok/s external; 9 tok/s no-source"},
		{"It is 4% faster (inconclusive). So it is 4% faster. <assay:ONCE>", "4% admitted; 4% inconclusive"},
		{"It is 9% faster (inconclusive).", "9% no-source"},
		{"A record of 1,645.5 tok/s, or 1.6k tok/s! <assay:WARM1>", "1,645.5 tok/s diagnostic; 1.6k tok/s diagnostic"},
		{"We had 176 tok/s (inconclusive). We withdrew 176 tok/s (retracted). <assay:GONE1>", "176 tok/s retracted; 176 tok/s admitted"},
		{"With a 95% interval. It suits 95% of users.", "95% setting; 95% no-source"},
		{"Four B70s, two 3090s, Q8_0s, 120 Wh, 5 sets, `99 tok/s`\n\n```\n9 ms\n```", ""},
		{"<p width=\"100%\">Raw <b>77</b> tok/s, 82 tok/s</p>", "77 tok/s no-source; 82 tok/s sourced"},
		{"![500 tok/s, 82 tok/s](chart.png) 82 tok/s", "500 tok/s no-source; 82 tok/s sourced; 82 tok/s sourced"},
		{"---\ntags: [5 W]\ntitle: 82 tok/s\nsummary: >\n  Now 500 tok/s\n---\n# 82 tok/s",
			"82 tok/s sourced; 500 tok/s no-source; 82 tok/s sourced"},
		{"| arm | decode (tok/s) | run(s) | theirs, tok/s (external) |\n|-|-|-|-|\n| x | 82 | 6 | 201.8 |\n| y | 99.9 | 6 | - |",
			"82 tok/s sourced; 201.8 tok/s external; 99.9 tok/s no-source"},
		{"| what | before | after | n |\n|-|-|-|-|\n| summarization, tok/s | 50.3 | 88.8 | 6 |",
			"50.3 tok/s sourced; 88.8 tok/s no-source"},
		{"<assay:ONCE>\n\n| change | verdict |\n|-|-|\n| +4.0% | inconclusive |\n| +4.0% | better |", "+4.0% admitted; +4.0% inconclusive"},
	} {
		linked, report := link(c[0] + "\n\n<assay:CLEAR>\n")
		if got := statuses(report); got != c[1] {
			t.Errorf("%q\n got %s\nwant %s\n%s", c[0], got, c[1], report)
		}
		if again, _ := link(linked); again != linked {
			t.Errorf("a second pass made %q of %q", again, linked)
		}
	}
}

// The address is in users' posts, so it may never change.
const summarization = "CLEAR/sv2t5d"

func TestWhereALinkGoes(t *testing.T) {
	const comment = "<!-- assay: " + summarization + " -->"
	for _, c := range [][2]string{
		{"82 tok/s[^1]\n\n[^1]: `CLEAR`", "[82 tok/s](#" + summarization + ")[^1]\n\n[^1]: `CLEAR`"},
		{"**82** tok/s <assay:CLEAR>", "**[82](#" + summarization + ")** tok/s <assay:CLEAR>"},
		{"[82 tok/s at best](b.zip#CLEAR)", "[82 tok/s at best](b.zip#" + summarization + ")"},
		{"[82 tok/s](/experiments/CLEAR)", "[82 tok/s" + comment + "](/experiments/CLEAR)"},
		{"[82 tok/s][x]\n\n[x]: CLEAR.zip", "[82 tok/s" + comment + "][x]\n\n[x]: CLEAR.zip"},
		{`<a href="#CLEAR">82 tok/s</a>`, `<a href="#CLEAR">82 tok/s` + comment + `</a>`},
		{"Wow!82 tok/s <assay:CLEAR>", "Wow!82 tok/s" + comment + " <assay:CLEAR>"},
		{"82 tok/s.[^1]\n\n[^1]: " + summarization, "82 tok/s.[^1]\n\n[^1]: " + summarization},
	} {
		if linked, report := link(c[0]); linked != withIDs(c[1]) || !report.OK() {
			t.Errorf("%q became %q\n%s", c[0], linked, report)
		}
	}
}

func TestWhatACitationOffers(t *testing.T) {
	for markdown, passes := range map[string]bool{
		"82.2 tok/s [here](assay:CLEAR2)":                  true,
		"82.2 tok/s [here](assay:CLEAR1)":                  false, // the control's run
		"82.2 tok/s [arm](#CLEAR), [launch](#CLEAR2)":      true,
		"63% [here](assay:CLEAR2)":                         false, // a run alone has no change
		"[63%](/compare?a=CLEAR1&b=CLEAR2)":                false, // one launch a side
		"[63%](#CLEAR1,CLEAR2) (inconclusive)":             true,
		"82.2 tok/s in CLEAR":                              false,
		"82.2 tok/s\n\n```\n[here](assay:CLEAR)\n```":      false,
		"[82.2 tok/s](#CLEAR) [dead](#r-000000000000)":     false,
		"[82.2 tok/s](#CLEAR/aaaaaa)":                      false,
		"[50.3 tok/s](#" + summarization + ")":             false, // another finding has that value
		"[82.2 ms](#" + summarization + ")":                false,
		"[82.2 tok/s](#" + summarization + ") and 16 GiB.": true,
		"No figure at all.":                                false,
	} {
		if _, report := link(markdown); report.OK() != passes {
			t.Errorf("%q passes: %v\n%s", markdown, report.OK(), report)
		}
	}
}

func TestSeveralFindingsThatFitAreListedAndNoneIsTaken(t *testing.T) {
	const markdown = "It writes 50 tok/s ([source](#CLEAR))."
	linked, report := link(markdown)
	choices := report.Figures[0].Choices
	if linked != withIDs(markdown) || report.OK() || len(choices) < 3 {
		t.Fatalf("%s\n%s", linked, report)
	}
	for _, choice := range choices {
		if chosen := check("[50 tok/s](#" + choice.Address + ")"); !chosen.OK() || chosen.Figures[0].Detail != choice.Detail {
			t.Errorf("%+v gives\n%s", choice, chosen)
		}
	}
}

func TestTheCheckSaysWhatEachFigureIsUnderItsSentence(t *testing.T) {
	const markdown = "Lookup is 28% faster on every workload.[^1] It raises decode from\n82.2 to 42.1 tok/s, or 84 tok/s.\n\n" +
		"> It takes 2 GiB.\n\n[^1]: CLEAR\n"
	if got := statuses(check(markdown)); strings.Contains(got, "sourced") {
		t.Errorf("without links: %s", got)
	}
	_, report := link(markdown)
	if diff := cmp.Diff(withIDs(`> Lookup is 28% faster on every workload.
post.md:1: 28%: the change from plain to lookup in decode rate averaged over development work (+27.8%, better)
> It raises decode from 82.2 to 42.1 tok/s, or 84 tok/s.
post.md:2: 82.2 tok/s: lookup's decode rate on summarization (82.2 tok/s)
post.md:2: 42.1 tok/s: lookup's decode rate on held-out work (42.1 tok/s)
post.md:2: 84 tok/s: PROBLEM: no cited finding has this value; the nearest is lookup's decode rate on summarization (82.2 tok/s)
> It takes 2 GiB.
post.md:4: 2 GiB: not checked: no finding has this unit
Added 3 links. 4 figures: 3 traced to a result, 1 not traced. Only the numbers are checked: read each sentence against what its figures are.
Problems: 1.
`), report.String()); diff != "" {
		t.Error(diff, report)
	}
}

func TestAssaysOwnLinesPassAmongTheWritersOnlyAsTheyWere(t *testing.T) {
	set := history()["CLEAR"]
	short := lo.Must(present.Short(set, set.Results())).Markdown()
	first, rest, _ := strings.Cut(short, "\n")
	for name, c := range map[string]struct {
		markdown string
		problems int
	}{
		"among other text":  {"# Release 2\n\nI tried it.\n" + short + "Thanks.\n", 0},
		"wrapped":           {strings.Replace(first, " ", "\n", 8) + "\n" + rest, 0},
		"padded":            {strings.ReplaceAll(short, " | ", "   |  "), 0},
		"a number changed":  {strings.Replace(short, "82.2", "88.2", 1), 1},
		"a count changed":   {strings.Replace(short, "3 prompts", "30 prompts", 1), 1},
		"numbers swapped":   {strings.NewReplacer("82.2", "50.3", "50.3", "82.2").Replace(short), 2},
		"a figure put in":   {short + "It reaches 82.2 tok/s.\n", 1},
		"another result's":  {strings.ReplaceAll(short, set.Experiments[0].ID, "ONCE"), -1},
		"the arms reversed": {strings.Replace(short, "plain | lookup", "lookup | plain", 1), -1},
	} {
		report := check(c.markdown)
		if got := len(report.Problems); got != c.problems && (c.problems >= 0 || got == 0) {
			t.Errorf("%s:\n%s\n%s", name, c.markdown, report)
		}
	}
}

func TestALineOfAssaysDoesNotShedItsWeakness(t *testing.T) {
	set := history()["GONE"]
	whole := present.Report(set, set.Results()).Markdown()
	blocks := strings.Split(whole, "\n\n")
	silent := lo.Filter(blocks, func(block string, _ int) bool { return !strings.Contains(block, "retracted") })
	part := strings.Join(silent, "\n\n") + "\n\n<assay:GONE>"
	if report := check(part); report.OK() || report.Problems[0].Status != Retracted {
		t.Errorf("%s\n%s", part, report)
	}
	if report := check(part + " (retracted)"); !report.OK() || !check(whole).OK() {
		t.Error(report)
	}
}

func TestTheTableOfABenchPassesUnlessARunIsWeak(t *testing.T) {
	for _, retracted := range []string{"", "the fan was off"} {
		script := staged.Lookup()
		script.Waves, script.Lane, script.Levels = 2, record.Depth, []record.Level{{NewTokens: 256, AnswerTokens: 110}}
		script.Change = func(run *record.Run) {
			run.Curation.Retracted = retracted
			run.Requests[0].Prompt.Workload = record.PrefillTest
		}
		e := script.Stage()
		set := staged.Set(e)
		rows := present.NewTrialTable(e.Plan).Add(analysis.Trials(set.Results().Runs...))
		markdown := strings.Join(rows, "\n") + "\n\n[Source](#" + e.ID + ")"
		report := lo.Must(Check("post.md", markdown, func(string) (findings.Set, error) { return set, nil }))
		if len(report.Figures) == 0 || report.OK() != (retracted == "") {
			t.Errorf("retracted %q:\n%s\n%s", retracted, markdown, report)
		}
	}
}

func TestWhatEndsACheck(t *testing.T) {
	broken := errors.New("the database is damaged")
	if _, err := Check("post.md", withIDs("[x](#CLEAR)"), func(string) (findings.Set, error) { return findings.Set{}, broken }); !errors.Is(err, broken) {
		t.Errorf("a failing history gave %v", err)
	}
	for _, refused := range []string{" \n", strings.Repeat("a\n", MaxBytes), strings.Repeat("[", 100_000)} {
		if _, err := Check("post.md", refused, load); len(fault.Inputs(err)) != 1 {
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
		_, report, err := Link("post.md", markdown, load)
		if err != nil {
			return
		}
		lines := 1 + strings.Count(markdown, "\n")
		for _, figure := range report.Figures {
			if figure.Line < 1 || figure.Line > lines || figure.Status == Sourced && len(report.Citations) == 0 {
				t.Errorf("%+v in a post of %d lines", figure, lines)
			}
		}
	})
}
