package analysis

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"assay/backend/record"
)

const (
	// phraseBytes is the shortest match that counts as copied: about four words.
	phraseBytes = 20

	maxPieceBytes  = 32 // of a "short piece"
	minLoopRepeats = 8
	minLoopBytes   = 16
	loopShare      = 0.8
	// A fault can begin in mid-answer; the loop then lasts to the end.
	tailLoopRepeats = 64
)

// ReadText returns what a request's texts say about it, or what the request
// states where an export left them out.
func ReadText(request record.Request) record.TextFacts {
	if request.Stated != nil {
		return *request.Stated
	}
	if onlyReads(request.Level, request.Prompt.Workload) {
		return record.TextFacts{}
	}
	whole := request.Reasoning + request.Output
	facts := record.TextFacts{
		Empty:      strings.TrimSpace(whole) == "",
		Degenerate: loops(request.Reasoning) || loops(request.Output),
		Noise:      noisy(whole),
		Overlap:    overlap(request.Prompt.Messages, whole),
	}
	if expect := request.Prompt.Expect; expect != nil && expect.Match == record.MatchTool {
		facts.ToolCall = judgeCall(request)
	} else if expect != nil {
		facts.Correct = new(matches(*expect, request.Output))
		// What is exactly as expected may repeat itself.
		facts.Degenerate = facts.Degenerate && (!*facts.Correct || expect.Match == record.MatchRegex)
	}
	return facts
}

// loops says whether text is one short piece over and over, or ends in a long run of one.
func loops(text string) bool {
	for piece := 1; piece <= maxPieceBytes && piece*minLoopRepeats <= len(text); piece++ {
		current, longest := piece, 0
		for i := piece; i < len(text); i++ {
			if text[i] == text[i-piece] {
				current++
				longest = max(longest, current)
			} else {
				current = piece
			}
		}
		mostly := longest >= max(minLoopBytes, piece*minLoopRepeats) && float64(longest) >= loopShare*float64(len(text))
		// The floor spares a rule of dashes that the token cap happened to cut.
		if mostly || current >= max(piece, 4)*tailLoopRepeats {
			return true
		}
	}
	return false
}

// overlap is the share of the output that lies in phrases which the input has too.
func overlap(input []record.Message, output string) *float64 {
	output = squeeze(output)
	if len(input) == 0 || output == "" {
		return nil
	}
	copied := make(map[string]bool, len(output))
	for i := 0; i+phraseBytes <= len(output); i++ {
		copied[output[i:i+phraseBytes]] = false
	}
	for _, message := range input {
		text := squeeze(message.Content)
		for i := 0; i+phraseBytes <= len(text); i++ {
			if found, inOutput := copied[text[i:i+phraseBytes]]; inOutput && !found {
				copied[text[i:i+phraseBytes]] = true
			}
		}
	}
	covered, end := 0, 0
	for i := 0; i+phraseBytes <= len(output); i++ {
		if copied[output[i:i+phraseBytes]] {
			covered += i + phraseBytes - max(i, end)
			end = i + phraseBytes
		}
	}
	return new(float64(covered) / float64(len(output)))
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

var (
	inlineReasoning = regexp.MustCompile(`(?s)^.*</think>`)
	codeFence       = regexp.MustCompile("(?s)^```[\\w-]*\\n(.*?)\\s*```$")
)

func matches(expect record.Expect, output string) bool {
	answer := strings.TrimSpace(inlineReasoning.ReplaceAllString(output, ""))
	bare := strings.TrimSpace(codeFence.ReplaceAllString(answer, "$1"))
	switch expect.Match {
	case record.MatchRegex:
		pattern, err := regexp.Compile(expect.Value)
		return err == nil && (pattern.MatchString(answer) || pattern.MatchString(bare))
	case record.MatchJSON:
		return sameJSON(strings.TrimSpace(expect.Value), bare)
	default:
		want := strings.TrimSpace(expect.Value)
		return answer == want || bare == want
	}
}

// sameJSON compares values, not spelling. An object or array may have prose around it.
func sameJSON(expected, answer string) bool {
	var want, got any
	if json.Unmarshal([]byte(expected), &want) != nil {
		return false
	}
	if opening := expected[0]; opening != '{' && opening != '[' {
		return json.Unmarshal([]byte(answer), &got) == nil && reflect.DeepEqual(want, got)
	}
	start := strings.IndexByte(answer, expected[0])
	return start >= 0 && json.NewDecoder(strings.NewReader(answer[start:])).Decode(&got) == nil && reflect.DeepEqual(want, got)
}

// Diverge returns the byte offset of the first character at which two outputs part.
func Diverge(a, b string) (offset int, same bool) {
	for offset < len(a) && offset < len(b) && a[offset] == b[offset] {
		offset++
	}
	for offset > 0 && offset < len(a) && !utf8.RuneStart(a[offset]) {
		offset--
	}
	return offset, a == b
}
