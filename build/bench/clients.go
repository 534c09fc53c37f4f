//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"assay/backend/analysis"
	"assay/backend/record"
	"assay/backend/store"
	"assay/internal/home"
)

// job is the same work for every client: rounds of simultaneous requests.
type job struct {
	url                     string
	streams, rounds, tokens int
	forced                  bool        // ask for ignore_eos
	soakSeconds             int         // Assay alone: repeat for so long
	answered                func() bool // whether the server has finished the work
	meter                   *meter
	folder                  string // empty, for the client's files
}

func (j job) requests() int { return j.streams * j.rounds }

// result is what a client cost, and what it says that it measured.
type result struct {
	usage
	rates, ttftsMs []float64  // of each request
	run            record.Run // Assay's
}

// client is a program that streams answers.
type client struct {
	name string
	run  func(*bench, context.Context, job) (result, error)
	peer bool
}

var (
	assay    = client{name: "Assay", run: (*bench).runAssay}
	curl     = client{name: "curl", run: (*bench).runCurl}
	benchy   = client{name: "llama-benchy", run: (*bench).runBenchy, peer: true}
	guidellm = client{name: "guidellm", run: (*bench).runGuidellm, peer: true}
	aiperf   = client{name: "aiperf", run: (*bench).runAiperf, peer: true}
)

// withPeers adds the peers to clients, unless they are left out.
func (b *bench) withPeers(clients ...client) []client {
	if b.peers == "" {
		return clients
	}
	return append(clients, benchy, guidellm, aiperf)
}

func (b *bench) do(ctx context.Context, c client, j job) (_ result, err error) {
	if j.meter == nil {
		j.meter = new(meter)
	}
	if j.folder, err = os.MkdirTemp(b.work, ""); err != nil {
		return result{}, err
	}
	return c.run(b, ctx, j)
}

func prompt(i int) string {
	return fmt.Sprintf("Question %d: describe a walk along the river, from the mill to the old town.", i)
}

// writePrompts writes them as JSON Lines that both Assay and guidellm read.
func (j job) writePrompts(extra string) (path string, err error) {
	var lines strings.Builder
	for i := range j.requests() {
		fmt.Fprintf(&lines, "{\"prompt\": %q%s}\n", prompt(i), extra)
	}
	path = filepath.Join(j.folder, "prompts.jsonl")
	return path, os.WriteFile(path, []byte(lines.String()), 0o600)
}

// writeRecipe leaves telemetry at its default. Canaries are off: the peers ask none.
func (j job) writeRecipe() (path string, err error) {
	lane := `lane = "short-decode"`
	switch {
	case j.soakSeconds > 0:
		lane = fmt.Sprintf("lane = \"soak\"\nconcurrency = %d\nduration_s = %d", j.streams, j.soakSeconds)
	case j.streams > 1:
		lane = fmt.Sprintf("lane = \"concurrency\"\nconcurrency = %d\nrequests_per_level = %d", j.streams, j.requests())
	}
	recipe := fmt.Sprintf(`name = "bench"
[engine]
kind = "openai"
model = "scripted"
url = %q
[workload]
%s
suite = "prompts.jsonl"
max_tokens = %d
ignore_eos = %t
[gates]
canary_repeats = 0
[parity]
tokens = 0
`, j.url, lane, j.tokens, j.forced)
	_, err = j.writePrompts("")
	path = filepath.Join(j.folder, "bench.toml")
	return path, errors.Join(err, os.WriteFile(path, []byte(recipe), 0o600))
}

func (b *bench) runAssay(ctx context.Context, j job) (result, error) {
	recipe, err := j.writeRecipe()
	if err != nil {
		return result{}, err
	}
	dir := home.Dir(filepath.Join(j.folder, "home"))
	_, used, err := j.meter.run(exec.CommandContext(ctx, b.assay, "run", recipe, "--home", string(dir)))
	if err != nil {
		return result{}, err
	}
	measured := result{usage: used}
	measured.run, err = onlyRun(dir)
	for _, request := range measured.run.Requests {
		if request.Phase != record.Timed {
			continue
		}
		if own := analysis.Measure(request); own.DecodeFullTokS != nil && own.TTFTMs != nil {
			measured.rates, measured.ttftsMs = append(measured.rates, *own.DecodeFullTokS), append(measured.ttftsMs, *own.TTFTMs)
		}
	}
	return measured, err
}

// onlyRun reads a run back from history, so what is judged is what was stored.
func onlyRun(dir home.Dir) (record.Run, error) {
	history, err := store.Open(dir)
	if err != nil {
		return record.Run{}, err
	}
	defer history.Close()
	page, err := history.History(store.Query{Limit: 2})
	if err != nil || len(page.Runs) != 1 {
		return record.Run{}, errors.Join(fmt.Errorf("history holds %d runs", len(page.Runs)), err)
	}
	return history.Run(page.Runs[0].ID)
}

// runCurl is the floor: one process that reads each chunk as it comes, and drops it.
func (b *bench) runCurl(ctx context.Context, j job) (result, error) {
	args := []string{"--silent", "--show-error"}
	if j.streams > 1 {
		args = append(args, "--parallel", "--parallel-immediate", "--parallel-max", strconv.Itoa(j.streams))
	}
	for i := range j.requests() {
		body := fmt.Sprintf(`{"model":"scripted","messages":[{"role":"user","content":%q}],"stream":true,`+
			`"temperature":0,"cache_prompt":false,"max_tokens":%d,"ignore_eos":%t}`, prompt(i), j.tokens, j.forced)
		args = append(args, "--no-buffer", "--fail", "--noproxy", "*", "--output", os.DevNull,
			"--header", "Content-Type: application/json", "--data", body, j.url+"/v1/chat/completions", "--next")
	}
	_, used, err := j.meter.run(exec.CommandContext(ctx, "curl", args[:len(args)-1]...))
	return result{usage: used}, err
}
