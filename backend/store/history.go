package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"assay/backend/analysis"
	"assay/internal/fault"
)

// Query selects and orders runs. Its zero value is all of them, the newest first.
type Query struct {
	Search string // words that must all occur, in any letter case

	// These match exactly. Device is a name or an id. Status may also be retracted or closed.
	Model, Device, Engine, Lane, Status, Tag, Experiment, Setup string

	Since, Until time.Time // Until is excluded

	// Sort is started, name, arm, model, status, decode_tok_s, ttft_ms or prefill_tok_s.
	// A sort by a number orders runs within each lane, suite, model file and load.
	Sort          string
	Ascending     bool
	Offset, Limit int // a Limit of 0 is none
}

// Page is a stretch of history. Its summaries have no requests.
type Page struct {
	Runs []analysis.Summary
	More bool
}

var sortColumns = map[string][]string{
	"started":                nil,
	"name":                   {"l.name"},
	"arm":                    {"l.arm"},
	"model":                  {"l.model"},
	"status":                 {"l.status"},
	string(analysis.Decode):  {"l.peers", "l.decode"},
	string(analysis.TTFT):    {"l.peers", "l.ttft"},
	string(analysis.Prefill): {"l.peers", "l.prefill"},
}

// History lists runs from the cache.
func (s *Store) History(query Query) (Page, error) {
	statement, args, err := s.listing(query, `(SELECT summary FROM summaries WHERE run = l.run)`)
	if err != nil {
		return Page{}, err
	}
	runs, err := s.cached(statement, args...)
	if query.Limit > 0 && len(runs) > query.Limit {
		return Page{Runs: runs[:query.Limit], More: true}, err
	}
	return Page{Runs: runs}, err
}

// Matching lists the IDs of the runs that History would.
func (s *Store) Matching(query Query) ([]string, error) {
	statement, args, err := s.listing(query, `(SELECT id FROM runs WHERE n = l.run)`)
	if err != nil {
		return nil, err
	}
	ids, err := column[string](s.db, statement, args...)
	if query.Limit > 0 && len(ids) > query.Limit {
		ids = ids[:query.Limit]
	}
	return ids, s.explain(err)
}

// listing is the statement that selects one expression for each run of a query.
func (s *Store) listing(query Query, selected string) (statement string, args []any, err error) {
	if err := s.recoverAbandoned(); err != nil {
		return "", nil, s.explain(err)
	}
	filters, err := s.filters(query)
	if err != nil {
		return "", nil, s.explain(err)
	}
	return query.statement(filters, selected)
}

// filters lists a query's facets, those that usually match fewest runs first.
func (s *Store) filters(q Query) ([]facet, error) {
	device := facet{"device", q.Device}
	if q.Device != "" {
		known, err := column[bool](s.db, `SELECT 1 FROM facets WHERE kind = 'device-id' AND value = ? LIMIT 1`, q.Device)
		if err != nil {
			return nil, err
		}
		if len(known) > 0 {
			device.kind = "device-id"
		}
	}
	return present([]facet{
		{"experiment", q.Experiment}, {"setup", q.Setup}, {"tag", q.Tag}, {"model", q.Model},
		device, {"status", q.Status}, {"engine", q.Engine}, {"lane", q.Lane},
	}), nil
}

// statement walks one index in the order asked for, so that a page costs the
// same however long history is. All that the user typed goes in args.
func (q Query) statement(filters []facet, selected string) (statement string, args []any, err error) {
	order, known := sortColumns[cmp.Or(q.Sort, "started")]
	if !known {
		return "", nil, &fault.Input{
			Problem: fmt.Sprintf("cannot sort history by %q", q.Sort),
			Fix:     "sort by one of " + strings.Join(slices.Sorted(maps.Keys(sortColumns)), ", "),
		}
	}
	from, lead, conditions := "listing l", "l", []string{"true"}
	where := func(condition string, values ...any) {
		conditions, args = append(conditions, condition), append(args, values...)
	}
	if order == nil && len(filters) > 0 {
		from, lead = "facets f CROSS JOIN listing l ON l.run = f.run", "f"
		where("f.kind = ? AND f.value = ?", filters[0].kind, filters[0].value)
		filters = filters[1:]
	}
	for _, filter := range filters {
		where("EXISTS (SELECT 1 FROM facets WHERE kind = ? AND value = ? AND started = l.started AND run = l.run)", filter.kind, filter.value)
	}
	const mostWords = 32
	words := strings.Fields(strings.ToLower(q.Search))
	for _, word := range words[:min(len(words), mostWords)] {
		where("instr(l.words, ?) > 0", word)
	}
	if !q.Since.IsZero() {
		where(lead+".started >= ?", q.Since.UnixMicro())
	}
	if !q.Until.IsZero() {
		where(lead+".started < ?", q.Until.UnixMicro())
	}
	limit := sqlLimit(q.Limit)
	if limit > 0 {
		limit++ // one more shows whether another page follows
	}
	statement = fmt.Sprintf(`SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT ? OFFSET ?`,
		selected, from, strings.Join(conditions, " AND "), q.orderBy(order, lead))
	return statement, append(args, limit, q.Offset), nil
}

func (q Query) orderBy(columns []string, lead string) string {
	if columns == nil {
		columns = []string{lead + ".started"}
	}
	if !q.Ascending {
		return strings.Join(columns, " DESC, ") + " DESC, " + lead + ".run DESC"
	}
	if len(columns) > 1 {
		return strings.Join(columns, ", ") + " NULLS LAST, l.run" // an unknown number is not the smallest
	}
	return columns[0] + ", " + lead + ".run"
}

func (s *Store) cached(query string, args ...any) ([]analysis.Summary, error) {
	summaries := []analysis.Summary{}
	err := each(s.db, func(rows *sql.Rows) error {
		var text sql.RawBytes
		if err := rows.Scan(&text); err != nil {
			return err
		}
		summaries = append(summaries, analysis.Summary{})
		return decodeJSON(text, &summaries[len(summaries)-1])
	}, query, args...)
	return summaries, s.explain(err)
}

// Facets lists the values in history of model, device, engine, lane, status and tag.
func (s *Store) Facets() (map[string][]string, error) {
	facets := map[string][]string{}
	for _, kind := range []string{"model", "device", "engine", "lane", "status", "tag"} {
		// Hops from value to value; DISTINCT would visit every run.
		values, err := column[string](s.db, `
			WITH RECURSIVE hop (value) AS (
				SELECT min(value) FROM facets WHERE kind = ?1
				UNION ALL
				SELECT (SELECT min(value) FROM facets WHERE kind = ?1 AND value > hop.value) FROM hop WHERE value IS NOT NULL)
			SELECT value FROM hop WHERE value IS NOT NULL`, kind)
		if err != nil {
			return nil, s.explain(err)
		}
		facets[kind] = values
	}
	return facets, nil
}
