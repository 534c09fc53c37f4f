package app

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/bundle"
	"assay/backend/bundle/reproduce"
	"assay/backend/lab"
	"assay/backend/record"
	"assay/backend/service"
	"assay/backend/service/history"
	"assay/backend/store"
	"assay/backend/tune"
	"assay/frontend"
	"assay/internal/format"
	"assay/internal/home"
	"assay/internal/testkit/staged"
)

// The experiments of a cell's history: the pair, and the same two arms as the builds of one nightly recipe.
const (
	pairID   = "e-00000000000a"
	beforeID = "e-00000000000b"
	afterID  = "e-00000000000c"
)

// cell is one truth in one lane, with a home that holds it.
type cell struct {
	*testing.T
	truth
	plan   record.Plan
	engine staged.Engine
	home   string
	// want is what the pair's raw events come to. The first reader holds that to the truth.
	want findings.Outcome
}

func plant(t *testing.T, plan record.Plan, tr truth, work layout) cell {
	c := cell{truth: tr, plan: plan, engine: tr.engine(work), home: t.TempDir()}
	day := func(n int) time.Time { return time.Date(2026, time.March, n, 9, 0, 0, 0, time.UTC) }
	nightly := func(arm record.Arm) record.Plan {
		alone := plan
		arm.Name = "control"
		alone.Name, alone.Arms = "nightly", []record.Arm{arm}
		return alone
	}
	pair := staged.Play(pairID, plan, day(3), c.engine)
	set := staged.Set(pair,
		staged.Play(beforeID, nightly(plan.Arms[0]), day(1), c.engine),
		staged.Play(afterID, nightly(plan.Arms[1]), day(2), c.engine))
	history := lo.Must(store.Open(home.Dir(c.home)))
	lo.Must(history.Merge(set.Experiments, set.Runs))
	lo.Must0(history.Close())
	c.want = pair.Results().Experiments[0]
	return c
}

func (c cell) in(t *testing.T) cell {
	c.T = t
	return c
}

var readers = []struct {
	name  string
	check func(cell)
}{
	{"json", func(c cell) { c.holds(c.results("show", pairID), true) }},
	{"terminal", func(c cell) { c.shows(c.run(0, "show", pairID)) }},
	{"page", cell.pages},
	{"history", func(c cell) { c.holds(c.results("history"), true) }},
	{"compare", func(c cell) { c.holds(c.results("compare", control, candidate), true) }},
	{"compare from history", func(c cell) { c.holds(c.results("compare", beforeID, afterID), false) }},
	{"gate", cell.gate},
	{"trend", cell.trend},
	{"ledger", cell.ledger},
	{"report", func(c cell) { c.shows(c.run(0, "report", pairID)) }},
	{"short post", func(c cell) { c.says(c.run(0, "report", "--short", pairID), c.want.Decisions[0].Sentence) }},
	{"bundle", cell.bundle},
	{"tune", cell.tune},
}

// run returns what a command prints.
func (c cell) run(wantStatus int, args ...string) string {
	c.Helper()
	var out, notes bytes.Buffer
	status := execute(c.Context(), strings.NewReader(""), &out, &notes, append(args, "--home", c.home))
	if status != wantStatus {
		c.Fatalf("assay %s exits %d, want %d:\n%s%s", strings.Join(args, " "), status, wantStatus, &out, &notes)
	}
	return out.String()
}

func (c cell) parse(into any, args ...string) {
	c.Helper()
	lo.Must0(json.Unmarshal([]byte(c.run(0, append(args, "--json")...)), into))
}

func (c cell) results(args ...string) (results findings.Results) {
	c.Helper()
	c.parse(&results, args...)
	return results
}

// holds checks results against the truth. A paired one must also be the pair's own to the letter.
func (c cell) holds(results findings.Results, paired bool) {
	c.Helper()
	if len(results.Decisions) != 1 {
		c.Fatalf("%d decisions", len(results.Decisions))
	}
	got := results.Decisions[0]
	if c.decided(got); paired && got.Sentence != c.want.Decisions[0].Sentence {
		c.Errorf("%q is not %q", got.Sentence, c.want.Decisions[0].Sentence)
	}
	for _, row := range results.Comparisons {
		if c.speed == 0 && row.Verdict == findings.Better {
			c.Errorf("an arm that failed a gate is better on %s%s", row.Metric, row.Where())
		}
		if row.ChangePct != nil && c.speed > 0 && !near(*row.ChangePct, 100*(*row.CandidateValue / *row.ControlValue - 1), 1e-6) {
			c.Errorf("the change of %s%s is not that of its values", row.Metric, row.Where())
		}
	}
}

func (c cell) decided(got findings.Decision) {
	c.Helper()
	if got.Action != c.action || got.Reasons[0].Code != c.reason {
		c.Fatalf("%s for %s, want %s for %s: %s", got.Action, got.Reasons[0].Code, c.action, c.reason, got.Sentence)
	}
	// A rate changes by the speed, and a wait by its inverse.
	gain := lo.FromPtr(got.GainPct)
	if c.speed > 0 && !near(gain, 100*(c.speed-1), 0.2) && !near(gain, 100*(1-1/c.speed), 0.2) {
		c.Errorf("a gain of %g%% at a speed of %g: %s", gain, c.speed, got.Sentence)
	}
}

func near(a, b, within float64) bool { return math.Abs(a-b) <= within }

// says looks for words in a text, however it is wrapped or escaped.
func (c cell) says(text string, wanted ...string) {
	c.Helper()
	flat := strings.Join(strings.Fields(strings.ReplaceAll(html.UnescapeString(text), `\`, "")), " ")
	for _, words := range wanted {
		words, _, _ = strings.Cut(words+" ", ". ") // a report puts its citation after the first sentence
		if !strings.Contains(flat, strings.TrimSpace(words)) {
			c.Errorf("%q is not in:\n%s", words, lo.Ellipsis(flat, 3000))
		}
	}
}

// shows looks for the decision, and for the figures of both arms that can decide.
func (c cell) shows(text string) {
	c.Helper()
	c.says(text, c.want.Decisions[0].Sentence)
	for _, f := range c.want.Figures {
		if f.Role == findings.Decides && f.Quotable {
			c.says(text, format.Number(f.Value))
		}
	}
}

func (c cell) pages() {
	served := lo.Must(service.Open(home.Dir(c.home)))
	defer served.Close()
	server := lo.Must(frontend.Start(frontend.Config{Service: served}))
	defer server.Close()
	get := func(path string) string {
		address := lo.Must(url.Parse(server.URL()))
		address.Path = path
		response, err := http.DefaultClient.Do(lo.Must(http.NewRequestWithContext(c.Context(), "GET", address.String(), nil)))
		lo.Must0(err)
		defer response.Body.Close()
		return string(lo.Must(io.ReadAll(response.Body)))
	}
	c.shows(get("/experiments/" + pairID))
	c.says(get("/history"), c.want.Decisions[0].Sentence)
}

func (c cell) gate() {
	status := lo.Ternary(c.action == findings.Drop, 1, 0)
	c.run(status, "compare", control, candidate, "--fail-on", "worse")
	c.run(status, "compare", beforeID, afterID, "--fail-on", "worse,inconclusive")
	if skipped := history.Unsettled(c.want.Decisions) != ""; skipped != (c.reason == findings.ReasonFailures) {
		c.Errorf("a bisection skips it: %v", skipped)
	}
}

func (c cell) trend() {
	var printed struct{ Trends []series.Trend }
	c.parse(&printed, "trend", "nightly")
	trend := printed.Trends[0]
	if c.speed == 0 {
		if len(trend.Points) != 1 || !slices.Equal(trend.LeftOut, []series.LeftOut{{Reason: series.Unsound, Runs: 3}}) {
			c.Errorf("%d points, and %v left out", len(trend.Points), trend.LeftOut)
		}
		c.says(trend.Sentence, "failed or broke a gate")
		return
	}
	c.decided(trend.Points[1].Step.Decision)
	if ratio := *trend.Points[1].Value / *trend.Points[0].Value; !near(ratio, c.speed, 0.002) && !near(1/ratio, c.speed, 0.002) {
		c.Errorf("the %s that it follows moved by a factor of %g", trend.Follows, ratio)
	}
}

func (c cell) ledger() {
	var printed struct{ Ledger []series.LedgerEntry }
	c.parse(&printed, "ledger")
	best := printed.Ledger[0].Record
	patched := best.Experiment == afterID || best.Arm == candidate
	if c.action != findings.Same && patched != (c.action == findings.Keep) {
		c.Errorf("the record is that of %s in %s", best.Arm, best.Experiment)
	}
	if want := c.want.HeadlineFigure(lo.Ternary(patched, candidate, control)); !near(*best.Value / *want.Value, 1, 0.002) {
		c.Errorf("the record is %g, and the arm's figure %g", *best.Value, *want.Value)
	}
}

// bundle follows the pair through export, verify, import and a reproduction on an engine with the same truth.
func (c cell) bundle() {
	path := filepath.Join(c.TempDir(), "pair.zip")
	c.run(0, "export", pairID, "-o", path)
	c.run(0, "verify", path)
	c.says(unzipped(path), c.want.Decisions[0].Sentence)

	c.home = c.TempDir()
	c.run(0, "import", path)
	c.holds(c.results("show", pairID), true)

	claim := lo.Must(bundle.Open(path))
	again := staged.Play(beforeID, claim.Set.Experiments[0].Plan, time.Now(), c.engine)
	beside := reproduce.SetBeside(claim.Set.Results(), again.Results())
	want := reproduce.Decisions{Candidate: candidate, Claimed: c.action, Measured: c.action, Finding: reproduce.Reproduced}
	if !slices.Equal(beside.Decisions, []reproduce.Decisions{want}) {
		c.Errorf("the reproduction has %+v", beside.Decisions)
	}
}

// tune searches the candidate among two arms that are a little slower than the control.
func (c cell) tune() {
	dir := home.Dir(c.TempDir())
	history := lo.Must(store.Open(dir))
	defer history.Close()
	idle := lab.New(dir, history)
	defer idle.Close()

	plan := c.plan
	for _, name := range []string{"--slow", "--slower"} {
		arm := plan.Arms[0]
		arm.Name, arm.Engine.Args = name, []string{name}
		plan.Arms = append(slices.Clone(plan.Arms), arm)
	}
	engine := func(launch staged.Launch, level record.Level, prompt record.Prompt) staged.Service {
		service := c.engine(launch, level, prompt)
		if strings.Contains(strings.Join(launch.Args, " "), "--slow") {
			service.Speed *= 0.95
		}
		return service
	}
	report, err := tune.Run(c.Context(), tune.Config{
		Lab: &stagedLab{Lab: idle, history: history, engine: engine}, Store: history, Plan: plan, Budget: 1000 * time.Hour,
	})
	if err != nil || report.Confirmed != (c.action == findings.Keep) || report.Confirmed && report.Winner != candidate {
		c.Errorf("the winner is %q: %s %v", report.Winner, report.Sentence, err)
	}
	if report.Decision != nil {
		c.decided(*report.Decision)
	}
}

// stagedLab writes a plan's made-up runs into history at once.
type stagedLab struct {
	tune.Lab
	history *store.Store
	engine  staged.Engine
	stages  int
}

func (l *stagedLab) Attend(context.Context, string) error { return nil }

func (l *stagedLab) Submit(plan record.Plan) (string, error) {
	l.stages++
	id := fmt.Sprintf("e-%012d", l.stages)
	set := staged.Set(staged.Play(id, plan, time.Now(), l.engine))
	_, err := l.history.Merge(set.Experiments, set.Runs)
	return id, err
}
