package sharing

import (
	"cmp"
	"io"
	"math"

	"assay/backend/analysis"
	"assay/backend/internal/redact"
	"assay/backend/record"
	"assay/backend/report"
	"assay/backend/service/history"
	"assay/backend/store"
)

// ExportHistory writes the runs that a query lists, as CSV or JSON. It redacts
// history's own summaries, since a view can be too long for its raw events to be read.
func (s *Sharer) ExportHistory(w io.Writer, query history.Query, format Format) error {
	redactor, err := redact.ForHome(s.ws.Home)
	if err != nil {
		return err
	}
	view := view{history: s.ws.Store, redactor: redactor, query: query, learned: map[string]bool{}}
	if format == JSON {
		return report.JSONRuns(w, view.runs)
	}
	return report.CSV(w, view.runs)
}

type view struct {
	history  *store.Store
	redactor *redact.Redactor
	query    store.Query
	learned  map[string]bool // experiments
}

// runs reads a page at a time, so that memory does not grow with history.
func (v view) runs(yield func(analysis.Summary, error) bool) {
	const pageRuns = 500
	query, left := v.query, cmp.Or(max(v.query.Limit, 0), math.MaxInt)
	for more := true; more && left > 0; {
		query.Limit = min(left, pageRuns)
		page, err := v.history.History(query)
		if err == nil {
			err = v.learn(page.Runs)
		}
		if err != nil {
			yield(analysis.Summary{}, err)
			return
		}
		for _, run := range page.Runs {
			if !yield(redact.Value(v.redactor, run), nil) {
				return
			}
		}
		more, left, query.Offset = page.More, left-len(page.Runs), query.Offset+len(page.Runs)
	}
}

func (v view) learn(runs []analysis.Summary) error {
	for _, run := range runs {
		if v.learned[run.Experiment] {
			continue
		}
		v.learned[run.Experiment] = true
		experiment, err := v.history.Experiment(run.Experiment)
		if err != nil {
			return err
		}
		v.redactor.Learn([]record.Experiment{experiment}, []record.Identity{run.Identity})
	}
	return nil
}
