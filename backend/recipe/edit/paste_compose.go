package edit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
)

var (
	composeFile = regexp.MustCompile(`(?m)^\s*(services:\s*$|(- )?image:\s)`)
	codeFence   = regexp.MustCompile("(?m)^\\s*```\\w*\\s*$")
)

// composeOptions gives the option of docker run for each key of a service that has one.
var composeOptions = map[string]string{
	"environment": "-e", "env_file": "--env-file", "volumes": "-v", "devices": "--device", "runtime": "--runtime",
	"ipc": "--ipc", "shm_size": "--shm-size", "group_add": "--group-add", "cap_add": "--cap-add", "user": "--user",
	"security_opt": "--security-opt", "network_mode": "--network", "working_dir": "--workdir", "cpuset": "--cpuset-cpus",
}

// composeService is a service's keys as they are written.
type composeService map[string]yaml.Node

// readCompose reads each service of a compose file as the docker run command that would start it.
func readCompose(text string) (*script, error) {
	var file struct{ Services map[string]composeService }
	if err := yaml.Unmarshal([]byte(codeFence.ReplaceAllString(text, "")), &file); err != nil {
		return nil, fmt.Errorf("it looks like a compose file, but is not one: %w", err)
	}
	if len(file.Services) == 0 {
		return nil, errors.New("it is YAML, but no whole compose file: that has 'services:'")
	}
	s := newScript(command{})
	inOrder := func(a, b composeService) int { return cmp.Compare(a["image"].Line, b["image"].Line) }
	for _, service := range slices.SortedFunc(maps.Values(file.Services), inOrder) {
		line, leftOut := service.runLine()
		c := command{env: map[string]string{}}
		own := newScript(command{})
		for _, word := range line {
			value, err := own.interpolate(word)
			if err != nil {
				return nil, fmt.Errorf("the compose file's %.60q: %w", word, err)
			}
			c.words = append(c.words, value)
		}
		if c.notes = own.notes; leftOut != nil {
			c.notes.add("Of the compose file, these were left out: " + strings.Join(leftOut, ", ") + ".")
		}
		s.commands = append(s.commands, c)
	}
	return s, nil
}

// runLine also names the keys that the line does not follow.
func (service composeService) runLine() (line, leftOut []string) {
	line = []string{"docker", "run"}
	for _, key := range slices.Sorted(maps.Keys(service)) {
		node := service[key]
		values, readable := composeValues(node)
		switch option := composeOptions[key]; {
		case key == "image" || key == "command" || key == "entrypoint":
		case option != "" && readable:
			for _, value := range values {
				line = append(line, option, value)
			}
		case key == "privileged" && node.Value == "true":
			line = append(line, "--privileged")
		case key == "gpus":
			line = append(line, "--gpus", "all")
		case key == "deploy" && reservedGPUs(node) != "":
			line = append(line, "--gpus", reservedGPUs(node))
		default:
			leftOut = append(leftOut, key)
		}
	}
	entry := composeWords(service["entrypoint"])
	if len(entry) > 0 {
		line, entry = append(line, "--entrypoint", entry[0]), entry[1:]
	}
	image := cmp.Or(service["image"].Value, placeholderMark+"<image>") // of a service that is built
	return slices.Concat(line, []string{image}, entry, composeWords(service["command"])), leftOut
}

// composeValues reads one value, a list, a table of variables, or volumes in their long form.
func composeValues(node yaml.Node) (values []string, readable bool) {
	var one string
	if node.Decode(&one) == nil {
		return lo.Compact([]string{one}), true
	}
	var table map[string]*string
	if node.Decode(&table) == nil {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if table[name] != nil {
				name += "=" + *table[name]
			}
			values = append(values, name)
		}
		return values, true
	}
	var items []yaml.Node
	if node.Decode(&items) != nil {
		return nil, false
	}
	for _, item := range items {
		var mount struct {
			Source, Target string
			ReadOnly       bool `yaml:"read_only"`
		}
		switch {
		case item.Decode(&one) == nil:
			values = append(values, one)
		case item.Decode(&mount) == nil && mount.Source != "":
			values = append(values, mount.Source+":"+mount.Target+lo.Ternary(mount.ReadOnly, ":ro", ""))
		default:
			return nil, false
		}
	}
	return values, true
}

// composeWords reads a command, which is a list of words or one text.
func composeWords(node yaml.Node) []string {
	var text string
	if node.Decode(&text) == nil {
		return words(text)
	}
	list, _ := composeValues(node)
	return list
}

// reservedGPUs is the value of --gpus for what a service's deploy key reserves, or "".
func reservedGPUs(node yaml.Node) string {
	var deploy struct {
		Resources struct {
			Reservations struct {
				Devices []struct {
					Count string
					IDs   []string `yaml:"device_ids"`
				}
			}
		}
	}
	if node.Decode(&deploy) != nil || len(deploy.Resources.Reservations.Devices) == 0 {
		return ""
	}
	devices := deploy.Resources.Reservations.Devices[0]
	if len(devices.IDs) > 0 {
		return `"device=` + strings.Join(devices.IDs, ",") + `"`
	}
	return cmp.Or(devices.Count, "all")
}
