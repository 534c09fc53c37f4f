package present

import (
	"bufio"
	"io"

	"assay/backend/analysis"
	"assay/internal/format"
)

// ResultsJSON writes results a request at a time, since those of a soak make tens of megabytes.
func ResultsJSON(w io.Writer, results analysis.Results) error {
	var lists []format.List
	if len(results.Runs) > 0 {
		lists = append(lists, format.ListOf("runs", results.Runs, streamedRun))
		results.Runs = []analysis.Summary{}
	}
	if len(results.Comparisons) > 0 {
		lists = append(lists, format.ListOf("comparisons", results.Comparisons, itself))
		results.Comparisons = []analysis.Comparison{}
	}
	out := bufio.NewWriter(w)
	if err := format.StreamJSON(out, format.Streamed{Object: results, Lists: lists}); err != nil {
		return err
	}
	return out.Flush()
}

func itself[T any](value *T) any { return value }

func streamedRun(r *run) any {
	if len(r.Requests) == 0 {
		return r
	}
	head := *r
	head.Requests = []analysis.RequestResult{}
	return format.Streamed{Object: head, Lists: []format.List{format.ListOf("requests", r.Requests, itself)}}
}
