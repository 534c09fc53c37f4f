package engine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/home"
)

// Program is an engine found on this machine.
type Program struct {
	Kind record.EngineKind `json:"kind"`
	Path string            `json:"path"`
}

// Installed lists the engines on PATH and those that set-up installed. Of one
// kind, the first is the one that a recipe without a command gets.
func Installed(h home.Dir) []Program {
	var programs []Program
	for _, kind := range adapter.All {
		for _, path := range locate(kind.Programs, record.EngineSpec{}, h) {
			programs = append(programs, Program{kind.Kind, path})
		}
	}
	return programs
}

// Find returns the command that launches an engine, or nil for one to attach
// to. Whatever would keep it from starting is a *fault.Input.
func Find(spec record.EngineSpec, h home.Dir) (command []string, err error) {
	if spec.APIKeyEnv != "" && variable(spec, spec.APIKeyEnv) == "" {
		return nil, &fault.Input{
			Key:     "engine.api_key_env",
			Problem: "the variable that api_key_env names is not set",
			Fix:     "export the key under that name before starting Assay; api_key_env takes the name, not the key",
		}
	}
	for _, header := range slices.Sorted(maps.Keys(spec.HeadersEnv)) {
		if variable(spec, spec.HeadersEnv[header]) == "" {
			return nil, &fault.Input{
				Key:     "engine.headers_env",
				Problem: "the variable that headers_env names for " + header + " is not set",
				Fix:     "export the header's value under that name before starting Assay",
			}
		}
	}
	if spec.URL != "" {
		_, err = adapter.ParseEndpoint(spec.URL)
	} else {
		command, err = findCommand(spec, h)
	}
	kind := adapter.For(spec.Kind)
	if err = cmp.Or(err, kind.Check(spec, kind.Settings(spec))); err != nil {
		return nil, err
	}
	return command, nil
}

func findCommand(spec record.EngineSpec, h home.Dir) (_ []string, err error) {
	if spec.Build != "" {
		if spec.Command, err = withBuild(spec, h); err != nil {
			return nil, err
		}
	}
	names, rest := adapter.For(spec.Kind).Programs, []string(nil)
	if len(spec.Command) > 0 {
		names, rest = spec.Command[:1], spec.Command[1:]
	}
	if len(names) == 0 {
		return nil, &fault.Input{
			Key:     "engine.command",
			Problem: fmt.Sprintf("an engine of kind %s has no usual program", spec.Kind),
			Fix:     "give command to launch one, or url to attach to one that runs",
		}
	}
	found := locate(names, spec, h)
	if len(found) == 0 {
		return nil, missingProgram(names[0], spec)
	}
	command := append([]string{found[0]}, rest...)
	// Under a wrapper, the engine that set-up installed is on no PATH. A name
	// that we cannot find is left alone: it may exist inside a container.
	if last := len(command) - 1; last > 0 && slices.Contains(adapter.For(spec.Kind).Programs, command[last]) && !entersContainer(command) {
		if found := locate(command[last:], spec, h); len(found) > 0 && !slices.Contains(searchPath(spec), filepath.Dir(found[0])) {
			command[last] = found[0]
		}
	}
	return command, nil
}

func entersContainer(command []string) bool {
	runners := []string{"docker", "podman", "nerdctl", "toolbox", "distrobox", "distrobox-enter", "apptainer", "singularity", "flatpak", "ssh"}
	return slices.ContainsFunc(command, func(word string) bool { return slices.Contains(runners, filepath.Base(word)) })
}

func missingProgram(name string, spec record.EngineSpec) error {
	input := &fault.Input{
		Key:     "engine.command",
		Problem: fmt.Sprintf("the engine %q is not on PATH", name),
		Fix:     "install it, or give its path as command",
	}
	switch info, err := os.Stat(inFolder(spec.Dir, name)); {
	case err == nil && info.IsDir():
		input.Problem, input.Fix = fmt.Sprintf("the engine %s is a folder", name), "name the program inside it"
	case err == nil && filepath.Base(name) == name:
		input.Fix = fmt.Sprintf("write ./%s for the file beside the recipe", name)
	case err == nil:
		input.Problem, input.Fix = fmt.Sprintf("the engine %s is not executable", name), "run chmod +x on it"
	case strings.Contains(name, " "):
		input.Problem = fmt.Sprintf("there is no program %q", name)
		input.Fix = `no shell reads command: write several words as a list, as in ["numactl", "-N0", "llama-server"]`
	case filepath.Base(name) != name:
		input.Problem, input.Fix = fmt.Sprintf("the engine %s does not exist", name), "correct the path, which starts at the recipe's folder"
	case slices.Contains(adapter.For(spec.Kind).Programs, name):
		input.Fix = adapter.For(spec.Kind).Install
	}
	return input
}

// locate lists the executable files of these names, the preferred one first.
func locate(names []string, spec record.EngineSpec, h home.Dir) []string {
	folders := searchPath(spec)
	for _, dir := range []home.Dir{h, home.Default()} {
		folders = append(folders, filepath.Join(dir.Engines(), "bin"))
	}
	var found, resolved []string
	for _, name := range names {
		for _, folder := range folders {
			if filepath.Base(name) != name {
				folder = spec.Dir
			}
			path, err := exec.LookPath(inFolder(folder, name))
			if err != nil {
				continue
			}
			if target, _ := filepath.EvalSymlinks(path); !slices.Contains(resolved, target) {
				found, resolved = append(found, path), append(resolved, target)
			}
		}
	}
	return found
}

func searchPath(spec record.EngineSpec) []string {
	return slices.DeleteFunc(filepath.SplitList(variable(spec, "PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
}

func inFolder(folder, path string) string {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(folder, path)) // without a working folder, nothing is found
	}
	return path
}

// variable is the value that a launched engine would see.
func variable(spec record.EngineSpec, name string) string {
	return cmp.Or(spec.Env[name], os.Getenv(name))
}
