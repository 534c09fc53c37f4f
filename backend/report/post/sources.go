package post

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/present"
	"assay/backend/record"
	"assay/internal/fault"
	"assay/internal/format"
)

// Loader returns the experiment that an ID names or that its run belongs to, redacted as a report is.
// A *fault.Input makes the citation unresolved, and any other error ends the check.
type Loader func(id string) (findings.Set, error)

var (
	idPattern    = regexp.MustCompile(`\b[re]-[0-9a-f]{12}\b`)
	comparedSide = regexp.MustCompile(`[?&;]([ab])=([^&\s)]+)`)
)

// sources is the results that a post cites.
type sources struct {
	ids        []string
	unresolved []Entry
	findings   index
	generated  generated

	// all has the whole experiments that were loaded, and runs their summaries.
	all  findings.Set
	runs map[string]analysis.Summary
	// reported has the lists of runs whose report is among the generated lines.
	reported map[string]bool
}

func gather(passages []*passage, load Loader) (*sources, error) {
	s := &sources{ids: []string{}, unresolved: []Entry{}, generated: generated{}, runs: map[string]analysis.Summary{}}
	s.reported = map[string]bool{}
	references := lo.FlatMap(passages, func(p *passage, _ int) []reference { return p.references })
	seen := map[string]bool{}
	var single, anchored []string
	var pairs [][2][]string
	for _, r := range references {
		ids := idPattern.FindAllString(strings.ReplaceAll(r.target, "%2C", ","), -1)
		for _, id := range ids {
			if !seen[id] {
				seen[id] = true
				if err := s.resolve(id, r.line, load); err != nil {
					return nil, err
				}
			}
		}
		if strings.HasPrefix(r.target, "<a id=") {
			anchored = append(anchored, ids...)
		}
		if pair, ok := pairOf(r.target); ok {
			pairs = append(pairs, pair)
		} else {
			single = append(single, ids...)
		}
	}
	s.all = s.all.Ordered()
	for _, id := range lo.Intersect(s.ids, lo.Uniq(single)) {
		s.addResult(id)
	}
	for _, pair := range lo.UniqBy(pairs, func(pair [2][]string) string { return fmt.Sprint(pair) }) {
		s.addPair(pair[0], pair[1])
	}
	// A report of several results has an anchor for each run. A table taken from it may have only links.
	for _, ids := range [][]string{s.ids, lo.Intersect(s.ids, anchored)} {
		if len(ids) > 1 {
			set, results := s.pick(ids...)
			s.addReport("", set, results)
		}
	}
	s.findings.sort()
	return s, s.all.Err()
}

// pairOf reads the sides of a comparison's address, or of a link that names two runs.
func pairOf(target string) (pair [2][]string, ok bool) {
	target = strings.ReplaceAll(target, "%2C", ",")
	for _, match := range comparedSide.FindAllStringSubmatch(target, -1) {
		pair[match[1][0]-'a'] = idPattern.FindAllString(match[2], -1)
	}
	ids := lo.Uniq(idPattern.FindAllString(target, -1))
	if pair[0] == nil && len(ids) == 2 && ids[0][0] == 'r' && ids[1][0] == 'r' {
		pair = [2][]string{ids[:1], ids[1:]}
	}
	return pair, pair[0] != nil && pair[1] != nil && !slices.Equal(pair[0], pair[1])
}

func (s *sources) resolve(id string, line int, load Loader) error {
	if !s.has(id) {
		set, err := load(id)
		if err != nil && len(fault.Inputs(err)) == 0 {
			return fmt.Errorf("looking up %s: %w", id, err)
		}
		s.keep(set)
	}
	if s.has(id) {
		s.ids = append(s.ids, id)
	} else {
		const detail = "nothing with this ID is in history, or in a bundle beside the post"
		s.unresolved = append(s.unresolved, Entry{Line: line, Text: id, Status: Unresolved, Detail: detail})
	}
	return nil
}

func (s *sources) has(id string) bool {
	return slices.ContainsFunc(s.all.Runs, func(run record.Run) bool { return run.ID == id || run.Experiment == id })
}

func (s *sources) keep(set findings.Set) {
	experiments := slices.Concat(s.all.Experiments, set.Experiments)
	s.all.Experiments = lo.UniqBy(experiments, func(e record.Experiment) string { return e.ID })
	s.all.Whole, s.all.Streamed = lo.Assign(s.all.Whole, set.Whole), lo.Assign(s.all.Streamed, set.Streamed)
	for _, run := range set.Runs {
		if _, known := s.runs[run.ID]; !known {
			s.all.Runs, s.runs[run.ID] = append(s.all.Runs, run), set.Summary(run)
		}
	}
}

// pick returns what an export of these IDs holds.
func (s *sources) pick(ids ...string) (findings.Set, findings.Results) {
	named := lo.Keyify(ids)
	picked, left := lo.FilterReject(s.all.Runs, func(run record.Run, _ int) bool {
		return lo.HasKey(named, run.ID) || lo.HasKey(named, run.Experiment)
	})
	set := findings.Set{Runs: picked, Whole: map[string]bool{}, Streamed: s.all.Streamed}
	var whole []record.Experiment
	for _, e := range s.all.Experiments {
		belongs := func(run record.Run) bool { return run.Experiment == e.ID }
		if !slices.ContainsFunc(picked, belongs) {
			continue
		}
		set.Experiments = append(set.Experiments, e)
		if s.all.Whole[e.ID] && !slices.ContainsFunc(left, belongs) {
			set.Whole[e.ID], whole = true, append(whole, e)
		}
	}
	runs := lo.Map(picked, func(run record.Run, _ int) analysis.Summary { return s.runs[run.ID] })
	return set, findings.Collect(whole, runs)
}

func (s *sources) addResult(id string) {
	set, results := s.pick(id)
	if _, isRun := s.runs[id]; isRun || len(results.Figures) == 0 { // chosen or imported runs have no arms' figures
		for _, run := range results.Runs {
			s.findings.addRun(run)
		}
	} else {
		s.findings.addOutcome(origin{source: id, experiment: id}, results.Experiments[0], s.runs)
	}
	s.addReport(id, set, results)
	s.addShort(id, set, results)
	// The table that bench prints does not say that a run is weak.
	sound := len(origin{}.restingOn(results.Runs...).weaknesses) == 0
	if trials := analysis.Trials(results.Runs...); sound && len(trials) > 0 && len(set.Experiments) == 1 {
		rows := present.NewTrialTable(set.Experiments[0].Plan).Add(trials)
		s.generated.add(id, results.Runs, strings.Join(rows, "\n"))
	}
}

// addPair compares two sides: wave by wave if they are whole arms of one experiment.
func (s *sources) addPair(a, b []string) {
	_, control := s.pick(a...)
	_, candidate := s.pick(b...)
	if len(control.Runs) == 0 || len(candidate.Runs) == 0 {
		return
	}
	set, results := s.pick(slices.Concat(a, b)...)
	outcome := findings.CompareRuns(control.Runs, candidate.Runs)
	results.Experiments = []findings.Outcome{outcome}
	s.addShort(b[0], set, results)
	if len(set.Experiments) == 1 && s.isArm(control.Runs) && s.isArm(candidate.Runs) {
		outcome = findings.CompareArms(set.Experiments[0], results.Runs, control.Runs[0].Arm, candidate.Runs[0].Arm)
		outcome.ID = ""
		results.Experiments = []findings.Outcome{outcome}
		s.addShort(b[0], set, results)
	}
	s.findings.addOutcome(origin{source: b[0], experiment: fmt.Sprint(a, b), isPair: true}, outcome, s.runs)
}

func (s *sources) isArm(runs []analysis.Summary) bool {
	inArm := func(run analysis.Summary) bool { return run.Experiment == runs[0].Experiment && run.Arm == runs[0].Arm }
	return s.all.Whole[runs[0].Experiment] && lo.EveryBy(runs, inArm) &&
		len(runs) == lo.CountBy(lo.Values(s.runs), inArm)
}

func (s *sources) addReport(id string, set findings.Set, results findings.Results) {
	runs := fmt.Sprint(lo.Map(set.Runs, func(run record.Run, _ int) string { return run.ID }))
	if s.reported[runs] {
		return
	}
	s.reported[runs] = true
	var summary strings.Builder
	_ = format.JSON(&summary, present.Abstract(set, results), "") // a string always encodes
	front := "---\nsummary: " + summary.String() + "---\n"
	s.generated.add(id, results.Runs, front+present.Report(set, results).Markdown())
}

func (s *sources) addShort(id string, set findings.Set, results findings.Results) {
	if short, err := present.Short(set, results); err == nil { // some results have no short post
		s.generated.add(id, results.Runs, short.Markdown())
	}
}
