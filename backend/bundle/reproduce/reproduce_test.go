package reproduce

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/hardware"
	"assay/internal/fault"
	"assay/internal/home"
	"assay/internal/testkit"
	"assay/internal/testkit/staged"
)

// bench is a machine with one model, under another name than the claim's, and an engine that tells if it ran.
type bench struct {
	home          home.Dir
	folder, model string
	machine       *hardware.Machine
	identity      record.Identity
}

func newBench(t *testing.T) bench {
	b := bench{home: home.Dir(t.TempDir()), folder: t.TempDir()}
	b.model = filepath.Join(b.folder, "renamed.gguf")
	lo.Must0(os.WriteFile(b.model, lo.Must(os.ReadFile(testkit.TinyModel(t))), 0o600))
	lo.Must0(os.WriteFile(filepath.Join(b.folder, "llama-server"), []byte("#!/bin/sh\n: > \"$HOME/ran\"\n"), 0o700))
	t.Setenv("PATH", b.folder)
	t.Setenv("HOME", b.folder)
	t.Cleanup(func() {
		if _, err := os.Stat(filepath.Join(b.folder, "ran")); err == nil {
			t.Error("proposing ran the engine")
		}
	})
	card := record.Device{ID: "0000:23:00.0", Kind: record.GPU, Name: "Test GPU"}
	b.identity = record.Identity{Model: lo.Must(model.NewLibrary(b.home).Get(t.Context(), b.model, nil)), Host: record.Host{CPU: "Their CPU"}, Devices: []record.Device{card}}
	card.ID = "0000:03:00.0"
	b.machine = &hardware.Machine{Host: record.Host{CPU: "Our CPU"}, Devices: []record.Device{card}}
	return b
}

func (b bench) propose(t *testing.T, choices Choices, change func(*record.Plan)) (*Proposal, error) {
	claimed := record.Experiment{ID: "e-0123456789ab", Plan: lo.Must(recipe.Parse("name = 'Theirs'\n[engine]\nkind = 'llama.cpp'\nmodel = '/theirs/m.gguf'", ""))}
	change(&claimed.Plan)
	runs := lo.Map(claimed.Plan.Arms, func(arm record.Arm, _ int) analysis.Summary {
		return analysis.Summary{Experiment: claimed.ID, Arm: arm.Name, Identity: b.identity}
	})
	return Propose(t.Context(), b.home, b.machine, claimed, runs, choices)
}

func TestAProposalFindsTheModelByHashAndShowsEverything(t *testing.T) {
	b := newBench(t)
	p, err := b.propose(t, Choices{Models: []string{b.folder}}, func(plan *record.Plan) {
		spec := &plan.Arms[0].Engine
		spec.Command, spec.Devices = []string{"~/build/llama-server"}, []string{"0000:23:00.0"}
		spec.Args = []string{"--REDACTED-1", "48", "--lora", "~/a.gguf", "--alias", "x\r\x1b[2Khidden"}
		spec.Env = map[string]string{"LD_PRELOAD": "~/theirs.so", "HF_TOKEN": "REDACTED-SECRET"}
		plan.Suite.Prompts = nil // left out, but built in
	})
	if err != nil {
		t.Fatal(err)
	}
	shown := strings.Join(slices.Concat(p.Launches[0].Lines(), p.Changes), "\n")
	for _, want := range []string{
		b.folder + "/llama-server", b.model, "--lora " + b.folder + "/a.gguf", `$'x\r\x1b[2Khidden'`, "export LD_PRELOAD=" + b.folder + "/theirs.so",
		"--REDACTED-1 48 is left out", "HF_TOKEN is not set", "is not on this machine",
	} {
		if !strings.Contains(shown, want) {
			t.Errorf("missing %s in\n%s", want, shown)
		}
	}
	if devices := p.Plan.Arms[0].Engine.Devices; !slices.Equal(devices, []string{"0000:03:00.0"}) || len(p.Plan.Suite.Prompts) == 0 {
		t.Errorf("devices %v, %d prompts", devices, len(p.Plan.Suite.Prompts))
	}
	if fields := lo.Map(p.Differences, func(d Difference, _ int) string { return d.Field }); !slices.Equal(fields, []string{"CPU", "engine binary"}) {
		t.Errorf("%+v", p.Differences)
	}
}

func TestAnotherModelIsTakenOnlyWhenNamedAndIsListed(t *testing.T) {
	b := newBench(t)
	b.identity.Model.SHA256 = strings.Repeat("ab", 32)
	if _, err := b.propose(t, Choices{Models: []string{b.folder}}, func(*record.Plan) {}); err == nil || !strings.Contains(err.Error(), b.identity.Model.SHA256) {
		t.Errorf("a folder without the hash: %v", err)
	}
	p, err := b.propose(t, Choices{Models: []string{b.model}}, func(*record.Plan) {})
	if err != nil || p.Differences[0].Field != "model file" {
		t.Errorf("%+v, %v", p, err)
	}
}

func TestAPlanThatCannotRunIsRefusedWithItsFix(t *testing.T) {
	b := newBench(t)
	for says, change := range map[string]func(*record.Plan){
		"--suite":    func(plan *record.Plan) { plan.Suite = record.Suite{SuiteID: record.SuiteID{Name: "private"}} },
		"--url":      func(plan *record.Plan) { plan.Arms[0].Engine.URL = "http://REDACTED-HOST:8080" },
		"--command":  func(plan *record.Plan) { plan.Arms[0].Engine.Kind = record.VLLM },
		"cannot run": func(plan *record.Plan) { plan.Workload.Concurrency = []int{1 << 30} },
	} {
		if _, err := b.propose(t, Choices{Models: []string{b.model}}, change); len(fault.Inputs(err)) == 0 || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v", says, err)
		}
	}
}

func TestClaimedStandsBesideMeasured(t *testing.T) {
	slower := staged.Lookup()
	slower.Name, slower.Arms[0].Rates = "Again", [3]float64{40.24, 39.84, 40.16}
	claim := staged.Lookup()
	claim.Change = func(run *record.Run) { run.Limits = []string{"The side panel was off."} }
	beside := SetBeside(claim.Stage().Results(), slower.Stage().Results())
	if stated, _ := lo.Find(beside.Arms[0].Limits, func(l analysis.Limit) bool { return l.Code == "stated" }); stated.Text != "On the author's machine: The side panel was off." {
		t.Errorf("the author's limit reads %q", stated.Text)
	}
	plain, lookup := beside.Arms[0].Rows[0], beside.Arms[1].Rows[0]
	if plain.Verdict != findings.Worse || *plain.ChangePct < -20.5 || *plain.ChangePct > -19.5 || lookup.Verdict != findings.Equivalent {
		t.Errorf("plain %s by %v, lookup %s", plain.Verdict, *plain.ChangePct, lookup.Verdict)
	}
	if !lo.SomeBy(beside.Arms[0].Limits, func(l analysis.Limit) bool { return l.Code == "not-interleaved" }) || beside.Claimed == beside.Measured {
		t.Errorf("%+v", beside)
	}
}

func TestTheClaimedChangeIsSetAgainstTheMeasuredOne(t *testing.T) {
	claimed := staged.Lookup().Stage().Results()
	own := claimed.Experiments[0].Find("lookup", analysis.Decode, analysis.Development)
	for want, arms := range map[Finding][2][3]float64{
		Reproduced:    {{25.15, 24.9, 25.1}, {41.1, 24.9, 21.05}}, // on a machine of half the speed
		OtherSize:     {{50.3, 49.8, 50.2}, {60, 49.8, 42.1}},
		NotReproduced: {{50.3, 49.8, 50.2}, {50.3, 49.8, 50.2}},
	} {
		again := staged.Lookup()
		again.Name, again.Arms[0].Rates, again.Arms[1].Rates = "Again", arms[0], arms[1]
		beside := SetBeside(claimed, again.Stage().Results())
		if got := beside.Changes[0]; got.Finding != want || !got.Claimed.Headline {
			t.Errorf("%s, want %s", got.Finding, want)
		}
		rows := beside.Arms[1].Rows
		if *rows[0].Claimed != *own.CandidateValue || (want == NotReproduced && rows[0].Verdict != findings.Worse) {
			t.Errorf("claimed %g for the bundle's %g, and %s", *rows[0].Claimed, *own.CandidateValue, rows[0].Verdict)
		}
		if !lo.SomeBy(rows, func(r Row) bool { return r.Workload != nil && *r.Claimed > 82 && r.ChangePct != nil }) {
			t.Error("no row for the workload that gained")
		}
	}
}

func TestABenchBundleNeedsNoPrompts(t *testing.T) {
	b := newBench(t)
	const source = "name = 'b'\nengine = {kind = 'llama.cpp', model = '/m.gguf'}\nworkload = {lane = 'depth'}"
	for _, hash := range []string{"", "of another version"} {
		p, err := b.propose(t, Choices{Models: []string{b.model}}, func(plan *record.Plan) {
			*plan = lo.Must(recipe.Parse(source, ""))
			plan.Suite.SHA256 += hash
		})
		if err != nil || p.Plan.Suite.Name != suite.Passages || len(p.Changes) > 0 != (hash != "") {
			t.Errorf("%+v, %v", p, err)
		}
	}
}

func TestAReproductionHasTheAuthorsFilesButNotTheirStatements(t *testing.T) {
	b, theirs := newBench(t), t.TempDir()
	for name, text := range map[string]string{
		"chat.jinja": "first", "other/chat.jinja": "second", "known.jsonl": `{"prompt": "2+2?", "expect": "4"}`,
	} {
		lo.Must0(os.MkdirAll(filepath.Dir(filepath.Join(theirs, name)), 0o700))
		lo.Must0(os.WriteFile(filepath.Join(theirs, name), []byte(text), 0o600))
	}
	claim := lo.Must(recipe.Parse(`name = "Theirs"
limits = ["The side panel was off."]
notes = "In the cellar."
pins = {patch = "abc"}
engine = {kind = "llama.cpp", model = "m.gguf", args = ["--chat-template-file", "chat.jinja"]}
gates = {canaries = "known.jsonl"}
arms = [{name = "a"}, {name = "b", args = ["--chat-template-file=other/chat.jinja"]}]`, filepath.Join(theirs, "r.toml")))
	lo.Must0(os.RemoveAll(theirs))

	choices := Choices{Models: []string{b.model}}
	p := lo.Must(b.propose(t, choices, func(plan *record.Plan) { *plan = claim }))
	for i, want := range []string{"first", "second"} {
		if got, err := os.ReadFile(recipe.FileArguments(p.Plan.Arms[i].Engine)[0]); string(got) != want {
			t.Errorf("arm %d reads %q, %v", i, got, err)
		}
	}
	if own := suite.OwnCanaries(p.Plan); len(own) != 1 || own[0].Expect.Value != "4" {
		t.Errorf("its own canaries are %+v", own)
	}
	if len(p.Plan.Limits)+len(p.Plan.Pins)+len(p.Plan.Notes) > 0 || !strings.Contains(strings.Join(p.Changes, " "), "side panel") {
		t.Errorf("%s\n%q", p.Plan.Recipe, p.Changes)
	}
	claim.Attached = nil
	if _, err := b.propose(t, choices, func(plan *record.Plan) { *plan = claim }); !strings.Contains(fmt.Sprint(err), "ask the author") {
		t.Errorf("without the file: %v", err)
	}
}
