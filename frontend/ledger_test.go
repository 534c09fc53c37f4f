package frontend

import (
	"testing"

	"assay/backend/record"
	"assay/internal/testkit/staged"
)

func TestTheLedgerShowsARecordBesideItsRepeats(t *testing.T) {
	app := startApp(t)
	app.get("/ledger").expect(t, 200, "No records yet")
	script := staged.Lookup()
	script.Arms[1].Rates = [3]float64{66, 66, 66} // an arm that loses on held-out work sets no record
	app.stage(script)
	app.stage(staged.Script{Name: "Repeated prompts", Waves: 1, Arms: []staged.Arm{{Name: "history", Rates: [3]float64{280, 280, 280}}},
		Change: func(run *record.Run) { run.Curation.Retracted = "it had seen <the prompts>" }})

	b := app.browse("/ledger")
	b.waitText(".stats .stat:first-child", "66.")
	b.waitText(".stats .stat:last-child", "over 6 runs")
	b.waitText(".folded", "Supporting runs (5)")
	b.waitText(".folded", "Superseded")
	b.waitText(".folded", "Controls (6)")
	b.waitText("section.part", "it had seen <the prompts>")
	b.waitFor("[data-figure=record] svg.chart")
	b.resize(1024, 768)
	b.audit("ledger")

	app.get("/ledger?q=SMALL.gguf+cpu&page=99").expect(t, 200, "Median of its repeats")
	app.get("/ledger?q=nothing").expect(t, 200, "Nothing matches")
}
