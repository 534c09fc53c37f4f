package measuring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab/live"
	"assay/backend/model"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/userfile"
)

// BenchPlan is the recipe of a quick measurement, checked against this machine.
// The notes say where it departs from what was asked.
func (m *Measurer) BenchPlan(ctx context.Context, request bench.Request) (plan record.Plan, notes []string, err error) {
	if request.HasOtherFlags() {
		request = request.WithServerFlags(m.serverFlags(ctx, request))
	}
	if request.Models, err = m.modelFiles(ctx, request); err != nil {
		return plan, nil, err
	}
	request.Models, notes = m.distinctModels(request.Models)
	notes = append(notes, request.Notes...)
	// People write -ngl 99 everywhere, since it is llama-bench's default. Here it would fail the placement gate.
	if i := slices.IndexFunc(request.Axes, offloadsAll); i >= 0 && !m.hasAccelerator() {
		request.Axes = slices.Delete(slices.Clone(request.Axes), i, i+1)
		notes = append(notes, "No GPU was found, so -ngl is left to the engine.")
	}
	if plan, err = m.planWithDepths(ctx, request); err != nil {
		return plan, nil, bench.InFlags(err)
	}
	preview, err := m.ws.Lab.Outline(ctx, plan)
	for _, warning := range preview.Warnings {
		notes = append(notes, bench.TextInFlags(warning))
	}
	return plan, notes, bench.InFlags(err)
}

// planWithDepths finds the depth that -d full stands for. It also ends a suite's own depths there.
func (m *Measurer) planWithDepths(ctx context.Context, request bench.Request) (record.Plan, error) {
	plan, err := request.Plan()
	ownDepths := request.Depths == nil && !request.FullDepth
	if err != nil || !request.FullDepth && (!ownDepths || lo.Max(plan.Workload.Depths) == 0) {
		return plan, err
	}
	shallow := plan
	shallow.Workload.Depths = []int{0}
	if _, err := m.ws.Lab.Outline(ctx, shallow); err != nil {
		return plan, err // a missing file says more than its unknown context
	}
	full, err := m.ws.Lab.FullDepth(plan)
	switch {
	case ownDepths && (err != nil || full >= lo.Max(plan.Workload.Depths)):
		return plan, nil
	case err != nil:
		return plan, err
	case ownDepths:
		request.Depths = lo.Filter(plan.Workload.Depths, func(depth int, _ int) bool { return depth < full })
	}
	request.Depths = lo.Union(request.Depths, []int{full})
	return request.Plan()
}

// serverFlags says of each flag that a request's server lists whether it takes a value.
func (m *Measurer) serverFlags(ctx context.Context, request bench.Request) map[string]bool {
	spec := record.EngineSpec{Kind: cmp.Or(request.Kind, record.LlamaCpp), Command: request.Command, URL: request.URL}
	spec.Build = lo.LastOrEmpty(request.Builds)
	listed, _ := engine.Flags(ctx, spec, m.ws.Home) // a server that cannot be asked lists none
	takesValue := map[string]bool{}
	for _, flag := range listed {
		for _, name := range flag.Names {
			takesValue[name] = flag.Value != ""
		}
	}
	return takesValue
}

// distinctModels makes models of the files that a pattern such as *.gguf matches.
func (m *Measurer) distinctModels(files []string) (models, notes []string) {
	if len(files) < 2 {
		return files, nil
	}
	for _, file := range lo.UniqBy(files, model.FirstShard) {
		path, _ := filepath.Abs(file) // what is no file is left for the plan to refuse
		if found, _ := m.ws.Models.Peek(path); model.IsProjector(found) {
			notes = append(notes, file+" is a projector, not a model, and is left out.")
		} else {
			models = append(models, file)
		}
	}
	if models == nil {
		return files, nil // which are then refused by name
	}
	return models, notes
}

// UnlikeLlamaBench says where the same command would give llama-bench other settings. It is empty if it would not.
func (m *Measurer) UnlikeLlamaBench(ctx context.Context, request bench.Request) string {
	if !request.HasTests() || request.Builds != nil || !request.LeavesFlashAttention() || !m.peerOmitsFlashAttention(ctx, request.Command) {
		return ""
	}
	return "Flash attention is the server's own choice. This build's llama-bench turns it off: -fa 0 measures that."
}

// peerOmitsFlashAttention asks the llama-bench beside a server for its default. In older builds
// that is off while the server's is on, which alone can halve a rate.
func (m *Measurer) peerOmitsFlashAttention(ctx context.Context, command []string) bool {
	found, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp, Command: command}, m.ws.Home)
	if err != nil {
		return false
	}
	server, _ := filepath.EvalSymlinks(found[len(found)-1]) // what is no file has nothing beside it
	peer, err := filepath.Abs(filepath.Join(filepath.Dir(server), "llama-bench"+filepath.Ext(server)))
	if server == "" || err != nil {
		return false
	}
	listed, _ := engine.Flags(ctx, record.EngineSpec{Kind: record.LlamaCpp, Command: []string{peer}}, m.ws.Home) // none if it is not there
	return slices.ContainsFunc(listed, func(flag engine.Flag) bool {
		return slices.Contains(flag.Names, "-fa") && strings.Contains(flag.Help, "(default: 0)")
	})
}

func offloadsAll(axis bench.Axis) bool {
	const all = 99
	layers, _ := strconv.Atoi(axis.Values[0])
	return axis.Flag == "-ngl" && len(axis.Values) == 1 && (layers >= all || layers < 0)
}

func (m *Measurer) hasAccelerator() bool {
	return slices.ContainsFunc(m.Machine().Devices, func(device record.Device) bool { return device.Kind != record.CPU })
}

// modelFiles finds the file that each repository of a request stands for.
func (m *Measurer) modelFiles(ctx context.Context, request bench.Request) ([]string, error) {
	if len(request.Files) > len(request.Repositories) {
		return nil, &fault.Input{Problem: "-hff names a file without its repository", Fix: "give -hf OWNER/REPO for each -hff"}
	}
	models := slices.Clone(request.Models)
	var err error
	for i, ref := range models {
		// vLLM and its like take a whole repository.
		if model.IsRepository(ref) && err == nil && (request.Kind == "" || request.Kind == record.LlamaCpp) {
			models[i], err = m.ws.Models.InRepository(ctx, ref, "")
		}
	}
	for i, repository := range request.Repositories {
		var file, ref string
		if i < len(request.Files) {
			file = request.Files[i]
		}
		if err == nil {
			ref, err = m.ws.Models.InRepository(ctx, repository, file)
			models = append(models, ref)
		}
	}
	return models, err
}

// NeedsSetup says that a request would launch the llama-server that set-up installs, and there is none.
func (m *Measurer) NeedsSetup(request bench.Request) bool {
	usual := request.Kind == "" || request.Kind == record.LlamaCpp
	return usual && request.URL == "" && request.Command == nil && request.Builds == nil && m.Setup().Engine() == ""
}

// SaveBench writes a quick measurement's recipe. It replaces no other file.
func SaveBench(plan record.Plan, path string) error {
	if there, err := os.ReadFile(path); err == nil && len(there) > 0 && string(there) != plan.Recipe {
		return &fault.Input{File: path, Problem: "the file exists, and holds something else", Fix: "give --save another name, or remove the file"}
	}
	return userfile.Write(path, func(w io.Writer) error {
		_, err := io.WriteString(w, plan.Recipe)
		return err
	})
}

// Measurement is a quick measurement as far as it has come.
type Measurement struct {
	Experiment record.Experiment
	Runs       []analysis.Summary
	// Progress is nil once it has ended. Stage changes whenever there is more to show.
	Progress *live.Progress
	Stage    string
}

// AwaitMeasurement returns an experiment once it has left a stage, or at once
// for an empty one. A stage lasts a whole test, so that watching costs the engine little.
func (m *Measurer) AwaitMeasurement(ctx context.Context, id, stage string) (now Measurement, err error) {
	if now.Experiment, err = m.history.ExperimentOf(id); err != nil {
		return now, err
	}
	id = now.Experiment.ID
	watcher := m.ws.Lab.Watch(false)
	defer watcher.Close()
	for tests := map[string]int{}; now.Stage == "" || now.Stage == stage; {
		update, err := watcher.Next(ctx)
		if err != nil {
			return now, err
		}
		i := slices.IndexFunc(update.Queue, func(p live.Progress) bool { return p.Experiment == id })
		if i < 0 {
			now.Progress = nil
			break
		}
		done := 0
		for _, run := range update.Runs {
			if run.Experiment == id {
				tests[run.ID] = 1 + run.RequestsDone/max(now.Experiment.Plan.Workload.RequestsPerLevel, 1)
			}
		}
		for _, count := range tests {
			done += count
		}
		const downloadSteps = 20
		now.Progress = &update.Queue[i]
		now.Stage = fmt.Sprint(now.Progress.State, done, "-", downloadSteps*now.Progress.BytesDone/max(now.Progress.BytesTotal, 1))
		if now.Progress.LaunchesDone == now.Progress.Launches { // what follows the timing has only its words
			now.Stage += now.Progress.Activity
		}
	}
	results, err := m.history.Results(id)
	experiment, findErr := m.history.ExperimentOf(id)
	now.Experiment, now.Runs = experiment, results.Runs
	return now, errors.Join(err, findErr)
}
