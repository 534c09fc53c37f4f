package tune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/engine"
	"assay/backend/lab/preview"
	"assay/backend/model"
	"assay/backend/recipe"
	"assay/backend/record"
	"assay/backend/tune/internal/explore"
)

const gib = 1 << 30

// setupOf is two Xeons with an 8 GiB card, and a model with experts that is twice as large.
func setupOf(args ...string) Setup {
	help := map[string]string{
		"-ngl": "N", "-ncmoe": "N", "-t": "N", "--numa": "distribute isolate", "-ub": "N", "-b": "N", "-fa": "[on|off|auto]",
		"-ctk": "q8_0 q4_0", "-ctv": "q8_0 q4_0", "--spec-type": "none,draft-mtp,ngram-mod", "--spec-draft-n-max": "N",
		"--spec-draft-p-min": "P", "-sm": "{none,layer,row}", "--fit-target": "MiB",
	}
	stated := map[string]string{"--spec-draft-p-min": "minimum probability (default: 0.75)"}
	build := Build{Path: "/bin/llama-server"}
	for name, takes := range help {
		build.Flags = append(build.Flags, engine.Flag{Names: []string{name}, Value: takes, Help: stated[name]})
	}
	return Setup{
		Request: Request{Model: "/models/m.gguf", ContextTokens: 32768, Args: args},
		Anatomy: model.Anatomy{Model: record.Model{Name: "m", Bytes: 16 * gib, Layers: 30}, ExpertBytes: 15 * gib},
		Devices: []record.Device{{Kind: record.GPU, MemoryBytes: new(uint64(8 * gib))}},
		Cores:   16, Threads: 32, Nodes: 2, Builds: []Build{build},
	}
}

// scriptedEngine gives each launch a speed by its arguments, with the noise of a GPU that speculates.
type scriptedEngine struct {
	Lab
	random   *rand.Rand
	effects  map[string]float64 // by the arguments that have it
	launches int
	compiled bool // for the largest batch
}

func (e *scriptedEngine) speed(arm record.Arm) float64 {
	speed := 50.0
	for args, effect := range e.effects {
		if strings.Contains(strings.Join(arm.Engine.Args, " ")+" ", args+" ") {
			speed *= 1 + effect
		}
	}
	if strings.Contains(arm.Name, "--backend-sampling") {
		batch, _ := strconv.ParseFloat(cmp.Or(Request{Args: arm.Engine.Args}.own().Flag("--ubatch-size"), "512"), 64)
		speed /= 1 + e.effects[growsWithBatch]*batch/512
	}
	return speed
}

// fits has an edge that two settings trade along, and one more point that only a full context shows.
func (*scriptedEngine) fits(arm record.Arm, full bool) bool {
	has := func(args string) bool { return strings.Contains(strings.Join(arm.Engine.Args, " "), args) }
	onEdge := has("-ncmoe 17")
	return !has("-ncmoe 16") && (!onEdge || !has("-fa off")) && (!onEdge || !full || has("-ub 256"))
}

func (*scriptedEngine) Preview(_ context.Context, plan record.Plan) (shown preview.Preview, err error) {
	for _, arm := range plan.Arms {
		shown.Arms = append(shown.Arms, preview.Arm{Command: append([]string{"llama-server", "-m", "m"}, arm.Engine.Args...)})
	}
	return shown, nil
}

const (
	scriptedLaunchSeconds = 20
	// slowWhenFull is the key of an effect that only a full context shows.
	slowWhenFull = "-fa off, when full"
	// slowToStart is the key of what that flag adds to the first token.
	slowToStart = "-fa off, first token"
	// growsWithBatch is the key of a loss that is in proportion to the batch size.
	growsWithBatch = "--backend-sampling, at the usual batch size"
	// slowAtFirst is the key of what compiling kernels adds to the first pilot, and to the largest batch's first launch.
	slowAtFirst = "compiling"
	// draftsNothing is the key that makes speculation report no drafts.
	draftsNothing = "no drafts"
	// fitsTokens is the key of the largest context that fits.
	fitsTokens = "tokens that fit"
)

func (e *scriptedEngine) run(plan record.Plan, arm record.Arm, wave int, full bool) analysis.Summary {
	e.launches++
	workload := plan.Workload
	if full { // these made-up requests have no depth to check
		workload = record.Workload{Lane: record.ShortDecode}
	}
	run := record.Run{
		ID: fmt.Sprint("r", e.launches), Experiment: "e", Arm: arm.Name, Wave: wave, State: record.Finished, Workload: workload,
		Identity: record.Identity{Model: record.Model{Name: "m"}},
	}
	if e.effects[draftsNothing] > 0 && strings.Contains(arm.Name, speculationFlag) {
		run.Identity.Engine.Speculation = "ngram-mod"
	}
	rate := e.speed(arm) * math.Exp(0.023*e.random.NormFloat64())
	if large := strings.Contains(arm.Name, "-ub 2048"); e.launches == 1 || large && !e.compiled {
		rate, e.compiled = rate/(1+e.effects[slowAtFirst]), large
	}
	if full && strings.Contains(arm.Name, "-fa off") {
		rate /= 1 + e.effects[slowWhenFull]
	}
	first := time.Second
	if strings.Contains(arm.Name, "-fa off") {
		first = duration(1 + e.effects[slowToStart])
	}
	for seq, prompt := range prompts(plan) {
		run.Requests = append(run.Requests, record.Request{
			Seq: seq, Phase: record.Timed, Prompt: prompt, PromptSHA256: recipe.HashPrompt(prompt), Output: "An answer.",
			Counting: record.CountedPerChunk,
			Chunks:   []record.Chunk{{At: first, Tokens: 1}, {At: first + duration(100/rate), Tokens: 100}},
		})
	}
	if plan.Fidelity != nil && wave == 1 && arm.Name != plan.Fidelity.Reference {
		e.launches++
		run.Scoring = scoringOf(arm)
		run.Scoring.MaxKLD, run.Scoring.Reference = plan.Fidelity.MaxKLD, plan.Fidelity.Reference
	}
	tokens, _ := strconv.ParseFloat(Request{Args: arm.Engine.Args}.own().Flag("--ctx-size"), 64)
	if strings.Contains(arm.Name, "q8_0") {
		tokens /= 1.88
	}
	if !e.fits(arm, full) || tokens > cmp.Or(e.effects[fitsTokens], tokens) {
		run.State, run.Error, run.Requests = record.Failed, "the engine exited\ncudaMalloc failed: out of memory", nil
	}
	return analysis.Summarize(run)
}

// simulate runs the tuner's own search, proofs and confirmation, with no process and no waiting.
func simulate(t *testing.T, seed int, config Config, effects map[string]float64) (Report, *scriptedEngine) {
	t.Helper()
	scripted := &scriptedEngine{random: rand.New(rand.NewPCG(uint64(seed), 0)), effects: effects}
	config.Lab = scripted
	config, err := config.Checked()
	must(t, err)
	tuning := &tuner{Config: config, report: Report{BudgetS: config.Budget.Seconds()}}
	tuning.measure = func(_ context.Context, stage Stage, plan record.Plan, _ time.Duration) (result, error) {
		stage.Waves, stage.Arms = plan.Waves, names(plan.Arms)
		judged := plan
		if stage.Kind == Proof {
			judged.Workload.Lane = record.ShortDecode
		}
		ended := result{experiment: record.Experiment{ID: "e", Plan: judged, State: record.Finished}}
		for wave := range plan.Waves {
			for _, arm := range plan.Arms {
				ended.runs = append(ended.runs, scripted.run(plan, arm, wave+1, stage.Kind == Proof))
				ended.seconds += scriptedLaunchSeconds
			}
		}
		ended.outcome = findings.Judge(ended.experiment, ended.runs)
		tuning.report.Stages, tuning.report.SpentS = append(tuning.report.Stages, stage), tuning.report.SpentS+ended.seconds
		return ended, nil
	}
	must(t, tuning.tune(t.Context()))
	return tuning.report, scripted
}

func simulatedConfig(t *testing.T) Config {
	t.Helper()
	return configFor(t, setupOf())
}

func configFor(t *testing.T, setup Setup) Config {
	t.Helper()
	plan, err := setup.Control()
	must(t, err)
	space, err := setup.Space()
	must(t, err)
	plan.Gates.CanaryRepeats, space.Work.Sizes = 0, space.Work.Sizes[:1]
	space.Work.Sizes[0].Suite.Prompts = space.Work.Sizes[0].Suite.Prompts[:2]
	return Config{Plan: plan, Space: &space, Budget: 20 * time.Minute}
}

var planted = map[string]float64{
	"-ncmoe 19": 0.02, "-ncmoe 18": 0.06, "-ncmoe 17": 0.11, "-ncmoe 16": 0.16, "-t 8": -0.12, "-t 12": 0.05, "-t 32": -0.3,
	"--numa distribute": 0.09, "--numa isolate": -0.08, "-ub 256": -0.005, "-fa off": -0.06, "ngram-mod": 0.04,
}

// speeds lists the true speed of each arm of a space that holds its full context.
func speeds(config Config, effects map[string]float64) map[string]float64 {
	space, scripted, all := config.Space.lossless(), scriptedEngine{effects: effects}, map[string]float64{}
	for n := range space.Combinations() {
		var at explore.Point
		for _, setting := range space.Settings {
			at, n = append(at, n%len(setting.Values)), n/len(setting.Values)
		}
		if arm := space.arm(config.Plan.Arms[0], at); scripted.fits(arm, true) {
			all[arm.Name] = scripted.speed(arm)
		}
	}
	return all
}

// drawn gives each value an effect of its own, so that the search is not fitted to one landscape.
func drawn(seed int) map[string]float64 {
	random, effects := rand.New(rand.NewPCG(uint64(seed), 1)), map[string]float64{}
	for _, args := range slices.Sorted(maps.Keys(planted)) {
		effects[args] = 0.08 * random.NormFloat64()
	}
	return effects
}

func TestTheSearchEndsNearAPlantedBest(t *testing.T) {
	const seeds = 50
	config := simulatedConfig(t)
	combinations := config.Space.lossless().Combinations()
	for name, landscape := range map[string]func(int) map[string]float64{
		"planted": func(int) map[string]float64 { return planted }, "drawn": drawn,
	} {
		near, edges := 0, 0
		for seed := range seeds {
			truth, served := speeds(config, landscape(seed)), defaultsName
			report, scripted := simulate(t, seed, config, landscape(seed))
			if report.Confirmed {
				served = report.Winner
			}
			if scripted.launches > 40 || report.SpentS > report.BudgetS || truth[served] == 0 {
				t.Fatalf("%s, seed %d: %d launches in %g s chose %q", name, seed, scripted.launches, report.SpentS, served)
			}
			for _, effect := range report.Effects {
				if effect.Chosen && effect.LowPct <= 0 && effect.Value != "-ub 256" { // that one makes room
					t.Errorf("%s, seed %d: the winner has %+v", name, seed, effect)
				}
			}
			if truth[served] >= 0.97*slices.Max(slices.Collect(maps.Values(truth))) {
				near++
			}
			if slices.ContainsFunc(report.Stages, func(s Stage) bool { return len(s.OutOfMemory) > 0 }) {
				edges++
			}
		}
		t.Logf("%s: %d of %d seeds ended within 3%% of the best of %d combinations", name, near, seeds, combinations)
		if near < seeds*8/10 || edges < seeds/2 || combinations <= 200 {
			t.Errorf("%s: %d ended near the best, and %d met the edge of the memory", name, near, edges)
		}
	}
}

func TestAGainIsSeldomConfirmedWhereThereIsNone(t *testing.T) {
	const seeds = 100
	config, confirmed := simulatedConfig(t), 0
	for seed := range seeds {
		report, scripted := simulate(t, seed, config, nil)
		if report.Confirmed {
			confirmed++
		} else if report.Command != "" || !strings.HasSuffix(report.Serve.Command, "--parallel 1") || scripted.launches > 40 {
			t.Fatalf("seed %d confirmed nothing in %d launches, and serves %+v", seed, scripted.launches, report.Serve)
		}
	}
	t.Logf("%d of %d seeds confirmed a gain", confirmed, seeds)
	if confirmed > seeds/20 {
		t.Fail()
	}
}

func TestAnIdleFlagSeldomRidesOnAnothersGain(t *testing.T) {
	const seeds = 200
	config, riders := simulatedConfig(t), 0
	for seed := range seeds {
		report, _ := simulate(t, seed, config, map[string]float64{"--numa distribute": 0.3})
		riders += lo.Ternary(report.Winner != "--numa distribute", 1, 0)
	}
	t.Logf("%d of %d winners have a second flag", riders, seeds)
	if riders > seeds/8 {
		t.Fail()
	}
}

// samplingOnTheGPU has a model that fits the card, and a build that can sample there.
func samplingOnTheGPU() Setup {
	setup := setupOf()
	setup.Anatomy.Bytes = gib
	setup.Builds[0].Flags = append(setup.Builds[0].Flags, engine.Flag{Names: []string{"--backend-sampling"}})
	return setup
}

func TestSamplingOnTheGPUIsNeverServedBesideSpeculation(t *testing.T) {
	setup := samplingOnTheGPU()
	for speculation, want := range map[float64]string{0.4: speculationFlag, 0.05: "--backend-sampling"} {
		effects := map[string]float64{"--backend-sampling": 0.2, "ngram-mod": speculation}
		report, _ := simulate(t, 1, configFor(t, setup), effects)
		both := strings.Contains(report.Winner, speculationFlag) && strings.Contains(report.Winner, "--backend-sampling")
		if both || !strings.Contains(report.Winner, want) {
			t.Errorf("where speculation gains %g, the winner is %q", speculation, report.Winner)
		}
	}
}

// The effects are those of an agent's conversation on an H200.
func TestHarmfulValuesAndFirstUsesDoNotHideASmallGain(t *testing.T) {
	const seeds = 40
	setup := samplingOnTheGPU()
	setup.Purpose = Agent
	space := lo.Must(setup.Space())
	config := configFor(t, samplingOnTheGPU())
	config.Space.Settings = space.Settings
	for _, compiling := range []float64{0, 1.5} {
		effects := map[string]float64{
			"-ub 256": -0.2, "-ub 1024": 0.03, "-ub 2048": 0.05, "-fa off": -0.6,
			growsWithBatch: 0.6, draftsNothing: 1, slowAtFirst: compiling,
		}
		gained, named := 0, 0
		for seed := range seeds {
			report, _ := simulate(t, seed, config, effects)
			small, _ := lo.Find(report.Effects, func(e Effect) bool { return e.Value == "-ub 256" })
			gained, named = gained+lo.Ternary(report.Confirmed, 1, 0), named+lo.Ternary(small.HighPct < 0, 1, 0)
		}
		t.Logf("compiling %g: of %d seeds, %d confirmed a gain and %d named the small batch's loss", compiling, seeds, gained, named)
		if gained < seeds/2 || named < seeds*9/10 {
			t.Fail()
		}
	}
}

func TestSpeculationThatDraftsNothingEarnsNothing(t *testing.T) {
	effects := map[string]float64{"--numa distribute": 0.3, "ngram-mod": 0.1, draftsNothing: 1}
	report, _ := simulate(t, 1, simulatedConfig(t), effects)
	if !report.Confirmed || strings.Contains(report.Winner, speculationFlag) || !hasLimit(report, analysis.LimitNoDrafts) {
		t.Errorf("the winner is %q, with %v", report.Winner, report.Limits)
	}
}

func TestTwoLaunchesThatDraftNothingGiveOneLimit(t *testing.T) {
	config := simulatedConfig(t)
	m := &modelSearch{tuner: &tuner{Config: config}, learned: config.Space.newSearch()}
	var drafting explore.Point
	m.Space.each(func(i, j int, value Value) {
		if slices.Contains(value.Args, speculationFlag) {
			drafting = m.learned.Default().With(i, j)
		}
	})
	for range 2 {
		m.withoutIdleDrafts(drafting, analysis.Summary{Limits: []analysis.Limit{{Code: analysis.LimitNoDrafts}}})
	}
	if len(m.report.Limits) != 1 {
		t.Errorf("the limits are %v", m.report.Limits)
	}
}

func TestAGainOnUnsoundOrCopiedTextIsNotShownAsOthersAre(t *testing.T) {
	copied := findings.Comparison{
		Metric: analysis.Decode, Role: findings.Decides, ChangePct: new(130.0),
		Level: &record.Level{Depth: 900}, Limits: []analysis.Limit{{Code: analysis.LimitOverlap}},
	}
	m := &modelSearch{tuner: &tuner{Config: simulatedConfig(t)}, proofTokens: 4096}
	m.report = Report{BudgetS: 600, Confirmed: true, Winner: speculationFlag + " ngram-simple"}
	m.measure = func(_ context.Context, stage Stage, _ record.Plan, _ time.Duration) (result, error) {
		looped := lo.Ternary(strings.Contains(stage.Name, "chats"), analysis.GateFailed, analysis.GatePassed)
		arm := findings.ArmOutcome{Name: defaultsName, Gates: []analysis.Gate{{Name: gateSane, Result: looped}}}
		return result{outcome: findings.Outcome{Arms: []findings.ArmOutcome{arm}, Comparisons: []findings.Comparison{copied}}}, nil
	}
	must(t, m.findWhereGainEnds(t.Context(), withArgs(m.control(), speculationFlag, "ngram-simple")))
	shown := fmt.Sprint(m.report.extent(findings.Results{}))
	if len(m.report.Extent) != 1 || !hasLimit(m.report, "untried") || !strings.Contains(shown, "repeats its input") {
		t.Errorf("%d gains, with %v, in %s", len(m.report.Extent), m.report.Limits, shown)
	}
}

func TestEffectsNameWhatMattered(t *testing.T) {
	report, _ := simulate(t, 1, simulatedConfig(t), map[string]float64{"--numa distribute": 0.3})
	if first := report.Effects[0]; first.Value != "--numa distribute" || !first.Mattered() || first.LowPct > 30 || first.HighPct < 30 {
		t.Errorf("got %+v", report.Effects)
	}
}

func TestAWinnerThatCrawlsWhenFullIsPassedOver(t *testing.T) {
	report, _ := simulate(t, 1, simulatedConfig(t), map[string]float64{"-fa off": 0.2, slowWhenFull: 2})
	if strings.Contains(report.Winner, "-fa off") || !hasLimit(report, "slow-when-full") {
		t.Errorf("the winner is %q, with %v", report.Winner, report.Limits)
	}
}

func TestAnyBudgetGetsACommand(t *testing.T) {
	for budget, limit := range map[time.Duration]string{8 * time.Minute: "search-cut", time.Minute: "untried"} {
		config := simulatedConfig(t)
		config.Budget = budget
		report, _ := simulate(t, 1, config, planted)
		if report.SpentS > report.BudgetS || !hasLimit(report, limit) || report.Serve == nil {
			t.Errorf("%g s of %v went on %s: %s", report.SpentS, budget, story(report), report.Sentence)
		}
	}
}

func TestChatDoesNotBuySpeedWithTheFirstToken(t *testing.T) {
	effects := map[string]float64{"-fa off": 0.3, slowToStart: 0.2, "-t 12": 0.15}
	report, _ := simulate(t, 1, simulatedConfig(t), effects)
	harmful, _ := lo.Find(report.Effects, func(e Effect) bool { return e.Value == "-fa off" })
	if !report.Confirmed || report.Winner != "-t 12" || harmful.Costs == "" || len(report.Guards) != 1 {
		t.Errorf("the winner is %q, beside %+v: %s", report.Winner, harmful, report.Sentence)
	}
}

func TestTheLargestContextIsFoundWithItsEdge(t *testing.T) {
	for fits, want := range map[float64]Context{
		30000: {Tokens: 28672, Edge: MemoryEdge}, 1e6: {Tokens: 40960, Edge: TrainedEdge},
	} {
		setup := setupOf()
		setup.MaxContext, setup.Anatomy.ContextTokens = true, 40960
		setup.Request = setup.Settled()
		config := configFor(t, setup)
		config.Budget = time.Hour
		report, _ := simulate(t, 1, config, map[string]float64{fitsTokens: fits})
		got, served := report.Context, fmt.Sprintf("--ctx-size %d", want.Tokens)
		if got.Tokens != want.Tokens || got.Edge != want.Edge || !strings.Contains(report.Serve.Command, served) {
			t.Errorf("%d tokens at the edge %q, served by %s", got.Tokens, got.Edge, report.Serve.Command)
		}
		if got.Quantized == nil || got.Quantized.Tokens != 40960 || got.QuantizedKLD == nil {
			t.Errorf("a quantized cache: %+v, at %v", got.Quantized, got.QuantizedKLD)
		}
	}
}

func TestTheWorkIsScaledToTheBudget(t *testing.T) {
	for budget, want := range map[time.Duration]string{20 * time.Minute: `"brief"`, 20 * time.Hour: `"everyday"`} {
		setup := setupOf()
		config := configFor(t, setup)
		config.Store = configOf(t, "").Store
		config.Budget, config.Space.Work = budget, lo.Must(setup.work())
		if report, _ := simulate(t, 1, config, nil); !strings.Contains(report.Recipe, "suite = "+want) {
			t.Errorf("within %v:\n%s", budget, report.Recipe)
		}
	}
}

func TestTheUsersOwnWorkKeepsAShareHeldOut(t *testing.T) {
	setup := setupOf("--temp", "0.7")
	setup.Suite = filepath.Join(t.TempDir(), "own.jsonl")
	lines := lo.Times(8, func(i int) string { return fmt.Sprintf(`{"prompt": "Count to %d."}`, i) })
	must(t, os.WriteFile(setup.Suite, []byte(strings.Join(lines, "\n")), 0o600))
	plan, space := lo.Must(setup.Control()), lo.Must(setup.Space())
	plan.Gates.CanaryRepeats = 0
	config := Config{Store: configOf(t, "").Store, Plan: plan, Space: &space, Budget: 20 * time.Hour}
	report, _ := simulate(t, 1, config, map[string]float64{"-t 12": 0.3})
	saved := lo.Must(recipe.Parse(report.Recipe, ""))
	heldOut := lo.CountBy(prompts(saved), func(p record.Prompt) bool { return p.HeldOut })
	if heldOut != 2 || report.HeldOut == nil || saved.Workload.Sampling.Temperature != 0.7 {
		t.Errorf("%d prompts are held out of\n%s", heldOut, report.Recipe)
	}
}

func TestTheWorkIsSampledAsTheCommandWillServe(t *testing.T) {
	for want, change := range map[float64]func(*Setup){
		0.8: func(*Setup) {},
		0.6: func(s *Setup) { s.Anatomy.Temperature = new(float32(0.6)) },
		0:   func(s *Setup) { s.Anatomy.Temperature, s.Args = new(float32(0.6)), []string{"--temp", "0"} },
	} {
		setup := setupOf()
		temp := engine.Flag{Names: []string{"--temp"}, Value: "N", Help: "temperature (default: 0.80)"}
		setup.Builds[0].Flags = append(setup.Builds[0].Flags, temp)
		change(&setup)
		if got := lo.Must(setup.Settled().Control()).Workload.Sampling; got.Temperature != want {
			t.Errorf("%+v, want %g", got, want)
		}
	}
}

func TestTimeThatTheSearchLeavesFillsTheContext(t *testing.T) {
	for _, test := range []struct {
		budget, speedUp float64
		want            int
	}{
		{300, 1.3, 8192}, {600, 1.3, 14750}, {3000, 1.3, 32768},
		{300, 1, 13003}, {600, 1, 20642}, // without a winner, no time is kept for one
	} {
		config := simulatedConfig(t)
		m := &modelSearch{tuner: &tuner{Config: config}, learned: config.Space.newSearch()}
		m.report.BudgetS, m.proofTokens, m.proofSeconds = test.budget, 8192, 100
		defaults := m.learned.Default()
		for range 4 {
			m.learned.Observe(defaults, 1)
			m.learned.Observe(defaults.With(0, lo.Ternary(defaults[0] == 0, 1, 0)), test.speedUp)
		}
		m.measure = func(_ context.Context, _ Stage, plan record.Plan, _ time.Duration) (result, error) {
			scripted := scriptedEngine{random: rand.New(rand.NewPCG(0, 0))}
			return result{runs: []analysis.Summary{scripted.run(plan, plan.Arms[0], 1, true)}}, nil
		}
		must(t, m.fillFurther(t.Context()))
		if m.noteUnfilled(); m.proofTokens != test.want || hasLimit(m.report, "not-filled") == (test.want == 32768) {
			t.Errorf("%+v filled %d tokens, with %v", test, m.proofTokens, m.report.Limits)
		}
	}
}

func TestAFillThatRanOutOfTimeIsNotAskedForAgain(t *testing.T) {
	config := simulatedConfig(t)
	m := &modelSearch{tuner: &tuner{Config: config}, readRate: 1000}
	var depths []int
	m.measure = func(_ context.Context, _ Stage, plan record.Plan, most time.Duration) (result, error) {
		depths = append(depths, plan.Workload.Depths[0]+fillMargin)
		return result{experiment: record.Experiment{State: record.Cancelled}, seconds: most.Seconds()}, nil
	}
	must(t, m.fillDefaults(t.Context(), 60))
	must(t, m.fillDefaults(t.Context(), 60))
	if !slices.Equal(depths, []int{15000, 5000}) {
		t.Errorf("it tried to fill %v", depths)
	}
}

// scoringOf has a divergence of 0.0008 with an 8-bit cache, and of 0.081 with a 4-bit one.
func scoringOf(arm record.Arm) *record.Scoring {
	two := func(first float64) record.Prediction {
		return record.Prediction{Tokens: []uint32{1, 2}, LogProbs: []float32{float32(math.Log(first)), float32(math.Log(1 - first))}}
	}
	first := 0.58
	if strings.Contains(arm.Name, "q4_0") {
		first = 0.4
	}
	position, _ := analysis.AppendPosition(nil, two(0.6), two(first))
	return &record.Scoring{Texts: []record.ScoredText{{Positions: slices.Repeat(position, 16)}}}
}

func TestMaxKLDDecidesWhichCacheMayWin(t *testing.T) {
	for limit, want := range map[float64]string{0: "", 0.0001: "", 0.01: "q8_0", 0.1: "q4_0"} {
		config := simulatedConfig(t)
		config.MaxKLD = limit
		report, engine := simulate(t, 1, config, map[string]float64{"-ctk q8_0": 0.2, "-ctk q4_0": 0.4})
		_, cache, _ := strings.Cut(report.Winner, "-ctk ")
		if cache, _, _ = strings.Cut(cache, " "); cache != want || hasLimit(report, "lossy") != (want != "") {
			t.Errorf("under %g the winner is %q, with %v: %s", limit, report.Winner, report.Limits, report.Sentence)
		}
		if launches := engine.launches + 1; launches > mostLaunches { // one is the reference's
			t.Errorf("under %g it took %d launches", limit, launches)
		}
	}
}

func TestCandidatesFollowTheMachineTheModelAndTheHelp(t *testing.T) {
	for name, test := range map[string]struct {
		change     func(*Setup)
		has, lacks string
	}{
		"experts":       {func(*Setup) {}, "default | -ngl 999 -ncmoe 19 | -ngl 999 -ncmoe 18", "--backend-sampling"},
		"dense":         {func(g *Setup) { g.Anatomy.ExpertBytes = 0 }, "-ngl 14", "-ncmoe"},
		"all fits":      {func(g *Setup) { g.Anatomy.Bytes = gib }, "-fa off", "-fa on"},
		"two cards":     {func(g *Setup) { g.Devices = append(g.Devices, g.Devices[0]) }, "-sm row", "-sm tensor"},
		"drafts":        {func(g *Setup) { g.Anatomy.Drafts = true }, "draft-mtp --spec-draft-n-max 4", "draft-simple"},
		"-dev none":     {func(g *Setup) { g.Anatomy.Bytes, g.Args = gib, []string{"-dev", "none"} }, "-t 8", "-ngl"},
		"-ngl 0":        {func(g *Setup) { g.Anatomy.Bytes, g.Args = gib, []string{"-ngl", "0"} }, "-t 8", "-ngl"},
		"p-min":         {func(g *Setup) { g.Anatomy.Drafts = true }, "p-min 0.5", "p-min 0.75"},
		"no drafts":     {func(*Setup) {}, "ngram-mod", "p-min"},
		"user's choice": {func(g *Setup) { g.Args = []string{"--threads", "4"} }, "--numa", "-t 8"},
		"other build":   {func(g *Setup) { g.Builds = append(g.Builds, Build{Path: "/ik"}) }, "default | /ik", "-ub 2048"},
	} {
		setup := setupOf()
		test.change(&setup)
		space, err := setup.Space()
		must(t, err)
		var all string
		for _, setting := range space.Settings {
			all += setting.Choices() + "\n"
		}
		if !strings.Contains(all, test.has) || strings.Contains(all, test.lacks) {
			t.Errorf("%s:\n%s", name, all)
		}
	}
}
