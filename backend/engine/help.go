package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"assay/backend/engine/internal/child"
	"assay/backend/record"
	"assay/internal/flags"
	"assay/internal/home"
)

// Flag is an option that an engine's --help lists.
type Flag struct {
	Names []string `json:"names"`
	Value string   `json:"value,omitempty"` // what it takes, such as N; empty for a switch
	Help  string   `json:"help"`
}

// Flags asks the engine's program for its options. The answer is kept until the program changes.
func Flags(ctx context.Context, spec record.EngineSpec, h home.Dir) ([]Flag, error) {
	if spec.URL != "" {
		return nil, errors.New("a server that already runs takes no flags")
	}
	question := "--help"
	if spec.Kind == record.VLLM {
		question = "--help=all" // newer versions list only the groups for --help
	}
	text, err := ask(ctx, spec, h, question)
	if spec.Kind == record.VLLM && len(parseHelp(text)) == 0 {
		text, err = ask(ctx, spec, h, "--help")
	}
	if list := parseHelp(text); len(list) > 0 {
		return list, nil
	}
	return nil, cmp.Or(err, errors.New("the engine's --help lists no flags"))
}

// Backend says before a launch what the engine would compute with: cpu, cuda,
// sycl, vulkan, hip or xpu. It is "" when the engine picks at run time, or does not say.
func Backend(ctx context.Context, spec record.EngineSpec, h home.Dir) string {
	switch {
	case spec.URL != "":
	case spec.Kind == record.Lemonade:
		return acceleratorBackend(fmt.Sprint(spec.Options["llamacpp_backend"]))
	case spec.Kind == record.VLLM:
		return torchBackend(spec, h)
	case spec.Kind == record.LlamaCpp:
		if named := acceleratorBackend(llamaSetting(spec, "--device", "LLAMA_ARG_DEVICE")); named != "" {
			return named
		}
		text, _ := ask(ctx, spec, h, "--list-devices") // an old build does not say
		if _, list, ok := strings.Cut(text, "Available devices:"); ok {
			return cmp.Or(readPlacement(list).backend, "cpu")
		}
	}
	return ""
}

// torchBackend looks at the PyTorch beside vLLM, which takes many seconds to ask.
func torchBackend(spec record.EngineSpec, h home.Dir) string {
	command, err := findCommand(spec, h)
	if err != nil {
		return ""
	}
	for _, word := range slices.Backward(command) {
		program, _ := filepath.EvalSymlinks(word)
		for _, backend := range []string{"xpu", "hip", "cuda", "cpu"} {
			pattern := filepath.Join(filepath.Dir(program), "..", "lib", "python*", "site-packages", "torch", "lib", "libtorch_"+backend+".so")
			if found, _ := filepath.Glob(pattern); program != "" && len(found) > 0 {
				return backend
			}
		}
	}
	return ""
}

var answers sync.Map

// ask runs the engine's program with one flag, and returns what it printed.
func ask(ctx context.Context, spec record.EngineSpec, h home.Dir, question string) (string, error) {
	command, err := findCommand(spec, h)
	if err != nil {
		return "", err
	}
	l := Launch{Spec: spec, Home: h}
	subcommand := adapterFor(spec.Kind).invoke(l, command).subcommand
	line := commandLine{prefix: slices.Concat(command, subcommand[:min(len(subcommand), 1)]), args: []string{question}, env: spec.Env}
	key := fmt.Sprint(line, spec.Dir)
	for _, word := range command {
		if info, err := os.Stat(inFolder(spec.Dir, word)); err == nil {
			key += fmt.Sprint(info.Size(), info.ModTime())
		}
	}
	if known, ok := answers.Load(key); ok {
		return fmt.Sprint(known), nil
	}

	patience := 20 * time.Second
	if spec.Kind == record.VLLM {
		patience = 2 * time.Minute // it imports PyTorch first
	}
	output := newEngineLog(nil, nil)
	process, err := child.Start(line.fill(l, 0), output)
	if err != nil {
		return "", err
	}
	defer process.Stop()
	select {
	case <-process.Exited():
	case <-time.After(patience):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	output.flush()
	answers.Store(key, output.head())
	return output.head(), nil
}

var (
	// helpHead splits a line into the flags with their value, and the description.
	helpHead = regexp.MustCompile(`^ {0,8}(--?[A-Za-z](?:,\s+|\S| \S)*)\s*(.*)$`)
	// helpValue tells a value from a description that has only one space before it.
	helpValue = regexp.MustCompile(`^(?:[A-Z][^a-z]*$|[<\[{]|lo-hi$|\S*[,|=]|(?:string|int|uint|float|duration)$)`)
)

// parseHelp reads the layouts of llama.cpp, argparse, cobra and CLI11.
func parseHelp(text string) []Flag {
	var list []Flag
	open := false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, " \t\r\n")
		match := helpHead.FindStringSubmatch(line)
		switch {
		case match != nil:
			list, open = append(list, parseFlag(match[1], match[2])), true
		case open && strings.HasPrefix(line, "    "):
			last := &list[len(list)-1]
			if len(last.Help) < 4<<10 {
				last.Help = strings.TrimSpace(last.Help + " " + strings.TrimSpace(line))
			}
		case line != "":
			open = false
		}
	}
	return list
}

func parseFlag(head, help string) Flag {
	var flag Flag
	var value []string
	words := strings.Fields(strings.ReplaceAll(head, ",-", ", -"))
	for i, word := range words {
		if name, joined, _ := strings.Cut(strings.TrimSuffix(word, ","), "="); flags.IsName(name) {
			flag.Names, value = append(flag.Names, name), strings.Fields(joined) // argparse repeats the value
			continue
		}
		if !helpValue.MatchString(word) && !unclosed(value) {
			help = strings.TrimSpace(strings.Join(words[i:], " ") + " " + help)
			break
		}
		value = append(value, word)
	}
	flag.Value, flag.Help = strings.Join(value, " "), help
	return flag
}

// unclosed reports whether a value such as <tensor name> goes on.
func unclosed(words []string) bool {
	text := strings.Join(words, "")
	return strings.Count(text, "<")+strings.Count(text, "[") > strings.Count(text, ">")+strings.Count(text, "]")
}
