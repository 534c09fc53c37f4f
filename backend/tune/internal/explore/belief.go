package explore

import (
	"math"
	"slices"
)

// belief is a normal distribution over a linear model of the logarithm of speed:
// a constant, at index 0, and one term for each value of each axis.
type belief struct {
	first      []int // the index of each axis's first value
	terms      []float64
	covariance [][]float64
	noise      float64 // the variance of a launch about the model
}

const (
	// usualNoise is how much launches vary on a GPU with speculation. fit tries half and several times as much.
	usualNoise = 0.023
	// neighbourly is the correlation of neighbouring values on an ordered axis.
	neighbourly = 0.6
	// reluctance is the log-likelihood that a wider spread, or another noise, must gain to be believed.
	reluctance = 1.0
)

// fit conditions the prior on the trials. A setting may matter far more than
// expected, and would then be mistaken for noise and for its neighbours' effects.
// So it widens whichever spread explains the trials best, for as long as that helps.
func fit(axes []Axis, trials []trial) *belief {
	scales := slices.Repeat([]float64{1}, len(axes)+1) // of each spread, then of the noise
	best, most := condition(axes, scales, trials)
	for {
		var taken []float64
		bar := most + reluctance
		try := func(i int, factor float64) {
			changed := slices.Clone(scales)
			changed[i] *= factor
			if b, likelihood := condition(axes, changed, trials); likelihood > bar {
				best, most, bar, taken = b, likelihood, likelihood, changed
			}
		}
		for i := range axes {
			try(i, 3)
		}
		if len(trials) > len(axes)+1 {
			try(len(axes), 2)
		}
		if scales[len(axes)] > 0.25 {
			try(len(axes), 0.5)
		}
		if taken == nil {
			return best
		}
		scales = taken
	}
}

func condition(axes []Axis, scales []float64, trials []trial) (b *belief, logLikelihood float64) {
	b = &belief{noise: math.Pow(usualNoise*scales[len(axes)], 2)}
	size := 1
	for _, axis := range axes {
		b.first, size = append(b.first, size), size+len(axis.Memory)
	}
	b.terms = make([]float64, size)
	for range size {
		b.covariance = append(b.covariance, make([]float64, size))
	}
	b.covariance[0][0] = 1
	for i, axis := range axes {
		spread := axis.Spread * scales[i]
		for row := range axis.Memory {
			for column := range axis.Memory {
				if row == column || axis.Ordered {
					alike := math.Pow(neighbourly, math.Abs(float64(row-column)))
					b.covariance[b.first[i]+row][b.first[i]+column] = alike * spread * spread
				}
			}
		}
	}
	for _, t := range trials {
		logLikelihood += b.learn(t.at, t.logSpeed-trials[0].logSpeed)
	}
	return b, logLikelihood
}

func (b *belief) clone() *belief {
	copied := &belief{first: b.first, terms: slices.Clone(b.terms), noise: b.noise}
	for _, row := range b.covariance {
		copied.covariance = append(copied.covariance, slices.Clone(row))
	}
	return copied
}

// sum adds up the entries of a vector that a point's terms stand at.
func (b *belief) sum(vector []float64, at Point) float64 {
	total := vector[0]
	for axis, value := range at {
		total += vector[b.first[axis]+value]
	}
	return total
}

func (b *belief) mean(at Point) float64 { return b.sum(b.terms, at) }

// ties is the covariance of each term with a point's speed.
func (b *belief) ties(at Point) []float64 {
	ties := make([]float64, len(b.terms))
	for i, row := range b.covariance {
		ties[i] = b.sum(row, at)
	}
	return ties
}

// learn is one step of a Kalman filter. It returns how likely the observation was.
func (b *belief) learn(at Point, observed float64) (logLikelihood float64) {
	ties := b.ties(at)
	surprise, variance := observed-b.mean(at), b.sum(ties, at)+b.noise
	for i, row := range b.covariance {
		b.terms[i] += ties[i] * surprise / variance
		for j := range row {
			row[j] -= ties[i] * ties[j] / variance
		}
	}
	return -(surprise*surprise/variance + math.Log(variance)) / 2
}

// contrast is the difference between two points.
type contrast struct {
	mean, deviation float64
	ties            []float64 // its covariance with each term
}

func (b *belief) contrast(at, over Point) contrast {
	ties := b.ties(at)
	for i, tie := range b.ties(over) {
		ties[i] -= tie
	}
	variance := max(b.sum(ties, at)-b.sum(ties, over), 1e-12)
	return contrast{mean: b.mean(at) - b.mean(over), deviation: math.Sqrt(variance), ties: ties}
}

// worth is how much a launch would cut the loss to be expected from deciding each
// doubt wrongly. That loss falls with a doubt's variance at the rate of its density at 0.
func (b *belief) worth(at Point, doubts []contrast) (worth float64) {
	for _, doubt := range doubts {
		tie, z := b.sum(doubt.ties, at), doubt.mean/doubt.deviation
		worth += tie * tie * math.Exp(-z*z/2) / doubt.deviation
	}
	return worth / (b.sum(b.ties(at), at) + b.noise)
}
