package scoring

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/recipe/suite"
	"assay/backend/record"
)

const (
	// A window fits the smallest context that Assay gives a launch.
	windowTokens, windowWords = 512, 192
	// leadIn is the start of a window that is never scored: it has hardly any context.
	leadIn = 8
)

// Text is one workload's share of what is scored.
type Text struct {
	Workload string
	HeldOut  bool
	Content  string
}

// texts returns the prompts of a plan by workload, or those of the everyday suite where its own are generated.
func texts(plan record.Plan) []Text {
	const bytesPerToken, mostWorkloads = 16, 64
	prompts := lo.Filter(plan.Suite.Prompts, func(p record.Prompt, _ int) bool { return len(p.Messages) > 0 })
	if len(prompts) == 0 {
		everyday, _ := suite.BuiltIn(suite.Everyday)
		prompts = everyday.Prompts
	}
	var all []Text
	for _, alike := range lo.PartitionBy(prompts, func(p record.Prompt) Text { return Text{p.Workload, p.HeldOut, ""} }) {
		if alike[0].HeldOut && plan.SkipHeldOut {
			continue
		}
		paragraphs := lo.FlatMap(alike, func(prompt record.Prompt, _ int) []string { return paragraphsOf(prompt) })
		content := strings.Join(lo.Uniq(lo.Compact(paragraphs)), "\n\n") // a shared system message counts once
		content = sample(content, bytesPerToken*(plan.Fidelity.Tokens+windowTokens))
		all = append(all, Text{alike[0].Workload, alike[0].HeldOut, strings.ToValidUTF8(content, "")})
	}
	return lo.Slice(all, 0, mostWorkloads)
}

// paragraphsOf lists all that a prompt says in any of its turns.
func paragraphsOf(prompt record.Prompt) []string {
	messages := slices.Clone(prompt.Messages)
	for _, turn := range prompt.Turns {
		messages = append(messages, turn.Messages...)
	}
	var paragraphs []string
	for _, message := range messages {
		paragraphs = append(paragraphs, message.Reasoning, message.Content)
		for _, call := range message.Calls() {
			paragraphs = append(paragraphs, call.Function.Arguments)
		}
	}
	return paragraphs
}

// sample takes pieces from all over a text that is too long, so that its opening does not stand for it.
// Steps of the golden ratio keep the first few pieces spread out too, as only they may be scored.
func sample(text string, bytes int) string {
	const pieceBytes = 4096
	if len(text) <= bytes {
		return text
	}
	var pieces []string
	for i := range bytes / pieceBytes {
		_, share := math.Modf(float64(i) * math.Phi)
		start := pieceBytes * int(share*float64(len(text)/pieceBytes))
		pieces = append(pieces, text[start:start+pieceBytes])
	}
	return strings.Join(lo.Uniq(pieces), "\n\n")
}

// Window is a stretch of text that an engine reads from its start. It holds either tokens or words.
type Window struct {
	Workload string
	HeldOut  bool
	Depth    int
	Tokens   []int
	Words    []string
	// Scored is the number of its last positions that are predicted.
	Scored int
}

func (w Window) length() int { return len(w.Tokens) + len(w.Words) }
func (w Window) room() int   { return max(w.length()-leadIn, 0) }

// prefix is what comes before the nth scored position.
func (w Window) prefix(n, top int) adapter.Prefix {
	end := w.length() - w.Scored + n
	if w.Tokens != nil {
		return adapter.Prefix{Tokens: w.Tokens[:end], Top: top}
	}
	return adapter.Prefix{Text: strings.Join(w.Words[:end], ""), Top: top}
}

// word has its spaces before it, as tokens do. A script without spaces is cut every few letters.
var word = regexp.MustCompile(`\s*(?:[!-~]{1,24}|\S{1,2})[\p{Latin}\p{Cyrillic}\p{Greek}]{0,16}`)

func (j Job) cut(ctx context.Context, engine Engine, text Text) ([]Window, error) {
	var windows []Window
	if j.ByText {
		for words := range slices.Chunk(word.FindAllString(text.Content, -1), windowWords) {
			windows = append(windows, Window{Workload: text.Workload, HeldOut: text.HeldOut, Words: words})
		}
		return windows, nil
	}
	tokens, err := engine.Tokenize(ctx, text.Content, false)
	if err != nil {
		return nil, err
	}
	opening, err := engine.Tokenize(ctx, "", true)
	for part := range slices.Chunk(tokens, windowTokens) {
		windows = append(windows, Window{Workload: text.Workload, HeldOut: text.HeldOut, Tokens: slices.Concat(opening, part)})
	}
	return windows, err
}

// choose cuts the texts into windows, and spreads the positions evenly over them. It takes enough
// windows that each is scored in its second half, as llama-perplexity does, if the text has as many.
// The built-in passages make up for a text that is too short, or all held out.
func (j Job) choose(ctx context.Context, engine Engine) ([]Window, error) {
	var byText [][]Window
	for _, text := range j.Texts {
		windows, err := j.cut(ctx, engine, text)
		if err != nil {
			return nil, err
		}
		byText = append(byText, windows)
	}
	var chosen []Window
	for i, window := range lo.Interleave(byText...) {
		if i < len(byText) || lo.SumBy(chosen, Window.length)/2 < j.Tokens {
			chosen = append(chosen, window)
		}
	}
	developed := slices.ContainsFunc(chosen, func(w Window) bool { return !w.HeldOut && w.room() > 0 })
	if lo.SumBy(chosen, Window.room) < j.Tokens || !developed {
		passages, err := j.cut(ctx, engine, Text{Workload: suite.Passages, Content: suite.PassagesOnce()})
		if err != nil {
			return nil, err
		}
		for i := 0; i < len(passages) && (i == 0 || lo.SumBy(chosen, Window.room) < j.Tokens); i++ {
			chosen = append(chosen, passages[i])
		}
	}
	left := min(j.Tokens, lo.SumBy(chosen, Window.room))
	for i := 0; left > 0; i = (i + 1) % len(chosen) {
		if chosen[i].Scored < chosen[i].room() {
			chosen[i].Scored, left = chosen[i].Scored+1, left-1
		}
	}
	return slices.DeleteFunc(chosen, func(w Window) bool { return w.Scored == 0 }), nil
}
