package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/lab"
	"assay/backend/model"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/userfile"
)

// BenchPlan is the recipe of a quick measurement, checked against this machine.
// The notes say where it departs from what was asked.
func (s *Service) BenchPlan(ctx context.Context, request bench.Request) (plan record.Plan, notes []string, err error) {
	if request.Models, err = s.modelFiles(ctx, request); err != nil {
		return plan, nil, err
	}
	// People write -ngl 99 everywhere, since it is llama-bench's default. Here it would fail the placement gate.
	if i := slices.IndexFunc(request.Axes, offloadsAll); i >= 0 && !s.hasAccelerator() {
		request.Axes = slices.Delete(slices.Clone(request.Axes), i, i+1)
		notes = append(notes, "No GPU was found, so -ngl is left to the engine.")
	}
	if !request.AsServed && request.LeavesFlashAttention() && s.peerOmitsFlashAttention(ctx, request.Command) {
		request.Args = append(slices.Clone(request.Args), "-fa", "off")
		notes = append(notes, "Flash attention is off, as in this build's llama-bench. The server would choose for itself: -fa 0,1 measures both.")
	}
	if plan, err = request.Plan(); err != nil {
		return plan, nil, err
	}
	preview, err := s.lab.Outline(ctx, plan)
	return plan, append(notes, preview.Warnings...), bench.InFlags(err)
}

// peerOmitsFlashAttention asks the llama-bench beside a server for its default. In older builds
// that is off while the server's is on, which alone can halve a rate.
func (s *Service) peerOmitsFlashAttention(ctx context.Context, command []string) bool {
	found, err := engine.Find(record.EngineSpec{Kind: record.LlamaCpp, Command: command}, s.home)
	if err != nil {
		return false
	}
	server, _ := filepath.EvalSymlinks(found[len(found)-1]) // what is no file has nothing beside it
	peer, err := filepath.Abs(filepath.Join(filepath.Dir(server), "llama-bench"+filepath.Ext(server)))
	if server == "" || err != nil {
		return false
	}
	listed, _ := engine.Flags(ctx, record.EngineSpec{Kind: record.LlamaCpp, Command: []string{peer}}, s.home) // none if it is not there
	return slices.ContainsFunc(listed, func(flag engine.Flag) bool {
		return slices.Contains(flag.Names, "-fa") && strings.Contains(flag.Help, "(default: 0)")
	})
}

func offloadsAll(axis bench.Axis) bool {
	const all = 99
	layers, _ := strconv.Atoi(axis.Values[0])
	return axis.Flag == "-ngl" && len(axis.Values) == 1 && (layers >= all || layers < 0)
}

func (s *Service) hasAccelerator() bool {
	return slices.ContainsFunc(s.Machine().Devices, func(device record.Device) bool { return device.Kind != record.CPU })
}

// modelFiles finds the file that each repository of a request stands for.
func (s *Service) modelFiles(ctx context.Context, request bench.Request) ([]string, error) {
	if len(request.Files) > len(request.Repositories) {
		return nil, &fault.Input{Problem: "-hff names a file without its repository", Fix: "give -hf OWNER/REPO for each -hff"}
	}
	models := slices.Clone(request.Models)
	var err error
	for i, ref := range models {
		// vLLM and its like take a whole repository.
		if model.IsRepository(ref) && err == nil && (request.Kind == "" || request.Kind == record.LlamaCpp) {
			models[i], err = s.models.InRepository(ctx, ref, "")
		}
	}
	for i, repository := range request.Repositories {
		var file, ref string
		if i < len(request.Files) {
			file = request.Files[i]
		}
		if err == nil {
			ref, err = s.models.InRepository(ctx, repository, file)
			models = append(models, ref)
		}
	}
	return models, err
}

// NeedsSetup says that a request would launch the llama-server that set-up installs, and there is none.
func (s *Service) NeedsSetup(request bench.Request) bool {
	usual := request.Kind == "" || request.Kind == record.LlamaCpp
	return usual && request.URL == "" && request.Command == nil && s.Setup().Engine() == ""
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

// MeasureModel queues a quick measurement of one model at three depths, the
// last of them deepest, or as near to it as the model's context allows.
func (s *Service) MeasureModel(ctx context.Context, typed string, deepest int) (experimentID string, err error) {
	const repetitions, room = 3, 1024
	ref := strings.TrimSpace(typed)
	if ref != "" && !strings.HasPrefix(ref, "hf:") {
		if ref, err = FullPath(ref); err != nil {
			return "", err
		}
	}
	if ref == "" || deepest < 4 {
		return "", &fault.Input{Problem: "a model and a depth are needed", Fix: "pick one of each"}
	}
	if found, here := s.models.Peek(ref); here && found.ContextTokens > 2*room {
		deepest = min(deepest, found.ContextTokens-room)
	}
	request := bench.Request{Models: []string{ref}, Depths: []int{0, deepest / 4, deepest}, Repetitions: repetitions, AsServed: true}
	plan, _, err := s.BenchPlan(ctx, request)
	if err != nil {
		return "", err
	}
	return s.Submit(plan)
}

// Measurement is a quick measurement as far as it has come.
type Measurement struct {
	Experiment record.Experiment
	Runs       []analysis.Summary
	// Progress is nil once it has ended. Stage changes whenever there is more to show.
	Progress *lab.Progress
	Stage    string
}

// AwaitMeasurement returns an experiment once it has left a stage, or at once
// for an empty one. A stage lasts a whole test, so that watching costs the engine little.
func (s *Service) AwaitMeasurement(ctx context.Context, id, stage string) (m Measurement, err error) {
	if m.Experiment, err = s.ExperimentOf(id); err != nil {
		return m, err
	}
	id = m.Experiment.ID
	watcher := s.lab.Watch(false)
	defer watcher.Close()
	for tests := map[string]int{}; m.Stage == "" || m.Stage == stage; {
		update, err := watcher.Next(ctx)
		if err != nil {
			return m, err
		}
		i := slices.IndexFunc(update.Queue, func(p lab.Progress) bool { return p.Experiment == id })
		if i < 0 {
			m.Progress = nil
			break
		}
		done := 0
		for _, run := range update.Runs {
			if run.Experiment == id {
				tests[run.ID] = 1 + run.RequestsDone/max(m.Experiment.Plan.Workload.RequestsPerLevel, 1)
			}
		}
		for _, count := range tests {
			done += count
		}
		const downloadSteps = 20
		m.Progress = &update.Queue[i]
		m.Stage = fmt.Sprint(m.Progress.State, done, "-", downloadSteps*m.Progress.BytesDone/max(m.Progress.BytesTotal, 1))
	}
	results, err := s.Results(id)
	experiment, findErr := s.ExperimentOf(id)
	m.Experiment, m.Runs = experiment, results.Runs
	return m, errors.Join(err, findErr)
}
