package tune

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/tomldoc"
)

// Purpose is what a model will be used for.
type Purpose string

// Agent is the purpose of a suite with turns, unless the user names another.
const Agent Purpose = "agent"

// PurposeSpec says how a purpose is measured.
type PurposeSpec struct {
	Name Purpose
	Aim  string // what is made better
	// readsMuch says that reading prompts is a large part of the work.
	readsMuch bool
	slots     int
	lane      record.Lane
	sizes     []size // the smallest first
}

// size is an amount of work for one launch. A zero leaves that part to the recipe's defaults.
type size struct {
	suite                        string
	maxTokens, context, requests int
}

// Purposes lists them all. The first is the default.
var Purposes = []PurposeSpec{
	{Name: "chat", Aim: "the speed of one chat's answers", slots: 1, lane: record.ShortDecode, sizes: []size{
		{suite: suite.Brief, maxTokens: 48},
		{suite: suite.Brief},
		{suite: suite.Everyday},
	}},
	{
		Name: Agent, Aim: "the wait over an agent's long conversation", readsMuch: true, slots: 1,
		lane: record.Conversation, sizes: []size{
			{suite: suite.Agent, maxTokens: 24, context: 2048},
			{suite: suite.Agent, maxTokens: 48, context: 4096},
			{suite: suite.Agent, maxTokens: 128, context: 16384},
			{suite: suite.Agent},
		},
	},
	{
		Name: "throughput", Aim: "the total speed of eight chats at once", readsMuch: true, slots: 8,
		lane: record.Concurrency, sizes: []size{
			{suite: suite.Everyday, maxTokens: 32, requests: 8},
			{suite: suite.Everyday, maxTokens: 104, requests: 12}, // each prompt once
		},
	},
}

// ownSizes are those of a user's suite, which may have thousands of prompts.
var ownSizes = []size{{maxTokens: 48, requests: 2}, {maxTokens: 104, requests: 6}, {requests: 12}, {requests: 48}}

// heldOutPct is the share of a user's suite that is held out, unless the suite has its own workloads.
const heldOutPct = 25

// Spec returns a purpose's row, which has no name for an unknown one.
func (p Purpose) Spec() PurposeSpec {
	spec, _ := lo.Find(Purposes, func(spec PurposeSpec) bool { return spec.Name == p })
	return spec
}

// Work is what one launch sends.
type Work struct {
	Workload record.Workload
	Suite    record.Suite
	// MostContext is as far as its conversations go; 0 for the whole of a slot.
	MostContext int `json:",omitempty"`
}

// on returns a plan that sends this work to slots of so many tokens.
func (w Work) on(plan record.Plan, slotContext int) record.Plan {
	plan.Workload, plan.Suite = w.Workload, w.Suite
	if w.Workload.Context > 0 {
		plan.Workload.Context = min(slotContext, cmp.Or(w.MostContext, slotContext))
	}
	return plan
}

func (r Request) ownSuite() (record.Suite, error) {
	if builtIn, found := suite.BuiltIn(r.Suite); found {
		return builtIn, nil
	}
	return suite.Load(r.Suite)
}

// laneFor also knows the built-in conversations, whose turns are written only as they are sent.
func laneFor(own record.Suite, usual record.Lane) record.Lane {
	if slices.ContainsFunc(own.Prompts, suite.Scripted) {
		return Agent.Spec().lane
	}
	return recipe.LaneFor(own, usual)
}

func (r Request) sizes() []size { return lo.Ternary(r.Suite == "", r.purpose().sizes, ownSizes) }

// workloads has the lines of a recipe's [workload] for each size.
func (r Request) workloads() ([]string, error) {
	shared, err := r.sampling()
	if err != nil {
		return nil, err
	}
	purpose, own := r.purpose(), record.Suite{}
	if r.Suite != "" {
		if own, err = r.ownSuite(); err != nil {
			return nil, err
		}
	}
	if len(own.Prompts) > 1 && suite.Unsorted(own) {
		own = lo.Must(suite.HoldOut(own, heldOutPct, 0))
		shared = append(shared, tomldoc.Pair{Key: "hold_out_pct", Value: heldOutPct})
	}
	development := lo.CountBy(own.Prompts, func(p record.Prompt) bool { return !p.HeldOut })
	lane := laneFor(own, purpose.lane)
	shared = append(shared, tomldoc.Pair{Key: "lane", Value: string(lane)})

	return lo.Map(r.sizes(), func(s size, _ int) string {
		pairs := append(slices.Clone(shared), tomldoc.Pair{Key: "suite", Value: cmp.Or(r.Suite, s.suite)})
		add := func(key string, value int) {
			if value > 0 {
				pairs = append(pairs, tomldoc.Pair{Key: key, Value: value})
			}
		}
		add("max_tokens", s.maxTokens)
		if r.Suite == "" || s.requests < development {
			add("requests_per_level", lo.Ternary(s.requests > 0, max(s.requests, purpose.slots), 0))
		}
		if purpose.slots > 1 {
			add("concurrency", purpose.slots)
		}
		if recipe.SendsEveryTurn(record.Workload{Lane: lane}) {
			add("context", r.ContextTokens/purpose.slots)
		}
		return tomldoc.Lines(pairs)
	}), nil
}

// The fill reads and writes a little on top of a depth, which leaves room for that and for a chat template.
const fillReads, fillWrites, fillMargin = 128, 64, 256

// fillAnswers is more than one, since a single forced answer may loop by chance.
const fillAnswers = 3

// work returns the sizes of work, the one that fills a context, and those that show where speculation's gain ends.
func (r Request) work() (all Works, err error) {
	workloads, err := r.workloads()
	if err != nil {
		return all, err
	}
	read := func(workload string, mostContext int) Work {
		plan, problem := r.plan(workload)
		err = cmp.Or(err, problem)
		return Work{plan.Workload, plan.Suite, mostContext}
	}
	for i, workload := range workloads {
		all.Sizes = append(all.Sizes, read(workload, r.sizes()[i].context))
	}
	const fill = "lane = %q\ndepths = [0]\nnew_tokens = [%d]\nanswer_tokens = [%d]\nrequests_per_level = %d"
	all.Fill = read(fmt.Sprintf(fill, recipe.LaneOfTests, fillReads, fillWrites, fillAnswers), 0)

	sampling := tomldoc.Lines(lo.Must(r.sampling())) // workloads has read it
	const deep = "%slane = %q\ndepths = [512]\nmax_tokens = 128\nrequests_per_level = 1"
	all.Deep = read(fmt.Sprintf(deep, sampling, record.LongContext), 0)
	const busy = "%slane = %q\nconcurrency = [2, 4, 8]\nmax_tokens = 128\nrequests_per_level = 8"
	all.Busy = read(fmt.Sprintf(busy, sampling, record.Concurrency), 0)
	return all, err
}

// Works is all that a model's tuning may send.
type Works struct {
	Sizes            []Work // the smallest first
	Fill, Deep, Busy Work
}
