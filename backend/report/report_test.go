package report

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present/sheet"
	"assay/backend/record"
	"assay/backend/report/post"
	"assay/internal/fault"
	"assay/internal/testkit/staged"
)

func text(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func markdownOf(t *testing.T, set findings.Set, front Front) string {
	t.Helper()
	return text(t, func(w io.Writer) error { return Markdown(w, set, front) })
}

func expectTexts(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("missing: %s", want)
		}
	}
}

func lookup(change func(*staged.Script)) staged.Experiment {
	script := staged.Lookup()
	change(&script)
	return script.Stage()
}

func onCappedCard(run *record.Run) {
	run.Identity.Devices = []record.Device{{ID: "0000:03:00.0", Kind: record.GPU, Name: "Test GPU", PowerCapW: new(90.0), MemoryBytes: new(uint64(32 << 30))}}
}

func lane(lane record.Lane, levels ...record.Level) staged.Experiment {
	return lookup(func(s *staged.Script) {
		s.Name, s.Waves, s.Lane, s.Levels, s.Change = string(lane), 3, lane, levels, onCappedCard
	})
}

func oneArm(name string, arm int) staged.Experiment {
	return lookup(func(s *staged.Script) { s.Name, s.Arms = name, s.Arms[arm:arm+1] })
}

func cases() map[string]findings.Set {
	chosen := staged.Set(staged.Lookup().Stage())
	chosen.Runs, chosen.Whole = chosen.Runs[:3], nil
	return map[string]findings.Set{
		"lookup":           staged.Set(staged.Lookup().Stage()),
		"chosen runs":      chosen,
		"one arm":          staged.Set(oneArm("Alone", 0)),
		"before and after": staged.Set(oneArm("Release 1", 0), oneArm("Release 2", 1)),
		"every lane": staged.Set(lane(record.Soak), lane(record.LongContext, record.Level{Depth: 512}, record.Level{Depth: 4096}),
			lane(record.Concurrency, record.Level{Concurrency: 1}, record.Level{Concurrency: 8})),
		"bench":        staged.Set(lane(record.Depth, record.Level{NewTokens: 256, AnswerTokens: 110}, record.Level{Depth: 512, NewTokens: 256, AnswerTokens: 110})),
		"conversation": staged.Set(lane(record.Conversation)),
		"weak runs": staged.Set(lookup(func(s *staged.Script) {
			s.Noise = 0.3
			s.Change = func(run *record.Run) {
				run.Requests[0].CachedTokens = new(run.Wave % 2)
				if run.Wave == 2 {
					run.Curation.Retracted = "the fan was off"
				}
			}
		})),
	}
}

// expectOwnFigures checks a text that Assay wrote: it passes as it is, and fails once any of some figures is changed.
func expectOwnFigures(t *testing.T, name, markdown string, set findings.Set, atLeast int) {
	t.Helper()
	check := func(markdown string) post.Report {
		return lo.Must(post.Check(name, markdown, func(string) (findings.Set, error) { return set, nil }))
	}
	if checked := check(markdown); len(checked.Listed()) > 0 || len(checked.Figures) < atLeast {
		t.Errorf("%s:\n%s", name, lo.Ellipsis(checked.String(), 1500))
	}
	figures := regexp.MustCompile(`\d(?: tok/s|%| ms)`).FindAllStringIndex(markdown, -1)
	for _, at := range [][]int{figures[0], figures[len(figures)/2], figures[len(figures)-1]} {
		changed := markdown[:at[0]] + "7" + markdown[at[0]:]
		if problems := check(changed).Problems; len(problems) != 1 || !strings.Contains(problems[0].Detail, "Assay writes") {
			t.Errorf("%s, changed at %q: %+v", name, lo.Substring(changed[max(at[0]-30, 0):], 0, 40), problems)
		}
	}
}

func TestEveryReportPassesThePostCheckAndEveryLinkLands(t *testing.T) {
	for name, set := range cases() {
		set = set.Ordered() // as an export is
		markdown := markdownOf(t, set, Front{Matter: true})
		expectOwnFigures(t, name, markdown, set, 9)
		for _, link := range regexp.MustCompile(`\]\(#([^)]+)\)`).FindAllStringSubmatch(markdown, -1) {
			if !strings.Contains(markdown, `<a id="`+strings.ReplaceAll(link[1], "&", "&amp;")+`">`) {
				t.Errorf("%s: nothing is at #%s", name, link[1])
			}
		}
	}
}

func TestAReportHasItsSectionsAndSetsALossLikeAGain(t *testing.T) {
	all := cases()
	expectTexts(t, markdownOf(t, all["lookup"], Front{}), "# Lookup decoding\n", "## Before and after", "**+27.", "**-16.", "slower on held-out work",
		"## The machine", "## Pins", "## Correctness", "6 of 6", "## Models proven on each device", "| Test CPU | small.gguf | Q8_0 |",
		"What these numbers do not establish", "not end-to-end throughput", "## What was not measured", "Several users at once.")
	expectTexts(t, markdownOf(t, all["every lane"], Front{}), "## By depth", "## By load", "90 W (setting)", "## Soak", "0 faults")
	expectTexts(t, markdownOf(t, all["before and after"], Front{}), "## Before and after", "not interleaved", "**-16.")
	expectTexts(t, markdownOf(t, all["chosen runs"], Front{}), "chosen runs only", "no comparison here has a verdict")
}

func TestOnlyPassedCanariesProveAModel(t *testing.T) {
	waived := lookup(func(s *staged.Script) {
		s.Change = func(run *record.Run) { run.Gates.Waive, run.Requests[3].Output = []string{"canaries"}, "wrong" }
	})
	if markdown := markdownOf(t, staged.Set(waived), Front{}); !strings.Contains(markdown, "Run but not proven: small.gguf on Test CPU.") || strings.Contains(markdown, "| Test CPU | small.gguf") {
		t.Error(markdown)
	}
}

func TestFrontMatterComesBeforeTheTitleAndNamesStayText(t *testing.T) {
	set := staged.Set(lookup(func(s *staged.Script) { s.Name, s.Arms[1].Name = "A <b>\n# *x*", "a|b [c](d)" }))
	markdown := markdownOf(t, set, Front{Tags: []string{"b70", "a: b"}, Summary: "It \"works\"\n---"})
	if want := "---\ntags: [\"b70\",\"a: b\"]\nsummary: \"It \\\"works\\\"\\n---\"\n---\n\n# A \\<b\\> \\# \\*x\\*\n"; !strings.HasPrefix(markdown, want) {
		t.Errorf("%.200s", markdown)
	}
	expectTexts(t, markdown, `| a\|b \[c\](d) |`)
}

func TestCSVTextIsNeverAFormulaAndUnknownIsNeverZero(t *testing.T) {
	for name, want := range map[string]string{"=1+1": "'=1+1", "-ub 256": "'-ub 256", " @x": "' @x", "a;=cmd": "a;'=cmd", "\t+1": "'\t+1", "a-b": "a-b",
		"a\x1b[2J\u009bb": "ab", "\x1b[0m=1": "'=1"} {
		run := analysis.Summary{Arm: name, Metrics: analysis.Metrics{analysis.TTFT: {Median: new(-1.5)}}, Limits: []analysis.Limit{{Code: "cached", Text: "Reused."}}}
		rows := lo.Must(csv.NewReader(strings.NewReader(text(t, func(w io.Writer) error { return CSV(w, sheet.Rows([]analysis.Summary{run})) }))).ReadAll())
		cell := func(column string) string { return rows[1][lo.IndexOf(rows[0], column)] }
		if got := []string{cell("arm"), cell("ttft_ms_median"), cell("decode_tok_s_median"), cell("limits")}; !cmp.Equal(got, []string{want, "-1.5", "", "Reused."}) {
			t.Errorf("%q gives %q", name, got)
		}
	}
}

func submitted(change func(*record.Run), hfID string) (map[string]any, error) {
	e := oneArm("Alone", 0)
	e.Runs, e.Plan.Arms[0].Engine.Model = e.Runs[:1], "hf:owner/repo/small.gguf"
	change(&e.Runs[0])
	var out strings.Builder
	if err := Submission(&out, staged.Set(e), hfID, nil); err != nil {
		return nil, err
	}
	var payload map[string]any
	return payload, json.Unmarshal([]byte(out.String()), &payload)
}

func TestLocalMaxxingGetsItsFieldsAndTheLimits(t *testing.T) {
	payload, err := submitted(func(run *record.Run) { onCappedCard(run); run.Identity.Engine.Backend = "hip" }, "")
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]any{"hfId": "owner/repo", "engineName": "llama.cpp", "quantization": "Q8_0", "backend": "rocm", "ttftMs": 200.0, "promptTokens": 256.0, "outputTokens": 110.0,
		"hardware": map[string]any{"hwClass": "DISCRETE_GPU", "gpuName": "Test GPU", "gpuCount": 1.0, "vramGb": 32.0}}
	if diff := cmp.Diff(want, lo.PickByKeys(payload, lo.Keys(want))); diff != "" {
		t.Error(diff)
	}
	if rate, _ := payload["tokSOut"].(float64); rate < 49.8 || rate > 50.3 {
		t.Errorf("tokSOut %v", rate)
	}
	expectTexts(t, payload["notes"].(string), "decode-only", "single-launch")
}

func TestLocalMaxxingRefusesWhatCannotBeTakenBack(t *testing.T) {
	for says, change := range map[string]func(*record.Run){
		"is diagnostic":    func(run *record.Run) { run.Requests[0].CachedTokens = new(5) },
		"is cancelled":     func(run *record.Run) { run.State = record.Cancelled },
		"is retracted":     func(run *record.Run) { run.Curation.Retracted = "wrong flags" },
		"several loads":    func(run *record.Run) { run.Workload.Concurrency = []int{1, 8} },
		"the quantization": func(run *record.Run) { run.Identity.Model.Quantization = "" },
		"the hardware":     func(run *record.Run) { run.Identity.Devices = nil },
		"OWNER/REPO":       func(run *record.Run) { run.Arm = "another" },
	} {
		if _, err := submitted(change, ""); len(fault.Inputs(err)) != 1 || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", says, err)
		}
	}
}
