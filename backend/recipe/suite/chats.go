package suite

import (
	"fmt"

	"assay/backend/record"
)

// All text here is model-written.

var (
	gardenWords = map[byte][]string{
		'P': {"Beans", "Leeks", "Tomatoes", "Currants", "Carrots", "Pumpkins", "Onions", "Raspberries", "Peas"},
		'B': {"the bed by the wall", "the shady corner", "the greenhouse", "the slope", "the raised bed", "the far end"},
		'T': {"slugs", "a late frost", "mildew", "heavy clay", "the dry spell", "pigeons", "too much wind"},
		'R': {"a thick mulch", "a fine net", "watering at dawn", "wider spacing", "well rotted compost", "a cover of fleece"},
		'S': {"in early spring", "after midsummer", "before the first frost", "over the winter", "once the soil is warm"},
	}
	gardenChat = longChat{
		role: "You advise someone who has taken over a neglected garden. Answer fully, in plain words.",
		news: phrases{[]string{
			"I put {N} rows of {P} in {B}, and they suffered from {T}.",
			"My neighbour swears by {R} for {P}, especially {S}.",
			"{P} did well last year, although we had {T} for {N} days.",
			"I can spare about {N} hours {S}, mostly for {B}.",
		}, gardenWords},
		advice: phrases{[]string{
			"{P} usually recover from {T} if you give them {R} {S}.",
			"I would move the {P} to {B}, because {T} will matter less there.",
			"Try {R} on one half of {B}, and compare the two after {N} days.",
			"Do not worry about {T} yet, since {R} can wait until you sow {P}.",
			"It helps to follow {P} with {P}, which rests the soil in {B}.",
		}, gardenWords},
		questions: []string{"What should I do first, and why?", "How would you plan the next month?", "What am I doing wrong?"},
	}

	festivalWords = map[byte][]string{
		'P': {"The choir", "The caterer", "The council", "The brass band", "The school", "The fire warden", "The printer"},
		'B': {"the market square", "the church hall", "the riverside", "the car park", "the old barn", "the library"},
		'T': {"rain", "a power cut", "long queues", "the noise limit", "a late delivery", "too few stewards"},
		'R': {"a second tent", "a written rota", "an earlier start", "a hired generator", "clear signs", "tickets sold ahead"},
		'S': {"on the first evening", "at noon", "the week before", "on the last day", "during the parade"},
	}
	festivalChat = longChat{
		role: "You help a volunteer to plan a small town's festival. Be thorough and practical.",
		news: phrases{[]string{
			"{P} wants {B} {S}, for about {N} people.",
			"Last time we had {T} {S}, and {P} has not forgotten.",
			"We could afford {R} if {P} gives up {B}.",
			"Only {N} helpers have signed up for {B}.",
		}, festivalWords},
		advice: phrases{[]string{
			"Ask {P} to confirm {B} in writing, at least {N} days ahead.",
			"{P} will cope better with {T} if you arrange {R}.",
			"Keep {B} free {S}, so that {T} cannot stop everything.",
			"I would choose {R} over {R}, as it needs fewer people {S}.",
			"Put {N} minutes between events in {B}, and tell {P} why.",
		}, festivalWords},
		questions: []string{"What are the main risks now?", "How should I explain this to the others?", "What would you change?"},
	}

	logQuestions = documentQuestions{"a survey ship's log", logPhrases, []string{
		"What does the log say about the {T}? Answer in a paragraph.",
		"Describe what {P} did on this voyage.",
		"What happened {W}, and what would you conclude from it?",
	}}
	minutesQuestions = documentQuestions{"the minutes of a housing association", phrases{[]string{
		"{P} reported that the {T} in {B} needs {W} within {N} weeks.",
		"After a long discussion, {N} members voted to put off {W} of the {T}.",
		"Tenants of {B} have written {N} letters about the {T}, which {P} will answer.",
		"{P} doubted the estimate for {W}, and asked to see the {T} first.",
		"It was agreed that {B} comes before {B}, as its {T} is {N} years old.",
	}, map[byte][]string{
		'P': {"The chair", "The treasurer", "The caretaker", "The secretary", "The architect", "The auditor"},
		'T': {"roof", "boiler", "lift", "drain", "stairwell", "entry phone", "cycle shed", "laundry"},
		'B': {"the north block", "the mews", "the tower", "the garden flats", "the corner house"},
		'W': {"an inspection", "a full repair", "repainting", "replacement", "a safety test"},
	}}, []string{
		"What was decided about the {T}? Answer in a paragraph.",
		"Sum up the concerns of {P}.",
		"Write a notice to the tenants of {B}, based on these minutes.",
	}}
)

// longChat grows by an equal step each turn.
type longChat struct {
	role         string
	news, advice phrases
	questions    []string
}

func (c longChat) turns(d dice, size int) []record.Turn {
	step := size / scriptTurns
	turns := make([]record.Turn, scriptTurns)
	for i := range turns {
		before := answerMessage(d.passage(c.advice, " ", step*2/3))
		if i == 0 {
			before = systemMessage(fmt.Sprintf("%d: %s", 100_000+d.pick(900_000), c.role))
		}
		turns[i].Messages = []record.Message{before, userMessage(d.passage(c.news, " ", step/3) + " " + d.oneOf(c.questions))}
	}
	return turns
}

// documentQuestions is one long text, and then short turns.
type documentQuestions struct {
	title     string
	text      phrases
	questions []string
}

func (q documentQuestions) turns(d dice, size int) []record.Turn {
	const answerShare = 100
	turns := make([]record.Turn, scriptTurns)
	for i := range turns {
		before := answerMessage("The text says: " + d.passage(q.text, " ", size/answerShare))
		if i == 0 {
			before = systemMessage(fmt.Sprintf("%d: answer from this text, %s.\n\n%s",
				100_000+d.pick(900_000), q.title, d.passage(q.text, " ", size-scriptTurns*size/answerShare)))
		}
		turns[i].Messages = []record.Message{before, userMessage(d.expand(d.oneOf(q.questions), q.text))}
	}
	return turns
}
