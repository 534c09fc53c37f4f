package engine

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/engine/internal/child"
	"assay/backend/record"
	"assay/internal/flags"
)

const (
	portMark = "{port}"
	loopback = "127.0.0.1"
)

// commandLine is a launch before it has a port.
type commandLine struct {
	prefix   []string // up to the engine's own arguments
	location []string
	settings []string // Assay's
	args     []string // the recipe's
	env      map[string]string
}

// CommandLine returns what Start would run, with {port} for the port, and the
// variables that it would set. Secrets are not masked. Both are nil for an
// engine to attach to.
func CommandLine(l Launch) (argv []string, env map[string]string) {
	if l.Spec.URL != "" {
		return nil, nil
	}
	command, err := findCommand(l.Spec, l.Home)
	if err != nil { // a plan for another machine still shows its command
		command = l.Spec.Command
		if programs := adapterFor(l.Spec.Kind).programs(); len(command) == 0 && len(programs) > 0 {
			command = programs[:1]
		}
	}
	line := compose(l, command)
	return line.argv(), line.env
}

func compose(l Launch, command []string) commandLine {
	added := adapterFor(l.Spec.Kind).invoke(l, command)
	line := commandLine{
		prefix:   slices.Concat(l.Prefix, command, added.subcommand),
		location: unlessSet(l.Spec, added.location),
		settings: unlessSet(l.Spec, added.settings),
		args:     l.Spec.Args,
		env:      map[string]string{},
	}
	if n := len(added.subcommand); n > 0 && len(line.args) > 0 && line.args[0] == added.subcommand[0] {
		line.args = line.args[1:] // the recipe wrote "serve" itself
	}
	for _, env := range []map[string]string{added.env, l.Env, l.Spec.Env} {
		maps.Copy(line.env, env)
	}
	return line
}

// unlessSet drops the flags that the recipe sets, under any of their names.
func unlessSet(spec record.EngineSpec, args []string) []string {
	return flags.Join(slices.DeleteFunc(flags.Split(args), func(f flags.Flag) bool {
		_, set := flags.For(spec.Kind).Find(ownArgs(spec), f.Name)
		return set && f.Name != ""
	}))
}

// ownArgs is what the recipe passes to the engine itself, not to its wrapper.
func ownArgs(spec record.EngineSpec) []string {
	for i, word := range slices.Backward(spec.Command) {
		if isProgram(spec.Kind, word) {
			return slices.Concat(spec.Command[i+1:], spec.Args)
		}
	}
	return spec.Args
}

func isProgram(kind record.EngineKind, path string) bool {
	name := path[strings.LastIndexAny(path, `/\`)+1:]
	return slices.ContainsFunc(adapterFor(kind).programs(), func(program string) bool { return strings.HasPrefix(name, program) })
}

// flagValue is the value of a flag under any of its names, or "".
func flagValue(kind record.EngineKind, args []string, name string) string {
	if flag, _ := flags.For(kind).Find(args, name); len(flag.Values) > 0 {
		return flag.Values[0]
	}
	return ""
}

func hasFlag(kind record.EngineKind, args []string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := flags.For(kind).Find(args, name)
		return found
	})
}

// number is 0 for what is not one.
func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

// fixedPort is the port that the recipe insists on, or 0.
func fixedPort(spec record.EngineSpec) int {
	switch spec.Kind {
	case record.Ollama:
		host := spec.Env["OLLAMA_HOST"]
		return number(host[strings.LastIndexByte(host, ':')+1:])
	case record.OpenAI:
		if takesPort(spec) {
			return 0
		}
		return number(cmp.Or(flagValue(spec.Kind, slices.Concat(spec.Command, spec.Args), "--port"), spec.Env["PORT"]))
	default:
		return number(flagValue(spec.Kind, ownArgs(spec), "--port"))
	}
}

func takesPort(spec record.EngineSpec) bool {
	words := slices.Concat(spec.Command, spec.Args, slices.Collect(maps.Values(spec.Env)))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, portMark) })
}

func (c commandLine) argv() []string { return slices.Concat(c.prefix, c.location, c.settings, c.args) }

// fill returns the command to run on a port.
func (c commandLine) fill(l Launch, port int) child.Command {
	marks := strings.NewReplacer(portMark, strconv.Itoa(port),
		"{model}", cmp.Or(l.ModelPath, l.Spec.Model), "{draft_model}", cmp.Or(l.DraftPath, l.Spec.DraftModel))
	command := child.Command{Env: os.Environ()}
	if info, err := os.Stat(l.Spec.Dir); err == nil && info.IsDir() { // a bundle's recipe had a folder elsewhere
		command.Dir = l.Spec.Dir
	}
	for _, arg := range c.argv() {
		command.Args = append(command.Args, marks.Replace(arg))
	}
	for name, value := range c.env {
		command.Env = append(command.Env, name+"="+marks.Replace(value))
	}
	return command
}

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
	deepest := slices.Max(append([]int{0}, l.Workload.Depths...))
	prompt := cmp.Or(max(l.PromptTokens, deepest+deepest/16), usualPrompt)
	needed := prompt + template + max(l.Workload.MaxTokens, canary)
	return (needed + step - 1) / step * step
}

// PromptTokensAtMost is a plan's Launch.PromptTokens. Prose has about four bytes a
// token, and digits or rare scripts fewer, so it allows for two.
func PromptTokensAtMost(plan record.Plan) int {
	const bytesPerToken, templateTokens = 2, 128
	longest := 0
	for _, prompt := range slices.Concat(plan.Suite.Prompts, plan.Canaries) {
		longest = max(longest, lo.SumBy(prompt.Messages, func(message record.Message) int { return len(message.Content) }))
	}
	return longest/bytesPerToken + templateTokens
}
