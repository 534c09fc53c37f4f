// Package simulated tries and bisects made-up builds through the real looks and judge. It is no part of the product.
package simulated

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/samber/lo"

	"assay/backend/analysis"
	"assay/backend/analysis/findings"
	"assay/backend/analysis/series"
	"assay/backend/patch"
	"assay/backend/recipe"
	"assay/backend/recipe/bench"
	"assay/backend/record"
	"assay/internal/testkit/staged"
)

// The deviations of a launch's speed and of a request's.
const (
	launchNoise  = 0.023
	requestNoise = 0.01
)

// Build is how a made-up build behaves.
type Build struct {
	Speed      float64
	WrongToken bool
}

// Lab runs plans on made-up builds, and counts the waves.
type Lab struct {
	Waves  int
	random *rand.Rand
	work   record.Plan
}

// New returns a lab on the work that a model gets by default. The same seed gives the same results.
func New(seed uint64) *Lab {
	work := lo.Must(patch.UsualWork(bench.Request{Models: []string{"m.gguf"}}).Plan())
	return &Lab{random: rand.New(rand.NewPCG(seed, 1)), work: work}
}

// measure stops at the look where the real lab would.
func (l *Lab) measure(builds func(name string) Build) patch.Measure {
	return func(_ context.Context, plan record.Plan) (findings.Outcome, error) {
		experiment := record.Experiment{ID: "e-simulated", State: record.Running, Plan: plan}
		var runs []analysis.Summary
		for wave := 1; wave <= plan.Waves; wave++ {
			for _, arm := range plan.Arms {
				run := l.launch(experiment, arm, wave, builds(arm.Engine.Build))
				if builds(arm.Engine.Build).WrongToken != builds(plan.Arms[0].Engine.Build).WrongToken {
					run.TextCheck = partings(plan.Arms[0].Name)
				}
				runs = append(runs, analysis.Summarize(run))
			}
			l.Waves++
			if slices.Contains(findings.Looks(plan), wave) && findings.LookAt(experiment, runs, wave).Stop != "" {
				break
			}
		}
		experiment.State = record.Finished
		return findings.Judge(experiment, runs), nil
	}
}

// partings is what a reference finds of a build that writes one wrong token.
func partings(reference string) *record.TextCheck {
	return &record.TextCheck{
		Reference: reference, Answers: 3, Same: 2, Unequal: 1, Followed: 1, Tokens: 64, Margins: []float64{6},
		Calibration: &record.Calibration{Tokens: 64, Margins: []float64{0.1}},
	}
}

func (l *Lab) launch(experiment record.Experiment, arm record.Arm, wave int, build Build) record.Run {
	once := recipe.ForWave(experiment.Plan, wave)
	once.Arms, once.Waves = []record.Arm{arm}, 1
	luck := launchNoise * l.random.NormFloat64()
	began := time.Date(2026, time.March, 2, 9, wave, 0, 0, time.UTC)
	run := staged.Play(experiment.ID, once, began, func(staged.Launch, record.Level, record.Prompt) staged.Service {
		return staged.Service{Speed: build.Speed * math.Exp(luck+requestNoise*l.random.NormFloat64())}
	}).Runs[0]
	run.ID, run.Wave, run.Control = fmt.Sprint(
		"r-",
		arm.Name,
		"-",
		wave,
	), wave, arm.Name == experiment.Plan.Arms[0].Name
	return run
}

// Try decides on a build of some speed against one of speed 1.
func (l *Lab) Try(speed float64) findings.Action {
	pair := lo.Must(patch.Pair(l.work, patch.Side{Name: "base", Build: "base"}, patch.Side{Name: "new", Build: "new"}))
	measure := l.measure(func(name string) Build { return Build{Speed: lo.Ternary(name == "new", speed, 1)} })
	return lo.Must(patch.Try(context.Background(), pair, measure)).Decision().Action
}

// Bisect plants a fault in one of so many commits and all after it, and says whether it is found and confirmed.
func (l *Lab) Bisect(commits int, faulty Build) (found bool) {
	first := 1 + l.random.IntN(commits-1)
	search := patch.Search{
		Versions: lo.Times(
			commits,
			func(i int) series.Version { return series.Version{ID: fmt.Sprint(i), Name: fmt.Sprint(i)} },
		),
		Work:  l.work,
		Build: func(_ context.Context, version series.Version) (string, error) { return version.ID, nil },
		Measure: l.measure(func(name string) Build {
			return lo.Ternary(lo.Must(strconv.Atoi(name)) >= first, faulty, Build{Speed: 1})
		}),
		Progress: func(series.Step, int) {},
	}
	result := lo.Must(search.Run(context.Background()))
	return result.Confirmed && *result.FirstBad == fmt.Sprint(first)
}
