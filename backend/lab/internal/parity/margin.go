package parity

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/record"
	"assay/internal/prefix"
)

const (
	listLength = 64
	// unlistedMargin is the margin of a token that is not in the list, and the most that any has.
	unlistedMargin = 10.0
	// otherSplitMargin is the most that a token may trail and still be tried as the start of another split.
	otherSplitMargin = 3.0
	// splitWindow is the usual tokens within which another split must meet them again.
	splitWindow = 6
	mostLists   = 10 // for one search
	// A margin above doubtedMargin may come from how so many tokens before it were split.
	doubtedMargin, splitLookBack = 0.5, 3
)

var errNoLists = errors.New("the engine gives no log-probabilities")

// candidate is a token that the reference lists, with how far it trails the reference's own choice.
type candidate struct {
	token
	margin float64
}

// list returns the likeliest tokens after a prefix. Own is the reference's choice there, where that is known:
// under a penalty it need not be the likeliest.
func (r *Reference) list(ctx context.Context, prefix adapter.Prefix, own []token) ([]candidate, error) {
	prefix.Top = listLength
	predicted, err := r.engine.Predict(ctx, prefix)
	switch {
	case err != nil:
		return nil, err
	case len(predicted.Tokens) == 0 && r.byText:
		return nil, errNotRebuilt // Ollama lists nothing where the model would end
	case len(predicted.Tokens) == 0:
		return nil, errNoLists
	}
	chosen := 0
	if len(own) > 0 && !r.byText {
		chosen = max(slices.Index(predicted.Tokens, uint32(own[0].id)), 0)
	}
	return lo.Map(predicted.Tokens, func(id uint32, i int) candidate {
		margin := float64(predicted.LogProbs[chosen] - predicted.LogProbs[i])
		return candidate{token{id: int(id)}, lo.Clamp(math.Round(margin*1e4)/1e4, 0, unlistedMargin)}
	}), nil
}

// path is one way to write the text of the next usual tokens, of which it covers some.
type path struct {
	tokens []token
	covers int
	margin float64 // the largest of its tokens'
}

// splitSearch looks for the likeliest way in which a model could have written a piece of text.
type splitSearch struct {
	*Reference
	prefix adapter.Prefix
	usual  []token
	text   string
	// ends has the offset in text at which each of the usual tokens ends. A path must cover the first few.
	ends      []int
	mustCover int
	lists     int
	best      path
}

// weigh gives the margin of the answer's next token. Another split of the same text is no parting,
// so the margin is that of the split which the reference finds likeliest.
func (f *follower) weigh(ctx context.Context, own []token) (path, error) {
	s := splitSearch{Reference: f.Reference, prefix: f.prefix, usual: lo.Slice(f.rest, 0, splitWindow), mustCover: 1}
	s.best = path{f.rest[:1], 1, unlistedMargin}
	if err := s.run(ctx, own); err != nil || s.best.margin <= doubtedMargin || f.byText || len(f.passed) == 0 {
		return s.best, err
	}
	return f.weighWithEarlier(ctx, s.best)
}

// weighWithEarlier looks for a likelier split that begins in the tokens just passed, and takes its start in their
// place. A split can settle what follows: one model writes "\n\n" as one token before a list, and as two before prose.
func (f *follower) weighWithEarlier(ctx context.Context, found path) (path, error) {
	back := min(splitLookBack, len(f.passed))
	s := splitSearch{
		Reference: f.Reference, prefix: adapter.Prefix{Tokens: lo.DropRight(f.prefix.Tokens, back)}, mustCover: back + 1,
		usual: slices.Concat(f.passed[len(f.passed)-back:], lo.Slice(f.rest, 0, splitWindow)),
		best:  path{margin: min(found.margin, otherSplitMargin)},
	}
	if err := s.run(ctx, nil); err != nil || s.best.tokens == nil || prefix.Common(s.best.tokens, s.usual) >= back {
		return found, err
	}
	f.prefix, f.passed = s.prefix, lo.DropRight(f.passed, back)
	f.partings = lo.Filter(f.partings, func(p record.Parting, _ int) bool { return p.Position < len(f.passed) })
	last := len(s.best.tokens) - 1
	f.take(s.best.tokens[:last], 0)
	return path{s.best.tokens[last:], s.best.covers - back, s.best.margin}, nil
}

func (s *splitSearch) run(ctx context.Context, own []token) error {
	for _, usual := range s.usual {
		text, err := s.spell(ctx, usual)
		if err != nil {
			return err
		}
		if strings.ContainsRune(text, utf8.RuneError) {
			break // a part of a character has no spelling
		}
		s.text += text
		s.ends = append(s.ends, len(s.text))
	}
	return s.try(ctx, path{}, 0, own)
}

// try goes on from a path that has written the text up to an offset.
func (s *splitSearch) try(ctx context.Context, so path, offset int, own []token) error {
	if covers := slices.Index(s.ends, offset) + 1; covers >= s.mustCover && len(so.tokens) > 0 {
		s.best = path{so.tokens, covers, so.margin}
		return nil
	}
	if s.byText && s.beyondLists(offset) {
		s.best = path{s.usual[:1], 1, so.margin}
		return nil
	}
	if s.lists++; s.lists > mostLists {
		return nil
	}
	listed, err := s.list(ctx, s.extend(s.prefix, so.tokens...), own)
	if err != nil {
		return err
	}
	usual, found := lo.Find(listed, func(c candidate) bool { return c.token == s.usual[0] })
	if found && offset == 0 && s.mustCover == 1 {
		s.best.margin = usual.margin
	}
	for _, next := range listed {
		margin := max(so.margin, next.margin)
		if margin >= s.best.margin || !s.byText && offset == 0 && margin > otherSplitMargin {
			break
		}
		text, err := s.spelledAt(ctx, next.token, offset)
		if err != nil {
			return err
		}
		if text == "" {
			continue
		}
		step := lo.Ternary(s.byText, token{text: text}, next.token)
		further := path{tokens: append(slices.Clone(so.tokens), step), margin: margin}
		if err := s.try(ctx, further, offset+len(text), nil); err != nil {
			return err
		}
	}
	return nil
}

// beyondLists says that an engine which takes text cannot be asked about the rest of a word. It would join
// a space at the end of a prompt with the one before, and it lists no parts of characters.
func (s *splitSearch) beyondLists(offset int) bool {
	last, _ := utf8.DecodeLastRuneInString(s.text[:offset])
	next, _ := utf8.DecodeRuneInString(trimLeft(s.text[offset:]))
	return unicode.IsSpace(last) || next > unicode.MaxLatin1 || s.lists >= mostLists
}

// spelledAt returns a listed token's spelling if the text goes on with it, and else "".
func (s *splitSearch) spelledAt(ctx context.Context, listed token, offset int) (string, error) {
	rest := s.text[offset:]
	if s.byText {
		for length := 1; length <= len(rest); length++ {
			if int(adapter.SpellingID(rest[:length])) == listed.id {
				return rest[:length], nil
			}
		}
		return "", nil
	}
	text, err := s.spell(ctx, listed)
	return lo.Ternary(strings.HasPrefix(rest, text), text, ""), err
}
