package store

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"slices"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/record"
	"assay/internal/fault"
)

// Run returns a run by its whole ID, with all its raw events.
func (s *Store) Run(id string) (record.Run, error) {
	stored, err := readRun(s.db, id)
	if err != nil {
		return record.Run{}, s.explain(err)
	}
	run := stored.Run
	run.Requests = slices.Collect(stored.requests())
	run.Telemetry = slices.Collect(stored.samples())
	return run, s.explain(stored.err)
}

// Stream returns a run without its raw events, a way to read those, and the bytes in which they are stored.
func (s *Store) Stream(id string) (run record.Run, events record.Events, size int64, err error) {
	stored, err := readRun(s.db, id)
	if err == nil {
		err = s.db.QueryRow(`
			SELECT coalesce(sum(octet_length(facts) + length(chunks)), 0) +
				(SELECT coalesce(sum(length(samples)), 0) FROM telemetry WHERE run = ?1)
			FROM requests WHERE run = ?1`, stored.n).Scan(&size)
	}
	if err != nil {
		return run, events, 0, s.explain(err)
	}
	events = stored.events()
	events.Err = func() error { return s.explain(stored.err) }
	return stored.Run, events, size, nil
}

// Listed returns a run's numbers as history lists them: from the cache, and without its requests.
func (s *Store) Listed(id string) (analysis.Summary, error) {
	found, err := s.cached(`SELECT summary FROM runs JOIN summaries ON run = n WHERE id = ? AND deleted IS NULL`, id)
	if err != nil || len(found) == 0 {
		return analysis.Summary{}, cmp.Or[error](err, notFound(id))
	}
	return found[0], nil
}

// Request returns one request of a run, and reads only those that it builds on.
func (s *Store) Request(runID string, seq int) (request record.Request, err error) {
	found, last := false, lastTurns{}
	err = each(s.db, func(rows *sql.Rows) (err error) {
		request, err = scanRequest(rows, last)
		found = request.Seq == seq
		return err
	}, `WITH wanted AS (SELECT run, requests.facts ->> '$.turn.conversation' AS conversation
			FROM runs JOIN requests ON run = n WHERE id = ?1 AND seq = ?2 AND deleted IS NULL)
		SELECT facts, chunks FROM wanted JOIN requests USING (run)
		WHERE seq BETWEEN iif(conversation IS NULL, ?2, 0) AND ?2 AND facts ->> '$.turn.conversation' IS conversation
		ORDER BY seq`, runID, seq)
	if err == nil && !found {
		err = &fault.Input{Problem: fmt.Sprintf("history has no request %d of a run %q", seq, runID), Fix: "the run's page lists its requests", NotFound: true}
	}
	return request, s.explain(err)
}

// Summary computes a run's numbers from its raw events.
func (s *Store) Summary(id string) (analysis.Summary, error) {
	stored, err := readRun(s.db, id)
	if err != nil {
		return analysis.Summary{}, s.explain(err)
	}
	summary := findings.SummarizeEvents(stored.Run, stored.events())
	return summary, s.explain(stored.err)
}

// Summaries is Summary for several runs.
func (s *Store) Summaries(ids []string) ([]analysis.Summary, error) {
	summaries := make([]analysis.Summary, len(ids))
	for i, id := range ids {
		var err error
		if summaries[i], err = s.Summary(id); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

// storedRun streams a run's events, so that a soak of any length fits in memory.
type storedRun struct {
	record.Run
	n     int64
	count int // of requests
	db    querier
	err   error // what cut a sequence short
}

func readRun(q querier, id string) (*storedRun, error) {
	stored := &storedRun{db: q}
	var facts, curation []byte
	var state, log string
	err := q.QueryRow(`SELECT n, (SELECT count(*) FROM requests WHERE run = n), state, facts, curation, log
		FROM runs WHERE id = ? AND deleted IS NULL`, id).
		Scan(&stored.n, &stored.count, &state, &facts, &curation, &log)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, notFound(id)
	}
	if err != nil {
		return nil, err
	}
	err = errors.Join(decodeJSON(facts, &stored.Run), decodeJSON(curation, &stored.Curation))
	stored.State, stored.Log = record.State(state), log
	return stored, err
}

var errEnough = errors.New("the reader of a sequence stopped")

func (r *storedRun) scan(query string, visit func(*sql.Rows) error) {
	if err := each(r.db, visit, query, r.n); err != nil && !errors.Is(err, errEnough) {
		r.err = err
	}
}

func (r *storedRun) events() record.Events {
	return record.Events{Requests: r.requests(), Samples: r.samples(), Count: r.count, Err: func() error { return r.err }}
}

func (r *storedRun) requests() iter.Seq[record.Request] {
	return func(yield func(record.Request) bool) {
		last := lastTurns{}
		r.scan(`SELECT facts, chunks FROM requests WHERE run = ? ORDER BY seq`, func(rows *sql.Rows) error {
			request, err := scanRequest(rows, last)
			if err == nil && !yield(request) {
				return errEnough
			}
			return err
		})
	}
}

func scanRequest(rows *sql.Rows, last lastTurns) (request record.Request, err error) {
	var facts, chunks sql.RawBytes
	if err := rows.Scan(&facts, &chunks); err != nil {
		return request, err
	}
	var stored storedRequest
	if err := decodeJSON(facts, &stored); err != nil {
		return request, err
	}
	request = last.unpack(stored)
	request.Chunks, err = decodeChunks(chunks)
	return request, err
}

func (r *storedRun) samples() iter.Seq[record.Sample] {
	return func(yield func(record.Sample) bool) {
		r.scan(`SELECT samples FROM telemetry WHERE run = ? ORDER BY n`, func(rows *sql.Rows) error {
			var packed sql.RawBytes
			if err := rows.Scan(&packed); err != nil {
				return err
			}
			samples, err := decodeSamples(packed)
			for _, sample := range samples {
				if !yield(sample) {
					return errEnough
				}
			}
			return err
		})
	}
}
