package bench

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/samber/lo"

	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/flags"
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
	{names: "-d --n-depth", example: "0,4096", read: readDepths},
	{names: "-pg", example: "512,128", read: readTogether},
	{names: "-r --repetitions", example: "5", read: readRepetitions},

	setting("-b --batch-size", "512,2048", numbersAsText, as("-b")),
	setting("-ub --ubatch-size", "256-1024*2", numbersAsText, as("-ub")),
	setting("-ctk --cache-type-k", "f16,q8_0", words, as("-ctk")),
	setting("-ctv --cache-type-v", "f16,q8_0", words, as("-ctv")),
	setting("-ctkv --cache-type", "f16,q8_0", words, as("-ctk", "-ctv")),
	setting("-t --threads", "4-16+4", numbersAsText, as("-t")),
	setting("-C --cpu-mask", "0xff", words, as("-C")),
	setting("--cpu-strict", "0,1", words, as("--cpu-strict")),
	setting("--poll", "0,50", numbersAsText, as("--poll")),
	setting("--prio", "0", numbersAsText, as("--prio")),
	setting("--numa", "distribute", words, as("--numa")),
	setting("-ngl --n-gpu-layers", "99", numbersAsText, layers),
	setting("-ncmoe --n-cpu-moe", "0,8", numbersAsText, as("-ncmoe")),
	setting("-sm --split-mode", "layer,row", words, as("-sm")),
	setting("-mg --main-gpu", "0", numbersAsText, as("-mg")),
	setting("-fa --flash-attn", "0,1", words, flashAttention),
	setting("-nkvo --no-kv-offload", "0,1", words, toggle("", "--no-kv-offload")),
	setting("-mmp --mmap", "0,1", words, toggle("--no-mmap", "--mmap")),
	setting("-dio --direct-io", "0,1", words, toggle("", "--direct-io")),
	setting("-nopo --no-op-offload", "0,1", words, toggle("", "--no-op-offload")),
	setting("--no-host", "0,1", words, toggle("", "--no-host")),
	setting("--repack", "0,1", words, toggle("--no-repack", "")),
	setting("-lm --load-mode", "mmap", words, as("--load-mode")),
	setting("-lzm --lazy-mode", "auto", words, as("--lazy-mode")),
	setting("-fitt --fit-target", "1024", numbersAsText, as("--fit-target")),
	setting("-fitc --fit-ctx", "4096", numbersAsText, as("--fit-ctx")),
	setting("-dev --device", "CUDA0/CUDA1", words, list("-dev", "auto")),
	tensorSplit(),
	setting("-ot --override-tensor", "exps=CPU", orNone, overrides),
	setting("-rpc --rpc", "HOST:PORT", func(value string) ([]string, error) { return []string{value}, nil }, as("--rpc")),

	{names: "--vary", example: "--spec-type=none,ngram-mod", read: readVary},
	{names: "--command", example: "~/llama.cpp/build/bin/llama-server", read: readCommand},
	{names: "--engine", example: "b8646,b9222", read: texts(func(r *Request) *[]string { return &r.Builds })},
	{names: "--kind", example: "ollama", read: func(r *Request, kind string) error { r.Kind = record.EngineKind(kind); return nil }},
	{names: "--url", example: "http://127.0.0.1:8080", read: text(func(r *Request) *string { return &r.URL })},
	{names: "--api-key-env", example: "MY_API_KEY", read: text(func(r *Request) *string { return &r.APIKeyEnv })},
	{names: "--suite", example: "agent", read: text(func(r *Request) *string { return &r.Suite })},
	{names: "--waive", example: "model", read: texts(func(r *Request) *[]string { return &r.Waive })},
	{names: "--start-timeout", example: "1200", read: seconds(func(r *Request) *float64 { return &r.StartTimeoutS })},
	{names: "--stall-timeout", example: "300", read: seconds(func(r *Request) *float64 { return &r.StallTimeoutS })},
	{
		names: "--first-token-timeout", example: "3600",
		read: seconds(func(r *Request) *float64 { return &r.FirstTokenTimeoutS }),
	},
	{names: "--waves", example: "6", read: text(func(r *Request) *string { return &r.Waves })},
	{names: "--quality", read: func(r *Request, _ string) error { r.Quality = true; return nil }},
	{names: "--quality-tokens", example: "2048", read: readQualityTokens},
	{names: "--max-kld", example: "0.02", read: readMaxKLD},
	{names: "--progress", read: func(*Request, string) error { return nil }}, // it always shows
	{names: "-embd --embeddings", example: "0", read: readEmbeddings},

	{names: "--no-warmup", read: readWarmup},
	{names: "-w --warmup", example: "1", read: readWarmup},
	{names: "-gp", instead: "for -gp P,N write -p 0 -d P -n N"},
	{names: "-tgb --threads-gen-batch", instead: "for -tgb G,B write -t G -tb B"},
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
		flag, known := find(name)
		switch {
		case !known:
			other := otherFlag{name: name, value: value, valued: joined}
			if !joined && len(args) > 0 && !flags.IsName(args[0]) && args[0] != "--" {
				other.value, other.valued, args = args[0], true, args[1:]
			}
			r.others = append(r.others, other)
			continue
		case flag.instead != "":
			return r, &fault.Input{Key: name, Problem: "Assay cannot honour this flag of llama-bench", Fix: flag.instead}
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

func find(name string) (option, bool) {
	return lo.Find(options, func(flag option) bool {
		names := strings.Fields(flag.names)
		return slices.Contains(names, name) || slices.Contains(names, strings.ReplaceAll(name, "_", "-"))
	})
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

func text(field func(*Request) *string) func(*Request, string) error {
	return func(r *Request, value string) error {
		*field(r) = value
		return nil
	}
}

func seconds(field func(*Request) *float64) func(*Request, string) error {
	return func(r *Request, value string) error {
		count, err := whole(value)
		if err != nil || count == 0 {
			return fmt.Errorf("%q is not a number of seconds", value)
		}
		*field(r) = float64(count)
		return nil
	}
}

func readWarmup(r *Request, value string) error {
	if value != "1" {
		r.Notes = addNew(r.Notes, "The warm-up stays: it shows where the model landed, and is never timed.")
	}
	return nil
}

func readDepths(r *Request, list string) error {
	depths := strings.Split(list, ",")
	numbered := lo.Without(depths, "full")
	r.FullDepth = r.FullDepth || len(numbered) < len(depths)
	if len(numbered) == 0 {
		return nil
	}
	return lengths(func(r *Request) *[]int { return &r.Depths })(r, strings.Join(numbered, ","))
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

func readMaxKLD(r *Request, text string) (err error) {
	r.Quality = true
	if r.MaxKLD, err = strconv.ParseFloat(text, 64); err != nil || !(r.MaxKLD > 0) || math.IsInf(r.MaxKLD, 0) {
		return fmt.Errorf("%q is not a divergence above 0", text)
	}
	return nil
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
	values := valuesOf(list)
	switch {
	case strings.Trim(flag, "-") == "" || !valued && isVariable(flag):
		return fmt.Errorf("%q is not a flag with its values", text)
	case !valued:
		values = []string{unset, switchedOn}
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
