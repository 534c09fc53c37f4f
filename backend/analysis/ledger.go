package analysis

import (
	"cmp"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/record"
)

// LedgerEntry is the standing of all runs that may be ranked together.
type LedgerEntry struct {
	Key      string      `json:"key"`
	Title    string      `json:"title"`
	Lane     record.Lane `json:"lane"`
	Metric   Metric      `json:"metric"`
	Model    string      `json:"model"`
	Suite    string      `json:"suite"`
	Devices  string      `json:"devices"`
	Settings string      `json:"settings"` // token cap, sampling and load
	Runs     int         `json:"runs"`
	// Latest is the entry's newest run.
	Latest *Summary `json:"-"`

	// Record is the best valid run whose canaries ran and passed; NoRecord says why there is none.
	Record   *LedgerRun `json:"record"`
	NoRecord string     `json:"no_record,omitempty"`
	// Repeats covers the record and its support. The best of many runs is a lucky one.
	Repeats *Spread `json:"repeats"`

	Support    []LedgerRun `json:"support"`    // other such runs of the record's configuration
	Superseded []LedgerRun `json:"superseded"` // earlier records, oldest first
	Controls   []LedgerRun `json:"controls"`   // of the experiments that gave the record and its support
	Negative   []LedgerRun `json:"negative"`
	Retracted  []LedgerRun `json:"retracted"`
}

// LedgerRun is a run as the ledger shows it.
type LedgerRun struct {
	ID         string          `json:"id"`
	Experiment string          `json:"experiment"`
	Name       string          `json:"name"`
	Arm        string          `json:"arm"`
	Started    time.Time       `json:"started"`
	Status     Status          `json:"status"`
	Value      *float64        `json:"value"`
	Limits     []Limit         `json:"limits"`
	Curation   record.Curation `json:"curation,omitzero"`
	Origin     *record.Origin  `json:"origin,omitempty"`
	// Run is all that history knows of it.
	Run *Summary `json:"-"`
}

// Spread is the median and range of N runs. A range is not a confidence interval.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	N      int     `json:"n"`
}

// Ledger derives the records from history, the most recently active entry first.
func Ledger(runs []Summary) []LedgerEntry {
	// Summaries are large, and there may be very many.
	var ranked []*Summary
	for i := range runs {
		if run := &runs[i]; run.Imported == nil && run.Status != Running && (run.Answered > 0 || run.Curation.Retracted+run.Curation.Negative != "") {
			ranked = append(ranked, run)
		}
	}
	slices.SortFunc(ranked, func(a, b *Summary) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID)) })
	return lo.Map(lo.PartitionBy(ranked, func(run *Summary) Peers { return PeersOf(*run, ByRecord) }), func(group []*Summary, _ int) LedgerEntry {
		slices.Reverse(group)
		return ledgerEntry(group)
	})
}

func (s *Summary) canBeRecord() bool {
	return s.Status == Valid && s.Curation.Retracted == "" && s.Value() != nil && s.Uncounted == 0 &&
		!slices.ContainsFunc(s.Limits, func(l Limit) bool { return l.Code == limitEstimated }) &&
		slices.ContainsFunc(s.Gates, func(g Gate) bool { return g.Name == gateCanaries && g.Result == GatePassed }) &&
		!slices.ContainsFunc(s.Gates, func(g Gate) bool { return g.Result == GateWaived }) && !s.refused()
}

func (s *Summary) beats(other *Summary) bool {
	if s.Headline.LowerIsBetter() {
		return *s.Value() < *other.Value()
	}
	return *s.Value() > *other.Value()
}

// ledgerEntry takes one key's runs, oldest first.
func ledgerEntry(runs []*Summary) LedgerEntry {
	latest := runs[len(runs)-1]
	where := func(keep func(*Summary) bool) []LedgerRun {
		return lo.Map(lo.Filter(runs, func(run *Summary, _ int) bool { return keep(run) }), ledgerRun)
	}
	entry := LedgerEntry{
		Key: LedgerKey(*latest), Lane: latest.Lane, Metric: latest.Headline, Runs: len(runs), Latest: latest,
		Model: modelPhrase(latest.Identity.Model), Suite: suitePhrase(latest.Identity.Suite),
		Devices: devicesPhrase(latest.Identity), Settings: settingsPhrase(latest.Workload),
		Support: []LedgerRun{}, Superseded: []LedgerRun{}, Controls: []LedgerRun{},
		Negative:  where(func(run *Summary) bool { return run.Curation.Negative != "" }),
		Retracted: where(func(run *Summary) bool { return run.Curation.Retracted != "" }),
	}
	entry.Title = entry.Model + " on " + entry.Devices
	records := recordsOverTime(runs)
	if len(records) == 0 {
		entry.NoRecord = whyNoRecord(runs)
		return entry
	}
	best := records[len(records)-1]
	config := ConfigKey(*best)
	entry.Record, entry.Superseded = new(ledgerRun(best, 0)), lo.Map(records[:len(records)-1], ledgerRun)
	entry.Support = where(func(run *Summary) bool { return run != best && run.canBeRecord() && ConfigKey(*run) == config })

	repeats := append(slices.Clone(entry.Support), *entry.Record)
	values := present(repeats, func(run LedgerRun) *float64 { return run.Value })
	entry.Repeats = &Spread{Median: lo.FromPtr(median(values)), Min: slices.Min(values), Max: slices.Max(values), N: len(values)}
	experiments := lo.Keyify(lo.Map(repeats, func(run LedgerRun, _ int) string { return run.Experiment }))
	entry.Controls = where(func(run *Summary) bool {
		return run.Control && lo.HasKey(experiments, run.Experiment) && run.Curation.Retracted == "" && ConfigKey(*run) != config
	})
	return entry
}

// recordsOverTime returns the runs that were the record in their day.
func recordsOverTime(runs []*Summary) []*Summary {
	var records []*Summary
	for _, run := range runs {
		if run.canBeRecord() && (len(records) == 0 || run.beats(records[len(records)-1])) {
			records = append(records, run)
		}
	}
	return records
}

func whyNoRecord(runs []*Summary) string {
	valid := lo.Filter(runs, func(run *Summary, _ int) bool { return run.Status == Valid })
	standing := lo.Filter(valid, func(run *Summary, _ int) bool { return run.Curation.Retracted == "" })
	switch {
	case len(valid) == 0:
		return "No run here is valid."
	case len(standing) == 0:
		return "Every valid run here was retracted."
	case !slices.ContainsFunc(standing, func(run *Summary) bool { return run.Value() != nil }):
		return "No valid run here has a " + runs[0].Headline.Spec().Noun + "."
	}
	return "A record needs canaries that ran and passed, with no check waived, and tokens that the engine counted."
}

func ledgerRun(run *Summary, _ int) LedgerRun {
	return LedgerRun{
		ID: run.ID, Experiment: run.Experiment, Name: run.Name, Arm: run.Arm, Started: run.Started,
		Status: run.Status, Value: run.Value(), Limits: run.Limits, Curation: run.Curation, Origin: run.Origin, Run: run,
	}
}
