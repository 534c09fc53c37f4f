package adapter

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/home"
)

// PortMark stands for the port until a launch has one, which is on Loopback.
const (
	PortMark = "{port}"
	Loopback = "127.0.0.1"
)

// ScratchMark stands for a folder that is removed when the launch ends.
const ScratchMark = "{scratch}"

// KeyFileMark stands for a private file that holds the launch's API key until the engine is ready.
const KeyFileMark = "{key_file}"

// Launch is what starting an engine needs.
type Launch struct {
	Spec record.EngineSpec
	Home home.Dir
	// ModelPath and DraftPath are empty for names that the server knows.
	ModelPath, DraftPath string
	Workload             record.Workload
	// PromptTokens bounds the longest prompt, to size the context; 0 if unknown.
	PromptTokens int

	// Reference says that it is not timed but reads along in answers, for which it needs its cache.
	Reference bool
	// Tools says that some request offers the model tools.
	Tools bool
	// CannotRewind says that the model has recurrent layers or a sliding window, or may have.
	CannotRewind      bool
	DraftArchitecture string
	// Backend is what the program said that it computes with; "" if it was not asked, or did not say.
	Backend string

	Env    map[string]string // pins the devices; the recipe's own settings win
	Prefix []string          // a program to run the engine under, such as numactl

	Clock record.Clock
	// Log gets the engine's output in whole lines, secrets masked, from one goroutine.
	Log io.Writer
	// Hash hashes a file, preferably from a cache.
	Hash func(ctx context.Context, path string) (record.File, error)
}

func (l Launch) model() string { return cmp.Or(l.ModelPath, l.Spec.Model) }
func (l Launch) draft() string { return cmp.Or(l.DraftPath, l.Spec.DraftModel) }

// slotsFor is how many requests of a workload may be in flight.
func slotsFor(w record.Workload) int {
	const forArrivals = 16
	slots := slices.Max(append([]int{1}, w.Concurrency...))
	if len(w.ArrivalRates) > 0 {
		return max(slots, forArrivals)
	}
	return slots
}

// contextFor is the context that one request of the launch needs.
func contextFor(l Launch) int {
	const usualPrompt, template, canary, step = 2048, 256, 512, 256
	if l.Workload.Context > 0 {
		return l.Workload.Context
	}
	deepest := slices.Max(append([]int{0}, l.Workload.Depths...))
	if fillsDepths(l.Workload) {
		read := slices.Max(append([]int{0}, l.Workload.NewTokens...))
		for _, pair := range l.Workload.Together {
			read = max(read, pair[0])
		}
		deepest += read
	}
	prompt := cmp.Or(max(l.PromptTokens, deepest+deepest/16), usualPrompt)
	needed := prompt + template + max(l.Workload.MaxTokens, canary)
	return (needed + step - 1) / step * step
}

// Program is an engine before its launch.
type Program struct {
	Command []string // ends in the engine, or in some of its arguments
	Settings
	// Elsewhere says that it runs in a container or on another host, where Assay's folders are not.
	Elsewhere bool
	// Ask runs the program with one flag, and returns what it printed. Invoke may not.
	Ask func(flag string) string
}

// Invocation is what an engine adds to a recipe's command and arguments.
// Whatever the recipe sets itself is left out.
type Invocation struct {
	// Subcommand follows the program at once, then Location: model, host and port.
	Subcommand, Location []string
	// Settings are the flags for a fair measurement. One that a build does not know is dropped.
	Settings []string
	Env      map[string]string
}

func listenHere() []string { return []string{"--host", Loopback, "--port", PortMark} }

// Settings is the arguments and variables that an engine has, or would have.
type Settings struct {
	Args    []string
	Env     map[string]string
	Dialect flags.Dialect
}

// Settings returns what a recipe passes to the engine itself, not to its wrapper, over our own variables.
func (e *Engine) Settings(spec record.EngineSpec) Settings {
	own := Settings{Args: spec.Args, Env: map[string]string{}, Dialect: e.Flags}
	for i, word := range spec.Command {
		if e.IsProgram(word) {
			own.Args = slices.Concat(spec.Command[i+1:], spec.Args)
		}
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		own.Env[name] = value
	}
	maps.Copy(own.Env, spec.Env)
	return own
}

// Flag is the value of a flag under any of its names, or "".
func (s Settings) Flag(name string) string {
	if flag, _ := s.Dialect.Find(s.Args, name); len(flag.Values) > 0 {
		return flag.Values[0]
	}
	return ""
}

// Has reports whether one of the flags is given, or its negation.
func (s Settings) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := s.Dialect.Find(s.Args, name)
		return found
	})
}

// Either is a setting by flag, or else by variable.
func (s Settings) Either(flag, variable string) string { return cmp.Or(s.Flag(flag), s.Env[variable]) }

// number is 0 for what is not one.
func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}
