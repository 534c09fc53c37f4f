package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"assay/backend/adapter"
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
	var err error
	for _, question := range adapter.For(spec.Kind).HelpFlags {
		var text string
		text, err = ask(ctx, spec, h, question)
		if list := parseHelp(text); len(list) > 0 {
			return list, nil
		}
	}
	return nil, cmp.Or(err, errors.New("the engine's --help lists no flags"))
}

// Backend says before a launch what the engine would compute with: cpu, cuda,
// sycl, vulkan, hip or xpu, several joined by +. It is "" when the engine picks at run time, or does not say.
func Backend(ctx context.Context, spec record.EngineSpec, h home.Dir) string {
	if spec.URL != "" {
		return ""
	}
	command, _ := findCommand(spec, h) // the recipe alone may say
	return adapter.For(spec.Kind).Backend(spec, program(ctx, spec, h, command))
}

func program(ctx context.Context, spec record.EngineSpec, h home.Dir, command []string) adapter.Program {
	return adapter.Program{
		Command: command, Settings: adapter.For(spec.Kind).Settings(spec), Elsewhere: entersContainer(command),
		Ask: func(flag string) string {
			text, _ := ask(ctx, spec, h, flag) // no answer leaves the matter unknown
			return text
		},
	}
}

var answers sync.Map

// ask runs the engine's program with one flag, and returns what it printed.
func ask(ctx context.Context, spec record.EngineSpec, h home.Dir, question string) (string, error) {
	command, err := findCommand(spec, h)
	if err != nil {
		return "", err
	}
	l, kind := Launch{Spec: spec, Home: h}, adapter.For(spec.Kind)
	subcommand := kind.Invoke(adapter.Launch(l), adapter.Program{Command: command}).Subcommand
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

	output := newEngineLog(nil, nil)
	process, err := child.Start(line.fill(l, 0), output)
	if err != nil {
		return "", err
	}
	defer process.Stop()
	select {
	case <-process.Exited():
	case <-time.After(kind.Patience):
		return "", fmt.Errorf("the engine did not answer %s within %s", question, kind.Patience)
	case <-ctx.Done():
		return "", ctx.Err()
	}
	output.flush()
	// A failure, such as a missing library, may be mended without a change to the program.
	if process.Err() == nil || len(parseHelp(output.head())) > 0 {
		answers.Store(key, output.head())
	}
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
