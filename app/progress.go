package app

import (
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	"assay/backend/analysis"
	"assay/backend/lab/live"
	"assay/backend/record"
	"assay/backend/service"
	"assay/internal/format"
)

// showProgress follows the lab on standard error until stop is called: a bar
// in a terminal, and a line for each step elsewhere.
func (c *cli) showProgress(ctx context.Context, s *service.Service) (stop func()) {
	// After Ctrl-C there is still the engine's stopping to show.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	watcher := s.Watch(false)
	display := newProgressDisplay(c.stderr)
	var following sync.WaitGroup
	following.Go(func() {
		for {
			update, err := watcher.Next(ctx)
			if err != nil {
				return
			}
			display.show(update)
		}
	})
	return sync.OnceFunc(func() {
		cancel()
		following.Wait()
		display.show(watcher.Now())
		display.erase()
		watcher.Close()
	})
}

type progressDisplay struct {
	out   io.Writer
	drawn bool
	step  string
	ended map[string]bool
}

func newProgressDisplay(out io.Writer) *progressDisplay {
	return &progressDisplay{out: out, ended: map[string]bool{}}
}

func (d *progressDisplay) show(update live.Update) {
	for _, run := range update.Runs {
		if run.Status != analysis.Running && !d.ended[run.ID] {
			d.ended[run.ID] = true
			d.println(fmt.Sprintf("wave %d, %s: %s (%s)", run.Wave, run.Arm, run.Status, run.ID))
		}
	}
	if len(update.Queue) == 0 {
		return
	}
	progress := update.Queue[0]
	if progress.State == record.Queued {
		if progress.Behind != "" && progress.Behind != d.step {
			d.step = progress.Behind
			d.println("Waiting for " + progress.Behind + ", which is ahead in this home's queue; see 'assay queue'.")
		}
		return
	}
	d.showLooks(progress)
	if width, isTerminal := terminalWidth(d.out); isTerminal {
		d.erase()
		_, _ = io.WriteString(d.out, clip(format.Plain(progressLine(progress)), width-1))
		d.drawn = true
	} else if step := coarseStep(progress); step != d.step {
		d.step = step
		d.println(progressLine(progress))
	}
}

func (d *progressDisplay) showLooks(progress live.Progress) {
	for _, look := range progress.Looks {
		if key := fmt.Sprint(progress.Experiment, look.Waves, look.Candidate); !d.ended[key] {
			d.ended[key] = true
			d.println(fmt.Sprintf("after %d waves, %s: %s %s (%s to %s), %s so far", look.Waves, look.Candidate, look.Metric,
				format.Change(look.ChangePct), format.Change(look.CILowPct), format.Change(look.CIHighPct), look.Verdict))
		}
	}
}

func (d *progressDisplay) println(line string) {
	d.erase()
	_, _ = fmt.Fprintln(d.out, format.Plain(line))
}

func (d *progressDisplay) erase() {
	if d.drawn {
		_, _ = io.WriteString(d.out, "\r\x1b[K")
		d.drawn = false
	}
}

// coarseStep changes seldom enough for a log file: at each twentieth of the work or of a download.
func coarseStep(progress live.Progress) string {
	if progress.SecondsLeft == nil {
		activity, _, _ := strings.Cut(progress.Activity, ":") // a count may follow
		return fmt.Sprint(activity, 20*progress.BytesDone/max(progress.BytesTotal, 1))
	}
	return fmt.Sprint(progress.Experiment, int(20*progress.Fraction))
}

func progressLine(progress live.Progress) string {
	const cells = 20
	fraction, detail := progress.Fraction, ""
	switch {
	case progress.BytesTotal > 0:
		fraction = float64(progress.BytesDone) / float64(progress.BytesTotal)
		detail = format.Bytes(progress.BytesDone) + " of " + format.Bytes(progress.BytesTotal) + "  "
	case progress.SecondsLeft != nil:
		left := int(math.Ceil(*progress.SecondsLeft))
		detail = fmt.Sprintf("%d:%02d left  wave %d/%d  ", left/60, left%60, progress.Wave, progress.Waves)
		if progress.LooksAt != nil {
			detail = "at most " + detail
		}
	}
	filled := min(max(int(fraction*cells), 0), cells)
	return fmt.Sprintf("[%s%s] %3.0f%%  %s%s", strings.Repeat("#", filled), strings.Repeat(".", cells-filled), 100*fraction, detail, progress.Activity)
}
