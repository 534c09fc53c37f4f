package present

import (
	"fmt"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/chart"
)

// Notes turns limits into the notes of a figure.
func Notes(limits []analysis.Limit) []chart.Note {
	return lo.Map(limits, func(l analysis.Limit, _ int) chart.Note { return note(l.Code, l.Text) })
}

func note(code, text string) chart.Note {
	return chart.Note{Code: code, Label: LimitLabel(code), Text: text, Routine: Routine(code)}
}

// armNotes gives each limit once. One that does not hold alike for all arms names its arm.
func armNotes(arms []Arm) []chart.Note {
	var codes []string
	for _, arm := range arms {
		codes = append(codes, lo.Map(arm.Limits, func(l analysis.Limit, _ int) string { return l.Code })...)
	}
	var notes []chart.Note
	for _, code := range lo.Uniq(codes) {
		notes = append(notes, notesOfCode(arms, code)...)
	}
	return notes
}

func notesOfCode(arms []Arm, code string) []chart.Note {
	var texts []string
	holders := map[string][]string{}
	for _, arm := range arms {
		for _, limit := range arm.Limits {
			if limit.Code == code {
				texts = append(texts, limit.Text)
				holders[limit.Text] = append(holders[limit.Text], arm.Name)
			}
		}
	}
	texts = lo.Uniq(texts)
	var notes []chart.Note
	for _, text := range lo.Slice(texts, 0, mostArms) {
		switch names := holders[text]; {
		case len(names) >= len(arms):
		case len(names) == 1:
			text = names[0] + ": " + text
		default:
			text = fmt.Sprintf("%s and %d more: %s", names[0], len(names)-1, text)
		}
		notes = append(notes, note(code, text))
	}
	if more := len(texts) - mostArms; more > 0 {
		notes = append(notes, note(code, fmt.Sprintf("Other arms have this limit too, with %d other sets of figures.", more)))
	}
	return notes
}
