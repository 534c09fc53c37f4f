package present

import (
	"assay/backend/analysis"
	"assay/backend/record"
	"assay/internal/chart"
	"assay/internal/doc"
	"assay/internal/format"
)

// BadgeTones gives the tone of each status, state, verdict and result of a gate.
var BadgeTones = map[string]doc.Tone{
	"valid": doc.Good, "passed": doc.Good, "better": doc.Good, "finished": doc.Good, "record": doc.Good,
	"reproduced": doc.Good, "confirmed": doc.Good, "keep": doc.Good,
	"diagnostic": doc.Warn, "unchecked": doc.Warn, "waived": doc.Warn, "interrupted": doc.Warn,
	"other size": doc.Warn, "partly retracted": doc.Warn, "nothing confirmed": doc.Warn,
	"failed": doc.Bad, "worse": doc.Bad, "retracted": doc.Bad, "not reproduced": doc.Bad, "drop": doc.Bad,
	"running": doc.Info, "queued": doc.Info, "equivalent": doc.Info, "same": doc.Info,
}

var badgeMeanings = map[string]string{
	"valid":        "It passed every check, and may be quoted.",
	"diagnostic":   "It finished, but a check failed or could not be made. It is compared, and must not be quoted.",
	"inconclusive": "The interval allows both a gain and a loss.",
	"equivalent":   "The whole interval lies within the margin.",
}

// Badge sets a status, a state, a verdict or a gate's result in its tone.
func Badge[Word ~string](word Word) doc.Text {
	if word == "" {
		return nil
	}
	text := string(word)
	return doc.Text{{Text: text, Style: doc.Badge, Tone: BadgeTones[text], Hint: badgeMeanings[text]}}
}

// Tag is a few words in a chip.
func Tag(tone doc.Tone, text string) doc.Text {
	if text == "" {
		return nil
	}
	return doc.Text{{Text: text, Style: doc.Chip, Tone: tone}}
}

// OriginTag marks what was measured elsewhere, so that it is not taken for the user's own.
func OriginTag(origin *record.Origin) doc.Text {
	if origin == nil {
		return nil
	}
	return Tag(doc.Info, "imported from "+origin.File)
}

// armLabel names an arm beside its colour. The index is its place in the plan.
func armLabel(index int, name string) doc.Text {
	return append(graphic(chart.SwatchCell(chart.ArmColor(index))), doc.Words(name)...)
}

// RunMarks shows a run's status, and what the user has said of it.
func RunMarks(r analysis.Summary) doc.Text {
	marks := []doc.Text{Badge(r.Status)}
	if r.Curation.Retracted != "" {
		marks = append(marks, Badge("retracted"))
	}
	if r.Curation.Negative != "" {
		marks = append(marks, Tag("", "closed: negative"))
	}
	if r.FailedRequests > 0 {
		marks = append(marks, Tag(doc.Bad, format.Count(r.FailedRequests, "request")+" failed"))
	}
	marks = append(marks, OriginTag(r.Origin))
	for _, tag := range r.Curation.Tags {
		marks = append(marks, Tag(doc.Info, tag))
	}
	return doc.Join(" ", marks...)
}

// Glossary explains our words, where a page uses them.
func Glossary() doc.Facts {
	return facts(
		"Arm", "One configuration under test. The first is the control, which the others are set against.",
		"Launch", "One start of the engine for one arm, and the requests sent to it. Also called a run.",
		"Wave", "One round, in which every arm is launched once.",
		"Lane", "The kind of work that a number is for, such as short chats or long context.",
		"Held out", "Prompts that never pick a winner, and only check one.",
		"Diagnostic", badgeMeanings["diagnostic"])
}
