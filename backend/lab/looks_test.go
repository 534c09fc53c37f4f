package lab

import (
	"slices"
	"testing"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
)

func runAndJudge(t *testing.T, tables ...string) (findings.Outcome, []analysis.Summary) {
	t.Helper()
	l := newLab(t)
	id, err := l.Run(t.Context(), planOf(t, tables...))
	must(t, err)
	chosen, err := l.store.Select(id)
	must(t, err)
	runs, err := l.store.Summaries(chosen.RunIDs)
	must(t, err)
	return findings.Judge(chosen.Experiments[0], runs), runs
}

func TestTheFirstLookEndsAnExperimentWhoseCandidateFails(t *testing.T) {
	t.Parallel()
	outcome, runs := runAndJudge(t, launched(), shortDecode,
		"[experiment]\nwaves = \"auto\"\n[[arms]]\nname = \"a\"\n[[arms]]\nname = \"broken\"\nargs = [\"--no-such-flag\"]\n")
	if len(runs) != 2*findings.FirstLook || outcome.Stopped != findings.Settled || outcome.Withheld != "" {
		t.Errorf("%d runs, stopped %q: %s", len(runs), outcome.Stopped, outcome.Sentence)
	}
}

func TestAQuickExperimentKeepsItsLaterWavesForTheHeadline(t *testing.T) {
	t.Parallel()
	outcome, runs := runAndJudge(t, launched(), "[workload]\nsuite = \"suite.jsonl\"\n[gates]\nwaive = [\"canaries\"]\n",
		"[experiment]\nwaves = 4\nquick = true\n[[arms]]\nname = \"a\"\n[[arms]]\nname = \"b\"\n")
	for _, run := range runs {
		cut := slices.ContainsFunc(run.Limits, func(l analysis.Limit) bool { return l.Code == "truncated" || l.Code == "short-output" })
		if (len(run.Canaries) > 0) != (run.Wave == 1) || (run.HeldOut != nil) != (run.Wave <= 3) || run.Status != analysis.Valid || cut {
			t.Errorf("wave %d is %s, with %d canaries, %d requests and limits %v", run.Wave, run.Status, len(run.Canaries), run.Answered, run.Limits)
		}
	}
	development, heldOut := outcome.Find("b", analysis.Decode, analysis.Development), outcome.Find("b", analysis.Decode, analysis.HeldOut)
	if development.Pairs != 4 || heldOut.Pairs != 3 {
		t.Errorf("%d pairs, and %d held out", development.Pairs, heldOut.Pairs)
	}
}
