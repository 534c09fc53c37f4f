package store

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/record"
)

// Fate is what became of one run that was offered to history.
type Fate int

// The fates.
const (
	Known     Fate = iota // history has all that it says
	Added                 // or brought back from deletion
	Completed             // history had it with fewer of its prompts, outputs and logs
	Annotated             // history had it without its author's retraction, note or tags
	Foreign               // left out: it claims to be of an experiment that was measured here
	Contrary              // left out: history has other measurements under its ID
)

// Merger is what a Merge did.
type Merger struct {
	Fates map[string]Fate // by run
	// Homes gives the experiment that holds each run now. A file that has grown keeps the one that it had.
	Homes map[string]string
}

// Merge adds what was measured elsewhere: all of it, or on an error nothing. It never changes what was measured here.
func (s *Store) Merge(experiments []record.Experiment, runs []record.Run) (Merger, error) {
	merger := Merger{Fates: map[string]Fate{}, Homes: map[string]string{}}
	runsOf := lo.GroupBy(runs, func(run record.Run) string { return run.Experiment })
	err := s.write(func(tx *sql.Tx) error {
		for _, experiment := range experiments {
			if err := merger.experiment(tx, experiment, runsOf[experiment.ID]); err != nil {
				return err
			}
		}
		for _, run := range runs {
			if _, offered := merger.Fates[run.ID]; !offered { // its experiment was not, so history must have that
				if err := merger.run(tx, run, false); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return Merger{}, err
	}
	return merger, nil
}

// settled is a state as it holds here, where nothing carries on the work.
func settled(state record.State) record.State {
	if state == record.Queued || state == record.Running {
		return record.Interrupted
	}
	return state
}

func (m Merger) experiment(tx *sql.Tx, offered record.Experiment, runs []record.Run) error {
	offered.State = settled(offered.State)
	homes := map[string]string{}
	for _, run := range runs {
		home, err := column[string](tx, `SELECT experiment FROM runs WHERE id = ?`, run.ID)
		if err != nil {
			return err
		}
		if len(home) > 0 {
			homes[run.ID] = home[0]
		}
	}
	grown, err := grownFrom(tx, offered, runs, homes)
	if err != nil {
		return err
	}
	offered.ID = cmp.Or(grown, offered.ID)
	runs = slices.Clone(runs)
	arms, belonging := map[string]bool{}, 0
	for i, run := range runs {
		if runs[i].Experiment = offered.ID; cmp.Or(homes[run.ID], offered.ID) == offered.ID {
			arms[run.Arm], belonging = true, belonging+1
		}
	}
	if belonging < len(runs) {
		offered.Plan.Arms = slices.DeleteFunc(slices.Clone(offered.Plan.Arms), func(arm record.Arm) bool { return !arms[arm.Name] })
	}
	local := false
	if belonging > 0 || len(runs) == 0 {
		if local, err = mergeExperiment(tx, offered, grown != ""); err != nil {
			return err
		}
	}
	for _, run := range runs {
		if local && homes[run.ID] == "" {
			m.Fates[run.ID] = Foreign
		} else if err := m.run(tx, run, grown != "" && homes[run.ID] == grown); err != nil {
			return err
		}
	}
	return nil
}

// grownFrom finds the experiment of an earlier import of another tool's file, all of whose runs this one has, and more.
func grownFrom(tx *sql.Tx, offered record.Experiment, runs []record.Run, homes map[string]string) (string, error) {
	if offered.Origin == nil || offered.Origin.Kind == "bundle" || len(homes) == len(runs) {
		return "", nil
	}
	shared := lo.CountValues(lo.Values(homes))
	for _, run := range runs {
		home := homes[run.ID]
		if shared[home] == 0 {
			continue
		}
		whole, err := column[bool](tx, `SELECT (SELECT count(*) FROM runs WHERE experiment = ?1) = ?2
			FROM experiments WHERE id = ?1 AND facts ->> '$.origin.kind' != 'bundle'`, home, shared[home])
		if err != nil || lo.FirstOrEmpty(whole) {
			return home, err
		}
		delete(shared, home)
	}
	return "", nil
}

// mergeExperiment reports whether an experiment from elsewhere has the ID of one that was measured here.
func mergeExperiment(tx *sql.Tx, offered record.Experiment, grown bool) (local bool, err error) {
	if err := insertExperiment(tx, offered); err != nil {
		return false, err
	}
	stored, err := scanExperiment(tx.QueryRow(`SELECT `+experimentColumns+` FROM experiments WHERE id = ?`, offered.ID))
	if err != nil || stored.Origin == nil {
		return offered.Origin != nil, err
	}
	fuller := stored.Plan.Suite.SHA256 == offered.Plan.Suite.SHA256 && hasPrompts(offered.Plan) && !hasPrompts(stored.Plan)
	if !grown && !fuller {
		return false, nil
	}
	offered.Created = stored.Created
	facts, err := encodeJSON(offered)
	if err == nil {
		_, err = tx.Exec(`UPDATE experiments SET facts = ? WHERE id = ?`, facts, offered.ID)
	}
	return false, err
}

func hasPrompts(plan record.Plan) bool {
	return slices.ContainsFunc(plan.Suite.Prompts, func(p record.Prompt) bool { return len(p.Messages)+len(p.Turns) > 0 })
}

// run keeps the weightier fate of a run that several files offer.
func (m Merger) run(tx *sql.Tx, offered record.Run, relabel bool) error {
	offered.State = settled(offered.State)
	fate, home, err := mergeRun(tx, offered, relabel)
	if err != nil {
		return fmt.Errorf("run %s: %w", offered.ID, err)
	}
	m.Fates[offered.ID], m.Homes[offered.ID] = cmp.Or(m.Fates[offered.ID], fate), home
	return nil
}

// mergeRun relabels a run when its file has grown, since the new rows can change what tells arms apart.
func mergeRun(tx *sql.Tx, offered record.Run, relabel bool) (fate Fate, home string, err error) {
	deleted, err := column[bool](tx, `SELECT deleted IS NOT NULL FROM runs WHERE id = ?`, offered.ID)
	if err != nil {
		return fate, "", err
	}
	if len(deleted) == 0 {
		return Added, offered.Experiment, insertRun(tx, offered)
	}
	if deleted[0] {
		if fate, err = Added, restore(tx, offered.ID); err != nil {
			return fate, "", err
		}
	}
	stored, err := readRun(tx, offered.ID)
	if err != nil {
		return fate, "", err
	}
	if stored.Origin == nil {
		return fate, stored.Experiment, nil
	}
	same, had := stored.compareWith(offered)
	has, curation := textsOf(offered.Log, offered.Diff, offered.Requests...), mergeCuration(stored.Curation, offered.Curation)
	switch {
	case stored.err != nil:
		return fate, "", stored.err
	case !same && !deleted[0]:
		return Contrary, stored.Experiment, nil
	case has != had && has&had == had:
		fate = cmp.Or(fate, Completed)
	case same && !relabel:
		if sameCuration(curation, stored.Curation) {
			return fate, stored.Experiment, nil
		}
		return cmp.Or(fate, Annotated), stored.Experiment, setCuration(tx, offered.ID, curation)
	}
	if offered.Experiment, offered.Curation = stored.Experiment, curation; same {
		offered.Started = stored.Started // for a file without dates, that of its first import
	}
	if _, err := tx.Exec(`DELETE FROM runs WHERE id = ?`, offered.ID); err != nil {
		return fate, "", err
	}
	return fate, stored.Experiment, insertRun(tx, offered)
}

// texts is the set of the parts of a run that an export may leave out.
type texts uint8

func textsOf(log, diff string, requests ...record.Request) (has texts) {
	const withLog, withPrompts, withOutputs, withSource = 1, 2, 4, 8
	if log != "" {
		has = withLog
	}
	if diff != "" {
		has |= withSource
	}
	for _, request := range requests {
		if len(request.Prompt.Messages) > 0 {
			has |= withPrompts
		}
		if request.Output != "" || request.Reasoning != "" {
			has |= withOutputs
		}
	}
	return has
}

// compareWith reports whether another copy has the same token times, and which texts the stored one has.
func (r *storedRun) compareWith(other record.Run) (same bool, had texts) {
	same, had = true, textsOf(r.Log, r.Diff)
	n := 0
	for request := range r.requests() {
		same = same && n < len(other.Requests) && slices.Equal(request.Chunks, other.Requests[n].Chunks)
		had, n = had|textsOf("", "", request), n+1
	}
	return same && n == len(other.Requests), had
}

// mergeCuration only adds, so that neither an older bundle nor a newer one undoes a retraction or the user's own words.
func mergeCuration(ours, theirs record.Curation) record.Curation {
	both := func(ours, theirs string) string {
		if strings.Contains(ours, theirs) {
			return ours
		}
		if strings.Contains(theirs, ours) {
			return theirs
		}
		return ours + "; " + theirs
	}
	return record.Curation{
		Note: both(ours.Note, theirs.Note), Tags: lo.Union(ours.Tags, theirs.Tags),
		Negative: both(ours.Negative, theirs.Negative), Retracted: both(ours.Retracted, theirs.Retracted),
	}
}

func sameCuration(a, b record.Curation) bool {
	return a.Note == b.Note && a.Negative == b.Negative && a.Retracted == b.Retracted && slices.Equal(a.Tags, b.Tags)
}

func setCuration(tx *sql.Tx, id string, curation record.Curation) error {
	text, err := encodeJSON(curation)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(`UPDATE runs SET curation = ? WHERE id = ?`, text, id); err != nil {
		return err
	}
	return cacheSummaries(tx, id)
}
