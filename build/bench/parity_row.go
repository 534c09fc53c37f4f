//go:build linux

package main

import (
	"cmp"
	"context"
	_ "embed" // the chat templates
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/engine"
	"assay/backend/record"
	"assay/internal/format"
	"assay/internal/tomldoc"
)

var (
	//go:embed recipes/thinking.jinja
	thinkingTemplate string
	//go:embed recipes/tools.jinja
	toolsTemplate string
)

// parityOptions are the flags of the row parity.
type parityOptions struct {
	cases, server, serverArgs     string
	prompts, tokens, atOnce, seed int
	ropeBase                      float64
}

func (o *parityOptions) addFlags() {
	flag.StringVar(&o.cases, "cases", "", "the cases of the row parity, with commas between (default: all)")
	flag.StringVar(&o.server, "server", "", "its llama-server (default: the one that Assay finds)")
	flag.StringVar(&o.serverArgs, "server-args", "", "flags for every launch of that, such as -t 4")
	flag.IntVar(&o.prompts, "prompts", 12, "its prompts in each try")
	flag.IntVar(&o.tokens, "answer-tokens", 128, "the most tokens of each answer")
	flag.IntVar(&o.atOnce, "at-once", 1, "its tries that run at once")
	flag.IntVar(&o.seed, "seed", 1, "chooses its prompts")
	flag.Float64Var(&o.ropeBase, "rope-base", 100_000, "the model's own RoPE base")
}

// parityCase is an arm that is honest or faulty. Args are the arm's own flags.
type parityCase struct {
	name, args, workload, template string
	faulty, drafts                 bool
}

const (
	fourAtOnce = "lane = 'concurrency'\nconcurrency = [4]"
	wrongRope  = "rope"
)

var parityCases = []parityCase{
	{name: "batch", args: "-ub 8"},
	{name: "flash-attention", args: "-fa off"},
	{name: "threads", args: "-t 3 -tb 1"},
	{name: "ngram", args: "--spec-type ngram-simple --spec-ngram-simple-size-n 2 --spec-ngram-simple-size-m 8"},
	{name: "draft", drafts: true},
	{name: "four-chats", args: "-ub 64", workload: fourAtOnce},
	{name: "conversation", args: "-ub 8", workload: "lane = 'conversation'\ncontext = 2048"},
	{name: "thinking", args: "-ub 8", template: thinkingTemplate},
	{name: "tools", args: "-ub 8", template: toolsTemplate},
	{name: wrongWords, faulty: true},
	{name: crossedAnswers, faulty: true, workload: fourAtOnce},
	{name: wrongRope, faulty: true},
	{name: runnerUp, faulty: true},
}

// parityTry is one experiment of one wave.
type parityTry struct {
	parityCase
	number int
	// found is the worst verdict on either arm, or the faulty arm's.
	found       analysis.Parity
	took, check time.Duration
}

// parity counts how often honest arms are called different, and how often faulty ones are caught.
func (b *bench) parity(ctx context.Context) error {
	const honestTries, faultyTries = 5, 20
	o := &b.parityOptions
	dir, err := b.findModel(ctx)
	if err != nil {
		return err
	}
	server, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp, Command: lo.Compact([]string{o.server})}, dir)
	if err != nil {
		return err
	}
	if o.server, err = filepath.Abs(server[0]); err != nil {
		return err
	}
	names := lo.Map(parityCases, func(c parityCase, _ int) string { return c.name })
	chosen := lo.CoalesceSliceOrEmpty(lo.Compact(strings.Split(o.cases, ",")), names)
	if unknown := lo.Without(chosen, names...); len(unknown) > 0 {
		return fmt.Errorf("there is no case %q; choose from %s", unknown[0], strings.Join(names, ", "))
	}

	// Case by case in turn, so that a run which is cut short has some of each.
	var tries []*parityTry
	for number := 1; number <= max(b.tries, faultyTries); number++ {
		for _, c := range parityCases {
			if slices.Contains(chosen, c.name) &&
				number <= cmp.Or(b.tries, lo.Ternary(c.faulty, faultyTries, honestTries)) {
				tries = append(tries, &parityTry{parityCase: c, number: number})
			}
		}
	}
	var running sync.WaitGroup
	free := make(chan struct{}, max(o.atOnce, 1))
	for i, try := range tries {
		free <- struct{}{}
		running.Go(func() {
			defer func() { <-free }()
			if err := b.tryParity(ctx, try, i); ctx.Err() != nil {
				try.found = analysis.Parity{}
			} else if err != nil {
				try.found = analysis.Parity{Verdict: "no result", Reason: format.Line(err.Error())}
			}
			if try.found.Verdict != "" {
				log.Printf("parity: %s; %s", strings.Join(try.cells(), "; "), try.found.Reason)
			}
			if worst := try.found.Worst; worst != nil && !try.faulty && worst.Margin > 1 {
				log.Printf("parity: after %q came %q for %q", worst.Before, worst.Token, worst.Expected)
			}
		})
	}
	running.Wait()
	b.judgeParity(lo.Filter(tries, func(try *parityTry, _ int) bool { return try.found.Verdict != "" }))
	return ctx.Err()
}

func (t *parityTry) cells() []string {
	p := t.found
	nats := func(margin *float64) string {
		return lo.Ternary(margin == nil, "", fmt.Sprintf("%.2f", lo.FromPtr(margin)))
	}
	return []string{
		t.name, fmt.Sprint(t.number), string(p.Verdict), p.Rule, fmt.Sprint(p.Tokens), fmt.Sprint(p.Parted),
		fmt.Sprintf("%.4f", lo.FromPtr(p.MarginMean)), nats(p.MarginMax), nats(p.Noise),
		fmt.Sprintf("%.0f of %.0f s", t.check.Seconds(), t.took.Seconds()),
	}
}

func (b *bench) judgeParity(tries []*parityTry) {
	count := func(tries []*parityTry, verdicts ...analysis.TextVerdict) int {
		return lo.CountBy(tries, func(t *parityTry) bool { return slices.Contains(verdicts, t.found.Verdict) })
	}
	faulty, honest := lo.FilterReject(tries, func(t *parityTry, _ int) bool { return t.faulty })
	if len(honest) > 0 {
		wrong := count(honest, analysis.TextDifferent)
		passed := count(honest, analysis.TextIdentical, analysis.TextRounding)
		b.judge("honest arms called different", "at most 1 of 40",
			fmt.Sprintf("%d of %d, and %d without a verdict", wrong, len(honest), len(honest)-wrong-passed),
			40*wrong <= len(honest) && passed > 0)
	}
	for _, alike := range lo.PartitionBy(faulty, func(t *parityTry) string { return t.name }) {
		caught := count(alike, analysis.TextDifferent)
		b.judge("faults caught: "+alike[0].name, "19 of 20",
			fmt.Sprintf("%d of %d", caught, len(alike)), 20*caught >= 19*len(alike))
	}
	quick := lo.CountBy(tries, func(t *parityTry) bool { return t.check <= max(t.took/4, time.Minute) })
	b.judge("the check's time", "a quarter of the experiment's, or 60 s",
		fmt.Sprintf("held in %d of %d", quick, len(tries)), quick == len(tries))

	figures := table{{"case", "try", "verdict", "rule", "tokens", "parted",
		"mean margin", "largest", "noise", "the check took"}}
	for _, alike := range lo.PartitionBy(tries, func(t *parityTry) string { return t.name }) {
		figures = append(figures, lo.Map(alike, func(t *parityTry, _ int) []string { return t.cells() })...)
	}
	b.section("Parity, "+filepath.Base(b.model), figures)
}

func (b *bench) tryParity(ctx context.Context, try *parityTry, serial int) error {
	dir, err := os.MkdirTemp(b.work, "parity-")
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(uint64(b.seed), uint64(serial)))
	for name, text := range map[string]string{
		"recipe.toml": b.parityRecipe(try.parityCase), "suite.jsonl": try.suite(random, b.prompts),
		"chat.jinja": try.template,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	var progress strings.Builder
	command := exec.CommandContext(ctx, b.assay, "--home", dir, "--json", "run", filepath.Join(dir, "recipe.toml"))
	command.Env, command.Stderr = append(os.Environ(), "ASSAY_LOCK_DIR="+dir), &progress
	began := time.Now()
	printed, failure := command.Output() // wrong text exits 1
	var results findings.Results
	if json.Unmarshal(printed, &results) != nil || len(results.Parity) == 0 {
		return errors.Join(failure, errors.New(lo.Substring(progress.String(), -400, 400)))
	}

	try.took, try.check = time.Since(began), time.Since(began)
	for _, run := range results.Runs {
		try.check = min(try.check, time.Since(run.Started)-time.Duration(run.ElapsedS*float64(time.Second)))
	}
	order := []analysis.TextVerdict{analysis.TextIdentical, analysis.TextRounding,
		analysis.TextUnchecked, analysis.TextDifferent}
	try.found = lo.MaxBy(results.Parity, func(a, b analysis.Parity) bool {
		return slices.Index(order, a.Verdict) >= slices.Index(order, b.Verdict)
	})
	if try.faulty {
		try.found = lo.FindOrElse(results.Parity, analysis.Parity{Verdict: "no result"},
			func(p analysis.Parity) bool { return p.Arm == try.name })
	}
	return nil
}

func (b *bench) parityRecipe(c parityCase) string {
	shared := append(strings.Fields(b.serverArgs), "-fa", "on")
	if c.template != "" {
		shared = append(shared, "--jinja", "--chat-template-file", "chat.jinja")
	}
	arm := "args = " + tomldoc.Encode(strings.Fields(c.args))
	switch {
	case c.name == wrongRope:
		arm = fmt.Sprintf("args = ['--rope-freq-base', '%.0f']", b.ropeBase/5)
	case c.faulty:
		arm = fmt.Sprintf("command = %s\nenv = { %s = %q, %s = %s }",
			tomldoc.Encode([]string{lo.Must(os.Executable())}),
			faultVariable, c.name, serverVariable, tomldoc.Encode(b.server))
	case c.drafts:
		arm = "draft_model = " + tomldoc.Encode(b.model)
	}
	return fmt.Sprintf(`name = 'Parity'
[engine]
kind = 'llama.cpp'
command = %s
model = %s
args = %s
[workload]
suite = 'suite.jsonl'
max_tokens = %d
%s
[gates]
canary_repeats = 0
[experiment]
waves = 1
turns = 'launch'
[[arms]]
name = 'control'
[[arms]]
name = %q
%s
`, tomldoc.Encode([]string{b.server}), tomldoc.Encode(b.model), tomldoc.Encode(shared),
		b.tokens, c.workload, c.name, arm)
}

// The prompts are model-written: each is a task on a subject.
var (
	parityTasks = strings.Split("Explain how %s work.;Write a short story in which %s matter.;"+
		"List five facts about %s, with a sentence on each.;Write a letter to a friend about %s.;"+
		"Write a Python function that keeps a list of %s, with comments.;Describe the history of %s.;"+
		"Give a JSON object that describes three kinds of %s.;What would a child need to know about %s?;"+
		"Compare old and new %s in a table.;Write a poem about %s.;Make up a sum about %s, and solve it step by step.;"+
		"Translate into French, then explain each word: I have always liked %s.", ";")
	paritySubjects = strings.Fields(`lighthouses bicycles volcanoes beehives glaciers libraries windmills submarines
		telescopes orchards bridges violins compasses railways tides vaccines magnets canals bakeries satellites
		clocks rainbows markets engines kites forests dams cameras maps harbours batteries deserts`)
)

const searchTool = `[{"type":"function","function":{"name":"search","description":"Looks a subject up.","parameters":` +
	`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}}]`

// suite draws so many requests, each on another subject.
func (c parityCase) suite(random *rand.Rand, requests int) string {
	var lines strings.Builder
	subjects := random.Perm(len(paritySubjects))
	for i := 0; i < requests; i++ {
		task := fmt.Sprintf(parityTasks[random.IntN(len(parityTasks))], paritySubjects[subjects[i%len(subjects)]])
		line := map[string]any{"prompt": task}
		switch {
		case c.name == "conversation":
			line, i = map[string]any{"turns": []string{task, "Say more about the first point.", "Now sum up."}}, i+2
		case c.template == toolsTemplate:
			line["tools"], line["tool_choice"] = json.RawMessage(searchTool), lo.Ternary(i%2 == 0, "required", "auto")
		}
		fmt.Fprintf(&lines, "%s\n", lo.Must(json.Marshal(line)))
	}
	return lines.String()
}
