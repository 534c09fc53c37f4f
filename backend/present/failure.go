package present

import (
	"net/url"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/internal/doc"
	"assay/internal/format"
)

// failures gives each distinct error and warning once.
func failures(runs []run) []doc.Block {
	const most = 8
	failed := lo.Filter(runs, func(r run, _ int) bool { return r.Error != nil })
	kinds := lo.PartitionBy(failed, func(r run) [3]string {
		failure := analysis.Diagnose(*r.Error)
		return [3]string{r.Arm, failure.What, failure.Cause}
	})
	var blocks []doc.Block
	for _, alike := range lo.Slice(kinds, 0, most) {
		blocks = append(blocks, failureNotice(alike))
	}
	if more := len(kinds) - most; more > 0 {
		blocks = append(blocks, notice(doc.Bad, words("And %s.", format.Count(more, "more failure"))))
	}
	for _, warning := range lo.Uniq(lo.FlatMap(runs, func(r run, _ int) []string { return r.Warnings })) {
		blocks = append(blocks, notice(doc.Warn, bold("Warning:"), doc.Words(" "+warning)))
	}
	return blocks
}

// failureNotice says why launches of one arm failed, and what to do.
// It adds the end of the log only where the cause is unknown.
func failureNotice(alike []run) doc.Notice {
	first := alike[0]
	failure := analysis.Diagnose(*first.Error)
	title := first.Arm + " failed:"
	if len(alike) > 1 {
		title = first.Arm + " failed in " + format.Count(len(alike), "launch") + ":"
	}
	blocks := append([]doc.Block{paragraph(bold(title), doc.Words(" "+failure.What))}, advice(failure)...)
	_, log, hasLog := strings.Cut(*first.Error, "\n")
	if failure.Cause == "" {
		blocks = append(blocks, doc.Verbatim(log))
	}
	if hasLog {
		blocks = append(blocks, doc.Actions{{
			Label: "Its whole log", Link: "/runs/" + url.PathEscape(first.ID) + "#log",
			Command: "assay show " + first.ID + " --log",
		}})
	}
	return doc.Notice{Tone: doc.Bad, Blocks: blocks}
}

func advice(failure analysis.Failure) []doc.Block {
	var blocks []doc.Block
	if failure.Said != "" {
		blocks = append(blocks, paragraph(doc.Words("It said: "), code(failure.Said)))
	}
	if failure.Fix != "" {
		blocks = append(blocks, paragraph(doc.Words("Fix: "+failure.Fix)))
	}
	return blocks
}

// FirstFailure is why the first arm that failed did, for a list.
func FirstFailure(o findings.Outcome) []doc.Block {
	arm, found := lo.Find(o.Arms, func(arm findings.ArmOutcome) bool { return arm.Failure != nil })
	if !found {
		return nil
	}
	if arm.Failure.Said != "" && len(o.Arms) == 1 {
		return advice(*arm.Failure)
	}
	return append([]doc.Block{paragraph(bad(true, arm.Name+": "+arm.Failure.What))}, advice(*arm.Failure)...)
}
