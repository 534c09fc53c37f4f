package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/record"
	"assay/internal/builds"
	"assay/internal/doc"
	"assay/internal/format"
)

// Try lays out the decision on a build in a few lines: speed, held-out work and text.
func Try(t series.Tried) doc.Document {
	const mostReasons = 2
	d := t.Decision()
	untold := lo.Reject(d.Reasons, func(reason findings.Reason, _ int) bool {
		return slices.Contains(toldElsewhere, reason.Code) || reason.Code == findings.ReasonTextUnchecked ||
			ofParity(t.Last(), reason)
	})
	answer := card(
		headline(d.Sentence),
		pairFacts(t.Last()),
		reasonList(lo.Slice(untold, 0, mostReasons)),
		paragraph(
			said(sharedFault(t.Last())),
		),
		paragraph(said(TryHistory(t))),
		LimitLine(Facts(t.Runs...), OutcomeLimits(t.Last())),
	)
	return doc.Document{
		Title: "Trying " + buildLabel(
			t.Build,
		) + " against " + buildLabel(
			t.Against,
		),
		About:  strings.TrimPrefix(t.Name, "Try "),
		Blocks: []doc.Block{answer, tryActions(t)},
	}
}

// sharedFault says how to get past a gate that the old build fails too, as it does on a model that loops.
func sharedFault(o findings.Outcome) string {
	for _, gate := range lo.FirstOrEmpty(o.Arms).Gates {
		if gate.Result == analysis.GateFailed && gate.Name != analysis.GateComplete {
			return fmt.Sprintf("The old build fails too. Use another model, or add --waive %s.", gate.Name)
		}
	}
	return ""
}

func buildLabel(b record.Build) string {
	if b.Source == "" || strings.HasPrefix(b.Source, b.Name) {
		return b.Name
	}
	return b.Name + " (" + b.Source + ")"
}

func parityGate(o findings.Outcome) analysis.Gate {
	return analysis.FindGate(lo.LastOrEmpty(o.Arms).Gates, analysis.ParityGate)
}

// ofParity says that a reason only repeats the line on the text.
func ofParity(o findings.Outcome, reason findings.Reason) bool {
	return parityGate(o).Reason != "" && strings.HasSuffix(reason.Text, parityGate(o).Reason)
}

// pairFacts gives an outcome of two arms in a line each for speed, held-out work and text.
func pairFacts(o findings.Outcome) doc.Facts {
	if len(o.Arms) < 2 {
		return nil
	}
	line := func(label string, role findings.Role, none string) doc.Facts {
		const most = 2
		rows := lo.Filter(
			o.Comparisons,
			func(c comparison, _ int) bool { return c.Role == role && !ofWorkload(c) && c.ChangePct != nil },
		)
		rows, _ = keepFirst(rows, most, hasVerdict(findings.Worse), hasVerdict(findings.Better))
		if len(rows) == 0 {
			return facts(label, none)
		}
		return lo.Map(rows, func(c comparison, _ int) doc.Fact {
			values := fmt.Sprintf(
				"%s against %s",
				withUnit(c.CandidateValue, c.Metric.Spec().Unit),
				format.Number(c.ControlValue),
			)
			place := strings.TrimSuffix(c.Where(), " on held-out work")
			return doc.Fact{Label: muted(label), Text: doc.Join(
				" ",
				words(
					"%s%s: %s,",
					c.Metric.Spec().Noun,
					place,
					values,
				),
				NewResult(o, nil).change(c),
				words("(%s)", interval(c)),
			)}
		})
	}
	gate := parityGate(o)
	text := doc.Join(" · ", Badge(cmp.Or(gate.Result, analysis.GateUnchecked)), said(gate.Reason))
	return slices.Concat(
		line("Speed", findings.Decides, format.Unknown),
		line("Held out", findings.Vetoes, "none was measured"),
		doc.Facts{{Label: muted("Parity"), Text: text}},
	)
}

// TryHistory says what was known of the build before, and what has become of it.
func TryHistory(t series.Tried) string {
	var parts []string
	switch earlier := t.Earlier; {
	case t.Recalled:
		parts = append(parts, "Recalled from "+when(t.Started)+" by the files' hashes; --again measures anew.")
	case earlier != nil && earlier.Decision().GainPct != nil:
		parts = append(
			parts,
			fmt.Sprintf("These files were tried on %s too, against %s: %s, %s.", when(earlier.Started),
				earlier.Against.Name, earlier.Decision().Action, format.Change(earlier.Decision().GainPct)),
		)
	}
	switch {
	case t.FormerAs != "":
		parts = append(parts, fmt.Sprintf("Accepted: it is now %s, and the former is %s.", t.Against.Name, t.FormerAs))
	case t.Accepted:
		parts = append(parts, "It was accepted as "+t.Against.Name+".")
	}
	return strings.Join(parts, " ")
}

func tryActions(t series.Tried) doc.Actions {
	var actions doc.Actions
	if t.Decision().Action == findings.Keep && !t.Accepted && builds.CheckName(t.Against.Name) == nil {
		actions = append(
			actions,
			doc.Action{Label: "Make it the new " + t.Against.Name, Post: fmt.Sprintf("/tries/%d/accept", t.ID)},
		)
	}
	if id := t.Last().ID; id != "" {
		actions = append(
			actions,
			doc.Action{Label: "Every figure", Link: "/experiments/" + id, Command: "assay show " + id},
		)
	}
	return actions
}

// Tries lists some, a line each.
func Tries(tries []series.Tried) doc.Table {
	return tabulate(
		tries,
		textColumn(
			"When",
			func(t series.Tried) doc.Text { return linked(when(t.Started), fmt.Sprint("/tries/", t.ID)) },
		),
		textColumn("Build", func(t series.Tried) doc.Text { return doc.Words(cmp.Or(t.Build.Source, t.Build.ID)) }),
		textColumn("Against", func(t series.Tried) doc.Text { return doc.Words(buildLabel(t.Against)) }),
		textColumn("Decision", func(t series.Tried) doc.Text { return Badge(t.Decision().Action) }),
		numberColumn(
			"Gain",
			"",
			func(t series.Tried) doc.Text { return doc.Words(format.Change(t.Decision().GainPct)) },
		),
		textColumn("Work", func(t series.Tried) doc.Text { return clipped(strings.TrimPrefix(t.Name, "Try "), 32) }),
	)
}

// Chains lays out the accepted gains of each kept build.
func Chains(chains []series.Chain) []doc.Block {
	const about = "Each gain was confirmed against the build before it. They need not add up: only a comparison of " +
		"the first build with the last gives the whole."
	return lo.Map(chains, func(chain series.Chain, _ int) doc.Block {
		var settle doc.Block = doc.Actions{{
			Label: "Compare the last with the first", Icon: "play", Command: "assay trend --settle " + chain.Name,
			Post: "/trend/settle", Fields: map[string]string{"name": chain.Name},
		}}
		if chain.First == "" {
			settle = paragraph(muted("The first build is no longer kept."))
		}
		return doc.Group{doc.Titled("Accepted gains of "+chain.Name, about, Tries(chain.Links)), settle}
	})
}

// TryJSON is a try as JSON, in at most 2 KB.
type TryJSON struct {
	Decision findings.Action     `json:"decision"`
	Sentence string              `json:"sentence"`
	Reasons  []findings.Reason   `json:"reasons"`
	GainPct  *float64            `json:"gain_pct"`
	Parity   analysis.GateResult `json:"parity"`
	Build    record.Build        `json:"build"`
	Against  record.Build        `json:"against"`
	Recalled bool                `json:"recalled"`
	Accepted bool                `json:"accepted"`
	History  string              `json:"history,omitempty"`
	// Experiments hold every figure: the first, and then the confirmation.
	Experiments []string `json:"experiments"`
}

// TryAnswer shortens long texts, and leaves out the last reasons where they do not fit.
func TryAnswer(t series.Tried) TryJSON {
	const longest, room = 400, 2000
	d := t.Decision()
	a := TryJSON{
		Decision:    d.Action,
		Sentence:    clipped(d.Sentence, longest).String(),
		GainPct:     d.GainPct,
		Parity:      cmp.Or(parityGate(t.Last()).Result, analysis.GateUnchecked),
		Build:       t.Build,
		Against:     t.Against,
		Recalled:    t.Recalled,
		Accepted:    t.Accepted,
		History:     TryHistory(t),
		Experiments: append([]string{}, t.Experiments...),
	}
	for _, reason := range d.Reasons {
		a.Reasons = append(a.Reasons, findings.Reason{Code: reason.Code, Text: clipped(reason.Text, longest).String()})
	}
	fits := func() bool {
		var text strings.Builder
		return format.JSON(&text, a, "  ") == nil && text.Len() <= room
	}
	for len(a.Reasons) > 1 && !fits() {
		a.Reasons = a.Reasons[:len(a.Reasons)-1]
	}
	return a
}

// ChainJSON is a chain of accepted gains as JSON.
type ChainJSON struct {
	Name  string    `json:"name"`
	First string    `json:"first,omitempty"`
	Gains []TryJSON `json:"gains"`
}

// ChainAnswers gives each chain as JSON.
func ChainAnswers(chains []series.Chain) []ChainJSON {
	return lo.Map(chains, func(chain series.Chain, _ int) ChainJSON {
		return ChainJSON{
			chain.Name,
			chain.First,
			lo.Map(chain.Links, func(t series.Tried, _ int) TryJSON { return TryAnswer(t) }),
		}
	})
}
