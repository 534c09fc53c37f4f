package bench

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
	"assay/internal/suggest"
)

// option is one flag of the command line.
type option struct {
	names string // with spaces between
	// example is a value for an error to show. A flag without one takes no value.
	example string
	read    func(r *Request, value string) error
	// instead says what to do about a flag of llama-bench's that a server cannot honour.
	instead string
}

var options = []option{
	{names: "-m --model", example: "a.gguf,b.gguf", read: texts(func(r *Request) *[]string { return &r.Models })},
	{names: "-hf -hfr --hf-repo", example: "OWNER/REPO:Q4_K_M", read: texts(func(r *Request) *[]string { return &r.Repositories })},
	{names: "-hff --hf-file", example: "model.gguf", read: texts(func(r *Request) *[]string { return &r.Files })},
	{names: "-p --n-prompt", example: "512,2048", read: lengths(func(r *Request) *[]int { return &r.NewTokens })},
	{names: "-n --n-gen", example: "128", read: lengths(func(r *Request) *[]int { return &r.AnswerTokens })},
	{names: "-d --n-depth", example: "0,4096", read: lengths(func(r *Request) *[]int { return &r.Depths })},
	{names: "-pg", example: "512,128", read: readTogether},
	{names: "-r --repetitions", example: "5", read: readRepetitions},

	setting("-b --batch-size", "512,2048", numbersAsText, as("-b")),
	setting("-ub --ubatch-size", "256-1024*2", numbersAsText, as("-ub")),
	setting("-ctk --cache-type-k", "f16,q8_0", words, as("-ctk")),
	setting("-ctv --cache-type-v", "f16,q8_0", words, as("-ctv")),
	setting("-t --threads", "4-16+4", numbersAsText, as("-t")),
	setting("-C --cpu-mask", "0xff", words, as("-C")),
	setting("--cpu-strict", "0,1", words, as("--cpu-strict")),
	setting("--poll", "0,50", numbersAsText, as("--poll")),
	setting("--prio", "0", numbersAsText, as("--prio")),
	setting("--numa", "distribute", words, as("--numa")),
	setting("-ngl --n-gpu-layers", "99", numbersAsText, as("-ngl")),
	setting("-ncmoe --n-cpu-moe", "0,8", numbersAsText, as("-ncmoe")),
	setting("-sm --split-mode", "layer,row", words, as("-sm")),
	setting("-mg --main-gpu", "0", numbersAsText, as("-mg")),
	setting("-fa --flash-attn", "0,1", words, flashAttention),
	setting("-nkvo --no-kv-offload", "0,1", words, toggle("", "--no-kv-offload")),
	setting("-mmp --mmap", "0,1", words, toggle("--no-mmap", "")),
	setting("-dio --direct-io", "0,1", words, toggle("", "--direct-io")),
	setting("-nopo --no-op-offload", "0,1", words, toggle("", "--no-op-offload")),
	setting("--no-host", "0,1", words, toggle("", "--no-host")),
	setting("--repack", "0,1", words, toggle("--no-repack", "")),
	setting("-lm --load-mode", "mmap", words, as("--load-mode")),
	setting("-lzm --lazy-mode", "auto", words, as("--lazy-mode")),
	setting("-fitt --fit-target", "1024", numbersAsText, as("--fit-target")),
	setting("-fitc --fit-ctx", "4096", numbersAsText, as("--fit-ctx")),
	setting("-dev --device", "CUDA0/CUDA1", words, list("-dev", "auto")),
	setting("-ts --tensor-split", "3/1", words, list("-ts", "0")),
	setting("-ot --override-tensor", "exps=CPU", orNone, overrides),
	setting("-rpc --rpc", "HOST:PORT", func(value string) ([]string, error) { return []string{value}, nil }, as("--rpc")),

	{names: "--vary", example: "--spec-type=none,ngram-mod", read: readVary},
	{names: "--command", example: "~/llama.cpp/build/bin/llama-server", read: readCommand},
	{names: "--kind", example: "ollama", read: func(r *Request, kind string) error { r.Kind = record.EngineKind(kind); return nil }},
	{names: "--url", example: "http://127.0.0.1:8080", read: func(r *Request, url string) error { r.URL = url; return nil }},
	{names: "--waves", example: "6", read: func(r *Request, waves string) error { r.Waves = waves; return nil }},
	{names: "--quality", read: func(r *Request, _ string) error { r.Quality = true; return nil }},
	{names: "--quality-tokens", example: "2048", read: readQualityTokens},
	{names: "--progress", read: func(*Request, string) error { return nil }}, // it always shows
	{names: "-embd --embeddings", example: "0", read: readEmbeddings},

	{names: "--no-warmup", instead: "remove it: the warm-up is one short request, and is never timed"},
	{names: "--delay", instead: "remove it: heat shows as the limit \"throttled\", and --waves spreads it evenly over the arms"},
	{names: "-oe --output-err", instead: "print one format with -o, and another later with 'assay show' or 'assay report'"},
	{names: "--list-devices", instead: "run 'assay probe'"},
	{names: "-hft --hf-token", instead: "set HF_TOKEN, which keeps the token out of your shell's history"},
	{names: "--offline", instead: "set HF_HUB_OFFLINE=1"},
}

// Parse reads the arguments of a quick measurement. Those after "--" go to the engine as they are.
func Parse(args []string) (Request, error) {
	r, err := parse(args)
	return r, InFlags(err)
}

func parse(args []string) (Request, error) {
	var r Request
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			r.Args = args
			break
		}
		if !flags.IsName(arg) {
			r.Models = addNew(r.Models, arg)
			continue
		}
		name, value, joined := strings.Cut(arg, "=")
		flag, err := find(name)
		if err != nil {
			return r, err
		}
		if flag.example != "" && !joined {
			if len(args) == 0 || flags.IsName(args[0]) && name != "--vary" {
				return r, flag.misread(name, errors.New("it needs a value"))
			}
			value, args = args[0], args[1:]
		}
		if err := flag.read(&r, value); err != nil {
			return r, flag.misread(name, err)
		}
	}
	return r, nil
}

func find(name string) (option, error) {
	var known []string
	for _, flag := range options {
		names := strings.Fields(flag.names)
		switch {
		case !slices.Contains(names, name) && !slices.Contains(names, strings.ReplaceAll(name, "_", "-")):
			known = append(known, names...)
		case flag.instead != "":
			return flag, &fault.Input{Key: name, Problem: "Assay cannot honour this flag of llama-bench", Fix: flag.instead}
		default:
			return flag, nil
		}
	}
	fix := fmt.Sprintf("give a flag of the engine after --, or try its values with --vary %s=A,B", name)
	if meant := suggest.Closest(name, known); meant != "" && len(name) > len("-xx") {
		fix = fmt.Sprintf("did you mean %s? If not, %s", meant, fix)
	}
	return option{}, &fault.Input{Key: name, Problem: "bench has no such flag", Fix: fix}
}

func (o option) misread(name string, err error) error {
	return &fault.Input{Key: name, Problem: err.Error(), Fix: fmt.Sprintf("write it as %s %s", name, o.example)}
}

func texts(field func(*Request) *[]string) func(*Request, string) error {
	return func(r *Request, list string) error {
		values, err := words(list)
		*field(r) = addNew(*field(r), values...)
		return err
	}
}

func lengths(field func(*Request) *[]int) func(*Request, string) error {
	return func(r *Request, list string) error {
		values, err := numbers(list)
		if err == nil && slices.Min(values) < 0 {
			err = errors.New("a number of tokens cannot be negative")
		}
		*field(r) = addNew(*field(r), values...)
		return err
	}
}

func readTogether(r *Request, pair string) error {
	first, second, _ := strings.Cut(pair, ",")
	read, readErr := whole(first)
	write, writeErr := whole(second)
	if readErr != nil || writeErr != nil {
		return fmt.Errorf("%q is not two numbers", pair)
	}
	r.Together = addNew(r.Together, [2]int{read, write})
	return nil
}

func readRepetitions(r *Request, text string) (err error) {
	if r.Repetitions, err = whole(text); err == nil && r.Repetitions == 0 {
		return errors.New("each test must run at least once")
	}
	return err
}

func readQualityTokens(r *Request, text string) (err error) {
	r.Quality = true
	if r.QualityTokens, err = whole(text); err == nil && r.QualityTokens == 0 {
		return errors.New("there must be positions to score")
	}
	return err
}

func readEmbeddings(_ *Request, value string) error {
	if value != "0" {
		return errors.New("embeddings cannot be measured: Assay times generated tokens")
	}
	return nil
}

func readCommand(r *Request, command string) (err error) {
	r.Command = []string{command}
	if _, missing := os.Stat(command); missing != nil && strings.Contains(command, " ") {
		r.Command, err = shellquote.Split(command)
	}
	return err
}

// readVary reads FLAG=A,B. An empty value leaves the flag out, and a flag without values is tried off and on.
func readVary(r *Request, text string) error {
	flag, list, valued := strings.Cut(text, "=")
	values := strings.Split(list, ",")
	switch expanded, err := numbersAsText(list); {
	case strings.Trim(flag, "-") == "" || !valued && isVariable(flag):
		return fmt.Errorf("%q is not a flag with its values", text)
	case !valued:
		values = []string{unset, switchedOn}
	case err == nil:
		values = expanded
	}
	r.vary(Axis{Flag: flag, Values: values})
	return nil
}

// vary adds an axis, or more values to one that was given before.
func (r *Request) vary(axis Axis) {
	i := slices.IndexFunc(r.Axes, func(earlier Axis) bool { return earlier.Flag == axis.Flag })
	if i < 0 {
		i, r.Axes = len(r.Axes), append(r.Axes, Axis{Flag: axis.Flag, translate: axis.translate})
	}
	r.Axes[i].Values = addNew(r.Axes[i].Values, axis.Values...)
}

// translation gives llama-server's arguments for one value of a flag of llama-bench.
type translation = func(value string) ([]string, error)

// setting is a flag that sets the engine up. Several values make arms.
func setting(names, example string, split func(string) ([]string, error), translate translation) option {
	return option{names: names, example: example, read: func(r *Request, list string) error {
		values, err := split(list)
		for _, value := range values {
			_, untranslatable := translate(value)
			err = cmp.Or(err, untranslatable)
		}
		r.vary(Axis{Flag: strings.Fields(names)[0], Values: values, translate: translate})
		return err
	}}
}

func as(flag string) translation {
	return func(value string) ([]string, error) { return []string{flag, value}, nil }
}

// toggle is for a 0 or 1 that llama-server takes as a flag's presence. It needs none for its default.
func toggle(off, on string) translation {
	return func(value string) ([]string, error) {
		flag, known := map[string]string{"0": off, "1": on}[value]
		if !known {
			return nil, fmt.Errorf("%q is neither 0 nor 1", value)
		}
		return strings.Fields(flag), nil
	}
}

func flashAttention(value string) ([]string, error) {
	mode, known := map[string]string{"0": "off", "1": "on", "off": "off", "on": "on", "auto": "auto", "-1": "auto"}[value]
	if !known {
		return nil, fmt.Errorf("%q is not 0, 1, on, off or auto", value)
	}
	return []string{"-fa", mode}, nil
}

// list is for a value of several parts. llama-bench keeps the comma for its own lists, and llama-server wants it here.
func list(flag, usual string) translation {
	return func(value string) ([]string, error) {
		if value == usual {
			return nil, nil
		}
		return []string{flag, strings.NewReplacer("/", ",", ";", ",").Replace(value)}, nil
	}
}

// orNone reads a list in which an empty value stands for no override.
func orNone(list string) ([]string, error) { return strings.Split(list, ","), nil }

func overrides(value string) ([]string, error) {
	switch {
	case value == unset:
		return nil, nil
	case !strings.Contains(value, "="):
		return nil, fmt.Errorf("%q names no buffer type", value)
	}
	return []string{"-ot", strings.ReplaceAll(strings.TrimSuffix(value, ";"), ";", ",")}, nil
}
