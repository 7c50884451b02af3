package fit_test

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/measure"
)

func sample(t *testing.T, p fit.Problem, s *fit.Settings) *fit.Posterior {
	t.Helper()
	posterior, err := fit.Sample(t.Context(), p, s)
	require.NoError(t, err)
	t.Log(posterior)
	return posterior
}

// assertMoments allows four standard errors of the sampler, which must have mixed.
func assertMoments(t *testing.T, p *fit.Posterior, means, stdDevs []float64) {
	t.Helper()
	for j, mean := range means {
		assert.Greater(t, p.ESS[j], 100.0, p.Names[j])
		assert.InDelta(t, mean, p.Mean[j], 4*stdDevs[j]/math.Sqrt(p.ESS[j]), p.Names[j])
		assert.InEpsilon(t, stdDevs[j], p.StdDev[j], 4/math.Sqrt(p.ESS[j]), p.Names[j])
	}
}

func withPriors(p fit.Problem, priors ...distuv.LogProber) fit.Problem {
	for j, prior := range priors {
		p.Params[j].Prior = prior
	}
	return p
}

// loose is accurate enough beside the noise of the real data.
var loose = &diffeq.Settings{RelTol: 1e-3}

func TestLynxHarePosterior(t *testing.T) {
	long(t)
	p := lynxHare(t, fit.LogNormal)
	p.Params = append(p.Params, positives(0.3, 0.3)...)
	p.Experiments[0].Levels = func(theta []float64) []float64 { return theta[6:] }
	rate, coupling := distuv.Normal{Mu: 1, Sigma: 0.5}, distuv.Normal{Mu: 0.05, Sigma: 0.05}
	initial, level := distuv.LogNormal{Mu: math.Log(10), Sigma: 1}, distuv.LogNormal{Mu: -1, Sigma: 1}
	posterior := sample(t, withPriors(p, rate, coupling, rate, coupling, initial, initial, level, level),
		&fit.Settings{Solver: loose, Method: fit.LeastSquares, Chains: 1, Draws: 2500, Warmup: 1500})
	assertMoments(t, posterior, []float64{0.5469, 0.02775, 0.8001, 0.02409, 34.04, 5.936, 0.248, 0.251},
		[]float64{0.064, 0.0042, 0.090, 0.0036, 2.9, 0.53, 0.043, 0.044})
}

func bayesianInfluenza(t *testing.T) fit.Problem {
	p := influenza(t, fit.NegativeBinomial)
	p.Params = positives(2, 0.5, 0.1)
	p.Experiments[0].Levels = func(theta []float64) []float64 { return []float64{math.Sqrt(theta[2])} }
	return withPriors(p, distuv.Normal{Mu: 2, Sigma: 1}, distuv.Normal{Mu: 0.4, Sigma: 0.5}, distuv.Exponential{Rate: 5})
}

func TestInfluenzaPosterior(t *testing.T) {
	long(t)
	s := &fit.Settings{Solver: loose, Method: fit.LeastSquares, Chains: 1, Draws: 1500}
	assertMoments(t, sample(t, bayesianInfluenza(t), s), []float64{1.7349, 0.5420}, []float64{0.0529, 0.0454})

	s.Clones, s.Draws = 400, 800
	assertMoments(t, sample(t, bayesianInfluenza(t), s), []float64{1.72664, 0.541046, 0.08351}, []float64{0.0416 / 20, 0.0373 / 20, 0.0458 / 20})
}

func TestInfluenzaEvidence(t *testing.T) {
	long(t)
	posterior := sample(t, bayesianInfluenza(t), &fit.Settings{Solver: loose, Sampler: fit.ParallelTempering, Rungs: 8, Chains: 1, Draws: 600, Warmup: 300})
	assert.InDelta(t, -67.24, posterior.LogEvidence, 0.6)
}

func TestTemperingWeighsSeparateModes(t *testing.T) {
	long(t)
	left, right, prior := distuv.Normal{Mu: -4, Sigma: 0.1}, distuv.Normal{Mu: 4, Sigma: 0.1}, distuv.Normal{Sigma: 3}
	p := fit.Problem{Params: []fit.Param{{Start: -4, Prior: prior}}, LogLikelihood: func(x []float64, _ *rand.Rand) float64 {
		return floats.LogSumExp([]float64{math.Log(0.25) + left.LogProb(x[0]), math.Log(0.75) + right.LogProb(x[0])})
	}}
	posterior := sample(t, p, &fit.Settings{Sampler: fit.ParallelTempering})
	assertMoments(t, posterior, []float64{2}, []float64{math.Sqrt(12)})
	assert.InDelta(t, distuv.Normal{Sigma: math.Hypot(3, 0.1)}.LogProb(4), posterior.LogEvidence, 0.1)
}

func TestBoundsCutThePrior(t *testing.T) {
	p := fit.Problem{LogLikelihood: func([]float64, *rand.Rand) float64 { return 0 }, Params: []fit.Param{
		{Start: 2, Bounds: &fit.Interval{Min: 2, Max: 5}},
		{Bounds: &fit.Interval{Min: math.Inf(-1)}, Prior: distuv.UnitNormal},
		{Start: 1e-7, Prior: distuv.Exponential{Rate: 1e4}},
		{Bounds: &fit.Interval{Min: 7, Max: 7}},
	}}
	posterior := sample(t, p, nil)
	assertMoments(t, posterior, []float64{3.5, -math.Sqrt(2 / math.Pi), 1e-4}, []float64{math.Sqrt(0.75), math.Sqrt(1 - 2/math.Pi), 1e-4})
	assert.Equal(t, 7.0, posterior.Mean[3])
	assert.Empty(t, posterior.Warnings)
}

// The start θ of y' = -y, under a standard normal prior, has a sufficient summary.
func TestSimulatedLikelihoods(t *testing.T) {
	const observed, variance, width = 0.8, 0.25, 0.3
	p := fit.Problem{Params: []fit.Param{{Prior: distuv.UnitNormal}}, Summaries: &fit.Summaries{
		Observed: []float64{observed}, Widths: []float64{width}, Simulations: 100,
		Simulate: func(theta []float64, rng *rand.Rand) ([]float64, error) {
			return []float64{theta[0] + math.Sqrt(variance)*rng.NormFloat64()}, nil
		},
	}}
	for kind, v := range map[fit.Likelihood]float64{fit.ABC: variance + width*width, fit.Synthetic: variance} {
		assertMoments(t, sample(t, p, &fit.Settings{Likelihood: kind, Draws: 1000}), []float64{observed / (1 + v)}, []float64{math.Sqrt(v / (1 + v))})
	}
	p.Summaries.Simulations = 2000
	r := estimate(t, p, &fit.Settings{Method: fit.Matching})
	assert.InDelta(t, observed, r.Theta[0], 4*math.Sqrt(variance/2000))
	assert.InEpsilon(t, math.Sqrt(variance), r.StdErr[0], 0.07)
}

// Euler's method with additive noise on y' = -y from θ is Gaussian, with mean rⁿθ
// and variance σh³(r²ⁿ-1)/(r²-1) for r = 1-h.
func TestRandomizedLikelihoodIsExact(t *testing.T) {
	const h, scale, noise, value = 0.125, 2.0, 0.1, 0.4
	gain := math.Pow(1-h, 8)
	stdDev := math.Sqrt(noise*noise + scale*h*h*h*(gain*gain-1)/((1-h)*(1-h)-1))
	posterior := sample(t, fit.Problem{Params: []fit.Param{{Start: 1}}, Experiments: []fit.Experiment{{
		Model: func(theta []float64) diffeq.Problem { return decay(1, theta[0], 1) },
		Data:  measure.Data{Times: []float64{1}, Values: column(value), StdDev: []float64{noise}},
	}}}, &fit.Settings{
		Likelihood: fit.Randomized, Method: fit.LeastSquares, Chains: 2, Draws: 1000,
		Ensemble: &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler, Scale: scale}, Step: h},
	})
	assertMoments(t, posterior, []float64{value / gain}, []float64{stdDev / gain})
}

func TestFunctionalTemperingLeavesAFalseMode(t *testing.T) {
	long(t)
	p := neuronSpeed(t, 12)
	require.Greater(t, estimate(t, p, &fit.Settings{Method: fit.LeastSquares}).Theta[0], 8.0)
	posterior := sample(t, p, &fit.Settings{Sampler: fit.FunctionalTempering, Solver: loose, Rungs: 3, Intervals: 40, Chains: 1, Draws: 30, Warmup: 90})
	assert.InDelta(t, 3, posterior.Mean[0], 0.1)
}

func TestEstimability(t *testing.T) {
	long(t)
	p := sumOfRates(t)
	priors := [][]distuv.LogProber{
		{distuv.Normal{Mu: 0.2, Sigma: 0.1}, distuv.Normal{Mu: 0.8, Sigma: 0.1}},
		{distuv.Normal{Mu: 0.5, Sigma: 0.1}, distuv.Normal{Mu: 0.5, Sigma: 0.1}},
		{distuv.Normal{Mu: 0.9, Sigma: 0.1}, distuv.Normal{Mu: 0.3, Sigma: 0.1}},
	}
	c, err := fit.Clone(t.Context(), p, priors, []int{10, 200}, &fit.Settings{Solver: loose, Method: fit.LeastSquares, Chains: 1, Draws: 400})
	require.NoError(t, err)
	for j := range 2 {
		alone := c.Test(func(theta []float64) float64 { return theta[j] })
		assert.False(t, alone.Estimable)
		assert.Less(t, alone.PriorEffect, 0.05)
	}
	p.Params[1].Bounds = &fit.Interval{}
	sum, r := c.Test(func(theta []float64) float64 { return theta[0] + theta[1] }), estimate(t, p, nil)
	assert.True(t, sum.Estimable, "%+v", sum)
	assert.InDelta(t, r.Theta[0], sum.Estimate, r.StdErr[0]/20)
	assert.InEpsilon(t, r.StdErr[0], sum.StdErr, 0.15)
}

func standardNormal() fit.Problem {
	return fit.Problem{Params: make([]fit.Param, 2), LogLikelihood: func(x []float64, _ *rand.Rand) float64 { return -floats.Dot(x, x) / 2 }}
}

func TestSamplingIsSeeded(t *testing.T) {
	draws := func(seed uint64, workers int) *mat.Dense {
		return sample(t, standardNormal(), &fit.Settings{Seed: seed, Workers: workers, Draws: 50}).Draws
	}
	assert.Equal(t, draws(1, 0), draws(1, 3))
	assert.NotEqual(t, draws(1, 0), draws(2, 0))
}

func TestCancellationKeepsTheDraws(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	posterior, err := fit.Sample(ctx, standardNormal(), &fit.Settings{Draws: 900, Warmup: 100, Progress: func(done float64) {
		if done >= 0.5 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 4*400, posterior.Draws.RawMatrix().Rows)
}

// The optimum must be a typical point of the posterior. k2 is barely determined,
// and trades off against the lag.
func TestJAKSTATPosteriorOverARandomizedSolver(t *testing.T) {
	long(t)
	p, optimum := jakStat(t), []float64{1.9187, 0.4117, 0.093056, 0.17438, 0.0066618, 0.0049079, 3.6932, 200}
	p.Params = positives(optimum...)
	rate := distuv.Exponential{Rate: 1}
	posterior := sample(t, withPriors(p, rate, rate, rate, rate, rate, rate, distuv.ChiSquared{K: 6}, distuv.Normal{Mu: 200, Sigma: 40}), &fit.Settings{
		Likelihood: fit.Randomized, Ensemble: &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.ImplicitMidpoint}, Step: 0.5, Paths: 1},
		Solver: loose, Method: fit.LeastSquares, Chains: 1, Draws: 1500, Warmup: 1000,
	})
	for j, want := range optimum {
		assert.Less(t, posterior.Quantile(j, 0.025), want, "parameter %d", j)
		assert.Greater(t, posterior.Quantile(j, 0.975), want, "parameter %d", j)
		if j != 1 && j != 6 { // the standard errors of the logarithms are 0.07 to 0.13
			assert.InDelta(t, 0.1, posterior.StdDev[j]/want, 0.06, "parameter %d", j)
		}
	}
}
