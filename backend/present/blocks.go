package present

import (
	"slices"
	"time"

	"assay/internal/doc"
	"assay/internal/format"
)

func paragraph(texts ...doc.Text) doc.Paragraph { return doc.Paragraph{Text: slices.Concat(texts...)} }

func headline(sentence string) doc.Paragraph {
	return doc.Paragraph{Text: doc.Words(sentence), Headline: true}
}

func card(blocks ...doc.Block) doc.Section { return doc.Section{Blocks: blocks} }

func folded(summary string, blocks ...doc.Block) doc.Folded {
	return doc.Folded{Summary: summary, Blocks: blocks}
}

func notice(tone doc.Tone, texts ...doc.Text) doc.Notice {
	return doc.Notice{Tone: tone, Blocks: []doc.Block{paragraph(texts...)}}
}

// figureStat is a large figure. One that is unknown has no unit.
func figureStat(label string, value *float64, unit, note string) doc.Stat {
	if value == nil {
		unit = ""
	}
	return doc.Stat{Label: label, Value: doc.Words(format.Number(value)), Unit: unit, Note: note}
}

// facts takes labels and texts in turn, and leaves out those without a text.
func facts(pairs ...string) doc.Facts {
	var list doc.Facts
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			list = append(list, doc.Fact{Label: muted(pair[0]), Text: doc.Words(pair[1])})
		}
	}
	return list
}

func linked(text, link string) doc.Text { return doc.Text{{Text: text, Link: link}} }

func aside(text string) doc.Text { return doc.Styled(doc.Aside, text) }

const minute = "2006-01-02 15:04"

func when(moment time.Time) string {
	if moment.IsZero() {
		return "undated"
	}
	return moment.Local().Format(minute)
}

func graphic(svg string) doc.Text { return doc.Styled(doc.Graphic, svg) }
