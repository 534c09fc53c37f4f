package parity

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"

	"assay/backend/adapter"
	"assay/backend/analysis"
	"assay/backend/engine"
	"assay/backend/internal/stream"
	"assay/backend/record"
)

const end = "<|end|>"

// toy is a model that writes the tokens of a script, each going by the one before.
type toy struct {
	vocabulary []string
	// next has, for each token, those that may follow it with their log-probabilities.
	next   map[string]map[string]float32
	byText bool
	noList bool
	// says is its answer to a chat, by the prompt's ID.
	says map[string]string
}

func newToy(script ...string) *toy {
	m := &toy{vocabulary: []string{anchor, "|", end}, next: map[string]map[string]float32{}}
	for i, text := range append(script, end) {
		m.allow(lo.Ternary(i == 0, "|", script[max(i-1, 0)]), text, 0)
	}
	return m
}

func (m *toy) allow(before, text string, margin float32) *toy {
	m.vocabulary = lo.Union(m.vocabulary, []string{before, text})
	m.next[before] = lo.Assign(m.next[before], map[string]float32{text: -margin})
	return m
}

func (m *toy) Follows() bool { return !m.noList }

func (m *toy) Send(_ context.Context, call engine.Call) record.Request {
	return record.Request{Prompt: call.Prompt, Output: m.says[call.Prompt.ID], Finish: "stop", OutputTokens: new(20)}
}

func (m *toy) Render(context.Context, record.Prompt) (adapter.Prefix, error) {
	return lo.Ternary(m.byText, adapter.Prefix{Text: "|"}, adapter.Prefix{Tokens: []int{1}}), nil
}

// Tokenize takes the longest token that fits, and makes one of a word that none does.
func (m *toy) Tokenize(_ context.Context, text string, _ bool) (ids []int, _ error) {
	for text != "" {
		fitting := lo.Filter(m.vocabulary, func(t string, _ int) bool { return strings.HasPrefix(text, t) })
		longest := lo.CoalesceOrEmpty(lo.MaxBy(fitting, func(a, b string) bool { return len(a) > len(b) }), word.FindString(text), text)
		m.vocabulary = lo.Union(m.vocabulary, []string{longest})
		ids, text = append(ids, slices.Index(m.vocabulary, longest)), text[len(longest):]
	}
	return ids, nil
}

func (m *toy) Detokenize(_ context.Context, ids []int) (string, error) {
	return strings.Join(lo.Map(ids, func(id, _ int) string { return m.vocabulary[id] }), ""), nil
}

func (m *toy) last(ctx context.Context, p adapter.Prefix) string {
	if m.byText {
		p.Tokens, _ = m.Tokenize(ctx, p.Text, false)
	}
	return m.vocabulary[p.Tokens[len(p.Tokens)-1]]
}

func (m *toy) ranked(before string) []string {
	texts := lo.CoalesceSliceOrEmpty(lo.Keys(m.next[before]), []string{end})
	slices.SortFunc(texts, func(a, b string) int { return int(1000 * (m.next[before][b] - m.next[before][a])) })
	return texts
}

func (m *toy) Write(ctx context.Context, p adapter.Prefix, tokens int, _ bool) (w adapter.Writing, _ error) {
	for text := m.last(ctx, p); tokens > 0 && !w.Ended; tokens-- {
		text = m.ranked(text)[0]
		if w.Ended = text == end; !w.Ended {
			w.Text += text
		}
		if !m.byText {
			w.Tokens = append(w.Tokens, slices.Index(m.vocabulary, text))
		}
	}
	return w, nil
}

func (m *toy) Predict(ctx context.Context, p adapter.Prefix) (listed record.Prediction, _ error) {
	before := m.last(ctx, p)
	for _, text := range m.ranked(before) {
		id := lo.Ternary(m.byText, adapter.SpellingID(text), uint32(slices.Index(m.vocabulary, text)))
		listed.Tokens, listed.LogProbs = append(listed.Tokens, id), append(listed.LogProbs, m.next[before][text])
	}
	return listed, nil
}

func answerTo(id string, request record.Request) *Answer {
	request.Prompt.ID, request.PromptSHA256, request.OutputTokens = id, id, new(20)
	request.Finish = lo.CoalesceOrEmpty(request.Finish, "stop")
	return &Answer{Request: request}
}

func check(t *testing.T, m Engine, tokens int, answers ...*Answer) (record.TextCheck, analysis.Parity) {
	t.Helper()
	found := record.TextCheck{Reference: "control", Answers: len(answers)}
	if err := NewReference(m).Check(t.Context(), Job{answers, tokens, time.Hour}, &found); err != nil {
		t.Fatal(err)
	}
	return found, analysis.JudgeText("arm", found)
}

func sentence() *toy {
	m := newToy("We", " went", " in", "side", " at", " noon", ".")
	m.allow(" at", " dusk", 0.25).allow(" dusk", ".", 0).allow(" at", " sea", 4).allow(" sea", ".", 0)
	m.allow(" went", " inside", 7).allow(" inside", " at", 0).allow("side", end, 5)
	m.says = map[string]string{"a": "We went inside at noon."}
	return m
}

func TestMarginsAndVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, text      string
		margins         []float64
		verdict         analysis.TextVerdict
		token, expected string
	}{
		{"another split of the same text", "We went inside at noon.", nil, analysis.TextIdentical, "", ""},
		{"a near tie", "We went inside at dusk.", []float64{0.25}, analysis.TextRounding, " dusk", " noon"},
		{"an unlikely word", "We went inside at sea.", []float64{4}, analysis.TextDifferent, " sea", " noon"},
		{"an early end", "We went inside", []float64{5}, analysis.TextDifferent, "", " at"},
		{"an unlisted word", "We went inside at green", []float64{10}, analysis.TextDifferent, " green", " noon"},
	} {
		t.Run(c.name, func(t *testing.T) {
			found, p := check(t, sentence(), 100, answerTo("a", record.Request{Output: c.text}))
			worst := lo.FromPtr(p.Worst)
			if !slices.Equal(found.Margins, c.margins) || p.Verdict != c.verdict || worst.Token != c.token || worst.Expected != c.expected {
				t.Errorf("%v, %+v: %s", found.Margins, worst, p.Reason)
			}
		})
	}
}

func TestAnEngineThatTakesTextIsFollowedByWords(t *testing.T) {
	m := newToy("We", " went", " at", " no", "on", ".").allow(" at", " du", 0.5).allow(" du", "sk", 0).allow("sk", ".", 0)
	m.byText = true
	found, p := check(t, m, 100, answerTo("a", record.Request{Output: "We went at dusk."}))
	if !slices.Equal(found.Margins, []float64{0.5}) || p.Verdict != analysis.TextRounding || p.Worst.Token != " dusk." {
		t.Errorf("%+v", found)
	}
}

func TestMarkersThatTheStreamHidAreRebuilt(t *testing.T) {
	model := func() *toy {
		m := newToy("<think>", "\n", "Easy", " enough", "!", "</think>", "\n\n", "It", " is", " four", ".",
			"<call>", "add", `{"a": `, "2", "}")
		return m.allow(" is", " five", 0.5).allow(" five", ".", 0).allow(`{"a": `, "3", 0.75).allow("Easy", " indeed", 0.25).
			allow(" indeed", "!", 0)
	}
	answer := answerTo("a", record.Request{
		Reasoning: "Easy indeed!", Output: `It is five.add{"a": 3}`, Finish: "tool_calls",
		ToolCalls: []record.ToolCall{{Function: record.ToolFunction{Name: "add", Arguments: `{"a": 3}`}}},
	})
	if found, _ := check(t, model(), 100, answer); !slices.Equal(found.Margins, []float64{0.25, 0.5, 0.75}) {
		t.Errorf("%+v", found)
	}
	rewritten := answerTo("a", record.Request{
		Output: `add{"a":3}`, ToolCalls: []record.ToolCall{{Function: record.ToolFunction{Name: "add", Arguments: `{"a":3}`}}},
	})
	if _, p := check(t, model(), 100, rewritten); p.Verdict != analysis.TextUnchecked {
		t.Errorf("arguments that the server rewrote are %s: %s", p.Verdict, p.Reason)
	}
}

func TestAReferenceThatPartsFromItselfProvesNothing(t *testing.T) {
	m := sentence()
	m.says["a"] = "We went inside at sea." // as under a penalty that its lists do not show
	if _, p := check(t, m, 100, answerTo("a", record.Request{Output: m.says["a"]})); p.Verdict != analysis.TextUnchecked {
		t.Errorf("%s: %s", p.Verdict, p.Reason)
	}
}

func counting(tokens int) []string {
	return lo.Times(tokens, func(i int) string { return " " + string(rune('a'+i/26)) + string(rune('a'+i%26)) })
}

func TestEveryOpeningComesBeforeTheRest(t *testing.T) {
	script := counting(200)
	m := newToy(script...).allow("|", " zz", 0.5).allow(" zz", script[1], 0)
	long := answerTo("a", record.Request{Output: strings.Join(script, "")})
	odd := answerTo("b", record.Request{Output: " zz" + strings.Join(script[1:], "")})
	found, _ := check(t, m, 40, long, odd)
	if found.Tokens != 40 || found.Followed != 2 || len(found.Places) != 1 || found.Places[0].Request != "b" {
		t.Errorf("%+v", found)
	}
}

func TestTextThatTheControlSharesCostsNoTokens(t *testing.T) {
	script := counting(200)
	m := newToy(script...).allow(script[189], " zz", 0.5).allow(" zz", end, 0)
	answer := answerTo("a", record.Request{Output: strings.Join(script[:190], "") + " zz"})
	answer.Trusted = answerTo("a", record.Request{Output: strings.Join(script, "")})
	if found, _ := check(t, m, 8, answer); len(found.Places) != 1 || found.Places[0].Position != 190 {
		t.Errorf("%+v", found)
	}
}

// swayed is a toy that predicts as another does once it has read a certain token.
type swayed struct {
	*toy
	by   string
	then *toy
}

func (m swayed) after(p adapter.Prefix) *toy {
	return lo.Ternary(slices.Contains(p.Tokens, slices.Index(m.vocabulary, m.by)), m.then, m.toy)
}

func (m swayed) Write(ctx context.Context, p adapter.Prefix, tokens int, cold bool) (adapter.Writing, error) {
	return m.after(p).Write(ctx, p, tokens, cold)
}

func (m swayed) Predict(ctx context.Context, p adapter.Prefix) (record.Prediction, error) {
	return m.after(p).Predict(ctx, p)
}

func TestAnotherSplitOfSharedTextDoesNotSwayTheMargins(t *testing.T) {
	for text, want := range map[string]float64{"We went inside at dusk.": 0.25, "We went inside at sea.": 4} {
		m := swayed{sentence(), " inside", sentence().allow(" at", " dusk", 3)} // the model writes " in" and "side"
		answer := answerTo("a", record.Request{Output: text})
		answer.Trusted = answerTo("a", record.Request{Output: m.says["a"]})
		found, p := check(t, m, 100, answer)
		if !slices.Equal(found.Margins, []float64{want}) || (p.Verdict == analysis.TextDifferent) != (want == 4) ||
			found.Shared != 3 || found.Tokens != 3 {
			t.Errorf("%q is %s: %+v", text, p.Verdict, found)
		}
	}
}

func TestAPartingStandsWhereTheSharedTextCannotBeReadAgain(t *testing.T) {
	m := sentence().allow("We", end, -1) // forced past its end
	answer := answerTo("a", record.Request{Output: "We went inside at sea.", Finish: "length"})
	answer.Forced, answer.OutputTokens = true, new(6)
	answer.Trusted = answerTo("a", record.Request{Output: m.says["a"]})
	if found, _ := check(t, m, 100, answer); !slices.Equal(found.Margins, []float64{4}) {
		t.Errorf("%+v", found)
	}
}

func TestAnEndThatARequiredCallForbadeIsNoParting(t *testing.T) {
	for _, c := range []struct {
		choice, text string
		margins      []float64
	}{
		{`"required"`, "Paris. Also Lyon and", nil},
		{`{"type":"function","function":{"name":"add"}}`, "Paris. Also Lyon and", nil},
		{`"required"`, "Paris. Or Lyon and", []float64{4}},
		{`"required"`, "Paris. Also Nice and", []float64{5}},
		{`"none"`, "Paris. Also Lyon and", []float64{10}},
		{"", "Paris. Also Lyon and", []float64{10}},
	} {
		m := newToy("Paris", ".").allow(".", " Also", 12).allow(".", " Or", 16).
			allow(" Also", " Lyon", 0).allow(" Also", " Nice", 5).allow(" Or", " Lyon", 0)
		answer := answerTo("a", record.Request{Output: c.text, Finish: "length"})
		answer.Prompt.ToolChoice = c.choice
		if found, _ := check(t, m, 100, answer); !slices.Equal(found.Margins, c.margins) {
			t.Errorf("%q under tool_choice %s: %+v", c.text, c.choice, found)
		}
	}
}

func TestWithoutLogProbabilities(t *testing.T) {
	bees, tides := strings.Repeat("Bees keep their hive warm. ", 4), strings.Repeat("The moon makes the tides. ", 4)
	for second, want := range map[string]analysis.TextVerdict{
		tides: analysis.TextIdentical, bees: analysis.TextDifferent, "The sun makes the tides.": analysis.TextUnchecked,
	} {
		m := &toy{noList: true, says: map[string]string{"a": bees, "b": tides}}
		_, p := check(t, m, 100, answerTo("a", record.Request{Output: bees}), answerTo("b", record.Request{Output: second}))
		if p.Verdict != want {
			t.Errorf("%.20q is %s, want %s: %s", second, p.Verdict, want, p.Reason)
		}
	}
}

// strictToy fails to spell what is no whole text, as ik_llama.cpp does.
type strictToy struct{ *toy }

func (m strictToy) Detokenize(ctx context.Context, ids []int) (string, error) {
	text, _ := m.toy.Detokenize(ctx, ids)
	if !utf8.ValidString(text) {
		return "", &stream.Refusal{Status: http.StatusInternalServerError}
	}
	return text, nil
}

func TestAPartOfACharacterThatCannotBeSpelledEndsNoCheck(t *testing.T) {
	m := sentence().allow(" at", "\xe2\x80", 0.1)
	found, _ := check(t, strictToy{m}, 100, answerTo("a", record.Request{Output: "We went inside at dusk."}))
	if !slices.Equal(found.Margins, []float64{0.25}) {
		t.Errorf("%+v", found)
	}
}

func TestASplitThatSettlesTheNextWordIsWeighedWithIt(t *testing.T) {
	for text, want := range map[string]float64{"We went inside by noon.": 0.1, "We went inside off noon.": 7} {
		m := newToy("We", " went", " in", "side", " at", " noon", ".").allow(" went", " inside", 0.1)
		m.allow(" inside", " by", 0).allow("side", " by", 6).allow(" by", " noon", 0)
		m.allow(" inside", " off", 8).allow("side", " off", 7).allow(" off", " noon", 0)
		m.says = map[string]string{"a": "We went inside at noon."}
		found, _ := check(t, m, 100, answerTo("a", record.Request{Output: text}))
		if !slices.Equal(found.Margins, []float64{want}) || found.Places[0].Before != "We went inside" {
			t.Errorf("%s: %+v", text, found)
		}
	}
}
