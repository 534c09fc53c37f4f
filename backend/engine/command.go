package engine

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"assay/backend/adapter"
	"assay/backend/engine/internal/child"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/flags"
)

// commandLine is a launch before it has a port.
type commandLine struct {
	prefix   []string // up to the engine's own arguments
	location []string
	settings []string // Assay's
	prepared []string // the part of settings that is left out of the identity
	args     []string // the recipe's
	env      map[string]string
	models   []string
	key      launchKey
	// respelled says that args are no longer as the recipe wrote them.
	respelled bool
	scratch   string // a folder of its own, if its settings ask for one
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
		if programs := adapter.For(l.Spec.Kind).Programs; len(command) == 0 && len(programs) > 0 {
			command = programs[:1]
		}
	}
	line := compose(l, command)
	return line.argv(), line.env
}

func compose(l Launch, command []string) commandLine {
	kind := adapter.For(l.Spec.Kind)
	own := kind.Settings(l.Spec)
	unstarted := adapter.Program{Command: command, Settings: own, Elsewhere: entersContainer(command)}
	added := kind.Invoke(adapter.Launch(l), unstarted)
	line := commandLine{
		prefix:   slices.Concat(l.Prefix, command, added.Subcommand),
		location: unlessSet(own, added.Location),
		settings: unlessSet(own, added.Settings),
		args:     l.Spec.Args,
		env:      map[string]string{},
		models:   []string{cmp.Or(l.ModelPath, l.Spec.Model), cmp.Or(l.DraftPath, l.Spec.DraftModel)},
	}
	if n := len(added.Subcommand); n > 0 && len(line.args) > 0 && line.args[0] == added.Subcommand[0] {
		line.args = line.args[1:] // the recipe wrote "serve" itself
	}
	maps.Copy(line.env, added.Env)
	line.publish(FixedPort(l.Spec) != 0)
	maps.Copy(line.env, l.Env)
	maps.Copy(line.env, l.Spec.Env)
	return line
}

// prepare adds what only a real launch needs.
func (c *commandLine) prepare(ctx context.Context, l Launch, command []string) error {
	kind := adapter.For(l.Spec.Kind)
	added, err := kind.Prepare(adapter.Launch(l), program(ctx, l.Spec, l.Home, command))
	c.settings, c.prepared = slices.Concat(c.settings, added.Settings), added.Settings
	maps.Copy(c.env, added.Env)
	return err
}

// unlessSet drops the flags that the recipe sets, under any of their names.
func unlessSet(own adapter.Settings, args []string) []string {
	return flags.Join(slices.DeleteFunc(flags.Split(args), func(f flags.Flag) bool { return f.Name != "" && own.Has(f.Name) }))
}

// FixedPort is the port that the recipe insists on, or 0.
func FixedPort(spec record.EngineSpec) int {
	kind := adapter.For(spec.Kind)
	return kind.Port(spec, kind.Settings(spec))
}

func (c commandLine) argv() []string {
	return slices.Concat(c.supplied(), c.location, c.settings, c.args)
}

// fill returns the command to run on a port.
func (c commandLine) fill(l Launch, port int) child.Command {
	marks := strings.NewReplacer(adapter.PortMark, strconv.Itoa(port),
		"{model}", cmp.Or(l.ModelPath, l.Spec.Model), "{draft_model}", cmp.Or(l.DraftPath, l.Spec.DraftModel),
		adapter.ScratchMark, c.scratch)
	c, cleanup := c.marked(port)
	if c.scratch != "" { // also if Assay is killed
		cleanup = []string{"rm", "-rf", c.scratch}
	}
	command := child.Command{Env: os.Environ(), Cleanup: cleanup}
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

// PromptTokensAtMost is a plan's Launch.PromptTokens. Prose has about four bytes a
// token, and digits or rare scripts fewer, so it allows for two.
func PromptTokensAtMost(plan record.Plan) int {
	const bytesPerToken, templateTokens, messageTokens, toolTemplateTokens = 2, 128, 32, 256
	longest := 0
	for _, prompt := range slices.Concat(plan.Suite.Prompts, plan.Canaries) {
		besides := 0
		if recipe.SendsEveryTurn(plan.Workload) {
			var ownAnswers int
			prompt, ownAnswers = suite.Longest(prompt)
			besides = ownAnswers*plan.Workload.MaxTokens + len(prompt.Messages)*messageTokens
		}
		if prompt.Tools != "" {
			besides += toolTemplateTokens
		}
		longest = max(longest, suite.Bytes(prompt)/bytesPerToken+besides)
	}
	return longest + templateTokens
}
