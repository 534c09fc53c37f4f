package series

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/internal/phrase"
	"assay/backend/analysis/internal/stats"
	"assay/backend/record"
)

// LedgerEntry is the standing of all runs that may be ranked together.
type LedgerEntry struct {
	Key      string          `json:"key"`
	Title    string          `json:"title"`
	Lane     record.Lane     `json:"lane"`
	Metric   analysis.Metric `json:"metric"`
	Follows  string          `json:"follows"` // names the figure that runs are ranked by
	Model    string          `json:"model"`
	Suite    string          `json:"suite"`
	Devices  string          `json:"devices"`
	Settings string          `json:"settings"` // token cap, sampling and load
	Runs     int             `json:"runs"`
	LeftOut  []LeftOut       `json:"left_out"`
	// Latest is the entry's newest run.
	Latest *analysis.Summary `json:"-"`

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
	ID         string           `json:"id"`
	Experiment string           `json:"experiment"`
	Name       string           `json:"name"`
	Arm        string           `json:"arm"`
	Started    time.Time        `json:"started"`
	Status     analysis.Status  `json:"status"`
	Value      *float64         `json:"value"`
	Limits     []analysis.Limit `json:"limits"`
	Curation   record.Curation  `json:"curation,omitzero"`
	Origin     *record.Origin   `json:"origin,omitempty"`
	// Run is all that history knows of it.
	Run *analysis.Summary `json:"-"`
}

// Spread is the median and range of N runs. A range is not a confidence interval.
type Spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	N      int     `json:"n"`
}

// Harm is why an arm may hold no record.
type Harm struct {
	Reason string
	// Lasting says that it lies in the arm's settings, and so holds for every run of them.
	Lasting bool
}

// HarmOf reads from the decision on an arm whether it may hold a record. To be slower than
// another model or device is no harm, since that has a record of its own.
func HarmOf(o findings.Outcome, arm string) Harm {
	d := lo.FromPtr(o.Decision(arm))
	if d.Action != findings.Drop {
		return Harm{}
	}
	own, _ := lo.Find(o.Arms, func(a findings.ArmOutcome) bool { return a.Name == arm })
	unlike := slices.ContainsFunc(own.Differences, func(d findings.Difference) bool { return d.Major })
	if unlike && !d.Has(findings.ReasonGateFailed) && !d.Has(findings.ReasonFailures) {
		return Harm{}
	}
	code := d.Reasons[0].Code
	return Harm{
		Reason:  fmt.Sprintf("Dropped in %s. %s", o.ID, d.Reasons[0].Text),
		Lasting: code != findings.ReasonFailures && (code != findings.ReasonWorse || d.Has(findings.ReasonBetter)),
	}
}

// LedgerSource gives the ledger what it asks about the few runs that it names, since history may be too long to hold.
type LedgerSource struct {
	Run  func(id string) (analysis.Summary, error)
	Harm func(experiment, arm string) (Harm, error)
}

// Ledger derives the records from the standings of all runs, the most recently active entry first.
func Ledger(standings []Standing, source LedgerSource) ([]LedgerEntry, error) {
	standings = lo.Filter(standings, func(s Standing, _ int) bool { return s.Key != "" })
	slices.SortFunc(standings, func(a, b Standing) int {
		return cmp.Or(cmp.Compare(b.Started, a.Started), cmp.Compare(b.ID, a.ID))
	})
	entries := []LedgerEntry{}
	for _, runs := range lo.PartitionBy(standings, func(s Standing) string { return s.Key }) {
		if lo.EveryBy(runs, func(s Standing) bool { return s.Excluded == TuningsStage }) {
			continue
		}
		slices.Reverse(runs)
		p := &peers{runs: runs, source: source, harms: map[string]string{}, asked: map[string]bool{}}
		if entries = append(entries, p.entry()); p.err != nil {
			return nil, p.err
		}
	}
	return entries, nil
}

// peers are the runs of one entry, the oldest first.
type peers struct {
	runs   []Standing
	source LedgerSource
	harms  map[string]string // by run
	asked  map[string]bool   // by configuration
	err    error             // the source's first
}

func (p *peers) entry() LedgerEntry {
	records := p.recordsOverTime()
	latest := p.load(p.runs[len(p.runs)-1]).Run
	entry := LedgerEntry{
		Key: p.runs[0].Key, Lane: latest.Lane, Metric: latest.Headline, Follows: follows(*latest),
		Runs: len(p.runs), Latest: latest,
		Model: phrase.Model(latest.Identity.Model), Suite: phrase.Suite(latest.Identity.Suite),
		Devices: phrase.Devices(latest.Identity), Settings: phrase.Settings(latest.Workload),
		Support: []LedgerRun{}, Superseded: []LedgerRun{}, Controls: []LedgerRun{},
		LeftOut: countLeftOut(lo.Map(p.runs, func(s Standing, _ int) Exclusion { return s.Excluded })),
	}
	entry.Title = entry.Model + " on " + entry.Devices
	const mostDropped = 12 // the latest; LeftOut counts them all
	dropped := lo.Subset(lo.Filter(p.runs, func(s Standing, _ int) bool { return p.harms[s.ID] != "" }), -mostDropped, mostDropped)
	remarked := p.where(func(s Standing) bool { return s.Remarked || slices.Contains(dropped, s) })
	entry.Negative = lo.Filter(remarked, func(run LedgerRun, _ int) bool { return run.Curation.Negative != "" })
	entry.Retracted = lo.Filter(remarked, func(run LedgerRun, _ int) bool { return run.Curation.Retracted != "" })
	if len(records) == 0 {
		entry.NoRecord = LeftOutText(entry.LeftOut)
		return entry
	}

	best := records[len(records)-1]
	entry.Record = new(p.load(best))
	entry.Superseded = lo.Map(records[:len(records)-1], func(s Standing, _ int) LedgerRun { return p.load(s) })
	entry.Support = p.where(func(s Standing) bool { return s != best && s.Excluded == "" && s.Config == best.Config })
	repeats := append(slices.Clone(entry.Support), *entry.Record)
	if values := stats.Present(repeats, func(run LedgerRun) *float64 { return run.Value }); len(values) > 0 {
		entry.Repeats = &Spread{Median: *stats.Median(values), Min: slices.Min(values), Max: slices.Max(values), N: len(values)}
	}
	experiments := lo.Keyify(lo.Map(repeats, func(run LedgerRun, _ int) string { return run.Experiment }))
	entry.Controls = p.where(func(s Standing) bool {
		return s.Control && lo.HasKey(experiments, s.Experiment) && s.Excluded != Retracted && s.Config != best.Config
	})
	return entry
}

// recordsOverTime returns the runs that were the record in their day.
func (p *peers) recordsOverTime() []Standing {
	var records []Standing
	for i := range p.runs {
		run := &p.runs[i]
		if run.Excluded != "" || len(records) > 0 && run.Score <= records[len(records)-1].Score {
			continue
		}
		if p.excludeHarmful(run.Config); run.Excluded == "" {
			records = append(records, *run)
		}
	}
	return records
}

// excludeHarmful reads the decisions on one configuration. Only one that would take the record is worth asking about.
func (p *peers) excludeHarmful(config string) {
	if p.asked[config] {
		return
	}
	p.asked[config] = true
	byArm, lasting := map[[2]string]Harm{}, ""
	for _, run := range p.runs {
		arm := [2]string{run.Experiment, run.Arm}
		if run.Config != config || run.Control || lo.HasKey(byArm, arm) {
			continue
		}
		harm, err := p.source.Harm(run.Experiment, run.Arm)
		byArm[arm], p.err = harm, cmp.Or(p.err, err)
		if harm.Lasting {
			lasting = harm.Reason
		}
	}
	for i, run := range p.runs {
		reason := cmp.Or(byArm[[2]string{run.Experiment, run.Arm}].Reason, lasting)
		if run.Config == config && run.Excluded == "" && reason != "" {
			p.runs[i].Excluded, p.harms[run.ID] = DroppedArm, reason
		}
	}
}

func (p *peers) where(keep func(Standing) bool) []LedgerRun {
	return lo.FilterMap(p.runs, func(s Standing, _ int) (LedgerRun, bool) {
		if !keep(s) {
			return LedgerRun{}, false
		}
		return p.load(s), true
	})
}

func (p *peers) load(s Standing) LedgerRun {
	run, err := p.source.Run(s.ID)
	p.err = cmp.Or(p.err, err)
	if harm := p.harms[s.ID]; harm != "" {
		run.Limits = append(slices.Clone(run.Limits), analysis.Limit{Code: analysis.LimitRefused, Text: harm})
		run.Curation.Negative = cmp.Or(run.Curation.Negative, harm)
	}
	checked := run.Parity != nil && run.Parity.Verdict != analysis.TextUnchecked
	if !checked && (!run.Control || run.TextAtRisk()) {
		mark := analysis.Limit{Code: analysis.LimitTextUnchecked, Text: "No reference has checked its text."}
		run.Limits = append(slices.Clone(run.Limits), mark)
	}
	return LedgerRun{
		ID: run.ID, Experiment: run.Experiment, Name: run.Name, Arm: run.Arm, Started: run.Started, Status: run.Status,
		Value: run.Value(), Limits: run.Limits, Curation: run.Curation, Origin: run.Origin, Run: &run,
	}
}
