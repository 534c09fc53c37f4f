package store

import (
	"database/sql"

	"assay/backend/analysis"
)

// standingFacet keeps each run's analysis.Standing in the cache. Nothing is filtered by it.
const standingFacet = "standing"

// Ledger derives the records from all of history.
func (s *Store) Ledger() ([]analysis.LedgerEntry, error) {
	return s.LedgerRefusing(func(_, _ string) string { return "" })
}

// LedgerRefusing is Ledger without the records of the arms for which refusal gives a reason.
// It reads the summaries of those runs alone that the ledger names.
func (s *Store) LedgerRefusing(refusal func(experiment, arm string) string) ([]analysis.LedgerEntry, error) {
	standings, err := s.standings()
	if err != nil {
		return nil, s.explain(err)
	}
	return analysis.LedgerFrom(standings, refusal, s.Listed)
}

func (s *Store) standings() (standings []analysis.Standing, err error) {
	if err := s.recoverAbandoned(); err != nil {
		return nil, err
	}
	err = each(s.db, func(rows *sql.Rows) error {
		var text, summary sql.RawBytes
		if err := rows.Scan(&text, &summary); err != nil {
			return err
		}
		if standing, ok := analysis.ParseStanding(string(text)); ok {
			standings = append(standings, standing)
			return nil
		}
		var run analysis.Summary // cached by a build that kept no standings
		err := decodeJSON(summary, &run)
		standings = append(standings, analysis.StandingOf(run))
		return err
	}, `SELECT f.value, iif(f.value IS NULL, (SELECT summary FROM summaries WHERE run = l.run), NULL)
		FROM listing l LEFT JOIN facets f ON f.run = l.run AND f.kind = ?`, standingFacet)
	return standings, err
}
