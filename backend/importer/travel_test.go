package importer

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/samber/lo"
	"golang.org/x/text/encoding/unicode"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/testkit"
	"assay/internal/userfile"
)

func recode(transform func(string) (string, error)) func(string) string {
	return func(text string) string { return lo.Must(transform(text)) }
}

func eachLine(change func(string) string) func(string) string {
	return func(text string) string {
		return strings.Join(lo.Map(strings.Split(text, "\n"), func(line string, _ int) string { return change(line) }), "\n")
	}
}

// trips are what any file may go through on its way to Assay.
var trips = map[string]func(string) string{
	"Notepad":             func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	"PowerShell":          recode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String),
	"a console code page": strings.NewReplacer("±", "┬▒").Replace,
	"a log around it": func(text string) string {
		return "[12:00:01] load {cuda} | ok, t/s\n\x1b[32mready\x1b[0m\n" + strings.TrimSpace(text) + "\n[12:09:00] done, exit 0\n"
	},
	"one cell a line": eachLine(func(line string) string {
		if strings.Contains(line, `"`) || strings.Count(line, "|") > 3 {
			return `"` + strings.ReplaceAll(line, `"`, `""`) + `";;`
		}
		return line
	}),
}

var decimalPoint = regexp.MustCompile(`^(\d+)\.(\d+)$`)

// sheet saves a CSV again with another delimiter, each cell respelled.
func sheet(delimiter string, respell func(string) string) func(string) string {
	return func(text string) string {
		saved := "Results" + delimiter + delimiter + "\n\n"
		for _, row := range lo.Must(userfile.Rows(text, ',')) {
			saved += strings.Join(lo.Map(row.Cells, func(cell string, _ int) string { return respell(cell) }), delimiter) + delimiter + "\r\n"
		}
		return saved
	}
}

var sheetTrips = map[string]func(string) string{
	"tabs":           sheet("\t", func(cell string) string { return cell }),
	"decimal commas": sheet(";", func(cell string) string { return decimalPoint.ReplaceAllString(cell, "$1,$2") }),
}

func survivesTrips(t *testing.T, name, text string) {
	want := mustRead(t, text)
	all := trips
	if strings.HasSuffix(name, ".csv") {
		all = lo.Assign(trips, sheetTrips)
	}
	for trip, travel := range all {
		t.Run(name+"/"+trip, func(t *testing.T) {
			got := mustRead(t, travel(text))
			equal(t, "figures", numbers(got), numbers(want))
			equal(t, "ids", runIDs(got), runIDs(want))
			equal(t, "skipped", got.Skipped, want.Skipped)
		})
	}
}

func TestFilesSurviveWindowsLogsAndSpreadsheets(t *testing.T) {
	for _, file := range lo.Must(os.ReadDir("testdata")) {
		if file.Name() != "README.md" {
			survivesTrips(t, file.Name(), fixture(t, file.Name()))
		}
	}
}

func TestEveryLineMayCarryALogsPrefix(t *testing.T) {
	for _, name := range []string{"llama-bench.log", "llama-bench.jsonl", "llama-benchy.md", "vllm.json", "vllm.log"} {
		stamped := eachLine(func(line string) string { return "2026-05-03T06:30:41Z bench: " + line })(fixture(t, name))
		equal(t, name, numbers(mustRead(t, stamped)), numbers(mustRead(t, fixture(t, name))))
	}
}

func TestADroppedDecimalPointIsRestored(t *testing.T) {
	text := fixture(t, "llama-bench.csv")
	got := mustRead(t, strings.NewReplacer("1280.001250", "1.280.001.250", "1.600125", "1.600.125", "50.000125", "50000125").Replace(text))
	equal(t, "figures", numbers(got), numbers(mustRead(t, text)))
	contains(t, "notes", fmt.Sprint(got.Notes), "checked against avg_ns")
}

func TestNumbersInAnyLocale(t *testing.T) {
	for _, test := range []struct {
		text    string
		decimal byte
		want    float64
	}{
		{"1,932.32", 0, 1932.32}, {"1.932,32", 0, 1932.32}, {"1 932,32", 0, 1932.32}, {"1’932.32", 0, 1932.32}, {"4,6E+10", 0, 4.6e10},
		{"1,932", '.', 1932}, {"1,932", ',', 1.932}, {"1.932", ',', 1932}, {"1.932", 0, 1.932}, {"0,932", 0, 0.932}, {"1,234,567", 0, 1234567},
	} {
		got, err := parseNumber(test.text, test.decimal)
		equal(t, test.text, []any{got, err}, []any{test.want, nil})
	}
	for _, text := range []string{"1,932", "1.2.3", "0x10", "inf", "-1", "1e99", "12 tok/s", "1_000"} {
		if got, err := parseNumber(text, 0); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

// TestUsersFiles reads public results as their tools wrote them.
func TestUsersFiles(t *testing.T) {
	for name, want := range map[string]struct {
		runs        int
		first, last string
		limit       string
	}{
		"lb-strix-lemonade.txt": {2, "pp32: avg_ts=1932.32±0", "tg16: avg_ts=206.08±0", "Radeon 8060S Graphics"},
		"lb-strix-vulkan.csv":   {6, "pp4096: avg_ts=741.677765±2.298009", "tg128: avg_ts=55.584298±0.22951", "Qwen3-Next-80B-A3B-Instruct-UD-Q4_K_XL.gguf"},
		"lb-strix-rocm.jsonl":   {10, "pp512: avg_ts=1472.012844±0", "tg128 @ d", "single repetition"},
		"benchy-concurrency.md": {24, "pp4096 (c1): pp_throughput=626.03±2.91", "tg256 (c10): tg_throughput=6.65±0.02 tg_req_throughput=1.96±1.66", "llama-benchy"},
		"benchy-depth.log":      {6, "ttfr=3189.63±80.06 est_ppt=3032.59±80.06", "tg512 @ d4 (c10): tg_throughput=52.63±0.03", "gpt2 tokenizer"},
		"vllm-rate.json":        {1, "1 req/s: output_throughput=55.57033476841821", "median_ttft_ms=802450.3855275107", "Qwen/Qwen3.8-27B-FP8"},
		"vllm-specdecode.json":  {1, "output_throughput=64.97033467219286", "spec_decode_acceptance_rate=52.66012351510698", "0.2 req/s"},
		"vllm-failures.json":    {1, "at most 25 at once: output_throughput=170.35187306748796", "p99_e2el_ms=126706.82024590686", "102 of 300 requests failed"},
	} {
		text := string(lo.Must(os.ReadFile(testkit.Shared(t, "results/"+name))))
		result := mustRead(t, text)
		equal(t, name, []int{len(result.Runs), len(result.Skipped)}, []int{want.runs, 0})
		contains(t, name, numbers(result)[0], want.first)
		contains(t, name, lo.LastOrEmpty(numbers(result)), want.last)
		contains(t, name, limitText(result.Runs[0]), want.limit)
		outcome := findings.Judge(result.Experiments[0], lo.Map(result.Runs, summarize))
		equal(t, name+" comparisons", len(outcome.Comparisons), 0)
		survivesTrips(t, name, text)
	}
	_, err := Read("file", lo.Must(os.ReadFile(testkit.Shared(t, "results/lb-header-only.csv"))))
	contains(t, "the refusal", fmt.Sprint(err), "header and no rows")
}

func summarize(run record.Run, _ int) analysis.Summary { return analysis.Summarize(run) }
