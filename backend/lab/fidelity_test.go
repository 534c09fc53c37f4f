package lab

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/testkit"
	"assay/internal/testkit/scripted"
)

func wholeRow(results findings.Results, arm string) analysis.Fidelity {
	row, _ := lo.Find(results.Fidelity, func(f analysis.Fidelity) bool { return f.Arm == arm })
	return row
}

func TestFidelityOnTheRealServer(t *testing.T) {
	engine := fmt.Sprintf("[engine]\nkind = 'llama.cpp'\nmodel = %q\ncommand = %q\nargs = ['-t', '1']\n",
		testkit.TinyModel(t), testkit.Program(t, "llama-server"))
	const work = "[workload]\nsuite = 'suite.jsonl'\nmax_tokens = 2\n[gates]\ncanary_repeats = 0\n[experiment]\nwaves = 1\n[fidelity]\ntokens = 32\n"
	l, plan := newLab(t), planOf(t, engine, work, "[[arms]]\n[[arms]]\nname = 'lossy'\nargs = ['-ctk', 'q4_0']\n")
	results := run(t, l, plan)
	itself, lossy := wholeRow(results, "control"), wholeRow(results, "lossy")
	if itself.KLDMean == nil || lossy.KLDMean == nil {
		t.Fatalf("no figure: %v, %v", itself.Limits, lossy.Limits)
	}
	if *itself.KLDMean >= 0.002 || *itself.SameTopPct != 100 || *lossy.KLDMean < 0.0005 || findings.SpeedAlone(results.Comparisons) {
		t.Errorf("the control scores %g against itself, and its 4-bit cache %g", *itself.KLDMean, *lossy.KLDMean)
	}

	plan.Arms = plan.Arms[:1]
	again := run(t, l, plan)
	if stored := lo.Must(l.store.Run(again.Runs[0].ID)); !stored.Scoring.Reused || *wholeRow(again, "control").KLDMean >= 0.002 {
		t.Errorf("the reference was not reused: %+v", again.Fidelity)
	}
}

func TestFidelityAtDepthOnOddModelsAndText(t *testing.T) {
	suite := filepath.Join(t.TempDir(), "chat.jsonl")
	chat := `{"turns": ["` + strings.Repeat("川の水はとても冷たい 🌊 ", 4) + `", "` + strings.Repeat("その次は？🙂 ", 4) + `"]}`
	must(t, os.WriteFile(suite, []byte(chat), 0o600))
	tables := fmt.Sprintf("[engine]\nkind = 'llama.cpp'\nmodel = %q\ncommand = %q\nargs = ['-t', '1']\n"+
		"[workload]\nsuite = %q\nmax_tokens = 2\n[gates]\ncanary_repeats = 0\n[experiment]\nwaves = 1\n"+
		"[fidelity]\ntokens = 24\ndepths = [0, 2500]\n[[arms]]\n[[arms]]\nname = 'nan'\nmodel = %q\n",
		testkit.OddModel(t, testkit.Hybrid), testkit.Program(t, "llama-server"), suite, testkit.OddModel(t, testkit.NotANumber))
	l := newLab(t)
	results := run(t, l, planOf(t, tables))

	scored := lo.FilterMap(results.Fidelity, func(f analysis.Fidelity, _ int) (string, bool) {
		return fmt.Sprint(f.Arm, " ", f.Depth, " ", f.Tokens), f.Workload == nil && f.KLDMean != nil
	})
	if got := strings.Join(scored, ", "); got != "control 2500 24, control 0 24" {
		t.Errorf("it scored %q: %+v", got, results.Fidelity)
	}
	broken, _ := lo.Find(results.Runs, func(run analysis.Summary) bool { return run.Arm == "nan" })
	if broken.Gate(analysis.FidelityGate).Result != analysis.GateFailed || results.Decisions[0].Action != findings.Drop {
		t.Errorf("a model that predicts NaN has %+v, %+v", broken.Gates, broken.Fidelity)
	}
	_, log, _ := strings.Cut(lo.Must(l.store.Run(results.Runs[0].ID)).Log, "scored the fidelity of control")
	if !regexp.MustCompile(`n_tokens = 250\d`).MatchString(log) {
		t.Errorf("the scoring's log shows no context of that depth:\n%s", log)
	}

	tooDeep := planOf(t, strings.Replace(tables, "2500", "32768", 1))
	if _, err := l.Run(t.Context(), tooDeep); err == nil || !strings.Contains(err.Error(), "at most 32256") {
		t.Errorf("a depth past the model's context gives %v", err)
	}
}

// predicting is a vLLM that gives the first of two tokens this probability, and cuts a text every so many bytes.
func predicting(t *testing.T, first float64, tokenBytes int) string {
	chat := scripted.New(scripted.Script{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Prompt   any
			Logprobs int
		}
		if r.URL.Path != "/tokenize" && r.URL.Path != "/v1/completions" {
			chat.ServeHTTP(w, r)
			return
		}
		_ = json.NewDecoder(r.Body).Decode(&asked)
		switch text, isText := asked.Prompt.(string); {
		case isText:
			_ = json.NewEncoder(w).Encode(map[string]any{"tokens": lo.Range(len(text) / tokenBytes)})
		case asked.Logprobs > 20:
			http.Error(w, "too many logprobs", http.StatusBadRequest)
		case first == 0:
			fmt.Fprint(w, `{"choices": [{"logprobs": null}]}`)
		default:
			fmt.Fprintf(w, `{"choices": [{"logprobs": {"top_logprobs": [{"token_id:7": %g, "token_id:9": %g}]}}]}`, math.Log(first), math.Log(1-first))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestEachArmGetsItsFigureOrItsReason(t *testing.T) {
	arm := func(name string, kind record.EngineKind, url string) string {
		return fmt.Sprintf("[[arms]]\nname = %q\nkind = %q\nurl = %q\n", name, kind, url)
	}
	results := run(t, newLab(t), planOf(t, attached("http://127.0.0.1:1"), shortDecode,
		"[experiment]\nwaves = 2\n[fidelity]\nreference = 'full'\ntokens = 24\n",
		arm("swapped", record.VLLM, predicting(t, 0.4, 1)), arm("full", record.VLLM, predicting(t, 0.6, 1)),
		arm("unlike", record.VLLM, predicting(t, 0.6, 2)), arm("silent", record.VLLM, predicting(t, 0, 1)),
		arm("other", record.OpenAI, predicting(t, 0.6, 1))))

	var rows []string
	for _, row := range results.Fidelity {
		if row.Arm == "swapped" && row.KLDMean != nil {
			rows = append(rows, fmt.Sprintf("%s %s %d %.3f %g", row.Scope, lo.FromPtr(row.Workload), row.Tokens, *row.KLDMean, *row.SameTopPct))
		}
	}
	want := "development  20 0.081 0, development prose 20 0.081 0, held-out  4 0.081 0, held-out planning 4 0.081 0"
	if got := strings.Join(rows, ", "); got != want {
		t.Errorf("got %s\n%v", got, wholeRow(results, "swapped").Limits)
	}
	for name, reason := range map[string]string{"unlike": "tokenizer", "silent": "no log-probabilities", "other": "not known to give"} {
		if row := wholeRow(results, name); row.KLDMean != nil || !strings.Contains(fmt.Sprint(row.Limits), reason) {
			t.Errorf("%s has %+v", name, row)
		}
	}
}
