package present

import (
	"fmt"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/internal/doc"
)

// Failed is the launches of one arm that went wrong in one way.
type Failed struct {
	analysis.Failure
	Runs []analysis.Summary
}

// Failures gives each distinct failure once.
func Failures(runs []analysis.Summary) []Failed {
	failed := lo.Filter(runs, func(r run, _ int) bool { return r.Error != nil })
	alike := lo.PartitionBy(failed, func(r run) [3]string {
		failure := analysis.Diagnose(*r.Error)
		return [3]string{r.Arm, failure.What, failure.Cause}
	})
	return lo.Map(alike, func(runs []run, _ int) Failed { return Failed{analysis.Diagnose(*runs[0].Error), runs} })
}

// blocks adds the end of the log only where the cause is unknown.
func (f Failed) blocks() []doc.Block {
	first := f.Runs[0]
	title := fmt.Sprintf("%s (%s) failed:", first.ID, first.Arm)
	if len(f.Runs) > 1 {
		title = fmt.Sprintf("%s (%s) and %d more failed:", first.ID, first.Arm, len(f.Runs)-1)
	}
	text := f.String()
	if _, log, hasLog := strings.Cut(*first.Error, "\n"); hasLog && f.Cause == "" {
		text += "\n" + log
	} else if hasLog {
		text += "\nIts whole log: assay show " + first.ID + " --log"
	}
	return []doc.Block{doc.Heading{Text: title}, doc.Verbatim(text)}
}

// failures gives each distinct error and warning once.
func failures(runs []run) []doc.Block {
	var blocks []doc.Block
	for _, failed := range Failures(runs) {
		blocks = append(blocks, failed.blocks()...)
	}
	for _, warning := range lo.Uniq(lo.FlatMap(runs, func(r run, _ int) []string { return r.Warnings })) {
		blocks = append(blocks, paragraph(doc.Text{{Text: "Warning:", Style: doc.Chip}}, doc.Words(" "+warning)))
	}
	return blocks
}
