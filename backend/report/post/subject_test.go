package post

import (
	"fmt"
	"slices"
	"testing"

	"assay/backend/analysis"
	"assay/internal/testkit/staged"
)

// passes checks sentences against one experiment.
func passes(t *testing.T, results analysis.Results) func(string) Report {
	return func(sentence string) Report {
		t.Helper()
		markdown := sentence + "\n\n[source](#" + results.Experiments[0].ID + ")"
		report, err := Check("post.md", markdown, func(string) (analysis.Results, error) { return results, nil })
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
}

func TestWhatASentenceNamesRulesOutTheRest(t *testing.T) {
	results := history()["CLEAR"]
	judge := passes(t, results)
	prefill := fmt.Sprintf("%.0f", *results.Experiments[0].Arms[0].Metrics[analysis.Prefill].Median)
	for sentence, want := range map[string]bool{
		"It is 63% faster on summarization.":                     true,
		"It is 63% faster on prose.":                             false,
		"It is 63% faster.":                                      false,
		"It is 63% faster on summarization and 0% on prose.":     true,
		"It is 0% faster on summarization and 63% on prose.":     false,
		"Unlike on prose, it is 63% faster on summarization.":    true,
		"On prose, it is 63% faster. Summarization is next.":     false,
		"Now for summarization. It is 63% faster.":               true,
		"It is 16% slower on held-out work.":                     true,
		"It is 16% slower on development work.":                  false,
		"It is 16% slower.":                                      false,
		"Lookup speeds up decoding by 28%.":                      true,
		"Lookup slows decoding by 28%.":                          false,
		"Lookup slows held-out decoding down by about 16%.":      true,
		"Lookup cuts the decode rate by 28%.":                    false,
		"It is +28% slower.":                                     false,
		"Lookup is 28% faster than plain.":                       true,
		"Plain is 28% faster than lookup.":                       false,
		"`plain` is 28% faster.":                                 false,
		"Lookup generates 66 tok/s, against plain's 50 tok/s.":   true,
		"Plain generates 66 tok/s.":                              false,
		"Lookup takes it from 50 to 66 tok/s.":                   true,
		"TTFT is 28% better.":                                    false,
		"Prefill runs at " + prefill + " tok/s.":                 true,
		"It generates " + prefill + " tok/s.":                    false,
		"It runs at " + prefill + " tok/s.":                      false,
		"Prefill runs at 66 tok/s.":                              false,
		"It does 66 tok/s end to end.":                           false,
		"Its throughput is 66 tk/s, or 66 tokens a second.":      true,
		"It does 77 tokens a second.":                            false,
		"On 2x B70 it is 1.6x faster on summarization, 3 times.": true,
		"It is 9x faster.":                                       false,
		"It is 1.2 times slower held out, at 0.84× the speed.":   true,
		"It is 1.2x faster held out.":                            false,
		"| work | lookup |\n|-|-|\n| summarization | 82 tok/s |": true,
		"| work | plain |\n|-|-|\n| summarization | 82 tok/s |":  false,
		"| work | lookup |\n|-|-|\n| prose | 82 tok/s |":         false,
	} {
		if report := judge(sentence); report.OK() != want {
			t.Errorf("%q passes: %v\n%s", sentence, report.OK(), report)
		}
	}
}

func TestOfAllWholeNumbersOnlyTheTruePasses(t *testing.T) {
	script := staged.Script{Name: "noisy", Waves: 6, Noise: 0.08, Arms: []staged.Arm{{Name: "only", Rates: [3]float64{57, 48, 38}}}}
	results := script.Stage().Results()
	judge, truth := passes(t, results), *results.Experiments[0].Arms[0].Metrics[analysis.Decode].Median
	var passed []string
	for n := 35; n <= 65; n++ {
		if judge(fmt.Sprintf("On my prompts this run generates %d tok/s.", n)).OK() {
			passed = append(passed, fmt.Sprint(n))
		}
	}
	if !slices.Equal(passed, []string{fmt.Sprintf("%.0f", truth)}) {
		t.Errorf("the truth is %.1f, and %v pass", truth, passed)
	}
}

func TestWhatCannotBeJudgedIsListed(t *testing.T) {
	judge := passes(t, history()["CLEAR"])
	report := judge("It is twice as fast in 12 GiB, decodes at 66, and serves 3 req/s on 8 cores with 24 GB (setting).")
	var texts []string
	for _, finding := range report.Unjudged {
		texts = append(texts, finding.Text)
	}
	slices.Sort(texts)
	if !slices.Equal(texts, []string{"12 GiB", "3 req/s", "66", "twice as fast"}) {
		t.Errorf("not judged: %q", texts)
	}
	if report.OK() || report.Problems[0].Status != NoFigure {
		t.Errorf("a post in which nothing was checked passes:\n%s", report)
	}
}
