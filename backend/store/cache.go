package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/record"
)

// runsPerRefresh keeps a rebuild from locking other processes out for long.
const runsPerRefresh = 100

// refreshCache computes again every summary that other formulas made, or that is missing.
func (s *Store) refreshCache() error {
	stale, err := column[string](s.db, `
		SELECT id FROM summaries JOIN runs ON runs.n = run WHERE formulas < ?1 OR formulas > ?1
		UNION ALL
		SELECT id FROM (SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM summaries)) CROSS JOIN runs WHERE deleted IS NULL`, analysis.Version)
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(stale, runsPerRefresh) {
		if err := s.write(func(tx *sql.Tx) error { return cacheSummaries(tx, ids...) }); err != nil {
			return err
		}
	}
	return nil
}

func cacheSummaries(tx *sql.Tx, runIDs ...string) error {
	for _, id := range runIDs {
		if _, err := cacheSummary(tx, id); err != nil {
			return err
		}
	}
	return nil
}

func cacheSummary(tx *sql.Tx, id string) (analysis.Summary, error) {
	stored, err := readRun(tx, id)
	if err != nil {
		return analysis.Summary{}, err
	}
	heldOut := map[string]bool{}
	requests := func(yield func(record.Request) bool) {
		for request := range stored.requests() {
			switch {
			case !request.Prompt.HeldOut:
			case request.Turn != nil:
				heldOut[record.ConversationKey(stored.Identity.Suite, request.Turn.Conversation)] = true
			default:
				heldOut[request.PromptSHA256] = true
			}
			if !yield(request) {
				return
			}
		}
	}
	events := stored.events()
	events.Requests = requests
	summary := findings.SummarizeEvents(stored.Run, events)
	if stored.err != nil {
		return summary, stored.err
	}
	if err := noteConsulted(tx, stored.Run, heldOut); err != nil {
		return summary, err
	}
	summary.Requests, summary.Canaries = nil, nil
	return summary, writeSummary(tx, stored, summary)
}

func writeSummary(tx *sql.Tx, run *storedRun, summary analysis.Summary) error {
	text, err := encodeJSON(summary)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`DELETE FROM summaries WHERE run = ?`, run.n); err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO summaries VALUES (?, ?, ?)`, run.n, analysis.Version, text); err != nil {
		return err
	}
	questions, err := column[string](tx, `SELECT coalesce(facts ->> '$.plan.question', '') FROM experiments WHERE id = ?`, run.Experiment)
	if err != nil {
		return err
	}
	started, facets := run.Started.UnixMicro(), facetsOf(run.Run, summary.Status)
	_, err = tx.Exec(`INSERT INTO listing VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		run.n, started, strings.ToLower(run.Name), strings.ToLower(run.Arm), strings.ToLower(run.Identity.Model.Name), summary.Status, peers(summary),
		summary.Metrics[analysis.Decode].Value, summary.Metrics[analysis.TTFT].Value, summary.Metrics[analysis.Prefill].Value,
		searchWords(run.Run, facets, lo.FirstOrEmpty(questions)))
	if err != nil {
		return err
	}
	for _, facet := range append(facets, facet{standingFacet, series.StandingOf(summary).String()}) {
		if _, err := tx.Exec(`INSERT OR IGNORE INTO facets VALUES (?, ?, ?, ?)`, facet.kind, facet.value, started, run.n); err != nil {
			return err
		}
	}
	return nil
}

// facet is one value by which a run can be filtered.
type facet struct{ kind, value string }

func facetsOf(run record.Run, status analysis.Status) []facet {
	facets := []facet{
		{"experiment", run.Experiment},
		{"setup", run.Setup},
		{"process", run.Identity.Engine.Process},
		{"model", run.Identity.Model.Name},
		{"engine", string(run.Identity.Engine.Kind)},
		{"lane", string(run.Workload.Lane)},
		{"status", string(status)},
	}
	for _, device := range run.Identity.Devices {
		facets = append(facets, facet{"device", device.Name}, facet{"device-id", device.ID})
	}
	if run.Curation.Retracted != "" {
		facets = append(facets, facet{"status", "retracted"})
	}
	if run.Curation.Negative != "" {
		facets = append(facets, facet{"status", "closed"})
	}
	for _, tag := range run.Curation.Tags {
		facets = append(facets, facet{"tag", tag})
	}
	return present(facets)
}

func present(facets []facet) []facet {
	return lo.Filter(facets, func(f facet, _ int) bool { return f.value != "" })
}

func searchWords(run record.Run, facets []facet, question string) string {
	identity := run.Identity
	words := []string{run.ID, run.Name, run.Arm, run.Curation.Note, run.Curation.Negative, run.Curation.Retracted,
		identity.Model.Quantization, identity.Suite.Name, identity.Notes, strings.Join(identity.Engine.Args, " "),
		question, identity.Engine.Version, identity.Engine.Backend, lo.Substring(identity.Engine.Binary.SHA256, 0, 7)}
	for _, settings := range []map[string]string{identity.Pins, identity.Engine.Env} {
		for name, value := range settings {
			words = append(words, name+"="+value)
		}
	}
	for name, value := range identity.Engine.Options {
		words = append(words, fmt.Sprint(name, "=", value))
	}
	for _, facet := range facets {
		if facet.kind != "setup" && facet.kind != "process" {
			words = append(words, facet.value)
		}
	}
	if run.Origin != nil {
		words = append(words, run.Origin.Kind, run.Origin.File)
	}
	return strings.ToLower(strings.Join(words, "\n"))
}

// peers keeps a sort by a number from ranking unlike things.
func peers(run analysis.Summary) string {
	p, tool := findings.PeersOf(run, findings.BySort), "assay"
	if p.Tool != "" {
		tool = "/" + p.Tool // sorts below
	}
	return strings.Join([]string{tool, string(p.Lane), p.Model, p.Suite, p.Setting}, " ")
}

func modelKey(model record.Model) string { return cmp.Or(model.SHA256, model.Name) }
