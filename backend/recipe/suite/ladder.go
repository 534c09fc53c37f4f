package suite

import (
	"fmt"
	"strings"
	"sync"

	"assay/backend/record"
)

// A ladder prompt is the log of a survey ship, in which the locker codes of
// some harbours are planted. Twelve codes make an answer of over 100 tokens.
const (
	ladderVersion = "1"
	ladderPrompts = 3
	ladderTask    = "Replace each ? with that harbour's locker code from the log. Reply with only the JSON.\n"
)

// The model-written parts of the log.
var (
	harbours   = strings.Fields("Oslo Lisbon Dublin Naples Bergen Malta Riga Cork Genoa Cadiz Dover Split")
	logPhrases = phrases{sentences: []string{
		"{P} inspected the {T} {W} and found it {C}.",
		"The wind turned {D} {W}, and we made {N} miles under {S}.",
		"We sighted {A} to the {D}, which {P} entered in the survey book.",
		"Because the {T} was {C}, {P} spent {N} minutes on it {W}.",
		"Soundings taken {W} gave {N} fathoms over {B}.",
		"{P} believes that the old chart puts the {D} shoal {N} cables too far out.",
		"Under {S}, the boat brought back {N} samples of {B}.",
		"Nothing was seen {W} except {A}.",
		"{P} asked for a spare {T}, since ours has been {C} for {N} days.",
		"A swell from the {D} delayed the work, so {P} sorted {N} jars of {B}.",
		"The crew talked {W} about {A} and the state of the {T}.",
		"We anchored in {B}, with {S} and a current setting {D}.",
	}, choices: map[byte][]string{
		'P': {"The mate", "The cook", "The engineer", "The captain", "The surveyor", "The doctor", "The bosun", "The pilot"},
		'T': {"anchor chain", "bilge pump", "compass", "fuel filter", "winch", "radio", "rudder", "stove", "depth gauge", "life raft"},
		'W': {"before dawn", "at noon", "after supper", "during the night watch", "in the morning", "at slack water", "toward evening"},
		'C': {"badly worn", "in good order", "stiff with salt", "slightly loose", "making a noise", "wet through"},
		'D': {"north", "south", "east", "west", "north-east", "south-west"},
		'S': {"a clear sky", "low cloud", "steady rain", "thin fog", "a bright moon", "passing showers"},
		'A': {"a pod of dolphins", "two trawlers", "a ruined tower", "a line of breakers", "a flock of terns", "a drifting buoy"},
		'B': {"grey mud", "coarse sand", "broken shell", "gravel", "blue clay", "weed and stones"},
	}}
)

var ladderHash = sync.OnceValue(func() string {
	// The text is generated, so a sample of it stands for the whole.
	const sampleWords = 4000
	sample := newShipLog(record.Prompt{ID: Ladder}, 0)
	return hashPrompts([]record.Prompt{sample.prompt(len(harbours), sampleWords)})
})

func ladderSuite() record.Suite {
	ladder := record.Suite{SuiteID: record.SuiteID{Name: Ladder, Version: ladderVersion, SHA256: ladderHash()}}
	for i := range ladderPrompts {
		ladder.Prompts = append(ladder.Prompts, record.Prompt{ID: fmt.Sprintf("ladder-%d", i+1), Workload: "retrieval"})
	}
	return ladder
}

// Fill writes a ladder prompt of as nearly depth tokens as count finds possible
// without going over. The same ID and depth always give the same text, and any
// other gives another from its first words on. Without count, it estimates.
func Fill(prompt record.Prompt, depth int, count func([]record.Message) (int, error)) (record.Prompt, error) {
	if count == nil {
		count = estimateTokens
	}
	log := newShipLog(prompt, depth)
	facts, low := len(harbours), 0
	lowTokens, err := count(log.prompt(facts, 0).Messages)
	for err == nil && lowTokens > depth*3/4 && facts > 1 {
		facts = facts * 2 / 3
		lowTokens, err = count(log.prompt(facts, 0).Messages)
	}
	// The count is nearly linear in the words, so interpolation needs few calls.
	const attempts = 12
	high, tokensPerWord := depth+1, 1.3
	for range attempts {
		if err != nil || lowTokens >= depth || high-low <= 1 {
			break
		}
		words := min(low+max(1, int(float64(depth-lowTokens)/tokensPerWord)), high-1)
		var tokens int
		tokens, err = count(log.prompt(facts, words).Messages)
		tokensPerWord = max(1, float64(tokens-lowTokens)/float64(words-low))
		if tokens > depth {
			high = words
		} else {
			low, lowTokens = words, tokens
		}
	}
	if err != nil {
		return prompt, fmt.Errorf("counting the tokens of %s: %w", prompt.ID, err)
	}
	return log.prompt(facts, low), nil
}

// Filler returns so many words of the ship's log. A longer text begins with every shorter one.
func Filler(words int) string {
	log := newShipLog(record.Prompt{ID: "filler"}, 0)
	for len(log.words) < words {
		log.words = append(log.words, strings.Fields(log.sentence(logPhrases))...)
	}
	return strings.Join(log.words[:words], " ")
}

// estimateTokens errs on the high side for common vocabularies, so that the prompt fits.
func estimateTokens(messages []record.Message) (int, error) {
	const chatTemplate, bytesPerToken = 48, 3.7
	return chatTemplate + int(float64(len(messages[0].Content))/bytesPerToken), nil
}

type shipLog struct {
	base record.Prompt
	dice
	voyage int
	codes  []string
	words  []string
}

func newShipLog(base record.Prompt, depth int) *shipLog {
	log := &shipLog{base: base, dice: newDice(fmt.Sprintf("%s %d", base.ID, depth))}
	log.voyage = 100_000 + log.pick(900_000)
	for range harbours {
		log.codes = append(log.codes, fmt.Sprintf("%c%c-%d", 'A'+log.pick(26), 'A'+log.pick(26), 1000+log.pick(9000)))
	}
	return log
}

// prompt spreads the facts evenly over that many words, each between two sentences.
func (l *shipLog) prompt(facts, words int) record.Prompt {
	for len(l.words) < words {
		l.words = append(l.words, strings.Fields(l.sentence(logPhrases))...)
	}
	var text strings.Builder
	var form, answer []string
	fmt.Fprintf(&text, "%d: ship's log.\n\n", l.voyage)
	written := 0
	for i := range facts {
		until := words * (2*i + 1) / (2 * facts)
		for until > written && !strings.HasSuffix(l.words[until-1], ".") {
			until--
		}
		for ; written < until; written++ {
			text.WriteString(l.words[written] + " ")
		}
		fmt.Fprintf(&text, "The locker code at %s is %s.\n", harbours[i], l.codes[i])
		form = append(form, fmt.Sprintf(`%q: "?"`, harbours[i]))
		answer = append(answer, fmt.Sprintf("%q: %q", harbours[i], l.codes[i]))
	}
	text.WriteString(strings.Join(l.words[written:words], " ") + "\n\n" + ladderTask + "{" + strings.Join(form, ", ") + "}")

	filled := l.base
	filled.Messages = []record.Message{{Role: record.RoleUser, Content: text.String()}}
	filled.Expect = &record.Expect{Match: record.MatchJSON, Value: "{" + strings.Join(answer, ", ") + "}"}
	return filled
}
