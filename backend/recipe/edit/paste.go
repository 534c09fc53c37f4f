package edit

import (
	"cmp"
	"errors"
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
	"assay/internal/container"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/secret"
	"assay/internal/tomldoc"
)

const (
	pasteExample = "paste a line such as: llama-server -m model.gguf -ngl 99, or: vllm serve MODEL"
	// maxShells bounds the shells and containers inside one another that are read.
	maxShells = 16
)

// launch is the engine that a pasted text starts.
type launch struct {
	Spec  record.EngineSpec
	Env   map[string]string
	notes notes
	// published says that the engine has a network of its own, from which its port is passed on.
	published bool
}

// FromCommand writes a recipe for a pasted llama-server or vllm serve command, with the variables that
// are set before it. It may stand in a script, a systemd unit or a compose file. What is left out is said in comments.
func FromCommand(pasted string) (string, error) {
	found, err := findEngine(pasted)
	if err != nil {
		return "", &fault.Input{Problem: "cannot read the command: " + err.Error(), Fix: pasteExample}
	}
	if found == nil {
		return "", &fault.Input{Problem: "the text starts neither llama-server nor vLLM", Fix: pasteExample}
	}
	found.dropOwnFlags()
	found.dropSecrets()
	found.dropPlaceholders()
	return found.recipe(commentsIn(pasted)), nil
}

func findEngine(pasted string) (*launch, error) {
	var read *script
	var err error
	switch {
	case len(pasted) > maxPastedBytes:
		err = errTooLong
	case unitFile.MatchString(pasted):
		read, err = readUnit(pasted)
	case composeFile.MatchString(pasted):
		read, err = readCompose(pasted)
	default:
		read, err = readScript(pasted, command{})
	}
	if err != nil {
		return nil, err
	}
	found, err := new(search).among(read)
	if found != nil && slices.ContainsFunc(found.Spec.Command, yamlKey.MatchString) {
		return nil, errors.New("it is a line of YAML; leave out the key before the command")
	}
	return found, err
}

var yamlKey = regexp.MustCompile(`^\w+:$`)

// search looks for an engine. Its methods return nil where there is none.
type search struct{ shells int }

// among prefers the first command that has a model, since others build or stop the engine by its name.
func (s *search) among(read *script) (best *launch, _ error) {
	var entered []string
	for _, c := range read.commands {
		if way := toolboxEntered(c.words); way != nil {
			entered = way
			continue
		}
		c.words = slices.Concat(entered, c.words)
		found, err := s.inCommand(c)
		switch {
		case err != nil:
			return nil, err
		case found == nil:
		case best == nil || best.Spec.Model == "" && (found.Spec.Model != "" || len(best.Spec.Args) == 0):
			best = found
			best.notes.add(slices.Concat(read.notes, c.notes)...)
		case found.Spec.Model != "":
			best.notes.add("The text starts more than one engine. This is the first.")
		}
	}
	return best, nil
}

func (s *search) inCommand(c command) (*launch, error) {
	c = c.withoutLaunchers()
	box, enters := container.Parse(c.words)
	text, inner := c.shellText()
	if !enters && text == "" {
		return c.engine(), nil
	}
	if s.shells++; s.shells > maxShells {
		return nil, errors.New("it starts too many shells or containers")
	}
	if text == "" {
		return s.inContainer(c, box)
	}
	read, err := readScript(text, inner)
	if err != nil {
		return nil, err
	}
	return s.among(read)
}

// withoutLaunchers drops the words that only start the rest.
func (c command) withoutLaunchers() command {
	for len(c.words) > 1 {
		if name, value, isSetting := strings.Cut(c.words[0], "="); isSetting && !flags.IsName(name) {
			c.env[name] = value
		} else if !slices.Contains([]string{"env", "nohup", "exec"}, filepath.Base(c.words[0])) || flags.IsName(c.words[1]) {
			break
		}
		c.words = c.words[1:]
	}
	return c
}

// shellText returns the script of a command such as bash -lc '...', and how its shell starts.
func (c command) shellText() (text string, from command) {
	if len(c.words) == 0 || !slices.Contains([]string{"sh", "bash", "zsh"}, filepath.Base(c.words[0])) {
		return "", c
	}
	for i := 1; i+1 < len(c.words) && flags.IsName(c.words[i]); i++ {
		option := c.words[i]
		isShort := option[1] != '-'
		c.login = c.login || option == "--login" || isShort && strings.Contains(option, "l")
		if isShort && strings.Contains(option, "c") {
			text, c.words = c.words[i+1], c.words[min(i+3, len(c.words)):] // the first word after it is $0
			break
		}
	}
	return text, c
}

// engine asks each engine whether the command starts it.
func (c command) engine() *launch {
	for _, engine := range adapter.All {
		pasted := adapter.Pasted{Words: c.words, Env: c.env, Spec: record.EngineSpec{Kind: engine.Kind}}
		if engine.Paste(&pasted) {
			found := &launch{Spec: pasted.Spec, Env: c.env, notes: pasted.Notes}
			found.placePaths(c, engine.Models == adapter.ModelFiles)
			found.Spec.Command = c.asStarted(found.Spec.Command)
			return found
		}
	}
	return nil
}

var (
	pathFlag  = regexp.MustCompile(`-(file|path|dir)$`)
	pathValue = regexp.MustCompile(`^\.\.?(/|$)|^[^\s{=]+\.(gguf|jinja2?|j2|json|gbnf|txt|log|ya?ml|bin)(:[\d.]+)?$`)
)

func isRemote(model string) bool {
	return strings.HasPrefix(model, "hf:") || strings.Contains(model, "://")
}

// placePaths resolves what is a path against the script's folder: every model, for an engine that takes only files.
func (l *launch) placePaths(c command, onlyFiles bool) {
	spec := &l.Spec
	spec.Model, spec.DraftModel = hubRef(spec.Model), c.fromDir(spec.DraftModel)
	if !isRemote(spec.Model) && (onlyFiles || strings.HasPrefix(spec.Model, ".") || c.has(spec.Model)) {
		spec.Model = c.fromDir(spec.Model)
	}
	all := flags.Split(spec.Args)
	for _, flag := range all {
		for i, value := range flag.Values {
			flag.Values[i] = strings.Join(encodeAll(strings.Split(value, ","), func(part string) string {
				isPath := pathFlag.MatchString(flag.Name) || pathValue.MatchString(part) || strings.Contains(part, "/") && c.has(part)
				if isPath && !isRemote(part) {
					return c.fromDir(part)
				}
				return part
			}), ",")
		}
	}
	spec.Args = flags.Join(all)
	for name, value := range l.Env {
		if strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") {
			l.Env[name] = c.fromDir(value)
		}
	}
}

func (c command) has(path string) bool { return c.dir != "" && exists(c.fromDir(path)) }

// asStarted returns a program's words as a recipe's command, behind the shell that its environment needs.
func (c command) asStarted(program []string) []string {
	program = slices.Clone(program)
	for _, i := range lo.Uniq([]int{0, len(program) - 1}) {
		if strings.Contains(program[i], "/") {
			program[i] = home.Abbreviate(c.fromDir(program[i]))
		}
	}
	if len(c.sourced) == 0 && !c.login {
		return program
	}
	// A sourced script would take the engine's arguments for its own, so they are put aside.
	steps, option := []string{`engine=("$@")`, "set --"}, "-c"
	for _, source := range c.sourced {
		steps = append(steps, shellquote.Join(source...))
	}
	if c.login {
		option = "-lc"
	}
	return append([]string{"bash", option, strings.Join(steps, "; ") + `; exec "${engine[@]}"`, "bash"}, program...)
}

// dropOwnFlags removes what Assay sets itself.
func (l *launch) dropOwnFlags() {
	without := adapter.For(l.Spec.Kind).Flags.Without(l.Spec.Args, "--host", "--port")
	if l.published {
		without = append(without, "--host", "0.0.0.0")
		l.notes.add("Each launch gets a free port, published on loopback only. --host is the address inside the container.")
	} else if len(without) < len(l.Spec.Args) {
		l.notes.add("--host and --port were left out: each launch gets a free loopback port.")
	}
	l.Spec.Args = without
}

func (l *launch) noteSecret(variable string) {
	l.notes.add(variable + " was left out, since recipes are shared. Export it before starting Assay.")
}

func (l *launch) dropSecrets() {
	dialect := adapter.For(l.Spec.Kind).Flags
	for _, flag := range flags.Split(l.Spec.Args) {
		if secret.IsName(dialect.Canonical(flag.Name)) {
			l.notes.add(flag.Name + " was left out, since recipes are shared.")
			l.Spec.Args = dialect.Without(l.Spec.Args, flag.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		if secret.IsName(name) {
			l.noteSecret(name)
			delete(l.Env, name)
		}
	}
	l.Spec.Command = slices.DeleteFunc(l.Spec.Command, func(word string) bool {
		name, _, isSetting := strings.Cut(word, "=")
		if isSetting = isSetting && !strings.Contains(name, " ") && secret.IsName(name); isSetting {
			l.noteSecret(name)
		}
		return isSetting
	})
}

// dropPlaceholders empties what the text left to its reader, so that the form asks for it.
func (l *launch) dropPlaceholders() {
	ask := func(what, text string) bool {
		_, name, marked := strings.Cut(text, placeholderMark)
		if strings.HasPrefix(name, "[-") {
			l.notes.add(name + " was left out: the brackets mark it as optional.")
		} else if marked {
			l.notes.add(fmt.Sprintf("Fill in %s: the command had %s there.", what, strings.ReplaceAll(name, placeholderMark, "")))
		}
		return marked
	}
	for _, model := range []*string{&l.Spec.Model, &l.Spec.DraftModel} {
		if ask("the model", *model) {
			*model = ""
		}
	}
	if model := l.Spec.Model; model != "" && !isRemote(model) && !filepath.IsAbs(model) &&
		adapter.For(l.Spec.Kind).Models == adapter.ModelFiles {
		l.notes.add("Relative paths start at this recipe's folder.")
	}
	all := flags.Split(l.Spec.Args)
	for i, flag := range all {
		all[i].Values = slices.DeleteFunc(flag.Values, func(value string) bool { return ask(cmp.Or(flag.Name, "the flags"), value) })
	}
	l.Spec.Args = flags.Join(all)
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		if ask(name, l.Env[name]) {
			l.Env[name] = ""
		}
	}
	for i, word := range l.Spec.Command {
		if ask("the program", word) {
			l.Spec.Command[i] = strings.ReplaceAll(word, placeholderMark, "")
		}
	}
}

func (l *launch) recipe(comments []pastedComment) string {
	spec := l.Spec
	name := strings.TrimSuffix(filepath.Base(cmp.Or(spec.Model, "A model")), ".gguf") + " on " + string(spec.Kind)
	var text strings.Builder
	for _, note := range l.notes {
		text.WriteString(tomlComment(note) + "\n")
	}
	args, beside := flags.Split(spec.Args), map[string]string{}
	for _, comment := range comments {
		if comment.flag != "" && lo.ContainsBy(args, func(flag flags.Flag) bool { return flag.Name == comment.flag }) {
			beside[comment.flag] += " " + tomlComment(comment.text)
		} else {
			text.WriteString(tomlComment(strings.TrimPrefix(comment.flag+": "+comment.text, ": ")) + "\n")
		}
	}
	fmt.Fprintf(&text, "version = 1\nname = %s\n\n[engine]\nkind = %s\nmodel = %s\n",
		encodeText(name), tomldoc.Encode(spec.Kind), encodeText(home.Abbreviate(spec.Model)))
	if spec.DraftModel != "" {
		fmt.Fprintf(&text, "draft_model = %s\n", encodeText(home.Abbreviate(spec.DraftModel)))
	}
	if command := joinWords(spec.Command); !slices.Contains(adapter.For(spec.Kind).Programs, command) {
		fmt.Fprintf(&text, "command = %s\n", encodeCommand(command))
	}
	if len(spec.Args) > 0 {
		text.WriteString("args = [\n")
		for _, flag := range args {
			text.WriteString("  " + strings.Join(encodeAll(flag.Args(), encodeText), ", ") + "," + beside[flag.Name] + "\n")
			delete(beside, flag.Name)
		}
		text.WriteString("]\n")
	}
	if len(l.Env) > 0 {
		fmt.Fprintf(&text, "env = %s\n", tomldoc.Encode(l.Env))
	}
	return text.String() + blankWorkload
}

const blankWorkload = "\n[workload]\nlane = \"short-decode\"\nsuite = \"everyday\"\n" +
	"\n[experiment]\nwaves = \"auto\"\nquick = true\n"

// Blank returns the recipe that the editor starts from.
func Blank() string {
	return fmt.Sprintf("version = 1\nname = \"New recipe\"\n\n[engine]\nkind = %q\nmodel = \"\"\n", adapter.All[0].Kind) + blankWorkload
}
