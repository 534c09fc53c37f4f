package parity

import (
	"context"
	"regexp"
	"strings"
	"unicode"

	"assay/internal/prefix"

	"github.com/samber/lo"
)

// part is a stretch of an answer that the stream showed as the model wrote it. The markers of
// reasoning and of a tool call lie between the parts, and no stream shows those.
type part struct {
	text string
	// trusted is the same part of the reference's own answer, if all before it was the same too.
	trusted string
	// lead finds what stands before the part, in what the reference writes there.
	lead func(written string) (string, bool)
}

const markerPattern = `<\|(?:channel|start)\|?>[a-z]+|<[^<>\s]+>|\[/?[A-Z_]+\]|◁/?[a-z]+▷`

var (
	marker      = regexp.MustCompile(`^\s*(?:` + markerPattern + `)`)
	markers     = regexp.MustCompile(`^(?:\s|` + markerPattern + `)*`)
	afterMarker = regexp.MustCompile(`(?s)^.{0,32}?(?:` + markerPattern + `)(?:\s|` + markerPattern + `)*`)
	firstKey    = regexp.MustCompile(`^\{\s*"[^"]+"\s*:.`)
)

// partsOf lists an answer's reasoning, its text, and the arguments of its first tool call.
func partsOf(a *Answer) []part {
	var trusted Answer
	if a.Trusted != nil {
		trusted = *a.Trusted
	}
	var parts []part
	content := a.content()
	if a.Reasoning != "" {
		// A server may count the space that ends its prompt as reasoning. The lead has what the model writes.
		parts = append(parts, part{trimLeft(a.Reasoning), trimLeft(trusted.Reasoning), beforeReasoning})
	}
	if trusted.Reasoning != a.Reasoning {
		trusted = Answer{}
	}
	switch {
	case a.Tokens != nil: // no chat, so nothing was parsed or trimmed
		parts = append(parts, part{text: content, trusted: trusted.content()})
	case strings.TrimSpace(content) == "":
	case a.Reasoning != "":
		parts = append(parts, part{content, trusted.content(), afterReasoning})
	default:
		parts = append(parts, part{content, trusted.content(), beforeText(content)})
	}
	if len(a.ToolCalls) > 0 {
		call := a.ToolCalls[0].Function
		parts = append(parts, part{text: call.Arguments, lead: beforeArguments(call.Name, call.Arguments)})
	}
	return parts
}

func beforeReasoning(written string) (string, bool) { return markers.FindString(written), true }

// afterReasoning needs the reference to end its reasoning where the arm did.
func afterReasoning(written string) (string, bool) {
	lead := afterMarker.FindString(written)
	return lead, lead != ""
}

// beforeText allows for trimmed space, and for markers around no reasoning if the text then begins as the arm's.
func beforeText(text string) func(string) (string, bool) {
	const opening = 3 // bytes
	return func(written string) (string, bool) {
		lead := markers.FindString(written)
		switch {
		case marker.MatchString(text), strings.TrimSpace(lead) == "" && text != trimLeft(text):
			return "", true // the stream hid nothing
		case strings.TrimSpace(lead) == "":
			return lead, true
		}
		text := trimLeft(text)
		return lead, strings.HasPrefix(written[len(lead):], text[:min(len(text), opening)])
	}
}

// beforeArguments needs the reference to call the same tool, and to spell the first argument as the stream did.
// A server that rewrites arguments fails that.
func beforeArguments(name, arguments string) func(string) (string, bool) {
	return func(written string) (string, bool) {
		opening := firstKey.FindString(arguments)
		lead, _, found := strings.Cut(written, opening)
		return lead, opening != "" && found && strings.Contains(lead, name)
	}
}

func trimLeft(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// openPart moves on to the answer's next part, and past as much of it as the reference's own answer shares.
func (f *follower) openPart(ctx context.Context) error {
	const leadTokens, callLeadTokens = 12, 40
	next := f.parts[0]
	f.parts = f.parts[1:]
	isCall := f.inCall()
	room := leadTokens
	if isCall {
		room = callLeadTokens
	}
	lead, err := f.leadOf(ctx, next, room)
	if err != nil {
		return err
	}

	rebuild := func(text string) ([]token, error) {
		if lead != "" {
			text = trimLeft(text)
		}
		return f.split(ctx, lead+text)
	}
	tokens, err := rebuild(next.text)
	if err != nil {
		return err
	}
	hides := f.hidesTokens(len(tokens))
	f.whole = len(f.parts) == 0 && !isCall && f.answer.Finish == "stop" && !f.answer.Forced
	if !f.whole && (f.answer.Tokens == nil || strings.HasSuffix(next.text, "\uFFFD")) {
		tokens = lo.DropRight(tokens, 1) // it may have gone on into what the stream trimmed or hid
	}
	trusted, err := rebuild(next.trusted)
	if err != nil {
		return err
	}
	f.rest = tokens
	if !hides && !f.thorough {
		shared := max(prefix.Common(tokens, trusted)-1, 0)
		f.pass(shared)
		f.shared += shared
	}
	return nil
}

// leadOf has the reference write some tokens, to learn what the stream hid before a part.
func (f *follower) leadOf(ctx context.Context, next part, tokens int) (string, error) {
	if next.lead == nil {
		return "", nil
	}
	written, _, err := f.write(ctx, tokens)
	if err != nil {
		return "", err
	}
	spelled, err := f.spell(ctx, written...)
	lead, found := next.lead(spelled)
	if err == nil && !found {
		err = errNotRebuilt
	}
	return lead, err
}

// hidesTokens says that a forced answer went on past its end, through control tokens that its text lacks.
func (f *follower) hidesTokens(shown int) bool {
	return f.answer.Forced && (f.answer.OutputTokens == nil || *f.answer.OutputTokens > shown)
}
