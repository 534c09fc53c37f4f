package suite

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"assay/backend/record"
	"assay/internal/fault"
)

const maxProblems = 20

// place is where a prompt stands.
type place struct {
	file string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return "in " + p.file
	}
	return fmt.Sprintf("on line %d", p.line)
}

type placedPrompt struct {
	record.Prompt
	place
}

// collector gathers the prompts of any format, and checks them against each other.
type collector struct {
	suite      record.Suite
	ids        map[string]place
	byWorkload map[string]placedPrompt // the first of each
	problems   []error
	remarks    remarks
	logged     logged
}

func newCollector(path string) *collector {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return &collector{
		suite:      record.Suite{SuiteID: record.SuiteID{Name: name}, Path: path},
		ids:        map[string]place{},
		byWorkload: map[string]placedPrompt{},
	}
}

func (c *collector) line(line int) place { return place{c.suite.Path, line} }

// full tells the readers to stop.
func (c *collector) full() bool {
	return len(c.problems) >= maxProblems || len(c.suite.Prompts) > MaxPrompts || c.logged.agentsOwn
}

func (c *collector) fail(at place, problem, fix string) {
	c.problems = append(c.problems, &fault.Input{File: at.file, Line: at.line, Problem: problem, Fix: fix})
}

// report records err at a place, unless it names its own.
func (c *collector) report(at place, err error) {
	problem, ok := errors.AsType[*fault.Input](err)
	if !ok {
		problem = &fault.Input{Problem: err.Error()}
	}
	if problem.File == "" {
		problem.File = at.file
	}
	if problem.Line == 0 {
		problem.Line = at.line
	}
	c.problems = append(c.problems, problem)
}

func (c *collector) add(at place, raw map[string]any) {
	raw, err := translate(raw)
	if reason, ok := errors.AsType[leftOut](err); ok {
		c.remarks.leftOut = append(c.remarks.leftOut, string(reason))
		return
	} else if err != nil {
		c.report(at, err)
		return
	}
	fields, err := recognise(raw)
	if err != nil {
		c.report(at, err)
		return
	}
	prompt := fields.prompt()
	prompt.Order = fields.order(raw[keyOrder], 1+len(prompt.Turns))
	c.suite.Synthetic = fields.flag(keySynthetic) || c.suite.Synthetic
	if fields.problem != nil {
		c.report(at, fields.problem)
		return
	}
	c.remarks.read(raw, fields)
	if first, taken := c.ids[prompt.ID]; taken && prompt.ID != "" {
		c.fail(at, fmt.Sprintf("the id %q is already used %s", prompt.ID, first), "give each prompt its own id, or none")
	}
	c.ids[prompt.ID] = at

	workload := strings.ToLower(prompt.Workload)
	first, known := c.byWorkload[workload]
	if !known {
		first = placedPrompt{prompt, at}
		c.byWorkload[workload] = first
	}
	if first.HeldOut != prompt.HeldOut {
		c.fail(at, fmt.Sprintf("held_out is %t here, but %t %s for the same workload, %q", prompt.HeldOut, first.HeldOut, first.place, first.Workload),
			"a workload is held out whole or not at all: mark all its prompts alike, or give these another workload")
	}
	prompt.Workload = first.Workload
	c.suite.Prompts = append(c.suite.Prompts, prompt)
}

// number gives each prompt without an ID that of its place, or the next that is free.
func (c *collector) number() {
	next := 0
	for i := range c.suite.Prompts {
		for prompt := &c.suite.Prompts[i]; prompt.ID == ""; {
			next = max(next, i) + 1
			id := fmt.Sprint("prompt-", next)
			if _, taken := c.ids[id]; !taken {
				prompt.ID = id
			}
		}
	}
}

func (c *collector) finish() (record.Suite, error) {
	if !c.full() {
		c.addLogged()
	}
	switch {
	case len(c.suite.Prompts) > MaxPrompts:
		c.fail(c.line(0), fmt.Sprintf("the suite has more than the limit of %d prompts", MaxPrompts), "keep a sample of them")
	case len(c.suite.Prompts) == 0 && len(c.problems) == 0:
		c.fail(c.line(0), "the suite has no prompts that can be sent", "add at least one")
	}
	if len(c.problems) > 0 {
		return record.Suite{}, errors.Join(c.problems...)
	}
	c.number()
	c.suite.Recorded = slices.ContainsFunc(c.suite.Prompts, func(p record.Prompt) bool { return p.Order != nil })
	c.suite.SHA256, c.suite.Notes = hashPrompts(c.suite.Prompts), c.remarks.notes()
	return c.suite, nil
}
