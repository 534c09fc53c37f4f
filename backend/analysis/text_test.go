package analysis

import (
	"strings"
	"testing"
	"unicode/utf8"

	"assay/backend/record"
	"assay/internal/testkit/made"
)

const prose = "The harbour opened in 1872, and its trade in salt and timber doubled within ten years. "

func TestLoopsAreToldFromOrdinaryRepetition(t *testing.T) {
	for text, want := range map[string]bool{
		strings.Repeat("!", 40):                     true,
		strings.Repeat("的", 30):                     true,
		"Sure: " + strings.Repeat("<unused12>", 20): true,
		prose + prose + strings.Repeat("G", 300):    true,
		prose + strings.Repeat("\n", 400):           true,
		"1000000000":                                false,
		prose:                                       false,
		strings.Repeat(prose, 10):                   false,
		prose + strings.Repeat("-", 80):             false,
	} {
		if got := ReadText(record.Request{Reasoning: text}).Degenerate; got != want {
			t.Errorf("degenerate(%.50q) = %v", text, got)
		}
	}
}

func TestKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		match         record.Match
		value, output string
		want          bool
	}{
		{record.MatchExact, "42", " 42\n", true},
		{record.MatchExact, "42", "<think>41?</think>\n42", true},
		{record.MatchExact, "42", "420", false},
		{record.MatchRegex, `\b42\b`, "It is 42.", true},
		{record.MatchRegex, `^42$`, "<think>42</think>41", false},
		{record.MatchRegex, `(`, "(", false},
		{record.MatchJSON, `{"a":1,"b":[2]}`, "```json\n{\"b\": [2], \"a\": 1.0}\n```", true},
		{record.MatchJSON, `{"a":1}`, `Here: {"a":1} and a story.`, true},
		{record.MatchJSON, `{"a":1}`, `{"a":1,"b":2}`, false},
		{record.MatchJSON, `{"a":1}`, `{"a":"1"}`, false},
		{record.MatchJSON, `{"a":1}`, `{"a":1`, false},
		{record.MatchJSON, `7`, `7 or 8`, false},
		{record.MatchJSON, ``, ``, false},
	} {
		request := record.Request{Prompt: record.Prompt{Expect: &record.Expect{Match: c.match, Value: c.value}}, Output: c.output}
		if got := *ReadText(request).Correct; got != c.want {
			t.Errorf("%s %q against %q = %v", c.match, c.value, c.output, got)
		}
	}
}

func TestOverlapIsTheShareCopiedFromTheInput(t *testing.T) {
	input := []record.Message{{Role: "user", Content: "Repeat:\n" + strings.ReplaceAll(prose, " ", "\n")}}
	made.Near(t, "a copy", overlap(input, prose), 1)
	made.Near(t, "half a copy", overlap(input, prose[:40]+strings.Repeat("xy", 20)), 0.5)
	made.Near(t, "new text", overlap(input, "Ships came from far away to load what the valley made."), 0)
	made.Near(t, "no input", overlap(nil, prose), made.Unknown)
}

func TestOutputsPartAtAWholeCharacter(t *testing.T) {
	if offset, same := Diverge("café", "cafè"); offset != 3 || same {
		t.Errorf("got %d, %v", offset, same)
	}
	if offset, same := Diverge("ab", "abc"); offset != 2 || same {
		t.Errorf("a prefix gave %d, %v", offset, same)
	}
}

func FuzzReadText(f *testing.F) {
	f.Add(prose, "```json\n{\"a\":1}\n```", `{"a":1}`)
	f.Add("", "\xff</think>", " ")
	f.Fuzz(func(t *testing.T, input, output, expected string) {
		for _, match := range []record.Match{record.MatchExact, record.MatchRegex, record.MatchJSON} {
			prompt := record.Prompt{Messages: []record.Message{{Content: input}}, Expect: &record.Expect{Match: match, Value: expected}}
			if share := ReadText(record.Request{Prompt: prompt, Output: output}).Overlap; share != nil && (*share < 0 || *share > 1) {
				t.Errorf("overlap = %g", *share)
			}
		}
		offset, _ := Diverge(input, output)
		if input[:offset] != output[:offset] || (utf8.ValidString(input) && !utf8.ValidString(input[:offset])) {
			t.Errorf("offset %d is not the end of a shared text", offset)
		}
	})
}
