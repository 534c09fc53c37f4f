//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"assay/backend/engine"
	"assay/backend/model"
	"assay/backend/record"
	"assay/internal/home"
)

var (
	listeningLine = regexp.MustCompile(`listening on (http://\S+)`)
	evalLine      = regexp.MustCompile(`(?m)^(?:.*\|)? +eval time = +([\d.]+) ms / +(\d+) tokens`)
)

// engineLog is where llama-server states its own timings, whoever the client is.
type engineLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *engineLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *engineLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// take returns what was logged since the last call.
func (l *engineLog) take() string {
	time.Sleep(50 * time.Millisecond) // the last line follows the last token
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.text.Reset()
	return l.text.String()
}

// ownRates are those of the answers that had the given length, which leaves out a warm-up.
func ownRates(logged string, tokens int) []float64 {
	var rates []float64
	for _, match := range evalLine.FindAllStringSubmatch(logged, -1) {
		if ms, err := strconv.ParseFloat(match[1], 64); err == nil && match[2] == strconv.Itoa(tokens) {
			rates = append(rates, float64(tokens-1)/ms*1000)
		}
	}
	return rates
}

// realEngine asks how much each client slows an engine that uses every core.
func (b *bench) realEngine(ctx context.Context) error {
	var logged engineLog
	server, err := b.startEngine(ctx, &logged)
	if err != nil {
		return err
	}
	defer server.Stop()
	address := listeningLine.FindStringSubmatch(logged.take())
	if address == nil {
		return fmt.Errorf("llama-server's log has no line like %q", listeningLine)
	}

	clients := []client{curl, assay}
	if hasChromium() {
		clients = append(clients, watched)
	}
	rates, costs, err := b.takeTurns(ctx, clients, address[1], &logged)
	if err != nil {
		return err
	}

	figures := table{{"client", "the engine's own rate, median", "against curl (95% interval)", "client's CPU", "its peak memory"}}
	for _, c := range b.withPeers(clients...) {
		against := pairedChange(rates[curl.name], rates[c.name])
		cells := []string{c.name, fmt.Sprintf("%.1f tok/s", median(rates[c.name])), "", "", ""}
		if c.name != curl.name {
			cells[2] = against.String()
		}
		if cost := costs[c.name]; cost.cpu > 0 {
			cells[3], cells[4] = fmt.Sprintf("%.2f s", cost.cpu.Seconds()), mebibytes(cost.memory)
		}
		figures = append(figures, cells)
		if c.name == assay.name {
			b.verdicts = append(b.verdicts, []string{"the real engine's own rate, headless", "within 1% of that under curl", against.String(), against.within(1)})
		}
	}
	identity, _ := server.Identify(ctx)
	b.section(fmt.Sprintf("llama-server %s on %s, %s", identity.Version, identity.Backend, filepath.Base(b.model)), figures)
	return nil
}

// takeTurns gives each client's rate in each round, in an order that reverses.
func (b *bench) takeTurns(ctx context.Context, clients []client, url string, logged *engineLog) (map[string][]float64, map[string]usage, error) {
	j := job{url: url, streams: 1, rounds: 3, tokens: 64, forced: true}
	j.answered = func() bool { return len(ownRates(logged.String(), j.tokens)) >= j.rounds }
	rates, costs := map[string][]float64{}, map[string]usage{}
	for round := range b.rounds {
		log.Printf("llama-server: round %d of %d", round+1, b.rounds)
		order := slices.Clone(clients)
		if round == 0 { // the peers take long to start
			order = b.withPeers(order...)
		} else if round%2 == 1 {
			slices.Reverse(order)
		}
		for _, c := range order {
			measured, err := b.do(ctx, c, j)
			if err != nil {
				return nil, nil, err
			}
			own := ownRates(logged.take(), j.tokens)
			if len(own) < j.rounds {
				return nil, nil, fmt.Errorf("%s got %d of %d whole answers", c.name, len(own), j.rounds)
			}
			// The first answer may overlap the client's own start.
			rates[c.name], costs[c.name] = append(rates[c.name], lo.Mean(own[1:])), measured.usage
		}
	}
	return rates, costs, nil
}

func (b *bench) startEngine(ctx context.Context, logged *engineLog) (*engine.Server, error) {
	dir, err := b.findModel(ctx)
	if err != nil {
		return nil, err
	}
	return engine.Start(ctx, engine.Launch{Spec: record.EngineSpec{Kind: record.LlamaCpp}, Home: dir, ModelPath: b.model, Log: logged})
}

// findModel makes b.model the path of a file, and returns the user's home.
func (b *bench) findModel(ctx context.Context) (dir home.Dir, err error) {
	if b.model != model.StarterRef && !strings.HasPrefix(b.model, "hf:") {
		if b.model, err = filepath.Abs(b.model); err != nil {
			return "", err
		}
	}
	if dir, err = home.Find(""); err != nil {
		return "", err
	}
	found, err := model.NewLibrary(dir).Get(ctx, b.model, nil)
	if err != nil {
		return "", err
	}
	b.model = found.Files[0].Path
	return dir, nil
}

// change is a mean change in percent, with its 95% interval.
type change struct{ mean, low, high float64 }

// pairedChange covers the rounds that both have. One round bounds nothing.
func pairedChange(base, rates []float64) change {
	ratios := lo.Map(rates, func(rate float64, i int) float64 { return math.Log(rate / base[i]) })
	percent := func(logRatio float64) float64 { return 100 * math.Expm1(logRatio) }
	mean, deviation := stat.MeanStdDev(ratios, nil)
	margin := math.Inf(1)
	if n := float64(len(ratios)); n > 1 {
		margin = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	}
	return change{percent(mean), percent(mean - margin), percent(mean + margin)}
}

func (c change) String() string {
	if math.IsInf(c.high, 1) {
		return fmt.Sprintf("%+.1f%% (one round)", c.mean)
	}
	return fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", c.mean, c.low, c.high)
}

// within says yes or no only where the whole interval does.
func (c change) within(pct float64) string {
	if inside := c.low >= -pct && c.high <= pct; inside || c.low > pct || c.high < -pct {
		return yesOrNo(inside)
	}
	return "not settled"
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
