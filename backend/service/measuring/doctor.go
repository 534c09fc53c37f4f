package measuring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
	"assay/internal/tomldoc"
)

// Checkup is what a short run shows of an engine, before anything is measured on it.
type Checkup struct {
	Engine record.Engine   `json:"engine"`
	Model  string          `json:"model"`
	Checks []analysis.Gate `json:"checks"`
	// Unseen is what Assay cannot see of this engine on this machine.
	Unseen []string `json:"unseen"`
}

// Healthy says that no check failed.
func (c Checkup) Healthy() bool {
	return !slices.ContainsFunc(c.Checks, func(check analysis.Gate) bool { return check.Result == analysis.GateFailed })
}

// Examine launches an engine or attaches to it, and asks it three short things.
// Without a kind it is the default engine, and without a model the starter's.
func (m *Measurer) Examine(ctx context.Context, spec record.EngineSpec) (Checkup, error) {
	plan, err := checkupPlan(spec)
	if err != nil {
		return Checkup{}, err
	}
	id, err := m.Submit(plan)
	if err != nil {
		return Checkup{}, withoutPlace(err)
	}
	results, err := m.Attend(ctx, id)
	if err = cmp.Or(err, ctx.Err()); err != nil || len(results.Runs) == 0 {
		return Checkup{}, cmp.Or(err, errors.New("the engine was not launched"))
	}
	run := results.Runs[0]
	checkup := Checkup{Engine: run.Identity.Engine, Model: run.Identity.Model.Name, Unseen: []string{}}
	if checkup.Checks = []analysis.Gate{startCheck(run)}; run.Status == analysis.Failed {
		return checkup, nil
	}
	offered := lo.Filter(m.ws.Lab.Machine().Preferred(), func(d record.Device, _ int) bool { return d.Kind != record.CPU })
	if len(spec.Devices) > 0 { // the placement gate holds it to those
		offered = nil
	}
	checkup.Checks = append(checkup.Checks,
		countCheck(run), gateCheck(run, "stays cold", "cold"), deviceCheck(run, offered), answerCheck(run))
	for _, limit := range run.Limits {
		if slices.Contains(blindSpots, limit.Code) {
			checkup.Unseen = append(checkup.Unseen, limit.Text)
		}
	}
	return checkup, nil
}

// blindSpots are the limits that say what could not be seen.
var blindSpots = []string{"identity-incomplete", "cache-unknown", "placement-unknown", "rejected-fields", "unmeasured", "no-drafts"}

func checkupPlan(spec record.EngineSpec) (record.Plan, error) {
	kind := cmp.Or(spec.Kind, adapter.All[0].Kind)
	source := fmt.Sprintf("name = \"Checkup\"\n[workload]\nmax_tokens = 32\n[gates]\nwaive = [\"canaries\"]\n[engine]\nkind = %s\nmodel = %s\n",
		tomldoc.Encode(kind), tomldoc.Encode(cmp.Or(spec.Model, model.StarterRef)))
	if spec.URL != "" {
		source += "url = " + tomldoc.Encode(spec.URL) + "\n"
	}
	for key, words := range map[string][]string{"command": spec.Command, "args": spec.Args, "devices": spec.Devices} {
		if len(words) > 0 {
			source += key + " = " + tomldoc.Encode(words) + "\n"
		}
	}
	plan, err := recipe.Parse(source, "")
	if err != nil {
		return plan, withoutPlace(err)
	}
	takesFiles := slices.Contains([]adapter.Models{adapter.ModelFiles, adapter.StoreNames}, adapter.For(plan.Arms[0].Engine.Kind).Models)
	if spec.Model == "" && (spec.URL != "" || !takesFiles) {
		return plan, &fault.Input{Problem: "this engine cannot be given the starter model", Fix: "name one of its own with --model"}
	}
	// The two open alike, so that a cache would show.
	plan.Suite.Prompts = lo.Map([]string{"rivers shape a valley", "bread rises"}, func(topic string, i int) record.Prompt {
		return record.Prompt{ID: fmt.Sprint("check-", i+1), Workload: "prose", Messages: []record.Message{
			{Role: "user", Content: "Explain to a curious child, in a few plain sentences, how " + topic + "."},
		}}
	})
	plan.Canaries = plan.Canaries[len(plan.Canaries)-1:] // the long one, which the starter model passes
	return plan, nil
}

// withoutPlace drops the lines of a recipe that the user never saw.
func withoutPlace(err error) error {
	for _, problem := range fault.Inputs(err) {
		problem.File, problem.Line, problem.Key = "", 0, ""
		problem.Fix = strings.Replace(problem.Fix, "the recipe's folder", "the current folder", 1)
	}
	return err
}

func check(name string, result analysis.GateResult, reason string, args ...any) analysis.Gate {
	return analysis.Gate{Name: name, Result: result, Reason: fmt.Sprintf(reason, args...)}
}

func gateCheck(run analysis.Summary, name, gate string) analysis.Gate {
	found, _ := lo.Find(run.Gates, func(g analysis.Gate) bool { return g.Name == gate })
	found.Name = name
	return found
}

func limitText(run analysis.Summary, codes ...string) string {
	found, _ := lo.Find(run.Limits, func(limit analysis.Limit) bool { return slices.Contains(codes, limit.Code) })
	return found.Text
}

func startCheck(run analysis.Summary) analysis.Gate {
	const name = "starts"
	switch {
	case run.Status == analysis.Failed:
		return check(name, analysis.GateFailed, "%s", lo.FromPtr(run.Error))
	case run.LoadMs == nil:
		return check(name, analysis.GatePassed, "It was running, and answers.")
	}
	return check(name, analysis.GatePassed, "It was ready after %s.", format.Seconds(*run.LoadMs/1000))
}

func countCheck(run analysis.Summary) analysis.Gate {
	const name = "counts"
	if text := limitText(run, "buffered", "cap-ignored", "truncated"); text != "" {
		return check(name, analysis.GateFailed, "%s", text)
	}
	if text := limitText(run, "token-count-estimated", "proxy-notes", "hidden-tokens"); text != "" {
		return check(name, analysis.GateUnchecked, "%s", text)
	}
	return check(name, analysis.GatePassed, "Its token counts agree with what it streams.")
}

// deviceCheck also minds the GPUs that are here, though nothing asked for them.
func deviceCheck(run analysis.Summary, offered []record.Device) analysis.Gate {
	names := func(devices []record.Device) string {
		return strings.Join(lo.Map(devices, func(d record.Device, _ int) string { return d.Name }), " and ")
	}
	found, used := gateCheck(run, "lands", "placement"), run.Identity.Devices
	onCPU := lo.EveryBy(used, func(d record.Device) bool { return d.Kind == record.CPU })
	switch split := limitText(run, "partial-offload"); {
	case split != "":
		return check(found.Name, analysis.GateUnchecked, "%s", split)
	case found.Result != analysis.GatePassed:
		return found
	case len(used) == 0:
		return check(found.Name, analysis.GateUnchecked, "Nothing shows where it runs.")
	case onCPU && len(offered) > 0:
		return check(found.Name, analysis.GateFailed,
			"It runs on the CPU, though this machine has %s. Use a build for that GPU, or give --device cpu.", names(offered))
	}
	return check(found.Name, analysis.GatePassed, "It runs on %s.", names(used))
}

func answerCheck(run analysis.Summary) analysis.Gate {
	const name = "answers"
	for _, gate := range []string{"model", "sane"} {
		if found := gateCheck(run, name, gate); found.Result == analysis.GateFailed {
			return found
		}
	}
	if gateCheck(run, name, "canaries").Result != analysis.GatePassed {
		return check(name, analysis.GateUnchecked, "It did not repeat a sentence rightly. Unless the model is very weak, the build is at fault.")
	}
	return check(name, analysis.GatePassed, "It repeated a long sentence rightly.")
}
