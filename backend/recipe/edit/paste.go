package edit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/secret"
	"assay/internal/tomldoc"
)

const pasteExample = "paste a line such as: llama-server -m model.gguf -ngl 99, or: vllm serve MODEL"

// windowsPath would lose its backslashes to the shell's rules.
var windowsPath = regexp.MustCompile(`\b[A-Za-z]:(?:\\[^\s\\]+)+`)

// FromCommand writes a recipe for a pasted llama-server or vllm serve command,
// with the variables that are set before it. What it leaves out, it says in comments.
func FromCommand(pasted string) (string, error) {
	s, err := readScript(windowsPath.ReplaceAllStringFunc(pasted, func(path string) string { return strings.ReplaceAll(path, `\`, "/") }))
	if err != nil {
		return "", &fault.Input{Problem: "cannot read the command: " + err.Error(), Fix: pasteExample}
	}
	for _, command := range s.commands {
		if spec, ok := s.findEngine(s.withoutLaunchers(command)); ok {
			s.dropOwnFlags(&spec)
			return s.recipe(spec), nil
		}
	}
	return "", &fault.Input{Problem: "the text starts neither llama-server nor vLLM", Fix: pasteExample}
}

// withoutLaunchers drops the words that only start the rest.
func (s *script) withoutLaunchers(command []string) []string {
	for len(command) > 1 {
		if name, value, isSetting := strings.Cut(command[0], "="); isSetting {
			s.env[name] = value
		} else if !slices.Contains([]string{"env", "nohup", "exec"}, filepath.Base(command[0])) || flags.IsName(command[1]) {
			break
		}
		command = command[1:]
	}
	return command
}

// findEngine asks each engine whether a command starts it.
func (s *script) findEngine(command []string) (record.EngineSpec, bool) {
	for _, engine := range adapter.All {
		pasted := adapter.Pasted{Words: command, Env: s.env, Spec: record.EngineSpec{Kind: engine.Kind}}
		if engine.Paste(&pasted) {
			for _, note := range pasted.Notes {
				s.note(note)
			}
			s.placeModels(&pasted.Spec, engine.Models == adapter.ModelFiles)
			return pasted.Spec, true
		}
	}
	return record.EngineSpec{}, false
}

// placeModels resolves the models that are paths: all of them for an engine that takes only files.
func (s *script) placeModels(spec *record.EngineSpec, onlyFiles bool) {
	spec.Model, spec.DraftModel = hubRef(spec.Model), s.fromDir(spec.DraftModel)
	elsewhere := strings.HasPrefix(spec.Model, "hf:") || strings.Contains(spec.Model, "://")
	if elsewhere || spec.Model == "" || !onlyFiles && !strings.HasPrefix(spec.Model, ".") {
		return
	}
	if spec.Model = s.fromDir(spec.Model); onlyFiles && !filepath.IsAbs(spec.Model) {
		s.note("Relative paths start at this recipe's folder.")
	}
}

// dropOwnFlags removes what Assay sets itself, and secrets, since recipes are shared.
func (s *script) dropOwnFlags(spec *record.EngineSpec) {
	for _, flag := range flags.Split(spec.Args) {
		switch name := adapter.For(spec.Kind).Flags.Canonical(flag.Name); {
		case name == "--host" || name == "--port":
			s.note("--host and --port were left out: each launch gets a free loopback port.")
		case secret.IsName(name):
			s.note(flag.Name + " was left out, since recipes are shared.")
		default:
			continue
		}
		spec.Args = adapter.For(spec.Kind).Flags.Without(spec.Args, flag.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.env)) {
		if secret.IsName(name) {
			s.note(name + " was left out, since recipes are shared. Export it before starting Assay.")
			delete(s.env, name)
		}
	}
}

// fromDir resolves a path against the folder that the script changed to.
func (s *script) fromDir(path string) string {
	if path == "" || s.dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

func (s *script) command(launch []string) []string {
	launch = slices.Clone(launch)
	for _, i := range lo.Uniq([]int{0, len(launch) - 1}) {
		if strings.Contains(launch[i], "/") {
			launch[i] = home.Abbreviate(s.fromDir(launch[i]))
		}
	}
	if len(s.sourced) == 0 {
		return launch
	}
	// A sourced script would take the engine's arguments for its own, so they are put aside.
	steps := []string{`engine=("$@")`, "set --"}
	for _, source := range s.sourced {
		steps = append(steps, shellquote.Join(source...))
	}
	return append([]string{"bash", "-c", strings.Join(steps, "; ") + `; exec "${engine[@]}"`, "bash"}, launch...)
}

func (s *script) recipe(spec record.EngineSpec) string {
	name := strings.TrimSuffix(filepath.Base(cmp.Or(spec.Model, "A model")), ".gguf") + " on " + string(spec.Kind)
	var text strings.Builder
	for _, note := range s.notes {
		text.WriteString("# " + strings.Join(strings.FieldsFunc(note, func(r rune) bool { return r <= ' ' || r == 0x7f }), " ") + "\n")
	}
	fmt.Fprintf(&text, "version = 1\nname = %s\n\n[engine]\nkind = %s\nmodel = %s\n",
		encodeText(name), tomldoc.Encode(spec.Kind), encodeText(home.Abbreviate(spec.Model)))
	if spec.DraftModel != "" {
		fmt.Fprintf(&text, "draft_model = %s\n", encodeText(home.Abbreviate(spec.DraftModel)))
	}
	if command := joinWords(s.command(spec.Command)); !slices.Contains(adapter.For(spec.Kind).Programs, command) {
		fmt.Fprintf(&text, "command = %s\n", encodeCommand(command))
	}
	if len(spec.Args) > 0 {
		text.WriteString("args = [\n")
		for _, flag := range flags.Split(spec.Args) {
			text.WriteString("  " + strings.Join(encodeAll(flag.Args(), encodeText), ", ") + ",\n")
		}
		text.WriteString("]\n")
	}
	if len(s.env) > 0 {
		fmt.Fprintf(&text, "env = %s\n", tomldoc.Encode(s.env))
	}
	return text.String() + blankWorkload
}

const blankWorkload = "\n[workload]\nlane = \"short-decode\"\nsuite = \"everyday\"\n" +
	"\n[experiment]\nwaves = \"auto\"\nturns = \"prompt\"\nquick = true\n"

// Blank returns the recipe that the editor starts from.
func Blank() string {
	return fmt.Sprintf("version = 1\nname = \"New recipe\"\n\n[engine]\nkind = %q\nmodel = \"\"\n", adapter.All[0].Kind) + blankWorkload
}
