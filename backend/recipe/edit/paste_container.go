package edit

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"assay/backend/adapter"
	"assay/internal/container"
	"assay/internal/flags"
	"assay/internal/home"
	"assay/internal/secret"
)

// interactiveOptions suit a terminal or a service. A launch has neither, and several may run at once.
var interactiveOptions = strings.Fields("-d --detach -i --interactive -t --tty --name --replace --restart")

// toolboxEntered returns what runs one command in the toolbox that words open a shell in, or nil.
func toolboxEntered(words []string) []string {
	switch {
	case len(words) < 2 || words[1] != "enter":
	case words[0] == "toolbox" && len(words) == 3 && !flags.IsName(words[2]):
		return []string{"toolbox", "run", "-c", words[2]}
	case words[0] == "toolbox":
		return slices.Concat([]string{"toolbox", "run"}, words[2:])
	case words[0] == "distrobox" && !slices.Contains(words, "--") && !slices.Contains(words, "-e"):
		return slices.Concat(words, []string{"--"})
	}
	return nil
}

// inContainer finds the engine inside, and puts the way in before its command.
func (s *search) inContainer(outer command, box container.Command) (*launch, error) {
	inner := command{words: box.Inner, env: outer.env, dir: outer.dir}
	var said launch
	if box.Way != container.Toolbox {
		inner.dir = box.Value("-w", "--workdir")
		box, inner.env = said.readOptions(outer, box)
	}
	if entry := box.Value("--entrypoint"); entry != "" {
		inner.words, box = slices.Concat([]string{entry}, inner.words), box.Without("--entrypoint")
		box.Options = append(box.Options, container.Option{Name: "--entrypoint"})
	}
	found, err := s.inCommand(inner)
	if found == nil && err == nil && box.Way == container.Run {
		box, found = imageEngine(box, inner)
	}
	if found == nil {
		return nil, err
	}
	box.Inner = found.Spec.Command
	if last := len(box.Options) - 1; last >= 0 && box.Options[last] == (container.Option{Name: "--entrypoint"}) && len(box.Inner) > 0 {
		box.Options[last].Value, box.Inner = box.Inner[0], box.Inner[1:]
	}
	found.notes.add(said.notes...)
	switch box.Way {
	case container.Run:
		box = found.connect(box)
	case container.Exec:
		found.notes.add("The container must be running, with the host's network, and see the model at the same path.")
	}
	for name, value := range outer.env {
		if container.ForClient(name) {
			found.Env[name] = value
		}
	}
	found.keepInside(&box, outer.env)
	program := box.Words()
	// Only the client's path is one of this machine.
	found.Spec.Command = append(outer.asStarted(program[:1]), program[1:]...)
	return found, nil
}

// keepInside writes into the command the engine's variables that a recipe's env would give to the client,
// and the names of its secrets.
func (l *launch) keepInside(box *container.Command, outside map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(l.Env)) {
		if secret.IsName(name) && box.Way != container.Toolbox {
			box.Options = slices.Insert(box.Options, 0, container.Option{Name: "-e", Value: name})
		}
		if !container.ForClient(name) || l.Env[name] == outside[name] {
			continue
		}
		if setting := name + "=" + l.Env[name]; box.Way == container.Toolbox {
			box.Inner = slices.Concat([]string{"env", setting}, box.Inner)
		} else {
			box.Options = slices.Insert(box.Options, 0, container.Option{Name: "-e", Value: setting})
		}
		delete(l.Env, name)
	}
}

// readOptions keeps the options that a recipe can, and takes the engine's variables out of them.
func (l *launch) readOptions(outer command, box container.Command) (_ container.Command, env map[string]string) {
	env = map[string]string{}
	var kept []container.Option
	var dropped []string
	for _, option := range box.Options {
		switch name, value, assigned := strings.Cut(option.Value, "="); {
		case option.Is(interactiveOptions...):
			dropped = append(dropped, option.Name)
			continue
		case option.Is("-e", "--env") && secret.IsName(name) && !secret.IsSwitch(cmp.Or(value, name)):
			l.noteSecret(name)
			option.Value = name
		case option.Is("-e", "--env") && !secret.IsName(name) && (assigned || outer.env[name] != ""):
			env[name] = cmp.Or(value, outer.env[name])
			continue
		case option.Is("-v", "--volume", "--env-file"):
			if strings.HasPrefix(option.Value, ".") || option.Is("--env-file") {
				option.Value = outer.fromDir(option.Value)
			}
			option.Value = home.Abbreviate(option.Value)
		case option.Is("--creds") || secret.MaskText(option.Value) != option.Value && !option.Is("-e", "--env"):
			l.notes.add(option.Name + " was left out, since recipes are shared.")
			continue
		}
		kept = append(kept, option)
	}
	if dropped != nil {
		l.notes.add(strings.Join(dropped, ", ") + ": left out, since Assay starts and ends the engine at each launch.")
	}
	for _, name := range slices.Sorted(maps.Keys(outer.env)) {
		if _, passed := env[name]; !passed && !container.ForClient(name) && !secret.IsName(name) {
			l.notes.add(name + " was left out: the command did not pass it into the container.")
		}
	}
	box.Options = kept
	return box, env
}

// imageEngine reads the arguments of an image that starts its engine by itself.
func imageEngine(box container.Command, inner command) (container.Command, *launch) {
	image, args := strings.ToLower(box.Target), inner.words
	var before []string
	switch {
	case slices.ContainsFunc(box.Options, func(option container.Option) bool { return option.Is("--entrypoint") }):
		return box, nil
	case strings.Contains(image, "vllm") && !slices.Contains([]string{"bash", "sh"}, filepath.Base(strings.Join(args, " "))):
		inner.words = slices.Concat([]string{"vllm", "serve"}, args)
		if !strings.Contains(image, "vllm-openai") { // only the official image is known to need no subcommand
			before = []string{"vllm"}
			box.Options = append(box.Options, container.Option{Name: "--entrypoint"})
		}
	case len(args) > 0 && !flags.IsName(args[0]) || strings.Contains(image, "ollama"):
		return box, nil
	case strings.Contains(image, "llama") || strings.Contains(strings.Join(args, " "), ".gguf"):
		if len(args) > 0 && (args[0] == "--server" || args[0] == "-s" && strings.Contains(image, "full")) {
			before, args = args[:1], args[1:] // llama.cpp's full image chooses its tool by this
		}
		inner.words = slices.Concat([]string{"llama-server"}, args)
	default:
		return box, nil
	}
	found := inner.engine()
	if found != nil {
		found.Spec.Command = before
	}
	return box, found
}

// connect gives a new container Assay's port, and names its models as this machine does.
func (l *launch) connect(box container.Command) container.Command {
	for _, model := range []*string{&l.Spec.Model, &l.Spec.DraftModel} {
		if *model == "" || isRemote(*model) || strings.Contains(*model, placeholderMark) {
			continue
		}
		if outside, mounted := box.Outside(*model); mounted {
			*model = outside
			if strings.IndexAny(outside, "/~.") != 0 {
				*model = "./" + outside
			}
		} else if filepath.IsAbs(*model) {
			l.notes.add(*model + " is in no folder that the command mounts. Give the model's path on this machine.")
		}
	}
	box = box.Without("-p", "--publish", "-P", "--publish-all", "--rm")
	own := []container.Option{{Name: "--rm"}}
	if l.published = box.Value("--network", "--net") != "host"; l.published {
		own = append(own, container.Option{Name: "-p", Value: adapter.Loopback + ":" + adapter.PortMark + ":" + adapter.PortMark})
	}
	box.Options = append(own, box.Options...)
	return box
}
