package analysis

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// Standing is the little of a run that decides whether the ledger names it.
type Standing struct {
	id, experiment, arm string
	key, config         string // key is empty for a run that the ledger leaves out
	started             int64
	score               float64 // more is better
	traits              traits
}

type traits int

const (
	eligible traits = 1 << iota // for a record
	remarked                    // retracted, or closed as negative
	isControl
	// These three decide why an entry has no record.
	isValid
	isRetracted
	hasValue
	// idle runs answered nothing, so they are listed only if remarked.
	idle
)

func (s Standing) is(t traits) bool { return s.traits&t != 0 }

// StandingOf reduces a run to its standing.
func StandingOf(run Summary) Standing {
	s := Standing{id: run.ID, experiment: run.Experiment, arm: run.Arm, started: run.Started.UnixNano()}
	if run.Imported == nil && run.Status != Running {
		s.key, s.config = LedgerKey(run), ConfigKey(run)
	}
	if s.score = lo.FromPtr(run.Value()); run.Headline.LowerIsBetter() {
		s.score = -s.score
	}
	for trait, holds := range map[traits]bool{
		eligible: run.canBeRecord(), remarked: run.Curation.Retracted+run.Curation.Negative != "", isControl: run.Control,
		isValid: run.Status == Valid, isRetracted: run.Curation.Retracted != "", hasValue: run.Value() != nil,
		idle: run.Answered <= 0,
	} {
		if holds {
			s.traits |= trait
		}
	}
	return s
}

// String is the form that ParseStanding reads. The arm comes last, since it may hold any character.
func (s Standing) String() string {
	return strings.Join([]string{
		s.id, s.experiment, s.key, s.config, strconv.FormatInt(s.started, 10),
		strconv.FormatFloat(s.score, 'g', -1, 64), strconv.Itoa(int(s.traits)), s.arm,
	}, "\t")
}

// ParseStanding reads what String wrote.
func ParseStanding(text string) (Standing, bool) {
	f := strings.SplitN(text, "\t", 8)
	if len(f) < 8 {
		return Standing{}, false
	}
	started, badStart := strconv.ParseInt(f[4], 10, 64)
	score, badScore := strconv.ParseFloat(f[5], 64)
	bits, badTraits := strconv.Atoi(f[6])
	return Standing{f[0], f[1], f[7], f[2], f[3], started, score, traits(bits)}, cmp.Or(badStart, badScore, badTraits) == nil
}

// LedgerFrom is Ledger for a history too long to hold: it loads only the runs
// that an entry names. An arm for which refusal gives a reason is refused.
func LedgerFrom(standings []Standing, refusal func(experiment, arm string) string, load func(id string) (Summary, error)) ([]LedgerEntry, error) {
	byKey := map[string][]*Standing{}
	for i := range standings {
		s := &standings[i]
		if refusal(s.experiment, s.arm) != "" {
			s.traits = s.traits&^eligible | remarked
		}
		if s.key != "" && (!s.is(idle) || s.is(remarked)) {
			byKey[s.key] = append(byKey[s.key], s)
		}
	}
	var ids []string
	for _, group := range byKey {
		ids = append(ids, notable(group)...)
	}
	runs := make([]Summary, len(ids))
	for i, id := range ids {
		run, err := load(id)
		if err != nil {
			return nil, err
		}
		if reason := refusal(run.Experiment, run.Arm); reason != "" {
			run.Refuse(reason)
		}
		runs[i] = run
	}
	entries := Ledger(runs)
	for i, entry := range entries {
		entries[i].Runs = len(byKey[entry.Key])
	}
	return entries, nil
}

// notable picks runs of one key from which ledgerEntry makes the same entry as from all.
func notable(group []*Standing) (ids []string) {
	slices.SortFunc(group, func(a, b *Standing) int { return cmp.Or(cmp.Compare(a.started, b.started), cmp.Compare(a.id, b.id)) })
	var best *Standing
	records := map[*Standing]bool{}
	for _, s := range group {
		if s.is(eligible) && (best == nil || s.score > best.score) {
			best, records[s] = s, true
		}
	}
	repeats := func(s *Standing) bool { return best != nil && s.is(eligible) && s.config == best.config }
	experiments := map[string]bool{}
	for _, s := range group {
		if repeats(s) {
			experiments[s.experiment] = true
		}
	}
	seen := map[traits]bool{}
	for i, s := range group {
		kind := s.traits & (isValid | isRetracted | hasValue)
		controls := s.is(isControl) && experiments[s.experiment]
		if !seen[kind] || i == len(group)-1 || s.is(remarked) || records[s] || repeats(s) || controls {
			ids = append(ids, s.id)
		}
		seen[kind] = true
	}
	return ids
}
