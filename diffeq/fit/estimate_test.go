package fit_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func evenly(from, to float64, count int) []float64 {
	return floats.Span(make([]float64, count), from, to)
}

// simulated returns the problem of fitting e to data that are drawn from it.
func simulated(t *testing.T, e fit.Experiment, truth []float64, seed uint64, params ...fit.Param) fit.Problem {
	var err error
	e.Data, err = e.Simulate(t.Context(), truth, rand.NewPCG(seed, 0), nil)
	require.NoError(t, err)
	return fit.Problem{Params: params, Experiments: []fit.Experiment{e}}
}

// assertFinds allows four standard errors, which must be below a tenth.
func assertFinds(t *testing.T, truth []float64, r *fit.Result) {
	t.Helper()
	for j, want := range truth {
		assert.InDelta(t, want, r.Theta[j], 4*r.StdErr[j], "%v", r)
		assert.Less(t, r.StdErr[j], math.Abs(want)/10, "%v", r)
	}
}

func neuronSpeed(t *testing.T, start float64) fit.Problem {
	return simulated(t, fit.Experiment{
		Model: func(c []float64) diffeq.Problem { return problems.Neuron(0.2, 0.2, c[0], 20) },
		Data:  measure.Data{Times: evenly(0, 20, 401), StdDev: []float64{0.5, 0.5}},
	}, []float64{3}, 1, fit.Param{Start: start, Bounds: &fit.Interval{Min: 0.1, Max: 15}})
}

func sumOfRates(t *testing.T) fit.Problem {
	return simulated(t, fit.Experiment{
		Model: func(k []float64) diffeq.Problem { return decay(k[0]+k[1], 1, 2) },
		Data:  measure.Data{Times: evenly(0.2, 2, 10), StdDev: []float64{0.02}},
	}, []float64{0.4, 0.6}, 1, fit.Param{Name: "a", Start: 1}, fit.Param{Name: "b", Start: 0.5})
}

func TestMethodsLeaveAFalseMinimum(t *testing.T) {
	long(t)
	for _, s := range []fit.Settings{{}, {Method: fit.Tempering}, {Method: fit.Profiling, Penalty: 1}} {
		t.Run(fmt.Sprint("method ", s.Method), func(t *testing.T) { assertFinds(t, []float64{3}, estimate(t, neuronSpeed(t, 12), &s)) })
	}
	r := estimate(t, neuronSpeed(t, 12), &fit.Settings{Method: fit.LeastSquares})
	assert.Greater(t, r.Theta[0], 8.0)
	assert.Contains(t, r.String(), "local optimum")
}

func TestUniformStarts(t *testing.T) {
	long(t)
	truth, rng := []float64{1.5, 1, 3, 1}, rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(2) {
		var params []fit.Param
		for range truth {
			params = append(params, fit.Param{Start: 0.001 + 4.999*rng.Float64(), Bounds: &fit.Interval{Min: 0.001, Max: 5}})
		}
		assertFinds(t, truth, estimate(t, simulated(t, fit.Experiment{
			Model: func(p []float64) diffeq.Problem {
				return problems.PredatorPrey(p[0], p[1], p[2], p[3], []float64{1, 1}, 20)
			},
			Data: measure.Data{Times: evenly(0, 20, 2001), Components: []int{0}, StdDev: []float64{math.Sqrt(0.1)}},
		}, truth, seed, params...), nil))
	}
}

// The solution of y' = b from a is a line, so the fit is linear regression.
func TestAgreesWithLinearRegression(t *testing.T) {
	p := simulated(t, fit.Experiment{
		Model: func(p []float64) diffeq.Problem {
			return diffeq.IVP{Y0: p[:1], T1: 5, F: func(dy []float64, _ float64, _ []float64) { dy[0] = p[1] }}
		},
		Data: measure.Data{Times: evenly(0, 5, 12), StdDev: []float64{0.3}},
	}, []float64{-2, 1}, 1, fit.Param{}, fit.Param{})
	d := &p.Experiments[0].Data
	d.StdDev = nil
	values := slices.Concat(d.Values...)
	a, b := stat.LinearRegression(d.Times, values, nil, false)
	rss := 11 * stat.Variance(values, nil) * (1 - stat.RSquared(d.Times, values, nil, a, b))
	stdErr := math.Sqrt(rss / 10 / (11 * stat.Variance(d.Times, nil)))
	for _, kind := range likelihoods {
		r := estimate(t, p, &fit.Settings{Likelihood: kind, Starts: 1})
		assert.InDeltaSlice(t, []float64{a, b, stdErr, rss}, []float64{r.Theta[0], r.Theta[1], r.StdErr[1], r.RSS}, 1e-4, "likelihood %d", kind)
		interval, err := r.Interval(1, 0.95)
		require.NoError(t, err)
		assert.InDelta(t, b+2.228139*stdErr, interval.Max, 1e-4)
	}
}

func TestIntervalsCover(t *testing.T) {
	long(t)
	covered := 0
	for seed := range uint64(200) {
		p := simulated(t, fit.Experiment{
			Model: func(k []float64) diffeq.Problem { return decay(k[0], 1, 2) },
			Data:  measure.Data{Times: evenly(0.2, 2, 10), StdDev: []float64{0.05}},
		}, []float64{1}, seed, fit.Param{Start: 0.5})
		p.Experiments[0].Data.StdDev = nil
		interval, err := estimate(t, p, &fit.Settings{Method: fit.LeastSquares}).Interval(0, 0.95)
		require.NoError(t, err)
		if interval.Min < 1 && 1 < interval.Max {
			covered++
		}
	}
	assert.InDelta(t, 189, covered, 9)
}

func TestSharedParametersDosesAndOutputs(t *testing.T) {
	truth := []float64{0.7, 2e-9, 1.3} // the rate, the dose and the time of the second dose
	p := fit.Problem{Params: positives(0.2, 1e-9, 1.2)}
	for i, noise := range []fit.Noise{fit.Proportional, fit.LogNormal} {
		e := simulated(t, fit.Experiment{
			Model: func(k []float64) diffeq.Problem {
				ivp := decay(k[0], float64(i+1), 4)
				ivp.Jumps = []diffeq.Jump{{T: k[2], Action: func(y []float64) { y[0]++ }}}
				return ivp
			},
			Output: func(out []float64, _ float64, y, k []float64) { out[0] = k[1] * y[0] },
			Data:   measure.Data{Times: evenly(0, 4, 9), StdDev: []float64{0.01}}, Noise: noise,
		}, truth, uint64(i)).Experiments[0]
		e.Data.StdDev = nil
		p.Experiments = append(p.Experiments, e)
	}
	r := estimate(t, p, nil)
	assertFinds(t, truth, r)
	assert.InEpsilonSlice(t, []float64{0.01, 0.01}, r.Levels, 0.7)
	assert.Len(t, r.Solutions, 2)
	assert.Equal(t, r.Theta, estimate(t, p, &fit.Settings{Workers: 3}).Theta)
}

func TestStiffModel(t *testing.T) {
	long(t)
	truth := []float64{0.04, 1e4}
	assertFinds(t, truth, estimate(t, simulated(t, fit.Experiment{
		Model: func(k []float64) diffeq.Problem {
			return diffeq.IVP{Y0: []float64{1, 0, 0}, T1: 1e3, F: func(dy []float64, _ float64, y []float64) {
				dy[0], dy[2] = k[1]*y[1]*y[2]-k[0]*y[0], 3e7*y[1]*y[1]
				dy[1] = -dy[0] - dy[2]
			}}
		},
		Data: measure.Data{Times: floats.LogSpan(make([]float64, 12), 0.1, 999), StdDev: []float64{0.01, 1e-6, 0.01}},
	}, truth, 1, positives(1, 1e3)...), nil))
}

func TestModelsThatRestart(t *testing.T) {
	long(t)
	ball := func(k []float64) diffeq.Problem {
		return diffeq.SecondOrderIVP{
			Y0: []float64{10}, DY0: []float64{0}, T1: 6, F: func(ddy []float64, _ float64, _, _ []float64) { ddy[0] = -k[0] },
			Events: []diffeq.Event{{
				G: func(_ float64, y []float64) float64 { return y[0] }, Direction: -1,
				Action: func(_ float64, y []float64) bool { y[1] *= -k[1]; return false },
			}},
		}
	}
	truth := []float64{9.8, 0.8}
	assertFinds(t, truth, estimate(t, simulated(t,
		fit.Experiment{Model: ball, Data: measure.Data{Times: evenly(0, 6, 40), Components: []int{0}, StdDev: []float64{0.1}}},
		truth, 1, fit.Param{Start: 5, Bounds: &fit.Interval{Min: 1, Max: 20}}, fit.Param{Start: 0.9, Bounds: &fit.Interval{Min: 0.1, Max: 1}}), nil))

	delayed := func(k []float64) diffeq.Problem {
		return diffeq.DDE{Y0: []float64{0.1}, Lags: k[1:], T1: 30, F: func(dy []float64, _ float64, y []float64, lagged [][]float64) {
			dy[0] = k[0] * y[0] * (1 - lagged[0][0])
		}}
	}
	truth = []float64{1.2, 1.5}
	assertFinds(t, truth, estimate(t, simulated(t,
		fit.Experiment{Model: delayed, Data: measure.Data{Times: evenly(0, 30, 61), StdDev: []float64{0.05}}},
		truth, 1, fit.Param{Start: 0.5}, fit.Param{Start: 0.5}), nil))
}

func TestBoundaryValueModel(t *testing.T) {
	assertFinds(t, []float64{9}, estimate(t, simulated(t, fit.Experiment{
		Model: func(k []float64) diffeq.Problem {
			return diffeq.BVP{
				Dim: 2, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], k[0]*y[0] },
				BC: func(res, y0, y1 []float64) { res[0], res[1] = y0[0]-1, y1[0]-2 },
			}
		},
		Data: measure.Data{Times: evenly(0, 1, 10), Components: []int{0}, StdDev: []float64{0.01}},
	}, []float64{9}, 1, fit.Param{Start: 1}), nil))
}

// A step of 0.5 at order 1 errs by more than the noise.
func TestACoarseStepWidensTheErrors(t *testing.T) {
	p := simulated(t, fit.Experiment{
		Model: func(k []float64) diffeq.Problem { return decay(k[0], 1, 2) },
		Data:  measure.Data{Times: evenly(0.5, 2, 4), StdDev: []float64{0.001}},
	}, []float64{1}, 1, fit.Param{Start: 2})
	s := &fit.Settings{Solver: &diffeq.Settings{Prior: prior.IWP{Order: 1}, Step: 0.5}}
	counted := estimate(t, p, s)
	assert.InDelta(t, 1, counted.Theta[0], 2*counted.StdErr[0])
	s.Likelihood = fit.Classical
	ignored := estimate(t, p, s)
	assert.Greater(t, math.Abs(ignored.Theta[0]-1), 4*ignored.StdErr[0])
}

func TestDataWithoutNoise(t *testing.T) {
	e := fit.Experiment{Model: func(k []float64) diffeq.Problem { return decay(k[0], k[1], 2) }, Data: measure.Data{Times: evenly(0, 2, 9)}}
	for _, at := range e.Data.Times {
		e.Data.Values = append(e.Data.Values, []float64{3 * math.Exp(-0.7*at)})
	}
	r := estimate(t, fit.Problem{Params: make([]fit.Param, 2), Experiments: []fit.Experiment{e}}, nil)
	assert.InDeltaSlice(t, []float64{0.7, 3}, r.Theta, 1e-8)
	assert.Empty(t, r.Warnings)
}

// y' = k·y² from 1 blows up before the data end for any k above 1/2.
func TestFailedSolvesAreRejected(t *testing.T) {
	for _, start := range []float64{0.01, 0.8} {
		assertFinds(t, []float64{0.45}, estimate(t, simulated(t, fit.Experiment{
			Model: func(k []float64) diffeq.Problem {
				return diffeq.IVP{Y0: []float64{1}, T1: 2, F: func(dy []float64, _ float64, y []float64) { dy[0] = k[0] * y[0] * y[0] }}
			},
			Data: measure.Data{Times: evenly(0, 2, 9), StdDev: []float64{0.1}},
		}, []float64{0.45}, 1, fit.Param{Start: start}), nil))
	}
}

func TestDiagnostics(t *testing.T) {
	p := sumOfRates(t)
	p.Params = append(p.Params, fit.Param{Name: "unused"})
	r := estimate(t, p, nil)
	assert.Equal(t, []bool{true, true, true}, r.Unidentifiable)
	assert.Contains(t, r.String(), "a is not identifiable")
	interval, err := r.Profile(t.Context(), 2, 0.95)
	require.NoError(t, err)
	assert.Equal(t, fit.Interval{Min: math.Inf(-1), Max: math.Inf(1)}, interval)

	p.Params = []fit.Param{{Name: "a", Start: 0.1, Bounds: &fit.Interval{Max: 0.3}}, {Bounds: &fit.Interval{Min: 0.6, Max: 0.6}}}
	r = estimate(t, p, &fit.Settings{Starts: 1})
	assert.Equal(t, []float64{0.3, 0.6}, r.Theta)
	assert.Equal(t, []bool{true, false}, r.AtBound)
	assert.Zero(t, r.StdErr[1])

	p.Params[0] = fit.Param{Start: -5}
	r, err = fit.Estimate(t.Context(), p, &fit.Settings{Method: fit.LeastSquares, MaxIterations: 1})
	require.ErrorIs(t, err, diffeq.ErrNoConvergence)
	assert.False(t, r.Converged)
}

func TestCancellationKeepsTheBestPoint(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p, calls := sumOfRates(t), 0
	model := p.Experiments[0].Model
	p.Experiments[0].Model = func(theta []float64) diffeq.Problem {
		if calls++; calls == 8 {
			cancel()
		}
		return model(theta)
	}
	r, err := fit.Estimate(ctx, p, nil)
	require.ErrorIs(t, err, context.Canceled)
	assert.Less(t, r.Theta[0]+r.Theta[1], 1.4)
	assert.Less(t, calls, 12)
}

func TestBadInput(t *testing.T) {
	for want, spoil := range map[string]func(p *fit.Problem, e *fit.Experiment, s *fit.Settings){
		"Params is empty":      func(p *fit.Problem, _ *fit.Experiment, _ *fit.Settings) { p.Params = nil },
		"Experiments is empty": func(p *fit.Problem, _ *fit.Experiment, _ *fit.Settings) { p.Experiments = nil },
		"parameter b has the Bounds": func(p *fit.Problem, _ *fit.Experiment, _ *fit.Settings) {
			p.Params[1].Bounds = &fit.Interval{Min: 2, Max: 1}
		},
		"parameter a has the Start": func(p *fit.Problem, _ *fit.Experiment, _ *fit.Settings) { p.Params[0].Bounds = &fit.Interval{Max: 0.5} },
		"parameter a starts at NaN": func(p *fit.Problem, _ *fit.Experiment, _ *fit.Settings) { p.Params[0].Start = math.NaN() },
		"Model is nil":              func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Model = nil },
		"the problem is nil": func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) {
			e.Model = func([]float64) diffeq.Problem { return nil }
		},
		"row 3":              func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Data.Values[3] = nil },
		"Values[4][0]":       func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Data.Values[4][0] = math.Inf(1) },
		"Times[2]":           func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Data.Times[2] = math.NaN() },
		"row 5 of the data":  func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Data.Times[5] = 9 },
		"Components[0] is 1": func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Data.Components = []int{1} },
		"StdDev[0] is 0":     func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Data.StdDev = []float64{0} },
		"in row 0, column 0": func(_ *fit.Problem, e *fit.Experiment, _ *fit.Settings) { e.Noise = fit.NegativeBinomial },
		"Starts is -1":       func(_ *fit.Problem, _ *fit.Experiment, s *fit.Settings) { s.Starts = -1 },
		"Likelihood 99":      func(_ *fit.Problem, _ *fit.Experiment, s *fit.Settings) { s.Likelihood = 99 },
		"RelTol is NaN": func(_ *fit.Problem, _ *fit.Experiment, s *fit.Settings) {
			s.Solver = &diffeq.Settings{RelTol: math.NaN()}
		},
		"Step 1e-12 implies 2e": func(_ *fit.Problem, _ *fit.Experiment, s *fit.Settings) { s.Solver = &diffeq.Settings{Step: 1e-12} },
	} {
		p, s := sumOfRates(t), &fit.Settings{}
		spoil(&p, &p.Experiments[0], s)
		_, estimating := fit.Estimate(t.Context(), p, s)
		_, sampling := fit.Sample(t.Context(), p, s)
		for _, err := range []error{estimating, sampling} {
			assert.ErrorIs(t, err, diffeq.ErrInvalid, want)
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestTwoStage(t *testing.T) {
	r := estimate(t, lynxHare(t, fit.Gaussian), &fit.Settings{Method: fit.TwoStage, Window: 1})
	assert.InEpsilonSlice(t, []float64{0.5047048, 0.0228513, 0.8073684, 0.0218986}, r.Theta[:4], 1e-5)
	assert.Equal(t, []bool{false, false, false, false, true, true}, r.Unidentifiable)
}

func TestTwoStageBootstrapMatchesTheScatter(t *testing.T) {
	long(t)
	var estimates, stdErrs []float64
	for seed := range uint64(50) {
		r := estimate(t, simulated(t, fit.Experiment{
			Model: func(k []float64) diffeq.Problem { return decay(k[0], 1, 2) },
			Data:  measure.Data{Times: evenly(0, 2, 16), StdDev: []float64{0.03}},
		}, []float64{1}, seed, fit.Param{Start: 2}), &fit.Settings{Method: fit.TwoStage})
		estimates, stdErrs = append(estimates, r.Theta[0]), append(stdErrs, r.StdErr[0])
	}
	assert.InEpsilon(t, stat.StdDev(estimates, nil), stat.Mean(stdErrs, nil), 0.35)
}

func TestProfiling(t *testing.T) {
	long(t)
	for penalty, want := range map[float64][]float64{
		1:   {14.70707, 5.9847e-5, 2.8754e-5, 1.3784e-5, 29.074e-5, 4.5025e-5},
		1e4: {19.87166, 5.9259e-5, 2.9634e-5, 2.0472e-5, 27.447e-5, 3.9980e-5},
	} {
		r := estimate(t, pinene(t, 1e-4), &fit.Settings{Method: fit.Profiling, Penalty: penalty, Intervals: 40})
		assert.InEpsilon(t, want[0], r.RSS, 2e-6)
		assert.InEpsilonSlice(t, want[1:], r.Theta, 1e-3)
	}
}
