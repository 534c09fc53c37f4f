package view

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/record"
	"assay/backend/service/history"
)

// HistoryView is one page of history.
type HistoryView struct {
	Query url.Values // as in the page's address
	Page  int
	More  bool
	// A page has either Runs or Groups.
	Runs        []analysis.Summary
	Groups      []present.Listed
	Experiments []record.Experiment // of Runs
	Facets      map[string][]string
	Deleted     []string // runs that can be restored
}

var (
	historyFacets  = []string{"model", "device", "engine", "lane", "status", "tag"}
	historyFilters = append([]string{"q", "since", "until", "experiment", "setup"}, historyFacets...)
	historyMetrics = []analysis.Metric{analysis.Decode, analysis.TTFT, analysis.Prefill}
)

// Address is the page's own, without empty or passing parameters.
func (h HistoryView) Address() string { return h.link("/history", "page", h.Query.Get("page")) }

// link is a path with this view's filters and order, and with each key and value of changes.
func (h HistoryView) link(path string, changes ...string) string {
	query := url.Values{}
	for _, key := range append([]string{"sort", "order", "by"}, historyFilters...) {
		query.Set(key, h.Query.Get(key))
	}
	for change := range slices.Chunk(changes, 2) {
		query.Set(change[0], change[1])
	}
	query = lo.OmitBy(query, func(_ string, values []string) bool { return values[0] == "" })
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func (h HistoryView) encoded() string {
	_, query, _ := strings.Cut(h.Address(), "?")
	return query
}

func (h HistoryView) pageLink(page int) string {
	if page == 1 {
		return h.link("/history")
	}
	return h.link("/history", "page", strconv.Itoa(page))
}

// ByLaunch says that launches are listed one by one, as any order but that of time needs.
func (h HistoryView) ByLaunch() bool {
	return h.Query.Get("by") == "launch" || cmp.Or(h.Query.Get("sort"), "started") != "started"
}

// startsRanking says that a run cannot be ranked with the one above it.
func (h HistoryView) startsRanking(i int) bool {
	return h.sortedByNumber() && (i == 0 || findings.PeersOf(h.Runs[i], findings.BySort) != findings.PeersOf(h.Runs[i-1], findings.BySort))
}

func (h HistoryView) filtered() bool {
	return slices.ContainsFunc(historyFilters, func(key string) bool { return h.Query.Get(key) != "" })
}

// options includes the chosen value even when no run has it, so that the filter stays visible.
func (h HistoryView) options(facet string) []string {
	return lo.Uniq(lo.Compact(append(slices.Clone(h.Facets[facet]), h.Query.Get(facet))))
}

// sortState is a column's aria-sort, or "" when history is sorted by another.
func (h HistoryView) sortState(column string) string {
	if cmp.Or(h.Query.Get("sort"), "started") != column {
		return ""
	}
	if h.Query.Get("order") == "asc" {
		return "ascending"
	}
	return "descending"
}

// sortLink reverses the present order, and starts another with the newest, the best, or A.
func (h HistoryView) sortLink(column string) string {
	ascending := !slices.Contains([]string{"started", string(analysis.Decode), string(analysis.Prefill)}, column)
	if state := h.sortState(column); state != "" {
		ascending = state == "descending"
	}
	if ascending {
		return h.link("/history", "sort", column, "order", "asc")
	}
	return h.link("/history", "sort", column, "order", "")
}

func (h HistoryView) sortedByNumber() bool {
	return slices.Contains(historyMetrics, analysis.Metric(h.Query.Get("sort")))
}

func (h HistoryView) experiment(id string) record.Experiment {
	found, _ := lo.Find(h.Experiments, func(experiment record.Experiment) bool { return experiment.ID == id })
	return found
}

// unfinished lists what was cut short by accident, and the one that the view is about however it was.
func (h HistoryView) unfinished() []record.Experiment {
	const most = 3
	return lo.Slice(lo.Filter(h.Experiments, func(experiment record.Experiment, _ int) bool {
		return history.Resumable(experiment) && (experiment.State == record.Interrupted || experiment.ID == h.Query.Get("experiment"))
	}), 0, most)
}

// RunArmIndex is the place of an arm in its experiment's plan, or -1.
func RunArmIndex(experiment record.Experiment, arm string) int {
	return slices.IndexFunc(experiment.Plan.Arms, func(candidate record.Arm) bool { return candidate.Name == arm })
}

func historyLabel(facet string) string {
	if facet == "lane" {
		return "Kind of work"
	}
	return strings.ToUpper(facet[:1]) + facet[1:]
}

// dotted joins what is not empty.
func dotted(parts ...string) string { return strings.Join(lo.Compact(parts), " · ") }

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }
