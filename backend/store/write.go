package store

import (
	"database/sql"
	"slices"

	"assay/backend/analysis"
	"assay/backend/record"
)

// samplesPerRow bounds what reading telemetry holds in memory at once.
const samplesPerRow = 2000

// Begin stores a new run and gives it its ID.
func (s *Store) Begin(run *record.Run) error {
	run.ID = newID("r-")
	return s.write(func(tx *sql.Tx) error { return insertRun(tx, *run) })
}

// Append adds finished requests and telemetry to a run.
func (s *Store) Append(runID string, requests []record.Request, samples []record.Sample) error {
	// The run's last turns are kept only while all that they build on is known to be stored.
	kept, _ := s.lastTurns.LoadAndDelete(runID)
	last, known := kept.(lastTurns)
	if !known {
		last = lastTurns{}
	}
	err := s.write(func(tx *sql.Tx) error {
		var n int64
		if err := tx.QueryRow(`SELECT n FROM runs WHERE id = ?`, runID).Scan(&n); err != nil {
			return err
		}
		return appendEvents(tx, n, last, requests, samples)
	})
	if err == nil && len(last) > 0 {
		s.lastTurns.Store(runID, last)
	}
	return err
}

// Update replaces a run's state, log and other facts, and returns its numbers
// as history lists them. Its requests, telemetry and curation stay.
func (s *Store) Update(run record.Run) (summary analysis.Summary, err error) {
	if run.State != record.Running {
		s.lastTurns.Delete(run.ID)
	}
	facts, err := runFacts(run)
	if err != nil {
		return summary, err
	}
	err = s.write(func(tx *sql.Tx) (err error) {
		if _, err := tx.Exec(`UPDATE runs SET state = ?, facts = ?, log = ? WHERE id = ?`, run.State, facts, run.Log, run.ID); err != nil {
			return err
		}
		summary, err = cacheSummary(tx, run.ID)
		return err
	})
	return summary, err
}

func insertRun(tx *sql.Tx, run record.Run) error {
	facts, err := runFacts(run)
	if err != nil {
		return err
	}
	curation, err := encodeJSON(run.Curation)
	if err != nil {
		return err
	}
	var n int64
	err = tx.QueryRow(`INSERT INTO runs (id, experiment, arm, state, curation, facts, log) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING n`,
		run.ID, run.Experiment, run.Arm, run.State, curation, facts, run.Log).Scan(&n)
	if err != nil {
		return err
	}
	if err := appendEvents(tx, n, lastTurns{}, run.Requests, run.Telemetry); err != nil {
		return err
	}
	return cacheSummaries(tx, run.ID)
}

// runFacts is a run without the parts that are stored apart.
func runFacts(run record.Run) (string, error) {
	run.Requests, run.Telemetry, run.Log, run.Curation = nil, nil, "", record.Curation{}
	return encodeJSON(run)
}

func appendEvents(tx *sql.Tx, run int64, last lastTurns, requests []record.Request, samples []record.Sample) error {
	for _, request := range requests {
		chunks := encodeChunks(request.Chunks)
		request.Chunks = nil
		facts, err := encodeJSON(last.pack(request))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO requests (run, seq, facts, chunks) VALUES (?, ?, ?, ?)`, run, request.Seq, facts, chunks); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(samples, samplesPerRow) {
		packed, err := encodeSamples(batch)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO telemetry (run, samples) VALUES (?, ?)`, run, packed); err != nil {
			return err
		}
	}
	return nil
}
