package suite

import (
	_ "embed" // the passages
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"assay/backend/record"
)

// Passages names the built-in suite of the depth lane: model-written text to
// fill a context with, and questions on other subjects to answer there.
const Passages = "passages"

const passagesVersion = "1"

//go:embed passages.txt
var passagesText string

// No question bears on the passages, so an answer has no cause to copy them, which would flatter speculation.
var (
	questionForms = []string{
		"Write a long essay about %s.",
		"Explain %s to a child, in great detail.",
		"Write a long story that involves %s.",
		"Give a full lecture on %s.",
		"Write a long magazine article on %s.",
	}
	questionSubjects = []string{
		"volcanoes", "the history of chess", "coral reefs", "how bridges are built", "ancient Egypt", "the immune system",
		"coffee", "photography", "the water cycle", "bicycles", "libraries", "electric cars", "the Olympic Games",
		"rainforests", "pottery", "human memory", "lighthouses", "the printing press", "deserts", "submarines",
		"origami", "whales", "board games",
	}
)

var passagesHash = sync.OnceValue(func() string {
	// The text is generated, so a sample of it stands for the whole.
	const sampleBytes = 32 << 10
	sample := Text(sampleBytes)
	for i := range len(questionForms) * len(questionSubjects) {
		sample += Question(i)
	}
	return hashPrompts([]record.Prompt{{ID: Passages, Messages: []record.Message{{Role: record.RoleUser, Content: sample}}}})
})

func passagesSuite() record.Suite {
	return record.Suite{
		SuiteID: record.SuiteID{Name: Passages, Version: passagesVersion, SHA256: passagesHash()},
		Prompts: []record.Prompt{
			{ID: record.PrefillTest, Workload: record.PrefillTest},
			{ID: record.DecodeTest, Workload: record.DecodeTest},
		},
	}
}

// PassagesOnce returns the passages, with no sentence repeated.
func PassagesOnce() string { return passagesText }

// Text returns so many bytes of the passages. After the last, their sentences
// come again in new orders. A longer text begins with every shorter one.
func Text(bytes int) string {
	const sentencesInPassage = 5
	var text strings.Builder
	text.WriteString(passagesText)
	sentences := strings.Split(strings.Join(strings.Fields(passagesText), " ")+" ", ". ")
	sentences = sentences[:len(sentences)-1]
	random := rand.NewPCG(1, 1) // its sequence, unlike that of rand.Rand's methods, is fixed for ever
	for note := 1; text.Len() < bytes; note++ {
		fmt.Fprintf(&text, "\nNote %d.", note)
		for range sentencesInPassage {
			text.WriteString(" " + sentences[int(random.Uint64()>>33)%len(sentences)] + ".")
		}
		text.WriteString("\n")
	}
	return text.String()[:bytes] // all of it is ASCII
}

// Question returns the nth question, from 0. Each asks for a long answer, and
// neighbours differ from their first word on.
func Question(n int) string {
	return fmt.Sprintf(questionForms[n%len(questionForms)], questionSubjects[n%len(questionSubjects)])
}

// Title returns the nth question's subject as a heading, for a context that has no room for the question.
func Title(n int) string {
	subject := questionSubjects[n%len(questionSubjects)]
	return strings.ToUpper(subject[:1]) + subject[1:]
}
