package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"assay/backend/record"
)

// load is how a serving benchmark sent its requests.
type load struct {
	rate      *float64 // requests a second
	unlimited bool     // the file says that there was no rate
	limit     int      // of requests at once; 0 for none
}

func (l load) String() string {
	var parts []string
	if l.rate != nil {
		parts = append(parts, fmt.Sprintf("%g req/s", *l.rate))
	}
	if l.limit > 0 {
		parts = append(parts, fmt.Sprintf("at most %d at once", l.limit))
	}
	return strings.Join(parts, ", ")
}

// newServing begins the result of a benchmark that loads a server.
func newServing(tool, label, model string, sent load) *result {
	test := sent.String()
	switch {
	case label != "":
		test = strings.TrimSuffix(excerpt(label)+", "+test, ", ")
	case test == "" && sent.unlimited:
		test = "all at once"
	case test == "":
		test = "unknown load"
	}
	r := newResult(tool, test, record.OpenAI, model)
	if sent.limit != 1 {
		r.Workload.Lane, r.Workload.Concurrency = record.Concurrency, nil
	}
	if sent.limit > 1 {
		r.Workload.Concurrency = []int{sent.limit}
	}
	if sent.rate != nil {
		r.Workload.ArrivalRates = []float64{*sent.rate}
	}
	return r
}

// distribution is a metric of which a tool gives several statistics.
type distribution struct {
	name, unit, definition string
	statistics             []string
}

// addDistributions adds each statistic that the file has. The very first is the headline, which it must have.
func (r *result) addDistributions(metrics []distribution, statsOf func(metric string) fields) error {
	for i, metric := range metrics {
		stats := statsOf(metric.name)
		for _, statistic := range metric.statistics {
			value, err := stats.number(statistic)
			if err != nil {
				return fmt.Errorf("%s: %w", metric.name, err)
			}
			figure := record.Figure{Name: metric.name, Unit: metric.unit, Value: value, Definition: metric.definition}
			if len(metric.statistics) > 1 {
				figure.Name = statistic + "_" + metric.name
				figure.Definition = fmt.Sprintf("The %s of %s.", cmp.Or(statisticWords[statistic], statistic), metric.definition)
			}
			r.figure(figure)
		}
		if i == 0 && (len(r.Imported.Figures) == 0 || *r.Imported.Figures[0].Value == 0) {
			return errors.New("the result has no " + metric.name + ", as when every request fails or none generates text")
		}
	}
	return nil
}

var statisticWords = map[string]string{"avg": "mean", "p50": "median"}
