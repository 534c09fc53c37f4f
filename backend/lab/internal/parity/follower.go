package parity

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/prefix"
)

const (
	// stride is the tokens that the reference writes at a time. Those after a parting are wasted.
	stride = 16
	// longPrompt is the tokens from which a prompt may reuse what the reference itself has read of another.
	longPrompt = 2048
	// contextTokens is how much of the text before a parting is kept with it.
	contextTokens = 16
)

// follower reads along in one answer. Listing probabilities is slow, so the reference
// writes plainly, and is asked for them only where it parts from the answer.
type follower struct {
	*Reference
	answer *Answer
	// batched has the reference read every other stretch at once, so that it rounds as under another batch size.
	batched bool
	// thorough has it read along even in what the reference's own answer shares.
	thorough bool

	prefix adapter.Prefix
	passed []token // of the answer
	rest   []token // of the open part
	parts  []part
	// whole says that the open part is the last, and that the model ended it.
	whole       bool
	begun, done bool
	warm        bool
	tokens      int // that were followed
	shared      int // that needed no following
	partings    []record.Parting
}

// follow goes on for about so many tokens. An answer that cannot be rebuilt is followed no further.
func (f *follower) follow(ctx context.Context, tokens int, stop func() bool) error {
	for goal := f.tokens + tokens; !f.done && f.tokens < goal && !stop(); {
		err := f.step(ctx, goal-f.tokens)
		if err == nil && f.doubtsSplit() {
			err = f.readAgain(ctx)
		}
		if errors.Is(err, errNotRebuilt) {
			f.done = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

// doubtsSplit says that margins which could count against the arm follow text that was passed in its usual tokens.
// The model may have split that text otherwise, which moves later predictions by several nats.
func (f *follower) doubtsSplit() bool {
	return f.shared > 0 && !f.thorough && !f.byText && analysis.NeedsCalibration(tally(f))
}

// readAgain comes to the same place without passing anything. The shared text still takes none of the budget.
func (f *follower) readAgain(ctx context.Context) error {
	f.thorough = true
	again := follower{Reference: f.Reference, answer: f.answer, thorough: true}
	if err := again.follow(ctx, f.shared+f.tokens, func() bool { return false }); err != nil {
		return err
	}
	if again.done && len(again.rest) > 0 {
		return nil // it could not be followed so far, which clears nothing
	}
	again.shared = min(f.shared, again.tokens)
	again.tokens -= again.shared
	*f = again
	return nil
}

func (f *follower) step(ctx context.Context, most int) (err error) {
	switch {
	case !f.begun:
		f.prefix, err = f.prompt(ctx, f.answer)
		f.begun, f.parts = true, partsOf(f.answer)
		f.warm = len(f.prefix.Tokens) > longPrompt || f.answer.Level.Depth > 0 && f.answer.Level.Sized()
		if err == nil && f.batched && !f.warm {
			err = f.readSingly(ctx)
		}
		return err
	case len(f.rest) > 0:
		return f.readOn(ctx, min(most, stride, len(f.rest)))
	case len(f.parts) > 0:
		return f.openPart(ctx)
	}
	f.done = true
	if f.whole {
		return f.checkEnd(ctx)
	}
	return nil
}

// readSingly has the reference read the prompt's first tokens one by one. All that follow then round otherwise.
func (f *follower) readSingly(ctx context.Context) error {
	const tokens = 6
	for read := range min(tokens, len(f.prefix.Tokens)) {
		_, err := f.engine.Write(ctx, adapter.Prefix{Tokens: f.prefix.Tokens[:read+1]}, 1, !f.warm)
		if f.warm = true; err != nil && adapter.Status(err) == 0 {
			return err
		}
	}
	return nil
}

// write has the reference go on from where the follower is.
func (f *follower) write(ctx context.Context, tokens int) ([]token, bool, error) {
	if f.byText {
		tokens = 2*tokens + 4 // a word takes several
	}
	written, ended, err := f.Reference.write(ctx, f.prefix, tokens, !f.warm)
	f.warm = true
	if adapter.Status(err) == http.StatusInternalServerError {
		return nil, false, nil // llama-server refuses to stop within a character; its list still answers
	}
	return written, ended, err
}

// pass moves past tokens of the open part.
func (f *follower) pass(tokens int) { f.take(f.rest[:tokens], tokens) }

// take moves past tokens of the open part, which the model may have written as others.
func (f *follower) take(as []token, tokens int) {
	f.prefix, f.passed, f.rest = f.extend(f.prefix, as...), append(f.passed, as...), f.rest[tokens:]
}

func (f *follower) readOn(ctx context.Context, tokens int) error {
	written, ended, err := f.write(ctx, tokens)
	if err != nil {
		return err
	}
	written = lo.Slice(written, 0, tokens+1)
	agreed := min(prefix.Common(written, f.rest), tokens)
	f.pass(agreed)
	f.tokens += agreed
	if agreed == tokens || agreed == len(written) && agreed > 0 && !ended {
		if f.batched {
			f.pass(min(stride/2, len(f.rest)))
		}
		return nil
	}

	own := lo.Slice(written, agreed, agreed+1)
	expected, err := f.spell(ctx, own...)
	if err != nil {
		return err
	}
	if f.answer.Forced && (ended && len(own) == 0 || marker.MatchString(expected)) {
		return errNotRebuilt // the model wanted to end here
	}
	if ended && agreed >= len(written)-1 && mayEnd(expected) && f.owesCall() {
		if own, expected, err = f.insteadOfEnd(ctx); err != nil {
			return err
		}
	}
	best, err := f.weigh(ctx, own)
	if err != nil {
		return err
	}
	if best.margin > 0 {
		text, err := f.spell(ctx, f.rest[:best.covers]...)
		if err = errors.Join(err, f.part(ctx, best.margin, text, expected)); err != nil {
			return err
		}
	}
	f.take(best.tokens, best.covers)
	f.tokens += best.covers
	return nil
}

// owesCall says that a grammar forbade the arm to end here: a tool call was required of it, or is still open.
func (f *follower) owesCall() bool {
	choice := f.answer.Prompt.ToolChoice
	return choice == `"required"` || strings.HasPrefix(choice, "{") || f.inCall()
}

// inCall says that the open part is the arguments of a tool call.
func (f *follower) inCall() bool { return len(f.parts) == 0 && len(f.answer.ToolCalls) > 0 }

// insteadOfEnd returns the token that the reference would write if it might not end, and its text.
func (f *follower) insteadOfEnd(ctx context.Context) ([]token, string, error) {
	if f.byText {
		return nil, "", errNotRebuilt // such an engine lists nothing here
	}
	listed, err := f.list(ctx, f.prefix, nil)
	if err != nil {
		return nil, "", err
	}
	for _, next := range listed {
		text, err := f.spell(ctx, next.token)
		if err != nil || text != "" && !marker.MatchString(text) {
			return []token{next.token}, text, err
		}
	}
	return nil, "", errNotRebuilt
}

// checkEnd finds an answer that stops where the reference would go on.
func (f *follower) checkEnd(ctx context.Context) error {
	written, _, err := f.write(ctx, 1)
	if err != nil || f.byText {
		return err // such an engine lists no control tokens
	}
	expected, err := f.spell(ctx, written...)
	if err != nil || mayEnd(expected) {
		return err
	}
	listed, err := f.list(ctx, f.prefix, written)
	if err != nil {
		return err
	}
	margin := unlistedMargin
	for _, next := range listed {
		text, err := f.spell(ctx, next.token)
		if err != nil {
			return err
		}
		if mayEnd(text) {
			margin = next.margin
			break
		}
	}
	if f.tokens++; margin == 0 {
		return nil
	}
	return f.part(ctx, margin, "", expected)
}

// mayEnd says that a stream would not have shown a token at the end of an answer.
func mayEnd(text string) bool { return markers.FindString(text) == text }

// part notes a parting at the place where the follower is.
func (f *follower) part(ctx context.Context, margin float64, text, expected string) error {
	before, err := f.spell(ctx, lo.Subset(f.passed, -contextTokens, contextTokens)...)
	f.partings = append(f.partings, record.Parting{
		Run: f.answer.Run, Request: f.answer.Prompt.ID, Position: len(f.passed), Margin: margin,
		Before: before, Token: text, Expected: expected,
	})
	return err
}
