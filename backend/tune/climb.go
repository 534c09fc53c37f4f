package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/recipe"
	"assay/backend/recipe/suite"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
	"assay/internal/fault"
	"assay/internal/format"
)

const (
	mostLaunches = 40
	fullWaves    = 6
	// fixedLaunches are the two pilots, the proofs of the defaults and of the winner, and the confirmation.
	fixedLaunches = 4 + 2*fullWaves
	roundLaunches = 3
	// amplySearched is the search that must be affordable before the confirmation gets its full waves.
	amplySearched = 12
	proofAttempts = 3
	// leastGain is what the search must expect of a winner to spend a confirmation on it.
	leastGain = 0.01
	// deepShare of the defaults' speed with the context full is the least that a winner may have. One launch shows no finer loss.
	deepShare = 0.75
)

// outOfMemory matches how ggml's backends and the kernel end a launch that is too large.
var outOfMemory = regexp.MustCompile(
	`(?i)out.?of.?(device.?|host.?)?memory|out_of_resources|(failed|unable) to allocate|malloc failed|bad_alloc|signal: killed`)

// climber is the tuning of a Space. Each round launches a few points near the best so far, once each.
type climber struct {
	*tuner
	learned *explore.Search
	// Seconds, beside those of costs.search: a launch without canaries or held-out work.
	proofSeconds, canarySeconds float64
	deepSpeed                   float64 // of the defaults, with the context full
	// judged holds each lossy arm's refusal, and fidelitySeconds the time kept for judging a lossy winner.
	judged          map[string]string
	fidelitySeconds float64
}

func (t *tuner) climb(ctx context.Context) error {
	c := &climber{tuner: t, learned: t.Space.newSearch(), judged: map[string]string{}}
	if c.Admit == nil {
		c.Admit = c.withinMaxKLD
	}
	for _, step := range []func(context.Context) error{c.pilot, c.proveDefaults, c.admitLossy, c.rounds} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	winner, err := c.provenWinner(ctx)
	if err != nil {
		return err
	}
	c.report.Effects = effects(*c.Space, c.learned)
	if winner != nil {
		c.report.Winner = winner.Name
		if err := c.confirm(ctx, *winner); err != nil || c.report.Confirmed {
			return err
		}
	}
	return c.recommend(ctx, c.control())
}

func (t *tuner) control() record.Arm { return t.Plan.Arms[0] }

func (c *climber) launches() (count int) {
	for _, stage := range c.report.Stages {
		count += len(stage.Arms) * stage.Waves
	}
	return count + c.scoringLaunches()
}

// pilot launches the defaults without canaries and with, to price both.
func (c *climber) pilot(ctx context.Context) error {
	var seconds []float64
	for _, plan := range []record.Plan{c.unchecked(c.control()), c.development(1)} {
		ended, err := c.measure(ctx, Stage{Kind: Pilot, Name: "pilot"}, plan, duration(c.left()))
		if err != nil {
			return err
		}
		c.excuse(ended)
		price, err := c.priced(ended, plan, analysis.HeadlineOf(plan.Workload.Lane))
		if err != nil {
			return err
		}
		seconds = append(seconds, price)
		c.learned.Observe(c.learned.Default(), speedOf(ended.runs[0]))
	}
	// The first may have read the model from disk.
	c.costs.search, c.canarySeconds = slices.Min(seconds), max(seconds[1]-seconds[0], 0)
	return nil
}

// reserve is the time of a confirmation on a suite. Its plan is a quick one, so the canaries run once.
func (c *climber) reserve(waves int, work record.Suite) float64 {
	plan := c.development(1)
	searched := float64(len(prompts(plan)))
	plan.Suite = work
	wave := c.costs.search * float64(len(prompts(plan))) / searched
	return 2 * (c.canarySeconds + wave*heldOutFactor(plan)*float64(waves))
}

// gateSane fails answers that go round in a loop, as a very small model's do.
const gateSane = "sane"

// excuse keeps the gates on the model's answers that the pilot failed from disqualifying any arm.
func (c *climber) excuse(pilot result) {
	var excused []string
	for _, gate := range lo.FirstOrEmpty(pilot.runs).Gates {
		waivable := slices.Contains(recipe.Waivable(), gate.Name)
		if gate.Result != analysis.GateFailed || !waivable && gate.Name != gateSane {
			continue
		}
		excused = append(excused, gate.Name)
		c.limit("defaults-unsound", "The model fails the %s gate under the defaults too, so that gate judged no setting.", gate.Name)
		if waivable {
			c.Plan.Gates.Waive = append(c.Plan.Gates.Waive, gate.Name)
			continue
		}
		c.limit("untried", "Speculation was not tried: answers that repeat themselves would flatter it.")
		c.Space.each(func(i, j int, value Value) {
			if slices.Contains(value.Args, speculationFlag) {
				c.learned.Forbid(map[int]int{i: j})
			}
		})
	}
	pilot.overlook(excused)
	measure := c.measure
	c.measure = func(ctx context.Context, stage Stage, plan record.Plan, limit time.Duration) (result, error) {
		ended, err := measure(ctx, stage, plan, limit)
		ended.overlook(excused)
		return ended, err
	}
}

// overlook changes the tuner's view of the runs. History keeps their gates as they fell.
func (r result) overlook(gates []string) {
	for _, run := range r.runs {
		for i, gate := range run.Gates {
			if gate.Result == analysis.GateFailed && slices.Contains(gates, gate.Name) {
				run.Gates[i].Result = analysis.GateWaived
			}
		}
	}
}

// speedOf is a run's headline, turned so that more is better; 0 if it has none.
// The mean is taken, since a setting may help a few workloads only.
func speedOf(run analysis.Summary) float64 {
	spread := run.Metrics[run.Headline]
	value := cmp.Or(spread.Mean, spread.Median)
	switch {
	case value == nil || *value <= 0:
		return 0
	case run.Headline.LowerIsBetter():
		return 1 / *value
	}
	return *value
}

// proveDefaults comes before the search: they are what is served if it finds nothing, and it prices the winner's proof.
func (c *climber) proveDefaults(ctx context.Context) error {
	before := c.report.SpentS
	failure, err := c.prove(ctx, c.control(), c.left()-c.reserve(fewestWaves, c.Plan.Suite))
	if err != nil {
		return err
	}
	if failure != "" {
		return &fault.Input{
			Key: "ctx", Problem: fmt.Sprintf("the engine's defaults do not hold %d tokens: %s", c.Space.ContextTokens, failure),
			Fix: "ask for a shorter context, or take a smaller quantization",
		}
	}
	c.proofSeconds = slack * (c.report.SpentS - before)
	c.waves = fullWaves
	if c.spare() < float64(min(amplySearched, c.Space.searchLaunches()))*c.costs.search {
		c.waves = fewestWaves
	}
	if len(c.Space.Settings) > 0 && c.spare() < roundLaunches*c.costs.search {
		return c.tooSmallToSearch()
	}
	return nil
}

func (c *climber) tooSmallToSearch() error {
	needed := c.report.SpentS + c.proofSeconds + c.reserve(fewestWaves, c.Plan.Suite) + amplySearched*c.costs.search
	return c.tooSmall(fmt.Sprintf("a search, a full context and a confirmation, at about %s a launch", format.Seconds(c.costs.search)),
		fmt.Sprintf("give at least %.0fm, or a shorter context", math.Ceil(slack*needed/60)))
}

// spare is the time that the winner's proof and confirmation leave.
func (c *climber) spare() float64 {
	return c.left() - c.proofSeconds - c.fidelitySeconds - c.reserve(c.waves, c.Plan.Suite)
}

// prove fills an arm's context, since an engine takes some of its memory only then. The failure is "" if it held.
func (c *climber) prove(ctx context.Context, arm record.Arm, seconds float64) (failure string, err error) {
	plan := c.unchecked(arm)
	plan.Workload, plan.Suite = c.Space.Proof.Workload, c.Space.Proof.Suite
	if seconds <= 0 {
		return "", c.tooSmallToSearch()
	}
	ended, err := c.measure(ctx, Stage{Kind: Proof, Name: "full context"}, plan, duration(seconds))
	switch {
	case err != nil:
		return "", err
	case ended.experiment.State == record.Cancelled && arm.Name == c.control().Name:
		c.proofSeconds = 2 * seconds // it took longer than that
		return "", c.tooSmallToSearch()
	case ended.experiment.State == record.Cancelled || len(ended.runs) == 0:
		return "it did not fill the context in time", nil
	}
	failure = ended.violation(arm.Name)
	switch speed := speedOf(ended.runs[0]); {
	case arm.Name == c.control().Name:
		c.deepSpeed = speed
	case failure == "" && speed < deepShare*c.deepSpeed:
		failure = fmt.Sprintf("with the context full, it had %.0f%% of the defaults' speed in one launch", 100*speed/c.deepSpeed)
		c.limit("slow-when-full", "%s was passed over: %s.", arm.Name, failure)
	}
	return failure, nil
}

// unchecked is one launch of each arm without canaries. The pilot and the confirmation have them.
func (c *climber) unchecked(arms ...record.Arm) record.Plan {
	plan := c.development(1)
	plan.Arms, plan.Gates.CanaryRepeats, plan.Canaries = arms, 0, nil
	return plan
}

// admitLossy has each lossy value judged alone, so that the search spends nothing on one that loses too much.
func (c *climber) admitLossy(ctx context.Context) (err error) {
	c.Space.each(func(i, j int, value Value) {
		if !value.Lossy || err != nil {
			return
		}
		var refusal string
		if refusal, err = c.Admit(ctx, c.control(), c.Space.arm(c.control(), c.learned.Default().With(i, j))); refusal != "" {
			c.learned.Forbid(map[int]int{i: j})
			c.limit("too-lossy", "%s was not tried: %s", value, refusal)
		}
	})
	return err
}

func (c *climber) rounds(ctx context.Context) error {
	each := c.costs.search
	for round, left := 1, c.searchLaunches(); left > 0; round++ {
		count := min(roundLaunches, left, int(c.spare()/each))
		if count <= 0 {
			c.limit("search-cut", "The budget ended the search %s early, so a better setting may have been missed.", format.Count(left, "launch"))
			return nil
		}
		points := c.learned.Next(count)
		if len(points) == 0 {
			return nil
		}
		var arms []record.Arm
		for _, at := range points {
			arms = append(arms, c.Space.arm(c.control(), at))
		}
		stage := Stage{Kind: Search, Name: fmt.Sprintf("round %d", round), Round: round}
		ended, err := c.measure(ctx, stage, c.unchecked(arms...), duration(c.spare()))
		if err != nil {
			return err
		}
		for i, at := range points {
			c.learn(at, arms[i].Name, ended)
		}
		left, each = left-len(points), max((each+ended.seconds/float64(len(points)))/2, 0.001)
	}
	return nil
}

func (c *climber) learn(at explore.Point, arm string, ended result) {
	stage := &c.report.Stages[len(c.report.Stages)-1]
	i := slices.IndexFunc(ended.runs, func(run analysis.Summary) bool { return run.Arm == arm })
	switch violation := ended.violation(arm); {
	case outOfMemory.MatchString(violation):
		stage.OutOfMemory = append(stage.OutOfMemory, arm)
		c.learned.OutOfMemory(at)
	case violation != "":
		stage.Broken = append(stage.Broken, arm)
		c.learned.Broke(at)
	case i < 0 || ended.runs[i].Status == analysis.Cancelled: // the budget cut it
	case speedOf(ended.runs[i]) > 0:
		c.learned.Observe(at, speedOf(ended.runs[i]))
	default:
		stage.Broken = append(stage.Broken, arm)
		c.learned.Broke(at)
	}
}

// provenWinner is the best point that holds the full context and loses no more
// than is allowed. It is nil, with the report's sentence set, if none is worth confirming.
func (c *climber) provenWinner(ctx context.Context) (*record.Arm, error) {
	for range proofAttempts {
		best := c.learned.Best()
		if gain, doubt := c.learned.Gain(best, c.learned.Default()); gain < max(leastGain, doubt) {
			c.report.Sentence = "The defaults are as good as anything tried."
			return nil, nil
		}
		arm := c.Space.arm(c.control(), best)
		if refusal, err := c.admitWhole(ctx, best, arm); err != nil {
			return nil, err
		} else if refusal != "" {
			c.limit("too-lossy", "%s was passed over: %s", arm.Name, refusal)
			c.learned.Broke(best)
			continue
		}
		seconds := c.left() - c.reserve(fewestWaves, c.Plan.Suite)
		if seconds <= 0 {
			break
		}
		failure, err := c.prove(ctx, arm, seconds)
		if err != nil {
			return nil, err
		}
		if failure == "" {
			if c.left() < c.reserve(c.waves, c.Plan.Suite) || c.launches()+2*c.waves > mostLaunches {
				c.waves = fewestWaves
			}
			if fuller, has := suite.BuiltIn(c.Space.Fuller); has && c.left() >= c.reserve(c.waves, fuller) {
				c.Plan.Suite = fuller
			}
			return &arm, nil
		}
		if stage := &c.report.Stages[len(c.report.Stages)-1]; outOfMemory.MatchString(failure) {
			stage.OutOfMemory = stage.Arms
			c.learned.Overflowed(best, c.learned.Default())
		} else {
			stage.Broken = stage.Arms
			c.learned.Broke(best)
		}
	}
	c.report.Sentence = fmt.Sprintf("Keep the defaults: nothing that looked faster held up at %d tokens.", c.Space.ContextTokens)
	return nil, nil
}

func (c *climber) admitWhole(ctx context.Context, at explore.Point, arm record.Arm) (refusal string, err error) {
	if !c.Space.isLossy(at) {
		return "", nil
	}
	return c.Admit(ctx, c.control(), arm)
}
