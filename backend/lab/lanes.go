package lab

import (
	"context"

	"github.com/samber/lo"

	"assay/backend/recipe"
	"assay/backend/record"
)

// sender sends one launch's timed work in the way of its lane.
type sender interface {
	// prepare writes the prompts that depend on the engine, and rehearses their shapes. None of it is timed.
	prepare(context.Context, []recipe.Batch) ([]recipe.Batch, error)
	// sendBatch returns when the batch's requests have ended.
	sendBatch(context.Context, recipe.Batch) error
}

// sending is how a lane sends its requests.
type sending struct {
	lane         record.Lane
	warmupTokens int
	newSender    func(*launch) sender
}

const usualWarmupTokens = 32

// sendingOf finds a lane among those with a sender of their own. The others send a suite's prompts.
func sendingOf(lane record.Lane) sending {
	own := []sending{conversationSending(), depthSending()}
	usual := sending{lane, usualWarmupTokens, func(l *launch) sender { return promptSender{l} }}
	return lo.FindOrElse(own, usual, func(s sending) bool { return s.lane == lane })
}

func (l *launch) warmUp(ctx context.Context) error {
	workload := l.record.Workload
	tokens := min(sendingOf(workload.Lane).warmupTokens, workload.MaxTokens)
	l.view.SetPhase(string(record.Warmup))
	l.send(ctx, record.Warmup, record.Level{}, recipe.Warmup(), tokens)
	return nil
}

func (l *launch) sendTimed(ctx context.Context) error {
	lane := sendingOf(l.record.Workload.Lane).newSender(l)
	batches, err := lane.prepare(ctx, l.experiment.batches)
	if err != nil {
		return err
	}
	if err := l.beginTimed(ctx); err != nil {
		return err
	}
	if l.shares() {
		batches = splitIntoTurns(batches, l.record.Workload.TakeTurns)
	}
	for _, batch := range batches {
		if err := l.takeTurn(ctx, record.Timed); err != nil {
			return err
		}
		if err := lane.sendBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
