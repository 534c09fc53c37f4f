package staged

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/record"
)

// Engine says how a made-up engine serves one request.
type Engine func(launch Launch, level record.Level, prompt record.Prompt) Service

// Launch is one start of a made-up engine.
type Launch struct {
	Args []string
	Wave int
}

// Service is how one request goes.
type Service struct {
	// Speed scales both the reading and the writing. At 1, they run at 2,000 and 50 tok/s.
	Speed float64
	Error string
	// Wrong spoils an answer that is known.
	Wrong bool
	// Strays has it draft, and write a word that its reference finds very unlikely.
	Strays bool
}

// Play makes up the raw events of any plan, in any lane. The first launch starts at began.
func Play(id string, plan record.Plan, began time.Time, engine Engine) Experiment {
	e := Experiment{Experiment: record.Experiment{ID: id, Created: began, State: record.Finished, Plan: plan}}
	for wave := 1; wave <= plan.Waves; wave++ {
		for _, arm := range plan.Arms {
			p := player{plan: plan, engine: engine, launch: Launch{arm.Engine.Args, wave}, run: runOf(e.Experiment, arm)}
			p.run.ID, p.run.Wave = "r-"+hash(fmt.Sprint(id, arm.Name, wave))[:12], wave
			p.run.Started = began.Add(time.Duration(len(e.Runs)) * time.Second)
			p.play()
			e.Runs = append(e.Runs, p.run)
		}
	}
	return e
}

func runOf(e record.Experiment, arm record.Arm) record.Run {
	plan := e.Plan
	return record.Run{
		Experiment: e.ID, Name: plan.Name, Arm: arm.Name, Control: arm.Name == plan.Arms[0].Name,
		State: record.Finished, Workload: plan.Workload, Gates: plan.Gates,
		Identity: record.Identity{
			Engine: record.Engine{
				Kind: record.LlamaCpp, Binary: record.File{Path: "llama-server", SHA256: hash("engine")}, Args: arm.Engine.Args,
			},
			Model:   record.Model{Name: "small.gguf", SHA256: hash("model"), Quantization: "Q8_0"},
			Devices: []record.Device{{ID: record.HostDevice, Kind: record.CPU, Name: "Test CPU"}},
			Suite:   plan.Suite.SuiteID,
		},
	}
}

type player struct {
	plan   record.Plan
	engine Engine
	launch Launch
	run    record.Run
}

func (p *player) play() {
	for _, batch := range recipe.Batches(p.plan) {
		for together := range slices.Chunk(batch.Prompts, max(batch.Level.Concurrency, 1)) {
			sent := p.run.Elapsed
			for _, prompt := range together {
				p.converse(batch.Level, prompt, sent)
			}
		}
	}
	p.run.Planned = len(p.run.Requests)
	if p.plan.Gates.CanaryRepeats > 0 {
		p.send(record.Level{}, record.Prompt{ID: "canary", Expect: knownAnswer()}, p.run.Elapsed).Phase = record.Canary
	}
}

// stray spoils an answer in a way that no gate of a launch sees, and records what a reference would find.
func (p *player) stray(request *record.Request) {
	request.Output = strings.Replace(request.Output, "written", "green", 1)
	p.run.Identity.Engine.Speculation = "ngram-simple"
	if p.plan.Parity == nil || p.run.TextCheck != nil {
		return
	}
	place := record.Parting{
		Request: request.Prompt.ID, Position: 6, Margin: 8, Before: "plain answer,", Token: " green", Expected: " written",
	}
	p.run.TextCheck = &record.TextCheck{
		Reference: p.plan.Arms[0].Name, Answers: 1, Followed: 1, Tokens: 100, Margins: []float64{place.Margin},
		Places: []record.Parting{place}, Calibration: &record.Calibration{Tokens: 100, Margins: []float64{0.1}},
	}
}

func knownAnswer() *record.Expect {
	return &record.Expect{Match: record.MatchRegex, Value: "plain answer"}
}

// converse sends a prompt, and a second turn where the lane sends every turn.
func (p *player) converse(level record.Level, prompt record.Prompt, sent time.Duration) {
	prompt = record.Prompt{
		ID: prompt.ID, Workload: prompt.Workload, HeldOut: prompt.HeldOut, Variant: prompt.Variant,
		Messages: []record.Message{{Role: record.RoleUser, Content: "Tell me about " + prompt.ID + "."}},
	}
	if analysis.LaneOf(p.plan.Workload.Lane).KnownAnswers {
		prompt.Expect = knownAnswer()
	}
	if !recipe.SendsEveryTurn(p.plan.Workload) {
		p.send(level, prompt, sent)
		return
	}
	const turns = 2
	conversation := prompt.ID
	for turn := 1; turn <= turns; turn++ {
		prompt.ID = fmt.Sprintf("%s.t%d", conversation, turn)
		prompt.Messages = append(slices.Clone(prompt.Messages), record.Message{Role: record.RoleUser, Content: "Go on."})
		request := p.send(level, prompt, sent)
		request.Turn = &record.TurnFacts{Conversation: conversation, Number: turn, Of: turns, SharedTokens: new(0)}
		sent = request.Ended
	}
}

func (p *player) send(level record.Level, prompt record.Prompt, sent time.Duration) *record.Request {
	const readTokS, writeTokS, usualPrompt, usualAnswer = 2000, 50, 256, 101
	read, cached, written := max(level.Depth, usualPrompt), 0, usualAnswer
	if level.Sized() {
		read, cached, written = max(level.NewTokens, 1), level.Depth, level.AnswerTokens
		if prompt.Workload == record.PrefillTest {
			written = 1
		}
	}
	service := p.engine(p.launch, level, prompt)
	after := func(tokens int, rate float64) time.Duration {
		return time.Duration(float64(tokens) / (rate * service.Speed) * float64(time.Second))
	}
	request := record.Request{
		Seq: len(p.run.Requests), Phase: record.Timed, Prompt: prompt, PromptSHA256: recipe.HashPrompt(prompt),
		Level: level, Sent: sent, Ended: sent + after(read, readTokS), Counting: record.CountedPerChunk,
		Error: service.Error,
	}
	if service.Error == "" {
		request.PromptTokens, request.CachedTokens, request.OutputTokens = new(cached+read), &cached, &written
		request.Chunks, request.Finish = []record.Chunk{{At: request.Ended, Tokens: 1}}, "length"
		for _, tokens := range lo.Chunk(lo.Range(written-1), 25) {
			request.Ended += after(len(tokens), writeTokS)
			request.Chunks = append(request.Chunks, record.Chunk{At: request.Ended, Tokens: len(tokens)})
		}
		request.Output = "Here is one plain answer, written for " + prompt.ID + "."
		if service.Wrong && prompt.Expect != nil {
			request.Output = strings.Replace(request.Output, "plain", "wrong", 1)
		}
		if service.Strays && prompt.ID != "canary" {
			p.stray(&request)
		}
		request.OutputSHA256 = hash(request.Output)
	}
	p.run.Requests, p.run.Elapsed = append(p.run.Requests, request), max(p.run.Elapsed, request.Ended)
	return &p.run.Requests[request.Seq]
}
