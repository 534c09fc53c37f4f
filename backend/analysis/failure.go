package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/internal/phrase"
	"assay/internal/format"
)

// Failure is why a launch failed, for the person who must mend it.
type Failure struct {
	// Cause is the code of a known cause, or empty.
	Cause string `json:"cause,omitempty"`
	// What is Assay's own account, and Said the engine's.
	What string `json:"what"`
	Said string `json:"said,omitempty"`
	Fix  string `json:"fix,omitempty"`
}

// cause is one way in which engines fail. A row without a code only recognizes an error line.
type cause struct {
	code string
	line *regexp.Regexp
	fix  string
}

func causeOf(code, pattern, fix string) cause {
	return cause{code, regexp.MustCompile("(?i)" + pattern), fix}
}

const outOfMemory, killed = "out-of-memory", "killed"

// causes has the most telling first: an engine follows its reason with several lines of "failed to load".
var causes = []cause{
	causeOf("missing-library", `error while loading shared libraries|symbol lookup error|library not loaded|`+
		`version .\w+_[\d.]+. not found|ModuleNotFoundError|ImportError`,
		"Give the engine its libraries: set LD_LIBRARY_PATH under env, or launch it by a script that loads its toolkit."),
	causeOf("cache-type", `unsupported cache type|cache quantization requires|quantized . cache.* requires|`+
		`cache type.*(does not divide|not supported|unsupported)|kv.cache.dtype.*(not supported|unsupported|invalid)`,
		"Choose a cache type that this build and model support, such as f16. A quantized V cache needs -fa on."),
	causeOf("unknown-device", `invalid device(:| ordinal)|no device of requested type|no CUDA-capable device`,
		"Check that this build has the device's backend, and name the device as the engine does (--list-devices)."),
	causeOf(outOfMemory, `out.?of.?(device.?|host.?)?memory|out_of_resources|(failed|unable) to allocate|bad_alloc|`+
		`malloc failed|insufficient memory|cannot allocate memory|requires more system memory|no available memory|`+
		`to serve at least one request|less than desired GPU memory`,
		"Use a smaller context or batch, fewer GPU layers or a smaller quantization, or stop what else holds memory."),
	causeOf("split-mode", `does not support split buffers`,
		"This build has no -sm row on this backend: use -sm layer or -sm tensor."),
	causeOf("missing-file", `no such file or directory|failed to open (GGUF )?file|FileNotFoundError|command not found|`+
		`: \d+: .*: not found`,
		"Check that path. A relative one starts at the recipe's folder."),
	causeOf("unknown-flag", `error: (invalid|unknown) argument|unrecognized arguments|argument.* not expected|`+
		`unknown flag|flag provided but not defined|argument has been removed`,
		"Correct or remove that flag. The engine's --help lists those of this build."),
	causeOf("bad-value", `error while handling argument|error: argument `,
		"Correct that flag's value. The engine's --help says what it takes."),
	causeOf("architecture", `unknown model architecture|unsupported model architecture|unknown pre-tokenizer|`+
		`architectures? .* not supported`,
		"This build does not know the model: update the engine with 'assay engine get', or choose another model."),
	causeOf("damaged-model", `corrupted or incomplete|invalid magic|failed to read magic`,
		"The file is cut short, or is no model: download it again."),
	causeOf("instruction-set", `illegal instruction|no kernel image is available`,
		"This build is for another processor or GPU: build or install one for this machine."),
	causeOf("", `GGML_ASSERT|fatal error|CUDA error|panic:|terminate called|^\w+(Error|Exception): `, ""),
	causeOf(killed, `signal: killed`,
		"The kernel kills the largest process when memory runs out; 'journalctl -k' says whether it did."),
	causeOf("server-down", `connection refused|no route to host|no such host|network is unreachable`,
		"Start the server and check the url, or remove url so that Assay launches the engine."),
	causeOf("", `(?-i:(^|\s)E\s)|\berror\b`, ""),
}

// alarms holds a word of every line that causes can match. It spares an ordinary log the expressions.
var alarms = []string{
	"error", "exception", "fail", " e ", "not ", "no ", "unknown", "unsupported", "unrecognized", "unable", "unreachable",
	"invalid", "requires", "memory", "alloc", "illegal", "assert", "panic", "terminate", "killed", "refused", "removed",
	"corrupted", "resources", "at least one",
}

var (
	// warningLine also matches ROCm's want of its list of product names, and a backtrace's want of source files.
	warningLine = regexp.MustCompile(`^[\d.]* ?[WID] |(?i:\bwarn(ing)?\b)|amdgpu\.ids|^\d+\t.*: No such file`)
	logStamp    = regexp.MustCompile(`^\d+(\.\d+){3} E +`)
)

// rankOf is the place in causes of the first that a line matches; len(causes) for none.
func rankOf(line string) int {
	lower := " " + strings.ToLower(line)
	if slices.ContainsFunc(alarms, func(word string) bool { return strings.Contains(lower, word) }) {
		if i := slices.IndexFunc(causes, func(c cause) bool { return c.line.MatchString(line) }); i >= 0 {
			return i
		}
	}
	return len(causes)
}

// ErrorLine picks the line of an engine's log that best says why it failed, the first of equals; "" if none does.
func ErrorLine(log string) string {
	const longest = 400
	best, bestRank := "", len(causes)
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(format.Plain(strings.ToValidUTF8(line[:min(len(line), longest)], "")))
		if rank := rankOf(line); rank < bestRank && !warningLine.MatchString(line) {
			best, bestRank = line, rank
		}
	}
	return best
}

// Diagnose reads a run's error: a line of Assay's own, then lines of the engine's log.
func Diagnose(failure string) Failure {
	what, log, _ := strings.Cut(failure, "\n")
	said := ErrorLine(log)
	found := Failure{What: format.Line(what), Said: format.Line(logStamp.ReplaceAllString(said, ""))}
	if rank := min(rankOf(said), rankOf(what)); rank < len(causes) {
		found.Cause, found.Fix = causes[rank].code, causes[rank].fix
	}
	return found
}

// OutOfMemory says whether any line of a failure is one with which a launch that is too large ends.
func OutOfMemory(failure string) bool {
	return slices.ContainsFunc(causes, func(c cause) bool {
		return (c.code == outOfMemory || c.code == killed) && c.line.MatchString(failure)
	})
}

// String gives each part a line.
func (f Failure) String() string {
	lines := []string{f.What, phrase.When(f.Said != "", "It said: "+f.Said), phrase.When(f.Fix != "", "Fix: "+f.Fix)}
	return strings.Join(lo.Compact(lines), "\n")
}
