package present

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/internal/doc"
	"assay/internal/format"
)

// Bisection lays out the first bad version, the steps to it, and a report of the fault.
func Bisection(b series.Bisection) doc.Document {
	steps := tabulate(
		b.Steps,
		textColumn("Version", func(s series.Step) doc.Text { return code(versionOf(b, s.Version).Name) }),
		textColumn("Is", func(s series.Step) doc.Text { return bad(s.Finding == series.Bad, string(s.Finding)) }),
		textColumn("Against "+b.Versions[0].Name, func(s series.Step) doc.Text { return clipped(s.Why, 80) }),
		detail(
			textColumn("Experiments", func(s series.Step) doc.Text { return said(strings.Join(s.Experiments, " ")) }),
		),
	)
	blocks := []doc.Block{card(headline(BisectionSentence(b)), pairFacts(b.Outcome)), doc.Titled("Steps", "", steps)}
	if report := BugReport(b); report != "" {
		blocks = append(blocks, doc.Snippet{Title: "A bug report to paste", Text: report, Anchor: "bug-report"})
	}
	return doc.Document{Title: "Bisection", Blocks: blocks}
}

func versionOf(b series.Bisection, id string) series.Version {
	found, _ := lo.Find(b.Versions, func(v series.Version) bool { return v.ID == id })
	return found
}

func versionLabel(v series.Version) string {
	if v.Subject == "" {
		return v.Name
	}
	return fmt.Sprintf("%s (%s)", v.Name, v.Subject)
}

// BisectionSentence gives the result in a line or two.
func BisectionSentence(b series.Bisection) string {
	if b.FirstBad == nil {
		return "The two ends show no loss or fault to look for. " + b.Decision.Sentence
	}
	first, last := versionLabel(versionOf(b, *b.FirstBad)), versionOf(b, b.LastGood).Name
	if !b.Confirmed {
		return fmt.Sprintf("The search ended at %s, but fresh launches against %s do not confirm it. "+
			"The loss may be spread over several versions. %s", first, last, b.Decision.Sentence)
	}
	text := fmt.Sprintf("The first bad version is %s. The last good one is %s.", first, last)
	if len(b.Untested) > 0 {
		names := lo.Map(b.Untested, func(id string, _ int) string { return versionOf(b, id).Name })
		text = fmt.Sprintf(
			"The first bad version is %s, or one just before it that could not be tested: %s. The last good one is %s.",
			first,
			few(names),
			last,
		)
	}
	return text
}

// BugReport tells a confirmed fault in Markdown, with no path or name of this machine.
// It is empty for any other result.
func BugReport(b series.Bisection) string {
	if !b.Confirmed || len(b.Runs) == 0 {
		return ""
	}
	first, identity := versionOf(b, *b.FirstBad), b.Runs[0].Identity // the first launch is of the good one
	fault := lo.If(b.Decision.Has(findings.ReasonFailures), "Fails").
		ElseIf(b.Decision.Has(findings.ReasonGateFailed), "Wrong output").
		ElseIf(b.Decision.Action == findings.Drop, "Slower").Else("Different output")
	details := append(pairFacts(b.Outcome), facts(
		"First bad", *b.FirstBad, "Last good", b.LastGood, "Not tested", strings.Join(b.Untested, ", "),
		"Model", dotted(modelName(identity.Model), lo.Substring(identity.Model.SHA256, 0, 12)),
		"Flags", portableFlags(identity.Engine.Args),
		"Work", Facts(b.Runs...),
		"Machine", dotted(identity.Host.CPU, identity.Host.OS, identity.Host.Kernel, identity.Engine.Backend),
	)...)
	lines := []string{fmt.Sprintf("### %s since %s", fault, versionLabel(first)), "", b.Decision.Reasons[0].Text, ""}
	for _, fact := range details {
		lines = append(lines, "- "+fact.Label.String()+": "+format.Line(fact.Text.String()))
	}
	method := "Found by `assay bisect`, and confirmed on fresh launches of the two builds in turns. Intervals are 95% or more."
	return strings.Join(append(lines, "", method), "\n")
}

// portableFlags gives a file by its name alone.
func portableFlags(args []string) string {
	return format.Command(
		lo.Map(args, func(arg string, _ int) string { return arg[strings.LastIndexByte(arg, '/')+1:] })...)
}
