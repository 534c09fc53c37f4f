package reproduce

import (
	"cmp"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/recipe"
	"assay/internal/doc"
	"assay/internal/format"
)

func sentence(text string) doc.Paragraph { return doc.Paragraph{Text: doc.Said(text)} }

func differenceTable(differences []Difference) doc.Table {
	table := doc.NewTable("Differs in", "Claimed", "Here")
	for _, d := range differences {
		table.Add(doc.Words(d.Field), doc.Words(d.Claimed), doc.Words(d.Here))
	}
	return table
}

// StartSlot is where a page puts the button that runs a proposal.
const StartSlot doc.Slot = "start"

// Document shows how this machine differs from the claim's, and what would run.
func (p *Proposal) Document() doc.Document {
	differences := []doc.Block{differenceTable(p.Differences)}
	if len(p.Differences) == 0 {
		differences = []doc.Block{sentence("No difference from the claim's machine, engine or model was found.")}
	}
	changes := lo.Map(p.Changes, func(change string, _ int) doc.Paragraph { return sentence(change) })
	commands := []doc.Block{doc.Notice{Tone: doc.Warn, Blocks: []doc.Block{sentence(
		"Someone else wrote this recipe. This would run as you, with your environment and your files, for " +
			recipe.Waves(p.Plan) + ". Read it first.")}}}
	for _, launch := range p.Launches {
		commands = append(commands, doc.Titled(launch.Arm, "", doc.Verbatim(strings.Join(launch.Lines(), "\n"))))
	}
	return doc.Document{Title: p.Plan.Name, ID: p.Claimed, Blocks: []doc.Block{
		doc.Titled("How this machine differs", "", append(differences, doc.List(changes))...),
		doc.Titled("What would run", "Nothing has run yet.", append(commands, StartSlot)...),
	}}
}

// Document sets the claim beside what was measured. It takes the IDs of the two experiments.
func (b Beside) Document(claimedID, measuredID string) doc.Document {
	side := func(title, outcome, id string) doc.Section {
		return doc.Titled(title, "", doc.Paragraph{Text: doc.Words(outcome), Headline: true},
			doc.Actions{{Label: "Open it, with its limits", Link: "/experiments/" + id}})
	}
	blocks := []doc.Block{
		doc.Grid{
			side("Claimed", cmp.Or(b.Claimed, "Chosen runs, with no verdict."), claimedID),
			side("Measured here", b.Measured, measuredID),
		},
		b.changes(),
	}
	for _, arm := range b.Arms {
		blocks = append(blocks, arm.section())
	}
	return doc.Document{Title: "Claimed and measured", ID: measuredID, Blocks: blocks}
}

func (b Beside) changes() doc.Section {
	table := doc.NewTable("Arm", "Metric", "Work", "#Claimed", "#Measured", "Finding")
	for _, change := range b.Changes {
		there, here := change.Figures()
		table.Add(doc.Words(change.Claimed.Candidate), doc.Words(change.Claimed.Metric.Spec().Label),
			doc.Words(change.Work()),
			doc.Words(there), doc.Words(here), present.Badge(change.Finding))
	}
	return doc.Titled("Change against the control",
		"Two machines seldom share a rate, so this is what a reproduction has to show.", table)
}

func (a Arm) section() doc.Section {
	table := doc.NewTable("Metric", "Work", "#Claimed", "#Measured", "#Change", "#Interval", "Verdict")
	for _, row := range a.Rows {
		spec := row.Metric.Spec()
		table.Add(doc.Words(spec.Label+", "+spec.Unit), doc.Words(row.Work()),
			doc.Words(format.Number(row.Claimed)), doc.Words(format.Number(row.Measured)),
			doc.Words(format.Change(row.ChangePct)), doc.Words(row.Interval()), present.Badge(row.Verdict))
	}
	differences := lo.Map(a.Differences, func(d findings.Difference, _ int) Difference {
		return Difference{Field: d.Field, Claimed: d.Control, Here: d.Candidate}
	})
	return doc.Titled(a.Name, "", sentence(a.Withheld), table, differenceTable(differences), sentence(a.Outputs),
		present.LimitList(present.Special(a.Limits)))
}
