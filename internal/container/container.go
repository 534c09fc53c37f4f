// Package container reads the commands that run a program in a container, and
// adds to them what a launch needs.
package container

import (
	"path/filepath"
	"slices"
	"strings"
)

// Way is how a command gets into its container.
type Way int

// The ways in.
const (
	Run     Way = iota // docker run, podman run: a new container
	Exec               // docker exec, podman exec: one that is running
	Toolbox            // toolbox run, distrobox enter: one that shares the user's files and network
)

// Command is a command line that enters a container.
type Command struct {
	Way Way
	// Client ends in run or exec. For a Toolbox it is all that comes before Inner.
	Client  []string
	Options []Option
	Target  string // the image, or the running container
	Inner   []string
}

// Option is an option of run or exec.
type Option struct{ Name, Value string }

// Is reports whether the option has one of the names.
func (o Option) Is(names ...string) bool { return slices.Contains(names, o.Name) }

// switches are the options that take no value, by the help of Docker 28 and Podman 4.
var switches = strings.Fields(`-d -i -t -P -q --detach --interactive --tty --publish-all --quiet --rm --rmi --init
	--privileged --read-only --read-only-tmpfs --replace --rootfs --sig-proxy --no-healthcheck --no-hosts --no-hostname
	--oom-kill-disable --disable-content-trust --use-api-socket --env-host --http-proxy --passwd --tls-verify
	--unsetenv-all --help`)

// Parse reads a command line. The client may stand behind a wrapper such as sudo.
func Parse(words []string) (Command, bool) {
	for i, word := range words {
		switch filepath.Base(word) {
		case "docker", "podman", "nerdctl":
			return parseClient(words, i)
		case "toolbox":
			return parseToolbox(words, i)
		case "distrobox", "distrobox-enter":
			if end := slices.IndexFunc(words[i:], func(w string) bool { return w == "--" || w == "-e" }); end > 0 {
				return Command{Way: Toolbox, Client: slices.Clone(words[:i+end+1]), Inner: words[i+end+1:]}, true
			}
		}
	}
	return Command{}, false
}

func parseToolbox(words []string, program int) (Command, bool) {
	verb := slices.Index(words[program:], "run")
	if verb < 0 {
		return Command{}, false
	}
	end := program + verb + 1
	for end < len(words) && strings.HasPrefix(words[end], "-") {
		option := words[end]
		if end++; option == "--" {
			break
		}
		if slices.Contains(strings.Fields("-c -d -r --container --distro --release --preserve-fds"), option) {
			end = min(end+1, len(words))
		}
	}
	return Command{Way: Toolbox, Client: slices.Clone(words[:end]), Inner: words[end:]}, true
}

func parseClient(words []string, program int) (Command, bool) {
	verb := slices.IndexFunc(words[program:], func(word string) bool { return word == "run" || word == "exec" })
	if verb < 0 || slices.Contains(words[program:program+verb], "compose") {
		return Command{}, false
	}
	end := program + verb + 1
	c, rest := Command{Client: slices.Clone(words[:end])}, words[end:]
	if words[end-1] == "exec" {
		c.Way = Exec
	}
	for len(rest) > 0 && len(rest[0]) > 1 && rest[0][0] == '-' {
		word := rest[0]
		if rest = rest[1:]; word == "--" {
			break
		}
		options, open := splitOption(word)
		if open && len(rest) > 0 {
			options[len(options)-1].Value, rest = rest[0], rest[1:]
		}
		c.Options = append(c.Options, options...)
	}
	if len(rest) > 0 {
		c.Target, c.Inner = rest[0], rest[1:]
	}
	return c, true
}

// splitOption reads --name=value, -it and -p80:80. open says that the next word is the last option's value.
func splitOption(word string) (options []Option, open bool) {
	if strings.HasPrefix(word, "--") {
		name, value, joined := strings.Cut(word, "=")
		return []Option{{name, value}}, !joined && !slices.Contains(switches, name)
	}
	for i := 1; i < len(word); i++ {
		name, rest := "-"+word[i:i+1], word[i+1:]
		if !slices.Contains(switches, name) || strings.HasPrefix(rest, "=") {
			return append(options, Option{name, strings.TrimPrefix(rest, "=")}), rest == ""
		}
		options = append(options, Option{Name: name})
	}
	return options, false
}

// Words undoes Parse.
func (c Command) Words() []string {
	words := slices.Clone(c.Client)
	for _, option := range c.Options {
		switch {
		case !slices.Contains(switches, option.Name):
			words = append(words, option.Name, option.Value)
		case option.Value == "":
			words = append(words, option.Name)
		default:
			words = append(words, option.Name+"="+option.Value)
		}
	}
	if c.Target != "" {
		words = append(words, c.Target)
	}
	return append(words, c.Inner...)
}

// Value returns the last value of an option, or "".
func (c Command) Value(names ...string) string {
	for _, option := range slices.Backward(c.Options) {
		if option.Is(names...) {
			return option.Value
		}
	}
	return ""
}

// HasOwnNetwork says that the command makes a container whose ports are reached only by publishing them.
func (c Command) HasOwnNetwork() bool {
	mode, _, _ := strings.Cut(c.Value("--network", "--net"), ":")
	return c.Way == Run && c.Value("--pod") == "" && !slices.Contains([]string{"host", "container", "ns", "none"}, mode)
}

// Without returns the command less the named options.
func (c Command) Without(names ...string) Command {
	c.Options = slices.DeleteFunc(slices.Clone(c.Options), func(option Option) bool { return option.Is(names...) })
	return c
}

// Outside returns the path on this machine that a mount shows at a path in the container.
func (c Command) Outside(inside string) (path string, mounted bool) {
	longest := 0
	for _, option := range c.Options {
		source, target := option.mount()
		rest, err := filepath.Rel(target, inside)
		isFolder := strings.IndexAny(source, "/.~") == 0 // and not a named volume
		if isFolder && err == nil && filepath.IsLocal(rest) && len(target) > longest {
			path, longest = filepath.Join(source, rest), len(target)
		}
	}
	return path, longest > 0
}

func (o Option) mount() (source, target string) {
	if o.Is("-v", "--volume") {
		source, target, _ = strings.Cut(o.Value, ":")
		target, _, _ = strings.Cut(target, ":")
	} else if o.Is("--mount") {
		for field := range strings.SplitSeq(o.Value, ",") {
			switch key, value, _ := strings.Cut(field, "="); key {
			case "source", "src":
				source = value
			case "target", "destination", "dst":
				target = value
			}
		}
	}
	return source, target
}
