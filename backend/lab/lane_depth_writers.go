package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/backend/engine"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

const (
	// The new part of each prompt starts freshStep tokens after that of the one before, within freshSpan.
	freshStep, freshSpan = 7, 1021
	// checkpointLead is how far before a prompt's end llama-server saves the state of a
	// model that cannot rewind its cache. A fill overshoots by as much, to have it saved at the depth.
	checkpointLead = 4
	// questionLead opens every question, so that it parts from the text at once.
	questionLead = "\n\n"
)

// tokenWriter sends token ids. That also keeps the tokenizing of a long depth out of the time to the first token.
type tokenWriter struct {
	server *engine.Server
	// text is the chat template's opening, of so many tokens, and then the passages.
	text    []int
	opening int
	// rewinds says that the model can go back to any place in its context without reading all of it again.
	rewinds bool
	// New tokens come from after the greatest depth.
	freshFrom, cursor int
	lastFirst         int // the first new token of the prompt before
}

func newTokenWriter(ctx context.Context, server *engine.Server, deepest, longest int) (*tokenWriter, error) {
	const templateRoom = 256
	w := &tokenWriter{server: server, freshFrom: deepest + templateRoom, lastFirst: -1}
	needed := w.freshFrom + freshSpan + longest + templateRoom
	for bytes := int(float64(needed) * (usualTokenBytes + 1)); len(w.text) < needed; bytes *= 2 {
		tokens, err := server.PromptTokens(ctx, saying(suite.Text(bytes)))
		if err != nil {
			return nil, err
		}
		if len(tokens) <= len(w.text) {
			return nil, errors.New("the engine's tokenizer cuts long texts")
		}
		w.text = tokens
	}
	other, err := server.PromptTokens(ctx, saying("?"))
	for w.opening < min(len(other), len(w.text)) && other[w.opening] == w.text[w.opening] {
		w.opening++
	}
	if err == nil {
		_, err = server.Detokenize(ctx, other)
	}
	return w, err
}

func (w *tokenWriter) fill(ctx context.Context, depth int) (engine.Call, error) {
	return w.call(ctx, depth, w.text[:depth+checkpointLead])
}

func (*tokenWriter) filled(record.Request) {}

func (w *tokenWriter) prompt(ctx context.Context, depth, newTokens int, question string) (engine.Call, error) {
	if question == "" {
		return w.call(ctx, depth, slices.Concat(w.text[:depth], w.fresh(depth, newTokens)))
	}
	if depth > 0 || newTokens > 0 {
		question = questionLead + question
	}
	ending, err := w.ending(ctx, question)
	if err != nil {
		return engine.Call{}, err
	}
	// An answer needs the whole template, even where the depth is less than its opening.
	before := w.text[:max(depth, w.opening)]
	between := max(depth+newTokens-len(before)-len(ending), 0)
	return w.call(ctx, depth, slices.Concat(before, w.fresh(depth, between), ending))
}

// ending is a question and the rest of the chat template.
func (w *tokenWriter) ending(ctx context.Context, question string) ([]int, error) {
	asked, err := w.server.PromptTokens(ctx, saying(question))
	return asked[min(w.opening, len(asked)):], err
}

// question takes the place of the depth's last tokens. A model that cannot rewind gets it on top of them.
func (w *tokenWriter) question(ctx context.Context, depth, n int) (engine.Call, error) {
	ending, err := w.ending(ctx, questionLead+suite.Question(n))
	if err != nil {
		return engine.Call{}, err
	}
	kept := depth - len(ending)
	switch {
	case kept >= w.opening && w.rewinds:
		return w.call(ctx, kept, slices.Concat(w.text[:kept], ending))
	case kept < w.opening && (w.rewinds || depth == 0):
		if start, err := w.bareStart(ctx, depth, n); err == nil { // not every engine tokenizes plain text
			return w.call(ctx, 0, start)
		}
	}
	return w.prompt(ctx, depth, 0, suite.Question(n))
}

// bareStart is the first tokens of an article, for a depth too shallow to hold a chat template.
// llama-bench starts from one token. A few more give each repetition its own subject.
func (w *tokenWriter) bareStart(ctx context.Context, depth, n int) ([]int, error) {
	const titleTokens = 4
	text := suite.Title(n)
	if depth > titleTokens {
		text += questionLead + suite.Text(depth*int(mostTokenBytes))
	}
	tokens, err := w.server.Tokenize(ctx, text, true)
	if err == nil && len(tokens) == 0 {
		err = errors.ErrUnsupported
	}
	return lo.Slice(tokens, 0, max(depth, titleTokens)), err
}

// fresh returns tokens whose first differs from what the engine may hold at that depth.
func (w *tokenWriter) fresh(depth, count int) []int {
	if count == 0 {
		return nil
	}
	for range freshSpan {
		w.cursor = (w.cursor + freshStep) % freshSpan
		if first := w.text[w.freshFrom+w.cursor]; first != w.lastFirst && first != w.text[depth] {
			w.lastFirst = first
			break
		}
	}
	return w.text[w.freshFrom+w.cursor:][:count]
}

// call keeps the text of the tokens for the record, which shows whether an answer copies it.
// The engine holds the first of them already, as far as the depth.
func (w *tokenWriter) call(ctx context.Context, depth int, tokens []int) (engine.Call, error) {
	text, err := w.server.Detokenize(ctx, tokens)
	return engine.Call{Tokens: tokens, Depth: depth, Prompt: saying(text)}, err
}

// textWriter sends chats, and judges their lengths by what the engine counted in the fills so far.
type textWriter struct {
	tokenBytes, templateTokens float64
	first                      struct{ bytes, tokens float64 } // of the first fill
	// texts keeps each depth's text as it was filled, though tokenBytes has changed since.
	texts             map[int]string
	freshFrom, serial int
}

func newTextWriter(deepest int) *textWriter {
	return &textWriter{tokenBytes: usualTokenBytes, texts: map[int]string{}, freshFrom: int(float64(deepest) * usualTokenBytes)}
}

func (w *textWriter) bytes(tokens float64) int { return max(int(tokens*w.tokenBytes), 1) }

func (w *textWriter) fill(_ context.Context, depth int) (engine.Call, error) {
	w.texts[depth] = suite.Text(w.bytes(float64(depth) - w.templateTokens))
	return engine.Call{Prompt: saying(w.texts[depth])}, nil
}

func (w *textWriter) filled(request record.Request) {
	if request.PromptTokens == nil {
		return
	}
	bytes, tokens := float64(len(request.Prompt.Messages[0].Content)), float64(*request.PromptTokens)
	switch ratio := (bytes - w.first.bytes) / (tokens - w.first.tokens); {
	case w.first.bytes == 0:
		w.first.bytes, w.first.tokens = bytes, tokens
	case bytes > 2*w.first.bytes && isTokenSize(ratio):
		w.tokenBytes, w.templateTokens = ratio, max(w.first.tokens-w.first.bytes/ratio, 0)
	}
}

func (w *textWriter) prompt(_ context.Context, depth, newTokens int, question string) (engine.Call, error) {
	text, tokens := w.texts[depth], float64(newTokens)
	if depth == 0 {
		tokens -= w.templateTokens
	}
	if newTokens > 0 {
		w.serial++
		from := w.freshFrom + w.bytes(float64(w.serial*freshStep%freshSpan))
		text += fmt.Sprintf("(%d) ", w.serial) + suite.Text(from + max(w.bytes(tokens)-len(question), 0))[from:]
	}
	if question != "" && text != "" {
		text += questionLead
	}
	return engine.Call{Prompt: saying(text + question), Depth: depth}, nil
}

func (w *textWriter) question(ctx context.Context, depth, n int) (engine.Call, error) {
	return w.prompt(ctx, depth, 0, suite.Question(n))
}
