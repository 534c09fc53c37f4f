package container

import (
	"crypto/rand"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/internal/secret"
)

var (
	clientVariable = regexp.MustCompile(`^(PATH|HOME|TMPDIR)$|^(LD|XDG|DOCKER|PODMAN|CONTAINERS?|DBX)_`)
	shardNumber    = regexp.MustCompile(`-\d{5}(-of-\d{5}\.gguf)$`)
)

// maxLinks ends a loop of symbolic links.
const maxLinks = 8

// ForClient reports whether a variable is one that the client itself reads. It stays outside.
func ForClient(variable string) bool { return clientVariable.MatchString(variable) }

// WithEnv passes variables of the client's in. What the command sets itself wins.
func (c Command) WithEnv(env map[string]string) Command {
	var options []Option
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch {
		case ForClient(name):
		case secret.IsName(name): // anyone can read a command line
			options = append(options, Option{"-e", name})
		default:
			options, settings = append(options, Option{"-e", name + "=" + env[name]}), append(settings, name+"="+env[name])
		}
	}
	if c.Way != Toolbox {
		c.Options = append(options, c.Options...)
	} else if len(settings) > 0 {
		c.Inner = slices.Concat([]string{"env"}, settings, c.Inner)
	}
	return c
}

// WithVariableFrom has a toolbox read a secret from a file, which it then removes. Its
// client would drop the variable, or else put it on a command line.
func (c Command) WithVariableFrom(name, file string) Command {
	script := `value=$(cat "$0") && export ` + name + `="$value"; rm -f "$0"; exec "$@"`
	c.Inner = slices.Concat([]string{"sh", "-c", script, file}, c.Inner)
	return c
}

// WithModels shows models to a new container, read-only and at the paths that they have outside.
func (c Command) WithModels(models ...string) Command {
	for _, model := range models {
		for _, path := range partsOf(model) {
			if outside, _ := c.Outside(path); c.Way == Run && outside != path {
				c.Options = slices.Concat([]Option{{"-v", path + ":" + path + ":ro"}}, c.Options)
			}
		}
	}
	return c
}

// partsOf lists the files or the folder that a model needs; nothing for a name.
func partsOf(model string) []string {
	info, err := os.Stat(model)
	if err != nil || !filepath.IsAbs(model) {
		return nil
	}
	folder := filepath.Dir(model)
	if info.IsDir() && filepath.Base(folder) == "snapshots" { // in the Hub's cache, its files link to ../../blobs
		return append(linkedOut(model, filepath.Dir(folder)), filepath.Dir(folder))
	}
	var parts []string
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if path != model && shardNumber.ReplaceAllString(path, "$1") == shardNumber.ReplaceAllString(model, "$1") {
			parts = append(parts, path)
		}
	}
	return append(parts, model)
}

// linkedOut lists where a snapshot's blobs link on to, outside their repository's folder.
func linkedOut(snapshot, repository string) []string {
	var targets []string
	_ = filepath.WalkDir(snapshot, func(path string, _ fs.DirEntry, _ error) error { // the engine names what it misses
		for range maxLinks {
			target, err := os.Readlink(path)
			if err != nil {
				break
			}
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path), target)
			}
			if path = target; !strings.HasPrefix(path, repository+string(filepath.Separator)) {
				targets = append(targets, path) // a mount follows any further links
				break
			}
		}
		return nil
	})
	slices.Sort(targets)
	return slices.Compact(targets)
}

// Stoppable gives a new container a name unless it has one, and returns the command that stops it.
func (c Command) Stoppable(name string) (named Command, stop []string) {
	if c.Value("--name") == "" {
		c.Options = slices.Concat([]Option{{"--name", name}}, c.Options)
	}
	if !slices.ContainsFunc(c.Options, func(option Option) bool { return option.Is("--rm") }) {
		c.Options = slices.Concat([]Option{{Name: "--rm"}}, c.Options) // else the name stays taken
	}
	return c, slices.Concat(c.Client[:len(c.Client)-1], []string{"stop", c.Value("--name")})
}

// Marked marks what the command starts, and returns the command that ends it. A container is no
// descendant of its client, and outlives it. One that the user has named is the user's to remove.
func (c Command) Marked() (marked Command, end []string) {
	name := "assay-" + strings.ToLower(rand.Text()[:12])
	if c.Way == Run {
		if c.Value("--name") != "" {
			return c, nil
		}
		c.Options = slices.Concat([]Option{{"--name", name}}, c.Options)
		end = slices.Concat(c.Client[:len(c.Client)-1], []string{"rm", "--force"})
		if slices.ContainsFunc(c.Client, func(word string) bool { return filepath.Base(word) == "podman" }) {
			end = append(end, "--time", "0")
		}
		return c, append(end, name)
	}
	const variable = "ASSAY_LAUNCH"
	again := c.Without("-d", "--detach", "-i", "--interactive", "-t", "--tty")
	again.Inner = []string{"sh", "-c", "kill -9 $(grep -lsF " + variable + "=" + name + " /proc/[0-9]*/environ | cut -d/ -f3)"}
	return c.WithEnv(map[string]string{variable: name}), again.Words()
}
