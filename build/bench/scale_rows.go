//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"assay/backend/store"
	"assay/internal/home"
	"assay/internal/proc"
)

// spent is what one job took.
type spent struct {
	memory, bytes int64
	time          time.Duration
}

func (s spent) String() string {
	return fmt.Sprintf("%s, %.2f s", mebibytes(s.memory), s.time.Seconds())
}

// scaleJob is a command's arguments, or the path of a page, with its target at ten times the usual size.
type scaleJob struct {
	name, do string
	target   string
	met      func(usual, large spent) bool
}

func memoryStays(name, do string) scaleJob {
	return scaleJob{name, do, "under twice the memory", func(usual, large spent) bool { return large.memory < 2*usual.memory }}
}

func timeGrows(name, do string, most time.Duration) scaleJob {
	target := fmt.Sprintf("at most %d times the time", int64(most))
	return scaleJob{name, do, target, func(usual, large spent) bool { return large.time <= most*usual.time }}
}

func (b *bench) longRun(ctx context.Context) error {
	return b.atTwoSizes(ctx, "requests", 2000, stockSoak,
		memoryStays("`show`", "show last"),
		memoryStays("`show --json`", "show last --json"),
		memoryStays("the run's page", "/runs/"+soakRun),
		timeGrows("one request's page", "/runs/"+soakRun+"/requests/7", 2),
		memoryStays("`export`", "export last -o bundle.zip"),
		memoryStays("`verify`", "verify bundle.zip"))
}

func (b *bench) longHistory(ctx context.Context) error {
	return b.atTwoSizes(ctx, "runs", 1000, stockHistory,
		memoryStays("`history --json`, the first time", "history --json"),
		memoryStays("`history --json`, again", "history --json"),
		scaleJob{"`ledger`", "ledger", "at most twice the memory and time", func(usual, large spent) bool {
			return large.memory <= 2*usual.memory && large.time <= 2*usual.time
		}},
		timeGrows("a search that matches nothing", "history --search zebra", 2))
}

func (b *bench) manyWorkloads(ctx context.Context) error {
	return b.atTwoSizes(ctx, "workloads", 50, stockWorkloads,
		timeGrows("`show`", "show last", 10),
		timeGrows("`export`", "export last -o bundle.zip", 10),
		timeGrows("`verify`", "verify bundle.zip", 10))
}

func (b *bench) atTwoSizes(ctx context.Context, what string, usual int, fill func(*store.Store, int) error, jobs ...scaleJob) error {
	costs := make([][]spent, len(jobs))
	for _, size := range []int{usual, 10 * usual} {
		log.Printf("Assay: %d %s", size, what)
		dir := filepath.Join(b.work, fmt.Sprint(what, size))
		if err := stock(dir, func(history *store.Store) error { return fill(history, size) }); err != nil {
			return err
		}
		for i, job := range jobs {
			cost, err := b.spend(ctx, dir, job.do)
			if err != nil {
				return err
			}
			log.Printf("%s: %s", job.name, cost)
			costs[i] = append(costs[i], cost)
		}
	}
	for i, job := range jobs {
		b.judge(fmt.Sprintf("%s, %d and %d %s", job.name, usual, 10*usual, what), job.target,
			fmt.Sprintf("%s; %s", costs[i][0], costs[i][1]), job.met(costs[i][0], costs[i][1]))
	}
	return nil
}

func (b *bench) spend(ctx context.Context, dir, do string) (spent, error) {
	if strings.HasPrefix(do, "/") {
		return b.spendOnPage(ctx, dir, do)
	}
	cmd := exec.CommandContext(ctx, b.assay, append(strings.Fields(do), "--home", dir)...)
	cmd.Dir, cmd.Stdout = dir, io.Discard
	start := time.Now()
	_, used, err := (&meter{every: 2 * time.Millisecond, alone: true}).run(cmd)
	return spent{memory: used.memory, time: time.Since(start)}, err
}

// spendOnPage times the page alone, and takes the peak of a server that has shown nothing else.
func (b *bench) spendOnPage(ctx context.Context, dir, path string) (cost spent, err error) {
	page, server, stop, err := b.serve(ctx, home.Dir(dir))
	if err != nil {
		return cost, err
	}
	defer stop()
	page.Path = path
	cookies, _ := cookiejar.New(nil) // never fails
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page.String(), nil)
	if err != nil {
		return cost, err
	}
	start := time.Now()
	response, err := (&http.Client{Jar: cookies}).Do(request)
	if err != nil {
		return cost, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return cost, fmt.Errorf("%s: %s", path, response.Status)
	}
	cost.bytes, err = io.Copy(io.Discard, response.Body)
	cost.time, cost.memory = time.Since(start), proc.ID(server).Memory("VmHWM")
	return cost, err
}

func (b *bench) importedPage(ctx context.Context) error {
	dir, file := filepath.Join(b.work, "imported"), filepath.Join(b.work, "llama-bench.jsonl")
	if err := os.WriteFile(file, llamaBenchResults(10_000), 0o600); err != nil {
		return err
	}
	printed, _, err := new(meter).run(exec.CommandContext(ctx, b.assay, "import", file, "--json", "--home", dir))
	if err != nil {
		return err
	}
	var imported struct{ Runs []struct{ Experiment string } }
	if err := json.Unmarshal(printed, &imported); err != nil || len(imported.Runs) == 0 {
		return fmt.Errorf("import printed no runs: %.200s", printed)
	}
	cost, err := b.spendOnPage(ctx, dir, "/experiments/"+imported.Runs[0].Experiment)
	if err == nil {
		b.judge(fmt.Sprintf("the page of %d imported runs", len(imported.Runs)), "under 1 MB",
			fmt.Sprintf("a page of %s; %s", mebibytes(cost.bytes), cost), cost.bytes < 1e6)
	}
	return err
}
