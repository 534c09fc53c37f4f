package tune

import (
	"fmt"
	"strings"

	"assay/backend/present"
	"assay/internal/doc"
	"assay/internal/format"
)

func row(cells ...doc.Text) doc.Row { return doc.Row{Cells: cells} }

func code(text string) doc.Text { return doc.Text{{Text: text, Style: doc.Code}} }

// Section is the plan of a search.
func (s Space) Section() present.Section {
	about := []string{
		fmt.Sprintf("It tunes %s, with a context of %d tokens.", s.Purpose.Spec().Aim, s.ContextTokens),
		fmt.Sprintf("Of %s, it launches a few near the best so far, and takes at most %d launches in all.",
			format.Count(s.Combinations(), "combination"), s.MostLaunches()),
		"The winner must hold the full context, and beat the engine's defaults on fresh launches.", s.Fit,
	}
	section := present.Section{Title: "The plan", About: strings.Join(append(about, s.Notes...), " ")}
	section.Table.Columns = []doc.Column{{Title: "Setting"}, {Title: "Values"}}
	for _, setting := range s.Settings {
		section.Table.Rows = append(section.Table.Rows, row(doc.Words(setting.Name), code(setting.Choices())))
	}
	return section
}

// Mattered is what the search saw of each value. It has no rows for a recipe's tuning.
func (r Report) Mattered() present.Section {
	section := present.Section{
		Title: "Which settings mattered",
		About: "Each value's speed against its default. These are estimates from the search, and were not confirmed one by one.",
		Table: doc.Table{Columns: []doc.Column{{Title: "Setting"}, {Title: "Value"}, {Title: "Speed"}}},
	}
	for _, effect := range r.Effects {
		size := doc.Words(effect.Size())
		if effect.LowPct > 0 {
			size[0].Style = doc.Gain
		} else if effect.HighPct < 0 {
			size[0].Style = doc.Loss
		}
		section.Table.Rows = append(section.Table.Rows, row(doc.Words(effect.Setting), code(effect.Value), size))
	}
	for _, stage := range r.Stages {
		for _, arm := range stage.OutOfMemory {
			section.Table.Rows = append(section.Table.Rows, row(doc.Words(stage.Name), code(arm), doc.Words("out of memory")))
		}
		for _, arm := range stage.Broken {
			if r.Space != nil {
				section.Table.Rows = append(section.Table.Rows, row(doc.Words(stage.Name), code(arm), doc.Words("failed")))
			}
		}
	}
	return section
}

// Way is one of the texts of a Serve, with what it is.
type Way struct{ Title, Text string }

// Ways lists the texts that there are.
func (s Serve) Ways() []Way {
	ways := []Way{{"Command", s.Command}, {"llama-swap", s.LlamaSwap}}
	if s.Preset != "" {
		ways = append(ways, Way{"llama-server router preset", s.Preset})
	}
	return ways
}

// Served says what a report's Serve runs.
func (r Report) Served() string {
	if r.Confirmed {
		return r.Winner + ", with the engine's caches on."
	}
	return "The engine's defaults, with its caches on."
}
