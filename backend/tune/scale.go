package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/internal/format"
)

const (
	// amplySearched is the search that must be affordable before the confirmation gets its full waves.
	amplySearched = 12
	// proofShare of the budget is for filling the context, under the defaults and again under the winner.
	proofShare = 0.1
	// gateSane fails answers that go round in a loop, as a very small model's do.
	gateSane = "sane"
)

// answerGates judge the model as much as its settings.
var answerGates = []string{analysis.GateCanaries, "answers", "model", gateSane}

// pilots prices the smallest work, settles the context, and then takes the largest work that the budget allows.
func (m *modelSearch) pilots(ctx context.Context) error {
	m.Plan = m.Space.Work.Sizes[0].on(m.Plan, m.Space.slotContext())
	last, err := m.pilot(ctx, m.development(1))
	if err != nil {
		return err
	}
	m.canarySeconds = answering(last.run.Canaries)
	if m.Space.Largest != nil {
		if err := m.findContext(ctx); err != nil {
			return err
		}
	}
	// A first launch may read the model from disk or compile shaders. If the next is far quicker, it scales again.
	for range 2 {
		m.scale(last.price)
		expected, earlier := m.costs.search, last
		if m.left() < expected {
			return m.giveUp()
		}
		if last, err = m.pilot(ctx, m.once(m.control())); err != nil {
			return err
		}
		m.costs.search = slack * last.seconds
		asExpected := m.costs.search > expected/2
		if asExpected && m.Space.Largest == nil && timesAsMuch(last.plan, earlier.plan) == 1 {
			m.observe(m.learned.Default(), earlier.run)
		}
		if asExpected || !m.scaledDown {
			break
		}
	}
	m.observe(m.learned.Default(), last.run)
	return nil
}

// priced is a pilot's launch.
type priced struct {
	plan    record.Plan
	run     analysis.Summary
	seconds float64
}

// price guesses the seconds of a launch of other work, without canaries.
func (p priced) price(plan record.Plan) float64 {
	whole := max(p.seconds-answering(p.run.Canaries), 0)
	work := min(cmp.Or(answering(p.run.Requests), whole), whole)
	return max(slack*(whole-work+work*timesAsMuch(plan, p.plan)), 0.001)
}

// pilot launches the defaults, and waives the gates that the model's own answers fail.
func (m *modelSearch) pilot(ctx context.Context, plan record.Plan) (priced, error) {
	ended, err := m.measure(ctx, Stage{Kind: Pilot, Name: "pilot"}, plan, duration(m.left()))
	if err != nil {
		return priced{}, err
	}
	run, _ := ended.run(m.control().Name)
	for _, gate := range run.Gates {
		if gate.Result != analysis.GateFailed || !slices.Contains(answerGates, gate.Name) {
			continue
		}
		m.Plan.Gates.Waive = append(slices.Clip(m.Plan.Gates.Waive), gate.Name)
		m.limit("defaults-unsound", "The model fails the %s gate under the defaults too, so it was waived.", gate.Name)
		if gate.Name == gateSane {
			m.forbidSpeculation()
		}
	}
	for _, request := range run.Requests {
		m.readRate = max(m.readRate, lo.FromPtr(request.PrefillTokS))
	}
	return priced{plan, run, ended.seconds}, m.checkPilot(ended, analysis.HeadlineOf(plan.Workload.Lane))
}

// answering is the seconds in which a launch had one of these requests under way.
func answering(requests []analysis.RequestResult) float64 {
	return lo.SumBy(requests, func(r analysis.RequestResult) float64 {
		if lo.FromPtr(r.WallTokS) == 0 {
			return 0
		}
		return float64(lo.FromPtr(r.OutputTokens)) / *r.WallTokS / float64(max(r.Level.Concurrency, 1))
	})
}

// timesAsMuch bounds how much longer one plan's requests take than another's.
func timesAsMuch(plan, than record.Plan) float64 {
	ratio := func(of func(record.Plan) int) float64 { return float64(max(of(plan), 1)) / float64(max(of(than), 1)) }
	writing := ratio(func(p record.Plan) int { return p.Workload.MaxTokens })
	reading := ratio(func(p record.Plan) int { return p.Workload.Context })
	return ratio(recipe.Requests) * max(writing, reading)
}

// scale takes the largest work with which the whole search and confirmation fit, or else the smallest.
func (m *modelSearch) scale(price func(record.Plan) float64) {
	sizes := m.Space.Work.Sizes
	launches := float64(1 + m.Space.MostLaunches() - fixedLaunches)
	for i, work := range slices.Backward(sizes) {
		m.Plan = work.on(m.Plan, m.Space.slotContext())
		m.costs.search = price(m.development(1))
		m.scaledDown = i < len(sizes)-1
		if launches*m.costs.search+m.reserve(fullWaves) <= (1-2*proofShare)*m.left() {
			return
		}
	}
}

func (m *modelSearch) workInWords() string {
	w := m.Plan.Workload
	words := fmt.Sprintf("%s of %s, with answers of up to %d tokens",
		format.Count(recipe.Requests(m.development(1)), "request"), m.Plan.Suite.Name, w.MaxTokens)
	if w.Context > 0 {
		words += fmt.Sprintf(" in conversations of up to %d", w.Context)
	}
	return words
}

// reserve is the time of a confirmation and the check of its text. Its plan is a quick one, so the canaries
// run once, and the held-out work up to the first look.
func (m *modelSearch) reserve(waves int) float64 {
	heldOut := (heldOutFactor(m.development(1)) - 1) * 2 * findings.FirstLook
	return 2*m.canarySeconds + m.costs.search*(float64(2*waves+1)+heldOut)
}

// spare is the time that the winner's proof and confirmation leave.
func (m *modelSearch) spare() float64 {
	return m.left() - m.proofSeconds - m.fidelitySeconds - m.reserve(m.waves)
}

// allot fixes the waves of the confirmation, and says what the time allows.
func (m *modelSearch) allot(context.Context) error {
	wanted := m.Space.MostLaunches() - fixedLaunches
	m.waves = fullWaves
	if m.spare() < float64(min(amplySearched, wanted))*m.costs.search {
		m.waves = fewestWaves
	}
	allowed := min(wanted, int(m.spare()/m.costs.search))
	if allowed < min(wanted, 1) {
		return m.giveUp()
	}
	if m.scaledDown {
		m.limit("scaled-down", "To fit the budget, each launch sent only %s.", m.workInWords())
	}
	m.report.Allows = fmt.Sprintf("The time allows %s for the search, and %s to confirm. Each sends %s.",
		format.Count(allowed, "launch"), format.Count(m.waves, "wave"), m.workInWords())
	return nil
}

func (m *modelSearch) giveUp() error {
	search := float64(min(amplySearched, m.Space.searchLaunches())) * m.costs.search
	return m.noTime((m.report.SpentS + m.reserve(fewestWaves) + search) / (1 - 2*proofShare))
}

// noTime leaves the control as the answer, and names a budget that would allow a search.
func (t *tuner) noTime(neededSeconds float64) error {
	t.report.Sentence = fmt.Sprintf("Keep %s: a budget of %s could confirm no change on this machine. About %.0fm would.",
		t.controlInWords(), format.Duration(t.Budget), math.Ceil(slack*neededSeconds/60))
	t.limit("untried", "The budget left every candidate untried.")
	return errNoTime
}

func (t *tuner) controlInWords() string {
	return lo.Ternary(t.Space != nil, "the defaults", t.control().Name)
}

// timeInWords says, before any launch, what a budget allows.
func (s Space) timeInWords(seconds float64) string {
	if s.Largest != nil {
		seconds *= 1 - contextShare
	}
	return fmt.Sprintf("The budget gives each about %s. The work is scaled to that after one short launch; "+
		"on a slower machine the search is shortened, and the answer may be the defaults.",
		format.Seconds(seconds/float64(s.MostLaunches())))
}
