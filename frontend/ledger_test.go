package frontend

import (
	"testing"

	"assay/backend/record"
	"assay/internal/testkit/staged"
)

func TestTheLedgerShowsARecordBesideItsRepeats(t *testing.T) {
	app := startApp(t)
	app.get("/ledger").expect(t, 200, "No records yet")
	app.stage(staged.Lookup())
	app.stage(staged.Script{Name: "Repeated prompts", Waves: 1, Arms: []staged.Arm{{Name: "history", Rates: [3]float64{280, 280, 280}}},
		Change: func(run *record.Run) { run.Curation.Retracted = "it had seen <the prompts>" }})

	b := app.browse("/ledger")
	b.waitText(".ledger-record .stat:first-child", "66.")
	b.waitText(".ledger-record .stat:last-child", "over 6 runs")
	b.waitText(".ledger-runs", "Supporting runs (5)")
	b.waitText(".ledger-runs", "Superseded")
	b.waitText(".ledger-runs", "Controls (6)")
	b.waitText(".ledger-runs[open]", "it had seen <the prompts>")
	b.waitFor("[data-figure=record] svg.chart")
	b.resize(1024, 768)
	b.audit("ledger")

	app.get("/ledger?q=SMALL.gguf+cpu&page=99").expect(t, 200, "Median of its repeats")
	app.get("/ledger?q=nothing").expect(t, 200, "Nothing matches")
}
