package ensemble_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
)

func TestEveryMethodSolvesEveryKindOfProblem(t *testing.T) {
	pulse := diffeq.IVP{Y0: []float64{1}, T1: 2, Jumps: []diffeq.Jump{{T: 1.05}, {T: 1}}, F: func(dy []float64, t float64, y []float64) {
		if dy[0] = -y[0]; t >= 1 && t <= 1.05 {
			dy[0] += 20
		}
	}}
	dosed, dose := decay(1), func(y []float64) { y[0]++ }
	dosed.Jumps = []diffeq.Jump{{T: 0, Action: dose}, {T: 0.3, Action: dose}, {T: 3 * 0.1, Action: dose}, {T: 1, Action: dose}}
	backward := diffeq.SecondOrderIVP{Y0: []float64{2}, DY0: []float64{1}, T1: -2, F: func(ddy []float64, _ float64, y, _ []float64) { ddy[0] = -y[0] }}
	late := decay(1)
	late.T0, late.T1 = 1e9, 1e9+1
	careless := diffeq.IVP{Y0: []float64{1}, T1: 1, F: func(dy []float64, t float64, y []float64) {
		if dy[0], y[0] = -y[0], 99; t < 0 || t > 1 {
			dy[0] = math.NaN()
		}
	}}
	lagged := diffeq.DDE{Y0: []float64{1}, Lags: []float64{1}, T1: 3, F: func(dy []float64, _ float64, _ []float64, past [][]float64) { dy[0] = -past[0][0] }}
	kicked := lagged // zero before the start
	kicked.History = func(y []float64, _ float64) { y[0] = 0 }

	for _, m := range everyMethod {
		for i, c := range []struct {
			problem diffeq.Problem
			t, want float64
		}{
			{pulse, 2, 0.51256693}, {dosed, 0, 1}, {dosed, 0.3, 2 * math.Exp(-0.3)}, {dosed, 1, 2*math.Exp(-1) + 2*math.Exp(-0.7)},
			{backward, -1.234, 2*math.Cos(1.234) - math.Sin(1.234)}, {late, late.T1, math.Exp(-1)}, {careless, 1, math.Exp(-1)},
			{lagged, 3, -1.0 / 6}, {kicked, 3, -0.5},
		} {
			if testing.Short() && i%3 != 0 {
				continue
			}
			p := at(t, run(t, c.problem, &ensemble.Settings{Method: m, Step: 0.02, Paths: 20}), c.t)
			assert.InDelta(t, c.want, p.Mean[0], 4*p.StdDev[0]+1e-8, "case %d, %s", i, name(m))
			assert.Less(t, p.StdDev[0], 0.05, "case %d, %s", i, name(m))
		}
	}
}

func TestNothingToEstimate(t *testing.T) {
	instant := decay(1)
	instant.T1 = 0
	for _, m := range everyMethod {
		for _, p := range []diffeq.IVP{decay(0), instant} {
			end := at(t, run(t, p, &ensemble.Settings{Method: m, Paths: 3}), p.T1)
			assert.Equal(t, diffeq.Point{T: p.T1, Mean: []float64{1}, StdDev: []float64{0}}, end, name(m))
		}
	}
}

func TestDefaultsNeedNoSettings(t *testing.T) {
	p := problems.LotkaVolterra()
	end := at(t, run(t, p.IVP, nil), p.T1)
	assert.InDelta(t, p.End[0], end.Mean[0], 3*end.StdDev[0])
	assert.Less(t, end.StdDev[0], 0.01)
}

func TestManyComponents(t *testing.T) {
	p := problems.Lorenz96(20).IVP
	end := at(t, run(t, p, &ensemble.Settings{Step: 0.01, Paths: 20}), p.T1)
	ratio := floats.Distance(end.Mean, truth(t, p, p.T1)[0], 2) / floats.Norm(end.StdDev, 2)
	assert.InDelta(t, 0, math.Log(ratio), math.Log(3))

	p.F = func(dy []float64, _ float64, _ []float64) { clear(dy[1:]) }
	_, err := ensemble.Run(t.Context(), p, &ensemble.Settings{Step: 0.1})
	require.ErrorContains(t, err, "did not assign entry 0")
}

func TestWorkersAndStorageDoNotChangeTheResult(t *testing.T) {
	p, times := problems.Logistic().IVP, []float64{0, 0.77, 0.77, 3}
	for _, m := range everyMethod {
		base := ensemble.Settings{Method: m, Step: 0.1, Paths: 9, Seed: 7}
		whole := run(t, p, &base)
		for _, s := range []ensemble.Settings{{Workers: 3}, {SaveAt: times}, {SummaryOnly: true, Workers: -1}, {SummaryOnly: true, SaveAt: times, Workers: 20}} {
			s.Method, s.Step, s.Paths, s.Seed = m, base.Step, base.Paths, base.Seed
			points := slices.Collect(run(t, p, &s).Points())
			require.Len(t, points, map[bool]int{true: 31, false: 4}[s.SaveAt == nil])
			for _, point := range points {
				require.Equal(t, at(t, whole, point.T), point, name(m))
			}
		}
		settled, err := ensemble.Calibrate(t.Context(), p, &base)
		require.NoError(t, err)
		require.Equal(t, at(t, whole, 3), at(t, run(t, p, settled), 3))
		settled.Step /= 2
		_, err = ensemble.Run(t.Context(), p, settled)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
		base.Seed++
		require.NotEqual(t, at(t, whole, 3), at(t, run(t, p, &base), 3))
	}
}

func TestQuantilesOfAGaussianEnsemble(t *testing.T) {
	skipIfShort(t)
	e := run(t, decay(0), &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler, Scale: 1}, Step: 1, Paths: 20_000})
	for share, want := range map[float64]float64{0.025: 1 - 1.96, 0.5: 1, 0.841: 2} {
		got, err := e.Quantile(1, share)
		require.NoError(t, err)
		assert.InDelta(t, want, got[0], 0.06)
	}
	for _, time := range []float64{-0.1, 1.1, math.NaN(), math.Inf(1)} {
		_, err := e.Quantile(time, 0.5)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
		_, err = e.At(time)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
}

func TestFailedPathsAreCountedAndKeepTheirGoodPart(t *testing.T) {
	// After its first step, each path is outside the domain with probability ½.
	p := diffeq.IVP{Y0: []float64{0}, T1: 2, F: func(dy []float64, _ float64, y []float64) { dy[0] = 0 * math.Sqrt(y[0]) }}
	for _, summaryOnly := range []bool{false, true} {
		e, err := ensemble.Run(t.Context(), p, &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler, Scale: 1}, Step: 1, Paths: 400, SummaryOnly: summaryOnly})
		require.ErrorIs(t, err, diffeq.ErrNotFinite)
		require.ErrorContains(t, err, "of 400 paths failed")
		assert.InDelta(t, 200, len(e.Failures()), 30)
		for time, want := range map[float64]int{1: 400, 2: 400 - len(e.Failures())} {
			spread, err := e.Spread(time)
			require.NoError(t, err)
			assert.Equal(t, want, spread.Paths)
		}
	}

	blowUp := diffeq.IVP{Y0: []float64{1}, T1: 2, F: func(dy []float64, _ float64, y []float64) { dy[0] = y[0] * y[0] }}
	e, err := ensemble.Run(t.Context(), blowUp, &ensemble.Settings{Step: 0.01})
	require.ErrorIs(t, err, diffeq.ErrNotFinite)
	half := at(t, e, 0.5)
	assert.InDelta(t, 2, half.Mean[0], 3*half.StdDev[0])
	assert.Less(t, half.StdDev[0], 1e-6)
	_, err = e.At(2)
	require.ErrorIs(t, err, diffeq.ErrInvalid)
}

func TestCancellingKeepsWhatWasDrawn(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, calls := decay(1), 0
	p.F = func(dy []float64, _ float64, y []float64) {
		if dy[0], calls = -y[0], calls+1; calls == 25 {
			cancel()
		}
	}
	e, err := ensemble.Run(ctx, p, &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler, Scale: 1e-6}, Step: 0.1, Paths: 1e6})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 25, calls)
	assert.Len(t, e.Paths(), 3)
	assert.InDelta(t, math.Pow(0.9, 10), at(t, e, 1).Mean[0], 1e-3)
}

func TestRunRefusesWhatItCannotHonour(t *testing.T) {
	with := func(change func(*diffeq.IVP)) diffeq.IVP { p := decay(1); change(&p); return p }
	for want, p := range map[string]diffeq.Problem{
		"nil":            nil,
		"Y0[0]":          with(func(p *diffeq.IVP) { p.Y0[0] = math.NaN() }),
		"Events":         with(func(p *diffeq.IVP) { p.Events = []diffeq.Event{{G: func(float64, []float64) float64 { return 1 }}} }),
		"Mass":           with(func(p *diffeq.IVP) { p.Mass = mat.NewDiagDense(1, []float64{2}) }),
		"did not assign": with(func(p *diffeq.IVP) { p.F = func([]float64, float64, []float64) {} }),
		"ImplicitIVP":    diffeq.ImplicitIVP{Y0: []float64{1}, T1: 1, F: func(res []float64, _ float64, _, dy []float64) { res[0] = dy[0] }},
		"BC":             diffeq.BVP{F: decay(1).F, Dim: 1, T1: 1},
	} {
		_, err := ensemble.Run(t.Context(), p, nil)
		require.ErrorIs(t, err, diffeq.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	for _, s := range []ensemble.Settings{
		{Paths: -1}, {Step: -1}, {Step: math.NaN()}, {Step: 1e-12}, {Step: 2e-9}, {Paths: 1e9}, {SaveAt: []float64{2}}, {SaveAt: []float64{1, 0}},
		{Solver: &diffeq.Settings{}}, {StartStdDev: []float64{1}},
		{Method: ensemble.AdditiveNoise{Scheme: 9}}, {Method: ensemble.RandomStep{Scale: -1}}, {Method: ensemble.AdditiveNoise{NoiseOrder: math.NaN()}},
		{Method: ensemble.SequentialGP{Order: 3}}, {Method: ensemble.SequentialGP{Kernel: -1}}, {Method: ensemble.SequentialGP{Kernel: ensemble.Uniform, Order: 1}},
	} {
		_, err := ensemble.Run(t.Context(), decay(1), &s)
		require.ErrorIs(t, err, diffeq.ErrInvalid, "%+v", s)
	}
}

// The mixed problem of Chkrebtii and others, with their prior.
func TestLaneEmdenHasTwoPositiveSolutions(t *testing.T) {
	skipIfShort(t)
	const slope = -0.1478106035
	p := problems.LaneEmden().BVP
	p.T0, p.Guess = 0.5, func(y []float64, _ float64) { y[0], y[1] = 1.5, slope }
	p.BC = func(res, y0, y1 []float64) { res[0], res[1] = y0[1]-slope, y1[0]-math.Sqrt(3)/2 }
	e := run(t, p, &ensemble.Settings{Method: ensemble.SequentialGP{}, Step: 0.005, StartStdDev: []float64{2.028, 1}})

	branches := e.Branches()
	t.Logf("%.4v", branches)
	require.Greater(t, len(branches), 2)
	assert.InDelta(t, 0.96, branches[0].Weight+branches[1].Weight, 0.01)
	assert.InDelta(t, 1.06, branches[0].Weight/branches[1].Weight, 0.01)
	for i, want := range []float64{0.9176629355, 1.4212333859} {
		var values []float64
		for _, path := range e.Paths()[branches[i].First:][:branches[i].Count] {
			assert.InDelta(t, math.Sqrt(3)/2, at(t, path, 1).Mean[0], 1e-12)
			values = append(values, at(t, path, 0.75).Mean[0])
		}
		mean, stdDev := stat.MeanStdDev(values, nil)
		assert.InDelta(t, want, mean, 3*stdDev)
		assert.Less(t, stdDev, 1e-3)
		assert.InDelta(t, 100*branches[i].Weight, branches[i].Count, 1)
	}

	_, err := ensemble.Run(t.Context(), problems.Bratu(5).BVP, &ensemble.Settings{Step: 0.05})
	require.ErrorIs(t, err, diffeq.ErrNoConvergence)
}
