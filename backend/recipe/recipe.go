// Package recipe turns a recipe, a TOML file, into a plan: defaults filled in,
// arms resolved, sweep expanded, suite read. It also says in what order a plan's
// launches happen and what each one sends.
//
// Every error holds *fault.Input values that name the file, the line and the fix.
package recipe

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/tomldoc"
	"assay/internal/userfile"
)

// MaxBytes is the size of the largest recipe.
const MaxBytes = 1 << 20

const (
	formatVersion = 1

	maxArms       = 1024
	maxListLength = 1024
	maxWaves      = 10_000
	maxLaunches   = 100_000
	maxRequests   = 200_000 // of one launch
)

// Load reads the recipe at path.
func Load(path string) (record.Plan, error) {
	if strings.EqualFold(filepath.Ext(path), ".gguf") || strings.HasPrefix(path, "hf:") {
		return record.Plan{}, &fault.Input{
			File: path, Problem: "this is a model, not a recipe", Fix: "to measure it: " + format.Command("assay", "bench", path),
		}
	}
	source, err := userfile.ReadPiped(path, MaxBytes)
	if err != nil {
		return record.Plan{}, err
	}
	return Parse(source, path)
}

// Parse reads a recipe as if it were saved at path. It reads the suite, but
// does not check that the model, the engine or the devices exist.
func Parse(source, path string) (record.Plan, error) {
	r := &reader{file: path}
	absolute, err := filepath.Abs(cmp.Or(path, "recipe.toml"))
	if err != nil {
		return record.Plan{}, fmt.Errorf("finding the recipe's folder: %w", err)
	}
	r.dir = filepath.Dir(absolute)

	source, root, err := parseSource(source)
	if err != nil {
		for _, problem := range fault.Inputs(err) {
			problem.File = path
		}
		return record.Plan{}, err
	}
	plan := r.plan(r.table(root, "", topKeys))
	if err := r.err(); err != nil {
		return record.Plan{}, err
	}
	if plan.Recipe = source; path != "" {
		plan.RecipePath = absolute
	}
	return plan, nil
}

func parseSource(raw string) (string, *tomldoc.Node, error) {
	if len(raw) > MaxBytes {
		return "", nil, &fault.Input{Problem: "the recipe is larger than the limit of 1 MiB", Fix: "keep prompts in a suite file"}
	}
	source, err := userfile.Decode([]byte(raw))
	if err != nil {
		return "", nil, err
	}
	root, err := tomldoc.Parse(source)
	return source, root, err
}

func (r *reader) plan(top table) record.Plan {
	if version := top.whole("version", formatVersion, 1, 1<<30); version > formatVersion {
		// The rest may be right for that version, so nothing else is reported.
		r.problems = nil
		top.fail("version", fmt.Sprintf("this recipe is of version %d, and this Assay reads version %d", version, formatVersion),
			"update Assay, or write version = 1")
		return record.Plan{}
	}
	plan := record.Plan{
		Name:     top.text("name"),
		Question: top.text("question"),
		Notes:    top.text("notes"),
		Tags:     top.list("tags"),
		Pins:     top.pairs("pins"),
		Limits:   top.list("limits"),
		Attached: r.attachments(top),
	}
	top.require("name", `name = "What this measures"`)

	experiment := top.table("experiment", experimentKeys)
	plan.Arms = r.arms(top)
	r.planned = plan.Arms
	plan.Attached = append(plan.Attached, namedFiles(plan.Arms)...)
	workload := top.table("workload", workloadKeys)
	plan.Workload, plan.Suite = r.workload(workload)
	gates := top.table("gates", gateKeys)
	if plan.Gates = readGates(gates); plan.Gates.CanaryRepeats > 0 {
		file, own := r.ownCanaries(gates)
		plan.CanaryFile, plan.Canaries = file, slices.Concat(suite.Canaries(), own)
	}
	plan.Fidelity = r.fidelity(top, plan.Arms)
	plan.Parity = readParity(top)
	plan.Guards = r.guards(top)
	readExperiment(experiment, &plan)
	if plan.Quick && !workload.has("max_tokens") {
		plan.Workload.MaxTokens = quickCap(plan)
	}
	if len(r.problems) == 0 {
		checkRequests(workload, plan)
	}
	return plan
}

func readGates(t table) record.GatePolicy {
	const mostRepeats = 10_000
	gates := record.GatePolicy{CanaryRepeats: t.whole("canary_repeats", 1, 0, mostRepeats)}
	for _, item := range t.get("waive").Items() {
		if gate := t.choice(item, "gate to waive", analysis.GateNames); !slices.Contains(gates.Waive, gate) {
			gates.Waive = append(gates.Waive, gate)
		}
	}
	return gates
}

func readExperiment(t table, plan *record.Plan) {
	readWaves(t, plan)
	plan.Quick = t.flag("quick", false)
	plan.Turns = readTurns(t, len(plan.Arms))
	plan.MarginPct = t.number("margin_pct", 1, 0.001, 100)
	plan.SkipHeldOut = t.flag("skip_held_out", slices.ContainsFunc(plan.Arms, func(arm record.Arm) bool { return arm.Swept != nil }))
	plan.Rest = readRest(t)
	plan.Slots = readSlots(t, plan.Arms)
	if launches := plan.Waves * len(plan.Arms) * max(1, len(plan.Slots)); launches > maxLaunches {
		t.fail("waves", fmt.Sprintf("the experiment needs %d launches, over the limit of %d", launches, maxLaunches), "use fewer waves or arms")
	}
}

func readSlots(t table, arms []record.Arm) [][]string {
	const example = `write one list of devices for each slot: slots = [["0000:23:00.0"], ["0000:27:00.0"]]`
	var slots [][]string
	used := map[string]bool{}
	for _, item := range t.get("slots").Items() {
		devices := t.strings(item)
		switch {
		case len(devices) == 0:
			t.failAt(item, "a slot has no device", example)
		case len(slots) > 0 && len(devices) != len(slots[0]):
			t.failAt(item, "the slots differ in their number of devices", "give each slot a like set, since their results are averaged")
		}
		for _, device := range devices {
			if used[strings.ToLower(device)] {
				t.failAt(item, fmt.Sprintf("the device %q is in the slots twice", device), "slots run at once, so give each its own devices")
			}
			used[strings.ToLower(device)] = true
		}
		slots = append(slots, devices)
	}
	for _, arm := range arms {
		if len(slots) > 0 && len(arm.Engine.Devices) > 0 {
			t.fail("slots", fmt.Sprintf("slots take the place of devices, which arm %q also has", arm.Name), "remove either devices or slots")
			break
		}
		if len(slots) > 1 && arm.Engine.URL != "" {
			t.fail("slots", fmt.Sprintf("arm %q attaches to a server, which Assay cannot move between slots", arm.Name), "remove either url or slots")
			break
		}
	}
	return slots
}

// checkRequests refuses a workload that would send nothing, or more than can be held.
func checkRequests(workload table, plan record.Plan) {
	switch requests := Requests(plan); {
	case requests == 0:
		workload.fail("suite", "every workload of the suite is held out, and this experiment leaves those unrun",
			"add a development workload to the suite")
	case requests > maxRequests:
		workload.fail("requests_per_level",
			fmt.Sprintf("one launch would send %d requests, over the limit of %d", requests, maxRequests),
			"use fewer levels, lengths or repetitions")
	}
}

// Locate returns the line of the recipe that gives an arm its value for a key of [engine].
func Locate(plan record.Plan, arm, key string) (line int) {
	root, err := tomldoc.Parse(plan.Recipe)
	if err != nil {
		return 0
	}
	var places []*tomldoc.Node
	if i := slices.IndexFunc(plan.Arms, func(a record.Arm) bool { return a.Name == arm }); i >= 0 {
		if written := root.Field("arms").Items(); plan.Arms[i].Swept != nil {
			places = append(places, root.Field("sweep").Field(key))
		} else if i < len(written) {
			places = append(places, written[i].Field(key))
			if key == "command" && plan.Arms[i].Engine.Command == nil {
				places = append(places, written[i].Field("kind")) // which chose the program
			}
		}
	}
	engine := root.Field("engine")
	places = append(places, engine.Field(key))
	if key == "devices" || key == "slots" {
		places = append(places, root.Field("experiment").Field("slots"))
	}
	if found := cmp.Or(append(places, engine.Field("kind"), engine)...); found != nil {
		return found.Line
	}
	return 0
}

// DepthsLine returns the line of the recipe that gives its depths, or else that of its workload; 0 if it has neither.
func DepthsLine(plan record.Plan) int {
	root, err := tomldoc.Parse(plan.Recipe)
	if err != nil {
		return 0
	}
	workload := root.Field("workload")
	return lo.FromPtr(cmp.Or(workload.Field("depths"), workload)).Line
}
