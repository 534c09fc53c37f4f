package store

import (
	"database/sql"

	"assay/backend/analysis"
	"assay/backend/analysis/series"
)

// standingFacet keeps each run's series.Standing in the cache. Nothing is filtered by it.
const standingFacet = "standing"

// Standings returns the standing of every run.
func (s *Store) Standings() (standings []series.Standing, err error) {
	if err := s.recoverAbandoned(); err != nil {
		return nil, err
	}
	err = each(s.db, func(rows *sql.Rows) error {
		var text, summary sql.RawBytes
		if err := rows.Scan(&text, &summary); err != nil {
			return err
		}
		if standing, ok := series.ParseStanding(string(text)); ok {
			standings = append(standings, standing)
			return nil
		}
		var run analysis.Summary // cached by a build that kept no standings
		err := decodeJSON(summary, &run)
		standings = append(standings, series.StandingOf(run))
		return err
	}, `SELECT f.value, iif(f.value IS NULL, (SELECT summary FROM summaries WHERE run = l.run), NULL)
		FROM listing l LEFT JOIN facets f ON f.run = l.run AND f.kind = ?`, standingFacet)
	return standings, s.explain(err)
}
