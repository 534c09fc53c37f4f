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
		if spec, ok := findEngine(s.withoutLaunchers(command)); ok {
			s.takeModel(&spec)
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

// findEngine splits a command into what launches the engine and the engine's own arguments.
func findEngine(command []string) (record.EngineSpec, bool) {
	for i, word := range slices.Backward(command) {
		program, rest := strings.TrimSuffix(filepath.Base(word), ".exe"), command[i+1:]
		switch {
		case strings.HasPrefix(program, "llama-server") && (len(rest) == 0 || flags.IsName(rest[0])) && !isValue(command, i):
			return record.EngineSpec{Kind: record.LlamaCpp, Command: command[:i+1], Args: rest}, true
		case program == "vllm" && len(rest) > 0 && rest[0] == "serve":
			return record.EngineSpec{Kind: record.VLLM, Command: command[:i+1], Args: rest[1:]}, true
		case word == "vllm.entrypoints.openai.api_server" && i >= 2:
			program = filepath.Join(filepath.Dir(command[i-2]), "vllm")
			return record.EngineSpec{Kind: record.VLLM, Command: append(slices.Clone(command[:i-2]), program), Args: rest}, true
		}
	}
	// A build or wrapper of another name shows itself by its model.
	if model, ok := flags.For(record.LlamaCpp).Find(command, "-m"); ok && strings.HasSuffix(valueText(model), ".gguf") {
		if first := slices.IndexFunc(command, flags.IsName); first > 0 {
			return record.EngineSpec{Kind: record.LlamaCpp, Command: command[:first], Args: command[first:]}, true
		}
	}
	return record.EngineSpec{}, false
}

// isValue reports whether the word at i follows one of the engine's flags that name things.
func isValue(command []string, i int) bool {
	return i > 0 && slices.Contains([]string{"--alias", "-a", "--log-file", "-m", "--model"}, command[i-1])
}

// take removes a flag from spec and returns its value.
func take(spec *record.EngineSpec, name string) string {
	dialect := flags.For(spec.Kind)
	flag, _ := dialect.Find(spec.Args, name)
	spec.Args = dialect.Without(spec.Args, name)
	return valueText(flag)
}

func (s *script) takeModel(spec *record.EngineSpec) {
	if spec.Kind == record.VLLM {
		if len(spec.Args) > 0 && !flags.IsName(spec.Args[0]) {
			spec.Model, spec.Args = spec.Args[0], spec.Args[1:]
		}
		if spec.Model = cmp.Or(take(spec, "--model"), spec.Model); strings.HasPrefix(spec.Model, ".") {
			spec.Model = s.fromDir(spec.Model)
		}
		return
	}
	spec.Model, spec.DraftModel = s.fromDir(cmp.Or(take(spec, "-m"), s.env["LLAMA_ARG_MODEL"])), s.fromDir(take(spec, "-md"))
	delete(s.env, "LLAMA_ARG_MODEL")
	spec.Model = cmp.Or(hubRef(take(spec, "-mu")), spec.Model)
	repo, quantization, _ := strings.Cut(take(spec, "-hf"), ":")
	if file := take(spec, "-hff"); repo != "" {
		if spec.Model = "hf:" + repo + "/" + file; file == "" {
			s.note(fmt.Sprintf("-hf lets llama-server choose a file. Add the name of the %s file to model.", cmp.Or(quantization, "GGUF")))
		}
	}
	if spec.Model != "" && !filepath.IsAbs(spec.Model) && !strings.HasPrefix(spec.Model, "hf:") {
		s.note("Relative paths start at this recipe's folder.")
	}
}

// dropOwnFlags removes what Assay sets itself, and secrets, since recipes are shared.
func (s *script) dropOwnFlags(spec *record.EngineSpec) {
	for _, flag := range flags.Split(spec.Args) {
		switch name := flags.For(spec.Kind).Canonical(flag.Name); {
		case name == "--host" || name == "--port":
			s.note("--host and --port were left out: each launch gets a free loopback port.")
		case secret.IsName(name):
			s.note(flag.Name + " was left out, since recipes are shared.")
		default:
			continue
		}
		take(spec, flag.Name)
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
	if command := joinWords(s.command(spec.Command)); command != "llama-server" && command != "vllm" {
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

const blankWorkload = "\n[workload]\nlane = \"short-decode\"\nsuite = \"everyday\"\n"

// Blank returns the recipe that the editor starts from.
func Blank() string {
	return "version = 1\nname = \"New recipe\"\n\n[engine]\nkind = \"llama.cpp\"\nmodel = \"\"\n" + blankWorkload
}
