//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

var peerPackages = []string{"llama-benchy==0.4.0", "guidellm==0.8.1", "aiperf==0.13.0"}

func (b *bench) installPeers(ctx context.Context) (err error) {
	if b.peers, err = filepath.Abs(b.peers); err != nil {
		return err
	}
	for folder, packages := range map[string][]string{b.peers: peerPackages[:2], b.environment("aiperf"): peerPackages[2:]} {
		if err := install(ctx, folder, packages); err != nil {
			return err
		}
	}
	if b.tokenizer != "" {
		b.tokenizer, err = filepath.Abs(b.tokenizer)
		return err
	}
	b.tokenizer = b.work
	return b.writeTokenizer()
}

// environment is the folder that holds a peer. aiperf pins its libraries, so it has one of its own.
func (b *bench) environment(program string) string {
	if program == "aiperf" {
		return filepath.Join(b.peers, program)
	}
	return b.peers
}

func install(ctx context.Context, folder string, packages []string) error {
	program, _, _ := strings.Cut(packages[len(packages)-1], "==")
	if _, err := os.Stat(filepath.Join(folder, "bin", program)); err == nil {
		return nil
	}
	log.Printf("installing %s into %s, which can take several GB", strings.Join(packages, " and "), folder)
	if _, err := output(exec.CommandContext(ctx, "python3", "-m", "venv", folder)); err != nil {
		return err
	}
	_, err := output(exec.CommandContext(ctx, filepath.Join(folder, "bin", "pip"), append([]string{"install"}, packages...)...))
	return err
}

// writeTokenizer spares the peers a download, and the memory of a real
// vocabulary. They take their counts from the server.
func (b *bench) writeTokenizer() error {
	const words = `{"version":"1.0","added_tokens":[],"pre_tokenizer":{"type":"WhitespaceSplit"},
		"model":{"type":"WordLevel","vocab":{"walk":0,"the":1,"river":2},"unk_token":"walk"}}`
	return errors.Join(
		os.WriteFile(filepath.Join(b.work, "tokenizer.json"), []byte(words), 0o600),
		os.WriteFile(filepath.Join(b.work, "tokenizer_config.json"), []byte(`{"tokenizer_class":"PreTrainedTokenizerFast"}`), 0o600))
}

// runPeer runs one in a home of its own, and decodes the report.json that it writes, if asked.
func (b *bench) runPeer(ctx context.Context, j job, report any, program string, args ...string) (usage, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(b.environment(program), "bin", program), args...)
	cmd.Dir = j.folder
	cmd.Env = append(os.Environ(), "HOME="+j.folder, "HF_HOME="+j.folder, "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1")
	if program != "aiperf" { // offline, it takes a tokenizer's folder for the name of a repository
		cmd.Env = append(cmd.Env, "HF_HUB_OFFLINE=1")
	}
	_, used, err := j.meter.run(cmd)
	if err != nil || report == nil {
		return used, err
	}
	raw, err := os.ReadFile(filepath.Join(j.folder, "report.json"))
	return used, errors.Join(err, json.Unmarshal(raw, report))
}

func (b *bench) runBenchy(ctx context.Context, j job) (result, error) {
	book := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, strings.Repeat("walk the river ", 1000))
	}))
	defer book.Close()
	args := []string{
		"--base-url", j.url + "/v1", "--model", "scripted", "--tokenizer", b.tokenizer, "--book-url", book.URL,
		"--pp", "16", "--tg", strconv.Itoa(j.tokens), "--runs", strconv.Itoa(j.rounds), "--concurrency", strconv.Itoa(j.streams),
		"--no-cache", "--no-warmup", "--no-adapt-prompt", "--skip-coherence", "--latency-mode", "none",
		"--format", "json", "--save-result", "report.json",
	}
	if j.forced {
		args = append(args, "--exact-tg", "--extra-body", "temperature=0")
	}
	var report struct {
		Benchmarks []struct {
			Rate struct{ Values []float64 } `json:"tg_req_throughput"`
			TTFT struct{ Values []float64 } `json:"e2e_ttft"`
		}
	}
	used, err := b.runPeer(ctx, j, &report, "llama-benchy", args...)
	measured := result{usage: used}
	for _, test := range report.Benchmarks {
		measured.rates, measured.ttftsMs = test.Rate.Values, test.TTFT.Values
	}
	return measured, err
}

func (b *bench) runGuidellm(ctx context.Context, j job) (result, error) {
	prompts, err := j.writePrompts(fmt.Sprintf(`, "output_tokens_count": %d`, j.tokens))
	if err != nil {
		return result{}, err
	}
	type request struct {
		Started float64 `json:"request_start_time"`
		GapMs   float64 `json:"inter_token_latency_ms"`
		TTFTMs  float64 `json:"time_to_first_token_ms"`
	}
	var report struct {
		Benchmarks []struct {
			Requests struct {
				Successful []request
			}
		}
	}
	used, err := b.runPeer(ctx, j, &report, "guidellm", "run", "--disable-console",
		"--backend", "kind=openai_http,model=scripted,target="+j.url,
		"--profile", fmt.Sprint("kind=concurrent,streams=", j.streams),
		"--constraint", fmt.Sprint("kind=max_requests,count=", j.requests()),
		"--data", "kind=json_file,path="+prompts, "--tokenizer", "kind=huggingface_auto,model="+b.tokenizer,
		"--output", "kind=json,path=report.json")
	measured := result{usage: used}
	for _, test := range report.Benchmarks {
		slices.SortFunc(test.Requests.Successful, func(a, b request) int { return cmp.Compare(a.Started, b.Started) })
		for _, request := range test.Requests.Successful {
			measured.rates, measured.ttftsMs = append(measured.rates, 1000/request.GapMs), append(measured.ttftsMs, request.TTFTMs)
		}
	}
	return measured, err
}

func (b *bench) runAiperf(ctx context.Context, j job) (result, error) {
	var lines []byte
	for i := range j.requests() {
		lines = fmt.Appendf(lines, "{\"text\": %q, \"output_length\": %d}\n", prompt(i), j.tokens)
	}
	if err := os.WriteFile(filepath.Join(j.folder, "prompts.jsonl"), lines, 0o600); err != nil {
		return result{}, err
	}
	used, err := b.runPeer(ctx, j, nil, "aiperf", "profile", "--url", j.url, "--model", "scripted", "--endpoint-type", "chat",
		"--streaming", "--use-server-token-count", "--tokenizer", b.tokenizer, "--use-legacy-max-tokens",
		"--input-file", "prompts.jsonl", "--custom-dataset-type", "single_turn",
		"--concurrency", strconv.Itoa(j.streams), "--request-count", strconv.Itoa(j.requests()),
		"--extra-inputs", fmt.Sprintf(`{"temperature": 0, "ignore_eos": %t}`, j.forced),
		"--ui-type", "none", "--no-gpu-telemetry", "--no-server-metrics", "--artifact-dir", "report")
	if err != nil {
		return result{}, err
	}
	type figure struct{ Value float64 }
	type request struct {
		Metadata struct {
			Started int64 `json:"request_start_ns"`
		}
		Metrics struct {
			GapMs  figure `json:"inter_token_latency"`
			TTFTMs figure `json:"time_to_first_token"`
		}
	}
	report, err := os.ReadFile(filepath.Join(j.folder, "report", "profile_export.jsonl"))
	var requests []request
	for line := range bytes.Lines(report) {
		var one request
		err = cmp.Or(err, json.Unmarshal(line, &one))
		requests = append(requests, one)
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.Metadata.Started, b.Metadata.Started) })
	measured := result{usage: used}
	for _, one := range requests {
		measured.rates = append(measured.rates, 1000/one.Metrics.GapMs.Value)
		measured.ttftsMs = append(measured.ttftsMs, one.Metrics.TTFTMs.Value)
	}
	return measured, err
}
