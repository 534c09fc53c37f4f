package record

import "fmt"

// The tests of the depth lane, which are its workloads.
const (
	PrefillTest = "prefill" // reads a level's new tokens
	DecodeTest  = "decode"  // writes its answer tokens
	BothTest    = "both"    // does the one and then the other, in one request
)

// Sized says that the level sets the lengths of its requests, as in the depth lane.
func (l Level) Sized() bool { return l.NewTokens > 0 || l.AnswerTokens > 0 }

// Tests lists the tests of a sized level.
func (l Level) Tests() []string {
	if l.Together {
		return []string{BothTest}
	}
	var tests []string
	if l.NewTokens > 0 {
		tests = append(tests, PrefillTest)
	}
	if l.AnswerTokens > 0 {
		tests = append(tests, DecodeTest)
	}
	return tests
}

// Lengths is the new tokens that one of the level's tests reads, and the tokens that it writes.
func (l Level) Lengths(test string) (read, written int) {
	switch test {
	case PrefillTest:
		return l.NewTokens, 0
	case DecodeTest:
		return 0, l.AnswerTokens
	}
	return l.NewTokens, l.AnswerTokens
}

// TestName names one of the level's tests as llama-bench does, such as "pp512 @ d4096".
func (l Level) TestName(test string) string {
	name := fmt.Sprintf("pp%d+tg%d", l.NewTokens, l.AnswerTokens)
	switch test {
	case PrefillTest:
		name = fmt.Sprintf("pp%d", l.NewTokens)
	case DecodeTest:
		name = fmt.Sprintf("tg%d", l.AnswerTokens)
	}
	if l.Depth > 0 {
		name += fmt.Sprintf(" @ d%d", l.Depth)
	}
	return name
}
