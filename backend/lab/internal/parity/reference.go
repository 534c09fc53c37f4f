package parity

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/engine"
	"assay/backend/record"
)

// Engine is a running server.
type Engine interface {
	Send(context.Context, engine.Call) record.Request
	Follows() bool
	Render(context.Context, record.Prompt) (adapter.Prefix, error)
	Write(ctx context.Context, prefix adapter.Prefix, tokens int, cold bool) (adapter.Writing, error)
	Predict(context.Context, adapter.Prefix) (record.Prediction, error)
	Tokenize(ctx context.Context, text string, special bool) ([]int, error)
	Detokenize(ctx context.Context, tokens []int) (string, error)
}

// Reference is an engine that is asked alone, without speculation. It serves every arm that has its settings.
type Reference struct {
	engine Engine
	// byText says that the engine takes no tokens. A token is then a word.
	byText    bool
	anchorIDs []int
	spellings map[int]string
	// own holds its answers by prompt, where it has no log-probabilities.
	own map[string]*Answer
}

// NewReference takes an engine that is ready.
func NewReference(server Engine) *Reference {
	return &Reference{engine: server, spellings: map[int]string{}, own: map[string]*Answer{}}
}

// token has an id where the engine takes tokens, and else its text.
type token struct {
	id   int
	text string
}

// errNotRebuilt is for a text whose tokens cannot be known from what the stream showed.
var errNotRebuilt = errors.New("the answer cannot be rebuilt")

// anchor joins with nothing. It stands before a text, which some tokenizers would else begin with a space.
const anchor = "\x01"

var word = regexp.MustCompile(`\s*(?:[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+|\S+)`)

// split cuts a text into its usual tokens.
func (r *Reference) split(ctx context.Context, text string) (tokens []token, err error) {
	if r.byText {
		return lo.Map(word.FindAllString(text, -1), func(text string, _ int) token { return token{text: text} }), nil
	}
	if r.anchorIDs == nil {
		if r.anchorIDs, err = r.engine.Tokenize(ctx, anchor, false); err != nil {
			return nil, err
		}
	}
	ids, err := r.engine.Tokenize(ctx, anchor+text, false)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(lo.Slice(ids, 0, len(r.anchorIDs)), r.anchorIDs) {
		return nil, errNotRebuilt
	}
	return withIDs(ids[len(r.anchorIDs):]), nil
}

func withIDs(ids []int) []token { return lo.Map(ids, func(id, _ int) token { return token{id: id} }) }

func idsOf(tokens []token) []int { return lo.Map(tokens, func(t token, _ int) int { return t.id }) }

// spell returns the text of tokens, with control tokens written out.
func (r *Reference) spell(ctx context.Context, tokens ...token) (string, error) {
	if r.byText || len(tokens) == 0 {
		return strings.Join(lo.Map(tokens, func(t token, _ int) string { return t.text }), ""), nil
	}
	if text, known := r.spellings[tokens[0].id]; known && len(tokens) == 1 {
		return text, nil
	}
	if _, err := r.split(ctx, ""); r.anchorIDs == nil {
		return "", err
	}
	text, err := r.engine.Detokenize(ctx, slices.Concat(r.anchorIDs, idsOf(tokens)))
	if adapter.Status(err) == http.StatusInternalServerError { // ik_llama.cpp cannot spell a part of a character
		text, err = r.spell(ctx, tokens[:len(tokens)-1]...)
		return text + string(utf8.RuneError), err
	}
	if _, text, _ = strings.Cut(text, anchor); err == nil && len(tokens) == 1 {
		r.spellings[tokens[0].id] = text
	}
	return text, err
}

// extend returns a prefix with more tokens.
func (r *Reference) extend(prefix adapter.Prefix, tokens ...token) adapter.Prefix {
	if !r.byText {
		return adapter.Prefix{Tokens: slices.Concat(prefix.Tokens, idsOf(tokens))}
	}
	for _, t := range tokens {
		prefix.Text += t.text
	}
	return prefix
}

// write returns the tokens that the reference writes after a prefix, and whether it ends the text with them.
func (r *Reference) write(ctx context.Context, prefix adapter.Prefix, most int, cold bool) ([]token, bool, error) {
	written, err := r.engine.Write(ctx, prefix, most, cold)
	if err != nil || len(written.Tokens) > 0 {
		return withIDs(written.Tokens), written.Ended, err
	}
	tokens, err := r.split(ctx, written.Text)
	if !written.Ended && len(tokens) > 1 {
		tokens = tokens[:len(tokens)-1] // it may be the beginning of a longer one
	}
	return tokens, written.Ended, err
}

// prompt returns all that the model read before an answer.
func (r *Reference) prompt(ctx context.Context, answer *Answer) (adapter.Prefix, error) {
	if answer.Tokens != nil {
		return adapter.Prefix{Tokens: answer.Tokens}, nil
	}
	prefix, err := r.engine.Render(ctx, answer.Prompt)
	r.byText = prefix.Text != ""
	read := lo.FromPtr(answer.PromptTokens)
	switch {
	case err != nil || r.byText:
		return prefix, err
	case len(prefix.Tokens) == 0:
		return prefix, errors.New("the engine does not show a chat as its model reads it")
	case !answer.Level.Sized() || len(prefix.Tokens) == read:
		return prefix, nil
	}
	// It was sent as tokens, of which the record has the text.
	prefix.Tokens, err = r.engine.Tokenize(ctx, answer.Prompt.Messages[0].Content, false)
	if err == nil && len(prefix.Tokens) != read {
		return prefix, errNotRebuilt
	}
	answer.Tokens = prefix.Tokens
	return prefix, err
}

// ask has the reference answer a prompt itself, through the same route as the arm.
func (r *Reference) ask(ctx context.Context, like *Answer, tokens int) (*Answer, error) {
	call := engine.Call{Prompt: like.Prompt, MaxTokens: tokens, Tokens: like.Tokens}
	call.Greedy, call.Natural = true, !like.Forced
	request := r.engine.Send(ctx, call)
	if request.Error != "" {
		return nil, errors.New(request.Error)
	}
	request.Level, request.PromptSHA256 = like.Level, like.PromptSHA256
	return &Answer{Request: request, Tokens: like.Tokens, Forced: like.Forced}, ctx.Err()
}
