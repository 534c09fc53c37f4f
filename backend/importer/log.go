package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	buildLine     = regexp.MustCompile(`\bbuild: (\S{1,80} \(-?\d+\))`)
	deviceLine    = regexp.MustCompile(`(?:  Device |ggml_vulkan: )(\d+(?:: | = )[^,|\n]+)`)
	benchyVersion = regexp.MustCompile(`llama-benchy \(([^)\n]+)\)`)
	benchyDate    = regexp.MustCompile(`[dD]ate: (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)`)
	benchyLatency = regexp.MustCompile(`latency mode: (\w+)`)
	benchyFailure = regexp.MustCompile(`\n(?:HTTP \d{3}:|Error during run)`)
	captionLine   = regexp.MustCompile(`^(?:(?:#{1,6} +|\*\*|=+ +)([^*]{1,80}?)[ =*:]*|([\w .+/-]{1,40}):\s*)$`)
	tokenizerLine = regexp.MustCompile(`Falling back to '([^'\n]+)' tokenizer`)
)

// logFacts is what the lines around a Markdown table add to its rows.
type logFacts struct {
	build   string
	devices []string
	caption string // the last heading or short label above it

	version, date, latencyMode string
	tokenizer                  string
	failures                   int
	incoherent                 bool
}

func (t *table) log() *logFacts {
	if t.facts == nil {
		t.facts = &logFacts{
			build:       firstMatch(buildLine, t.logAfter),
			caption:     caption(t.logBefore),
			devices:     bannerDevices(t.logBefore),
			version:     cmp.Or(firstMatch(benchyVersion, t.logAfter), lastMatch(benchyVersion, t.logBefore)),
			date:        cmp.Or(firstMatch(benchyDate, t.logAfter), lastMatch(benchyDate, t.logBefore)),
			latencyMode: firstMatch(benchyLatency, t.logAfter),
			tokenizer:   lastMatch(tokenizerLine, t.logBefore),
			failures:    len(benchyFailure.FindAllStringIndex(t.logBefore, maxRows)),
			incoherent:  strings.Contains(t.logBefore, "Coherence test FAILED"),
		}
	}
	return t.facts
}

// caption is the last heading in a log, such as "## Vulkan", "**Before**" or "master:".
func caption(log string) (last string) {
	const reach = 8 << 10
	for line := range strings.Lines(log[max(len(log)-reach, 0):]) {
		if parts := captionLine.FindStringSubmatch(trim(line)); parts != nil && !strings.HasSuffix(parts[2], "devices") {
			last = excerpt(parts[1] + parts[2])
		}
	}
	return last
}

// bannerDevices names the GPUs that a CUDA, HIP or Vulkan backend listed as it started.
func bannerDevices(log string) []string {
	const most = 64
	var lines []string
	for _, match := range deviceLine.FindAllStringSubmatch(log, most) {
		lines = append(lines, trim(match[1]))
	}
	slices.Sort(lines)
	var names []string
	for _, line := range slices.Compact(lines) {
		names = append(names, excerpt(strings.TrimLeft(strings.TrimLeft(line, "0123456789"), ":= ")))
	}
	return names
}
