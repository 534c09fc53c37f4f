package live

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/lab/internal/wait"
	"assay/backend/record"
	"assay/backend/store"
)

// HomeWatcher follows a home's queue and its running experiment, whichever
// process measures that. One goroutine may use it at a time.
type HomeWatcher struct {
	board *Board
	page  bool

	source interface {
		nextWithin(context.Context, time.Duration) Update
		Close()
	}
	remote string     // the experiment of another process that source follows; empty while it follows this one
	queue  []Progress // as last returned; nil before that
}

// WatchHome is Watch for all the home's processes.
func (b *Board) WatchHome(page bool) *HomeWatcher { return &HomeWatcher{board: b, page: page} }

// Close ends the watch.
func (w *HomeWatcher) Close() {
	if w.source != nil {
		w.source.Close()
		w.source = nil
	}
}

// Next waits for a change, and returns all that changed. The first call returns how things stand.
func (w *HomeWatcher) Next(ctx context.Context) (update Update, err error) {
	for ctx.Err() == nil {
		if update, err = w.look(ctx); err != nil {
			return update, err
		}
		head := lo.FirstOrEmpty(update.Queue).Experiment
		if head != "" && head != lo.FirstOrEmpty(w.queue).Experiment {
			update.Earlier, err = w.board.EndedRuns(head)
		}
		if changed := len(update.Runs) > 0 || !reflect.DeepEqual(update.Queue, w.queue); changed {
			w.queue = update.Queue
			return update, err
		}
	}
	return Update{}, ctx.Err()
}

// look waits up to a second for news from the process that measures, and puts the home's queue around it.
func (w *HomeWatcher) look(ctx context.Context) (update Update, err error) {
	ids, err := w.board.store.Queue()
	if err != nil {
		return update, err
	}
	if w.follow(lo.FirstOrEmpty(ids)); w.source != nil {
		update = w.source.nextWithin(ctx, time.Second)
	} else if w.queue != nil {
		wait.For(ctx, time.Second)
	}
	if ids, err = w.board.store.Queue(); err != nil {
		return update, err
	}
	known := slices.Concat(update.Queue, w.queue)
	update.Queue = make([]Progress, len(ids))
	for i, id := range ids {
		var found bool
		if update.Queue[i], found = lo.Find(known, func(p Progress) bool { return p.Experiment == id }); !found {
			experiment, err := w.board.store.Experiment(id)
			if err != nil {
				return update, err
			}
			update.Queue[i] = unstarted(experiment)
		}
	}
	return update, nil
}

// follow turns to the process that holds the head of the queue. The source stays nil if that cannot be reached.
func (w *HomeWatcher) follow(head string) {
	if w.board.Holds(head) {
		head = ""
	}
	if w.source != nil && head == w.remote {
		return
	}
	w.Close()
	if w.remote = head; head == "" {
		w.source = w.board.Watch(w.page)
	} else if remote, err := w.board.watchRemote(head, w.page); err == nil {
		w.source = remote
	}
}

// unstarted is an experiment's progress as far as history knows it.
func unstarted(experiment record.Experiment) Progress {
	progress := queued(experiment)
	if progress.State = experiment.State; experiment.State == record.Running {
		progress.Activity = "Running"
	}
	return progress
}

// EndedRuns lists the launches that an experiment has behind it, and will not repeat.
func (b *Board) EndedRuns(id string) (runs []RunUpdate, err error) {
	page, err := b.store.History(store.Query{Experiment: id, Ascending: true})
	for _, run := range page.Runs {
		if run.Status != analysis.Cancelled && run.Status != analysis.Interrupted && run.Status != analysis.Running {
			runs = append(runs, RunUpdate{
				ID: run.ID, Experiment: id, Arm: run.Arm, Wave: run.Wave, Slot: run.Slot, Status: run.Status, Phase: Done,
			})
		}
	}
	return runs, err
}
