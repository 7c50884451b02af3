package smoother_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

func solve(t *testing.T, p diffeq.Problem, s diffeq.Settings, inference filter.Inference) *diffeq.Solution {
	t.Helper()
	s.Inference = inference
	solution, err := diffeq.Solve(t.Context(), p, &s)
	require.NoError(t, err)
	return solution
}

func forced(dy []float64, t float64, y []float64) {
	dy[0], dy[1] = y[1]-0.1*y[0], math.Sin(t)-2*y[0]
}

// On an affine problem there is nothing to iterate on, so the two smoothers agree.
func TestIEKSIsEKSOnAffineProblems(t *testing.T) {
	plain := diffeq.IVP{F: forced, Y0: []float64{1, 0.5}, T1: 3}
	backward, jumping, massive := plain, plain, plain
	backward.T1 = -3
	jumping.Jumps = []diffeq.Jump{{T: 0, Action: func(y []float64) { y[0]++ }}, {T: 1}, {T: 1.55, Action: func(y []float64) { y[1] = 2*y[0] - y[1] }}}
	massive.Mass = mat.NewDense(2, 2, []float64{2, 1, 0, 1})
	data := measure.Data{Times: []float64{0.72, 2, 2}, Values: [][]float64{{1, -1}, {math.NaN(), 0}, {-1, 0}}, StdDev: []float64{0.1, 0.2}}
	for name, p := range map[string]diffeq.Problem{
		"plain": plain, "backward": backward, "jumps": jumping, "mass": massive,
		"second order": diffeq.SecondOrderIVP{Y0: []float64{1}, DY0: []float64{0.5}, T1: 3, Jumps: jumping.Jumps,
			F: func(ddy []float64, t float64, y, dy []float64) { ddy[0] = math.Sin(t) - 2*y[0] - 0.1*dy[0] }},
	} {
		d := 2
		if name == "second order" {
			d = 1
		}
		for kind, s := range map[string]diffeq.Settings{
			"defaults":   {},
			"fixed":      {Step: 0.1},
			"unit":       {Step: 0.1, Diffusion: filter.UnitDiffusion, DiffusionScale: 4, RawPosterior: true},
			"calibrated": {Step: 0.1, Diffusion: filter.FixedDiffusion, RawPosterior: true},
			"dynamic":    {Step: 0.1, Diffusion: filter.DynamicDiffusion, RawPosterior: true},
			"Matern":     {Step: 0.1, Prior: prior.Matern{Order: 3}, Diffusion: filter.UnitDiffusion, RawPosterior: true},
			"IOUP":       {Step: 0.1, Prior: prior.IOUP{Order: 3, Rate: mat.NewDense(d, d, []float64{-0.1, 1, -2, 0}[:d*d])}, RawPosterior: true},
			"data":       {Step: 0.1, Operators: []measure.Operator{data, measure.ODE{Noise: []float64{0.1, 0.3}[:d]}}, RawPosterior: true},
		} {
			if kind == "data" && name == "backward" {
				continue
			}
			t.Run(name+"/"+kind, func(t *testing.T) {
				want, got := solve(t, p, s, smoother.EKS{}), solve(t, p, s, smoother.IEKS{})
				assert.LessOrEqual(t, got.Stats().Iterations, 3)
				assert.Equal(t, want.Stats().Steps, got.Stats().Steps)
				for _, share := range []float64{0.11, 1.0 / 3, 0.52, 0.9, 1} {
					w, err := want.At(share * want.Final().T)
					require.NoError(t, err)
					g, err := got.At(w.T)
					require.NoError(t, err)
					assert.InDeltaSlice(t, w.Mean, g.Mean, 1e-8)
					if s.RawPosterior {
						assert.InEpsilonSlice(t, w.StdDev, g.StdDev, 1e-5)
					} else { // the sequential estimate sees means that are smoothed over a window
						assert.InEpsilonSlice(t, w.StdDev, g.StdDev, 0.2)
					}
				}
			})
		}
	}
}

// Unlike the mean of EKS, the most probable path satisfies the equation on the grid.
func TestIEKSSatisfiesTheEquation(t *testing.T) {
	p, s := problems.LotkaVolterra().IVP, diffeq.Settings{Step: 0.1, Diffusion: filter.UnitDiffusion}
	worst := func(solution *diffeq.Solution) (residual float64) {
		for point := range solution.Points() {
			slope, err := solution.Derivative(1, point.T)
			require.NoError(t, err)
			f := make([]float64, 2)
			p.F(f, point.T, point.Mean)
			residual = max(residual, math.Hypot(f[0]-slope.Mean[0], f[1]-slope.Mean[1]))
		}
		return residual
	}
	assert.Less(t, worst(solve(t, p, s, smoother.IEKS{})), 1e-12)
	assert.Greater(t, worst(solve(t, p, s, smoother.EKS{})), 1e-6)
}

func TestIEKSHasHonestBars(t *testing.T) {
	if testing.Short() {
		t.Skip("solves each problem to twelve digits")
	}
	for _, p := range []problems.IVP{problems.LotkaVolterra(), problems.FitzHughNagumo(), problems.RigidBody(), problems.Robertson(), problems.VanDerPol(1e3)} {
		truth := solve(t, p.IVP, diffeq.Settings{RelTol: 1e-12, AbsTol: 1e-15}, nil)
		for _, s := range []diffeq.Settings{{}, {RelTol: 1e-3}, {Step: p.T1 / 300}, {Step: p.T1 / 1000, Workers: 3}} {
			t.Run(fmt.Sprint(p.Name, s.RelTol, s.Step), func(t *testing.T) {
				solution := solve(t, p.IVP, s, smoother.IEKS{})
				var square, count float64
				for point := range solution.Points() {
					exact, err := truth.At(point.T)
					require.NoError(t, err)
					for i, deviation := range point.StdDev {
						if z := (point.Mean[i] - exact.Mean[i]) / deviation; deviation > 100*exact.StdDev[i] {
							square, count = square+z*z, count+1
						}
					}
				}
				assert.InDelta(t, 0, math.Log2(math.Sqrt(square/count)), 1)
			})
		}
	}
}

// On so coarse a grid the plain Gauss–Newton steps overshoot for ever.
func TestIEKSConvergesOnACoarseGrid(t *testing.T) {
	p := problems.FitzHughNagumo()
	solution := solve(t, p.IVP, diffeq.Settings{Step: 0.1, Prior: prior.IWP{Order: 2}, Diffusion: filter.UnitDiffusion}, smoother.IEKS{})
	assert.Less(t, solution.Stats().Iterations, 15)
	assert.InDeltaSlice(t, p.End, solution.Final().Mean, 0.01)
}

func TestIEKSOnHardInputs(t *testing.T) {
	textbook := diffeq.Settings{Step: 0.01, Diffusion: filter.UnitDiffusion}
	for name, c := range map[string]struct {
		f            func(t, y float64) float64
		y0, t1, want float64
		diffeq.Settings
	}{
		"at rest":         {func(_, _ float64) float64 { return 0 }, 1, 1, 1, diffeq.Settings{Step: 5e-4}},
		"polynomial":      {func(t, _ float64) float64 { return 2 * t }, 0, 1, 1, diffeq.Settings{Step: 5e-4}},
		"no span":         {func(_, y float64) float64 { return -y }, 1, 0, 1, textbook},
		"edge of domain":  {func(_, y float64) float64 { return -math.Sqrt(y) }, 1, 1.9, 0.0025, diffeq.Settings{}},
		"huge growth":     {func(_, y float64) float64 { return y }, 1, 300, math.Exp(300), diffeq.Settings{Step: 0.03}},
		"stiff transient": {func(_, y float64) float64 { return 1e6 * (1 - y) }, 0, 0.02, 1, textbook},
	} {
		p := diffeq.IVP{Y0: []float64{c.y0}, T1: c.t1, F: func(dy []float64, t float64, y []float64) { dy[0] = c.f(t, y[0]) }}
		assert.InEpsilon(t, c.want, solve(t, p, c.Settings, smoother.IEKS{}).Final().Mean[0], 1e-6, name)
	}
}

func TestIEKSStartsWhereItIsTold(t *testing.T) {
	p, s := problems.Logistic().IVP, diffeq.Settings{Step: 0.05, Diffusion: filter.UnitDiffusion}
	want := solve(t, p, s, smoother.IEKS{})
	s.Start = want
	assert.Equal(t, 1, solve(t, p, s, smoother.IEKS{}).Stats().Iterations)

	still := p
	still.F = func(dy []float64, _ float64, _ []float64) { clear(dy) }
	s.Start = solve(t, still, diffeq.Settings{}, nil)
	got := solve(t, p, s, smoother.IEKS{})
	assert.Greater(t, got.Stats().Iterations, want.Stats().Iterations)
	assert.InDeltaSlice(t, want.Final().Mean, got.Final().Mean, 1e-10)
}

// From a constant path, Gauss–Newton finds a false optimum of Lorenz's system
// or none. The value at t = 1 is from an independent solver.
func TestIEKSIsNotMisledByItsStart(t *testing.T) {
	p := problems.Lorenz().IVP
	still := p
	still.F = func(dy []float64, _ float64, _ []float64) { clear(dy) }
	start := solve(t, still, diffeq.Settings{}, nil)
	for _, p.T1 = range []float64{2, 5} {
		solution, err := diffeq.Solve(t.Context(), p, &diffeq.Settings{Step: 0.01, Diffusion: filter.UnitDiffusion, Inference: smoother.IEKS{}, Start: start})
		if err != nil {
			require.ErrorIs(t, err, diffeq.ErrNoConvergence)
		}
		early, err := solution.At(1)
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float64{-12.70161385, -0.73613687, 42.11203496}, early.Mean, 0.2)
	}
}

func TestIEKSSaysWhenItDoesNotConverge(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	restless := diffeq.IVP{Y0: []float64{1}, T1: 1,
		F:   func(dy []float64, _ float64, y []float64) { dy[0] = -y[0] + 0.01*rng.Float64() },
		Jac: func(jac *mat.Dense, _ float64, _ []float64) { jac.Set(0, 0, -1) },
	}
	solution, err := diffeq.Solve(t.Context(), restless, &diffeq.Settings{Step: 0.1, Prior: prior.IWP{Order: 1}, Inference: smoother.IEKS{}})
	require.ErrorIs(t, err, diffeq.ErrNoConvergence)
	assert.InDelta(t, math.Exp(-1), solution.Final().Mean[0], 0.02, "the sequential solve is returned")
}

func TestIEKSServesTheWholeSolution(t *testing.T) {
	p := problems.Oscillator()
	energy := func(y []float64) float64 { return y[0]*y[0] + y[1]*y[1] }
	solution := solve(t, p.IVP, diffeq.Settings{GlobalTol: 1e-8, SaveAt: []float64{1, 2}, Operators: []measure.Operator{measure.Conserved(energy)}}, smoother.IEKS{})
	path, err := solution.Sample([]float64{1, 2}, rand.NewPCG(1, 2))
	require.NoError(t, err)
	exact, row := make([]float64, 2), 0
	for point := range solution.Points() {
		p.Exact(exact, point.T)
		assert.InDeltaSlice(t, exact, point.Mean, 2e-8)
		assert.InDeltaSlice(t, exact, path.RawRowView(row), 4e-8)
		assert.InDelta(t, energy(p.Y0), energy(point.Mean), 1e-14)
		row++
	}
	assert.Equal(t, 2, row)
}

func TestIEKSRefuses(t *testing.T) {
	p := problems.Logistic().IVP
	eventful, short := p, p
	eventful.Events, short.T1 = []diffeq.Event{{G: func(_ float64, y []float64) float64 { return y[0] - 0.5 }}}, p.T1/2
	for reason, c := range map[string]struct {
		diffeq.Problem
		diffeq.Settings
	}{
		"Events":     {Problem: eventful},
		"delay":      {Problem: diffeq.DDE{F: func(dy []float64, _ float64, _ []float64, lagged [][]float64) { dy[0] = -lagged[0][0] }, Lags: []float64{1}, Y0: p.Y0, T1: 2}},
		"EK0":        {p, diffeq.Settings{Linearization: measure.EK0}},
		"MaxMemory":  {p, diffeq.Settings{Step: 1e-7, SaveAt: []float64{1}}},
		"runs from":  {p, diffeq.Settings{Start: solve(t, short, diffeq.Settings{}, nil)}},
		"SaveAt":     {p, diffeq.Settings{Start: solve(t, p, diffeq.Settings{SaveAt: []float64{1}}, nil)}},
		"equations":  {p, diffeq.Settings{Start: solve(t, problems.LotkaVolterra().IVP, diffeq.Settings{}, nil)}},
		"a Solution": {p, diffeq.Settings{Start: &diffeq.Solution{}}},
	} {
		c.Inference = smoother.IEKS{}
		solution, err := diffeq.Solve(t.Context(), c.Problem, &c.Settings)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
		assert.ErrorContains(t, err, reason)
		assert.Nil(t, solution)
	}
	_, err := diffeq.Solve(t.Context(), p, &diffeq.Settings{Start: solve(t, p, diffeq.Settings{Workers: -1}, nil)})
	assert.ErrorIs(t, err, diffeq.ErrInvalid)
}

func ExampleIEKS() {
	solution, err := diffeq.Solve(context.Background(), problems.LotkaVolterra().IVP, &diffeq.Settings{Inference: smoother.IEKS{}, Step: 0.002})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.6f\n", solution.Final().Mean)
	// Output: [1.026345 0.909691]
}
