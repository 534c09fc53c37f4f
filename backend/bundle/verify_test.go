package bundle

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/internal/redact"
)

func expectFinding(t *testing.T, findings []Finding, texts ...string) {
	t.Helper()
	if !lo.SomeBy(findings, func(f Finding) bool {
		return lo.EveryBy(texts, func(text string) bool { return strings.Contains(f.String(), text) })
	}) {
		t.Errorf("no finding holds %q: %v", texts, lo.Slice(findings, 0, 5))
	}
}

func anotherBuild(m *Manifest) { m.Assay = "0.0.1" }

func TestAnEditIsNamedEvenWithFreshHashes(t *testing.T) {
	set := lookupSet()
	honest := unpack(t, written(t, set, redact.LeaveOut{}))
	if v := verified(t, honest.pack()); !v.OK || v.Numbers < 100 || v.Verdicts == 0 || len(v.Unchecked) > 0 || !strings.Contains(v.Proves, "not honesty") {
		t.Fatalf("%+v", v)
	}
	run, experiment := set.Runs[0], set.Experiments[0].ID
	summary := analysis.Summarize(run)
	rate := *summary.Metrics[analysis.Decode].Median
	exact, shown := strconv.FormatFloat(rate, 'f', -1, 64), fmt.Sprintf(`"#%s">%.1f tok/s`, run.ID, *summary.Value())
	requests := runPath(run.ID, requestsFile)
	label := regexp.MustCompile(`\+\d+%</text>`).FindString(honest[pageFile])
	for name, c := range map[string]struct {
		file, old, edit string
		named           []string
	}{
		"a rate":          {resultsFile, exact, "99.5", []string{"runs[" + run.ID + "].metrics.decode_tok_s.median", "says 99.5", exact}},
		"a ninth digit":   {resultsFile, exact, strconv.FormatFloat(rate+1e-7, 'f', -1, 64), []string{"decode_tok_s.median"}},
		"a verdict":       {resultsFile, `"verdict": "worse"`, `"verdict": "better"`, []string{"lookup, decode_tok_s, held-out", "verdict", `"worse"`}},
		"a limit":         {resultsFile, `"code": "decode-only"`, `"code": "fine"`, []string{"limits[decode-only]", "says nothing"}},
		"a cell":          {runsSheet, exact, "99.5", []string{runsSheet, run.ID, "decode_tok_s_median", "99.5"}},
		"a cell's word":   {comparisonSheet, ",worse,", ",better,", []string{comparisonSheet, "held-out", "verdict"}},
		"the page":        {pageFile, shown, `"#` + run.ID + `">99.5 tok/s`, []string{pageFile, run.ID + ", Decode", "99.5"}},
		"a chart's label": {pageFile, label, "+93%</text>", []string{pageFile, "+93%"}},
		"a token's time":  {requests, `"at_ns":200000000`, `"at_ns":210000000`, []string{resultsFile, run.ID, "ttft_ms"}},
		"an output":       {requests, "one plain answer", "one fine answer", []string{requests, "request 0", "output does not match"}},
		"a prompt":        {requests, "Give me some", "Give me all", []string{requests, "prompt does not match"}},
		"the recipe":      {experimentPath(experiment, recipeFile), "Lookup", "Other", []string{recipeFile, "line 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			forged := honest.edited(t, c.file, c.old, c.edit)
			expectFinding(t, verified(t, forged.pack()).Mismatches, c.file, "SHA-256")
			// Naming another build as the writer must not excuse it.
			disguised := forged.rehashed(anotherBuild).edited(t, pageFile, "Assay "+verified(t, honest.pack()).Assay, "Assay 0.0.1")
			for _, files := range []unpacked{forged.rehashed(), disguised.rehashed()} {
				v := verified(t, files.pack())
				if v.OK || v.Result != Inconsistent {
					t.Errorf("result %s", v.Result)
				}
				expectFinding(t, v.Mismatches, c.named...)
			}
		})
	}
}

func TestMissingAndAddedFilesFail(t *testing.T) {
	set := lookupSet()
	honest := unpack(t, written(t, set, redact.LeaveOut{}))
	requests := runPath(set.Runs[0].ID, requestsFile)
	expectFinding(t, verified(t, lo.OmitByKeys(honest, []string{requests}).rehashed().pack()).Mismatches, requests, "missing")
	expectFinding(t, verified(t, lo.OmitByKeys(honest, []string{resultsFile}).rehashed().pack()).Mismatches, resultsFile, "missing")
	expectFinding(t, verified(t, honest.with("better.html", "999").pack()).Mismatches, "better.html", "does not list")
	expectFinding(t, verified(t, honest.with("better.html", "999").rehashed().pack()).Mismatches, "better.html", "belongs to no run")
	dropped := honest.rehashed(func(m *Manifest) { m.Runs = m.Runs[1:] })
	expectFinding(t, verified(t, dropped.pack()).Mismatches, resultsFile, set.Runs[0].ID, "give nothing")
}

func TestACorrectedFormulaIsToldApartFromAnEdit(t *testing.T) {
	honest := unpack(t, written(t, lookupSet(), redact.LeaveOut{}))
	changed := honest.edited(t, resultsFile, `"ttft_ms": 200`, `"ttft_ms": 201`)
	for step, advice := range map[int]string{-1: "corrected since", 1: "update Assay"} {
		v := verified(t, changed.rehashed(func(m *Manifest) { m.Formulas += step }).pack())
		if v.OK || v.Result != FormulasDiffer || len(v.Mismatches) > 0 || !strings.Contains(v.Summary, advice) {
			t.Errorf("%+v", v)
		}
		expectFinding(t, v.FormulaChanges, "ttft_ms", "201")
	}
}

func TestOlderFormulasExcuseNoNumberOrVerdict(t *testing.T) {
	honest := unpack(t, written(t, lookupSet(), redact.LeaveOut{}))
	older := func(m *Manifest) { m.Formulas, m.Assay = 1, "0.1.0" }
	v := verified(t, honest.edited(t, resultsFile, `"code": "decode-only"`, `"code": "older"`).rehashed(older).pack())
	if !v.OK || !strings.Contains(v.Summary, "older formulas wrote, were not checked") {
		t.Errorf("another limit: %+v", v)
	}
	for old, edit := range map[string]string{`"verdict": "worse"`: `"verdict": "better"`, `"ci_low_pct": -`: `"ci_low_pct": `, `"comparisons"`: `"gone"`} {
		if v := verified(t, honest.edited(t, resultsFile, old, edit).rehashed(older).pack()); v.OK {
			t.Errorf("%s passes", edit)
		}
	}
}

func TestAnotherBuildMayWordAndLayOutDifferently(t *testing.T) {
	honest := unpack(t, written(t, lookupSet(), redact.LeaveOut{}))
	restyled := honest.edited(t, resultsFile, "A decode rate leaves out", "A decode rate omits").edited(t, pageFile, "<main>", "<main><hr>")
	if v := verified(t, restyled.rehashed().pack()); v.OK {
		t.Error("this build's own bundle may not be reworded")
	}
	renamed := restyled.edited(t, pageFile, "Assay "+verified(t, honest.pack()).Assay, "Assay 0.0.1")
	if v := verified(t, renamed.rehashed(anotherBuild).pack()); !v.OK || len(v.Unchecked) != 2 {
		t.Errorf("%+v", v)
	}
}

func TestAPageWithoutItsLossesIsNotCalledConsistent(t *testing.T) {
	honest := unpack(t, written(t, lookupSet(), redact.LeaveOut{}))
	if v := verified(t, honest.pack()); !v.PageChecked || strings.Contains(v.Summary, "not checked") {
		t.Errorf("an honest bundle: %+v", v)
	}
	kept := slices.DeleteFunc(strings.SplitAfter(honest[pageFile], "</tr>"), func(row string) bool {
		return strings.HasPrefix(strings.TrimSpace(row), "<tr") && strings.Contains(row, ">worse<")
	})
	forged := honest.with(pageFile, strings.Join(kept, ""))
	forged = forged.edited(t, pageFile, "Assay "+verified(t, honest.pack()).Assay, "Assay 0.0.1").rehashed(anotherBuild)
	b := lo.Must(read(forged.pack()))
	if v := b.Verification; v.PageChecked || !strings.Contains(v.Summary, "data is consistent") || !strings.Contains(v.Summary, "page was not checked") {
		t.Errorf("%+v", v)
	}
	var page strings.Builder
	losses := func(page string) int { return strings.Count(page, ">worse<") }
	if err := b.DrawPage(&page); err != nil || losses(page.String()) != losses(honest[pageFile]) || losses(forged[pageFile]) >= losses(page.String()) {
		t.Errorf("%v; the page drawn again has %d losses, the forged one %d", err, losses(page.String()), losses(forged[pageFile]))
	}
}

func TestWhatIsLeftOutIsSaidToBeUnchecked(t *testing.T) {
	v := verified(t, written(t, lookupSet(), redact.LeaveOut{Prompts: true, Outputs: true, Logs: true}))
	if said := strings.Join(v.Unchecked, " "); !v.OK || !strings.Contains(said, "24 requests were left out") || !strings.Contains(said, "logs were left out") {
		t.Errorf("%+v", v)
	}
}

func TestABundleZippedAgainInItsFolderVerifies(t *testing.T) {
	files := lo.MapKeys(unpack(t, written(t, lookupSet(), redact.LeaveOut{})), func(_, name string) string { return "results/" + name })
	again := unpacked(files).with("results/", "").with("results/.DS_Store", "x").with("__MACOSX/results/._index.html", "x")
	if v := verified(t, again.pack()); !v.OK {
		t.Errorf("%+v", v)
	}
}
