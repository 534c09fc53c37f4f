//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"assay/internal/home"
)

// watched is Assay with its live view drawing. Headless Chromium stands in for
// the window: both show the same page, and draw it on the CPU.
var watched = client{name: "Assay, live view open", run: (*bench).runWatched}

func hasChromium() bool {
	_, err := exec.LookPath("chromium")
	return err == nil
}

func (b *bench) runWatched(ctx context.Context, j job) (result, error) {
	recipe, err := j.writeRecipe()
	if err != nil {
		return result{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	dir := home.Dir(filepath.Join(j.folder, "home"))
	page, _, stop, err := b.serve(ctx, dir)
	if err != nil {
		return result{}, err
	}
	defer stop()
	query := page.Query()
	query.Set("path", recipe)
	page.Path, page.RawQuery = "/recipes/edit", query.Encode()

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU,
		chromedp.WindowSize(1440, 900), chromedp.Flag("no-sandbox", os.Getuid() == 0)) // Chromium has no sandbox for root
	allocator, stopAllocator := chromedp.NewExecAllocator(ctx, options...)
	defer stopAllocator()
	tab, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	if err := chromedp.Do(tab, chromedp.Navigate(page.String())); err != nil {
		return result{}, err
	}
	time.Sleep(2 * time.Second) // a browser that has just started is still busy
	if _, err := chromedp.Run(tab, chromedp.Evaluate[bool](`document.getElementById("run").click(), true`)); err != nil {
		return result{}, fmt.Errorf("clicking Run: %w", err)
	}
	for !j.answered() {
		if ctx.Err() != nil {
			return result{}, ctx.Err()
		}
		time.Sleep(200 * time.Millisecond)
	}
	stop()
	run, err := onlyRun(dir)
	if err == nil && !run.LiveView {
		err = errors.New("the run says that no live view was open")
	}
	return result{}, err
}

func (b *bench) serve(ctx context.Context, dir home.Dir) (page *url.URL, pid int, stop func(), err error) {
	cmd := exec.CommandContext(ctx, b.assay, "serve", "--home", string(dir))
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, 0, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, 0, nil, err
	}
	stop = func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait()
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err == nil {
		page, err = url.Parse(strings.TrimSpace(line))
	}
	if err != nil {
		stop()
		return nil, 0, nil, fmt.Errorf("assay serve printed no address: %w", err)
	}
	return page, cmd.Process.Pid, stop, nil
}
