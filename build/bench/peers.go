//go:build linux

package main

import (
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

var peerPackages = []string{"llama-benchy==0.4.0", "guidellm==0.8.1"}

func (b *bench) installPeers(ctx context.Context) (err error) {
	if b.peers, err = filepath.Abs(b.peers); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(b.peers, "bin", "guidellm")); err != nil {
		log.Printf("installing %s into %s; guidellm brings PyTorch, several GB", strings.Join(peerPackages, " and "), b.peers)
		if _, err := output(exec.CommandContext(ctx, "python3", "-m", "venv", b.peers)); err != nil {
			return err
		}
		pip := filepath.Join(b.peers, "bin", "pip")
		if _, err := output(exec.CommandContext(ctx, pip, append([]string{"install"}, peerPackages...)...)); err != nil {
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

// writeTokenizer spares the peers a download, and the memory of a real
// vocabulary. They take their counts from the server.
func (b *bench) writeTokenizer() error {
	const words = `{"version":"1.0","added_tokens":[],"pre_tokenizer":{"type":"WhitespaceSplit"},
		"model":{"type":"WordLevel","vocab":{"walk":0,"the":1,"river":2},"unk_token":"walk"}}`
	return errors.Join(
		os.WriteFile(filepath.Join(b.work, "tokenizer.json"), []byte(words), 0o600),
		os.WriteFile(filepath.Join(b.work, "tokenizer_config.json"), []byte(`{"tokenizer_class":"PreTrainedTokenizerFast"}`), 0o600))
}

// runPeer runs one offline, in a home of its own, and decodes the report.json that it writes.
func (b *bench) runPeer(ctx context.Context, j job, report any, program string, args ...string) (usage, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(b.peers, "bin", program), args...)
	cmd.Dir = j.folder
	cmd.Env = append(os.Environ(), "HOME="+j.folder, "HF_HOME="+j.folder, "HF_HUB_OFFLINE=1", "NO_PROXY=127.0.0.1", "no_proxy=127.0.0.1")
	_, used, err := j.meter.run(cmd)
	if err != nil {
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
