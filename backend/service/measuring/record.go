package measuring

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/lab"
	"assay/backend/recipe"
	"assay/backend/recipe/bench"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/internal/fault"
)

// agentContext is the most context that a launch gets unasked: an agent's first request alone can take 20,000 tokens.
const agentContext = 65536

// RecordRequest says what an agent is recorded against, and where to.
type RecordRequest struct {
	// Target is a model or a recipe, whose control is then launched. URL is a running server.
	Target, URL, APIKeyEnv string
	Context                int
	File, Listen           string
	// Agent is called with the recorder's address once the engine is ready. The recording ends when it
	// returns, which it should do when its context ends, as that does if the engine dies.
	Agent  func(ctx context.Context, address string)
	OnTurn func(analysis.RequestResult)
}

// Record stands between an agent and an engine, and writes the agent's requests to a new file. It is
// an experiment of one launch, so it waits its turn, shows in Live and stays in history.
func (m *Measurer) Record(ctx context.Context, request RecordRequest) (results findings.Results, err error) {
	plan, err := m.recordingPlan(ctx, request)
	if err != nil {
		return results, err
	}
	listener, err := lab.ListenForAgent(cmp.Or(request.Listen, "127.0.0.1:0"))
	if err != nil {
		return results, err
	}
	defer listener.Close()
	file, err := createRecording(plan.Suite.Path)
	if err != nil {
		return results, err
	}
	defer func() { err = errors.Join(err, closeRecording(file)) }()
	recording := &lab.Recording{
		Listener: listener, File: file, OnTurn: request.OnTurn, Ready: make(chan struct{}), Stop: make(chan struct{}),
	}
	id, err := m.ws.Lab.Record(plan, recording)
	if err != nil {
		return results, err
	}
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer ended()
		_ = m.ws.Lab.Wait(running, id) // Attend says how it ended
	}()
	select {
	case <-recording.Ready:
		request.Agent(running, "http://"+listener.Addr().String())
		close(recording.Stop)
		ctx = context.WithoutCancel(ctx) // Ctrl-C is how a recording ends
	case <-running.Done():
	case <-ctx.Done():
	}
	return m.Attend(ctx, id)
}

func (m *Measurer) recordingPlan(ctx context.Context, request RecordRequest) (record.Plan, error) {
	plan, err := m.agentPlan(ctx, request)
	if err != nil {
		return plan, err
	}
	path, err := filepath.Abs(request.File)
	if err != nil {
		return plan, err
	}
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	// What an agent will send is like no other suite.
	id := record.SuiteID{Name: name, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text()))), Recorded: true}
	plan.Name, plan.Suite = "Recording "+name, record.Suite{SuiteID: id, Path: path}
	plan.Recipe, err = recipe.Source(plan)
	plan.Parity = &record.ParityPolicy{} // the agent chose the sampling; a replay checks the text
	return plan, err
}

// agentPlan is one launch of the engine that was asked for, set up as for the built-in agent.
func (m *Measurer) agentPlan(ctx context.Context, request RecordRequest) (record.Plan, error) {
	asked := bench.Request{URL: request.URL, APIKeyEnv: request.APIKeyEnv, Suite: suite.Agent, AnswerTokens: []int{answerOpening}}
	isRecipe := strings.EqualFold(filepath.Ext(request.Target), ".toml")
	switch {
	case request.Target == "" && request.URL == "" || isRecipe && request.URL != "":
		return record.Plan{}, &fault.Input{Problem: "a recording needs one engine", Fix: "name a model or a recipe, or give --url"}
	case request.Target != "":
		asked.Models = []string{request.Target} // a recipe's own engine takes its place below
	}
	var err error
	if asked.Models, err = m.modelFiles(ctx, asked); err != nil {
		return record.Plan{}, err
	}
	plan, err := asked.Plan()
	if err != nil {
		return plan, err
	}
	if isRecipe {
		own, err := recipe.Load(request.Target)
		if err != nil {
			return plan, err
		}
		plan.Arms, plan.Gates, plan.RecipePath = own.Arms[:1], own.Gates, own.RecipePath
		request.Context = cmp.Or(request.Context, own.Workload.Context)
	}
	found, _ := m.ws.Models.Peek(plan.Arms[0].Engine.Model)
	plan.Workload.Context = cmp.Or(request.Context, min(cmp.Or(found.ContextTokens, agentContext), agentContext))
	return plan, nil
}

// createRecording lets only the user read the file, and replaces none.
func createRecording(path string) (*os.File, error) {
	if ending := filepath.Ext(path); ending != ".jsonl" && ending != ".ndjson" {
		return nil, &fault.Input{File: path, Problem: "a recording is JSON Lines", Fix: "give it a name that ends in .jsonl"}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, &fault.Input{File: path, Problem: "the file exists", Fix: "give -o another name, or remove the file"}
	case err != nil:
		return nil, &fault.Input{File: path, Problem: errors.Unwrap(err).Error(), Fix: "give -o a place that you can write to"}
	}
	return file, nil
}

// closeRecording removes a file that stayed empty, so that the same command can be tried again.
func closeRecording(file *os.File) error {
	info, err := file.Stat()
	if err = errors.Join(err, file.Close()); err != nil || info.Size() > 0 {
		return err
	}
	return os.Remove(file.Name())
}
