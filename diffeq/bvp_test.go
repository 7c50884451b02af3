package diffeq_test

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// boundaryErrors compares the first component with the truth at the given times.
// It returns the largest error, and the root mean square of error over standard
// deviation, to which the truth's own uncertainty is added.
func boundaryErrors(t *testing.T, sol *diffeq.Solution, times []float64, truth func(float64) float64, uncertainty float64) (worst, z float64) {
	t.Helper()
	for _, at := range times {
		p, err := sol.At(at)
		require.NoError(t, err)
		e := p.Mean[0] - truth(at)
		worst = max(worst, math.Abs(e))
		z += math.Pow(e/math.Hypot(p.StdDev[0], uncertainty), 2)
	}
	return worst, math.Sqrt(z / float64(len(times)))
}

// probeTimes are even over the span, and inside every interval, where the layers are.
func probeTimes(p diffeq.BVP, sol *diffeq.Solution) []float64 {
	times, previous := floats.Span(make([]float64, 200), p.T0, p.T1), p.T0
	for point := range sol.Points() {
		times, previous = append(times, previous+0.4*(point.T-previous)), point.T
	}
	return times
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("takes seconds under the race detector")
	}
}

func TestCashMazzia(t *testing.T) {
	skipIfShort(t)
	var references struct {
		Problems []struct {
			Problem int
			Hard    bool
			Y       []float64
		}
	}
	text, err := os.ReadFile("../testdata/cashmazzia.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &references))

	for hard, set := range map[bool][]problems.BVP{false: problems.CashMazzia(0.1), true: problems.CashMazziaHard()} {
		var ratios, errors []float64
		for i, p := range set {
			sol, err := diffeq.Solve(t.Context(), p.BVP, nil)
			require.NoError(t, err, p.Name)
			times, truth, uncertainty := probeTimes(p.BVP, sol), p.Exact, 1e-15
			for _, r := range references.Problems {
				if r.Problem == i+1 && r.Hard == hard {
					times, uncertainty = floats.Span(make([]float64, 9), 0.1, 0.9), 1e-13 // its last digit
					truth = func(x float64) float64 { return r.Y[int(math.Round(10*x))] }
				}
			}
			worst, z := boundaryErrors(t, sol, times, truth, uncertainty)
			assert.Less(t, worst, 1e-5, p.Name)
			assert.Less(t, z, 3.0, p.Name)
			ratios, errors = append(ratios, z), append(errors, worst)
		}
		slices.Sort(ratios)
		slices.Sort(errors)
		assert.Greater(t, ratios[len(ratios)/10], 1.0/3)
		t.Logf("hard %v: error median %.2g, worst %.2g; error/sd from %.2f to %.2f, median %.2f", hard, errors[16], errors[32], ratios[0], ratios[32], ratios[16])
	}
}

// secondOrder is y” = f(t, y, y') with the conditions that bc gives.
func secondOrder(t0, t1 float64, f func(t, y, dy float64) float64, bc func(a, b []float64) (float64, float64)) diffeq.BVP {
	return diffeq.BVP{
		Dim: 2, T0: t0, T1: t1,
		F:  func(dy []float64, t float64, y []float64) { dy[0], dy[1] = y[1], f(t, y[0], y[1]) },
		BC: func(res, a, b []float64) { res[0], res[1] = bc(a, b) },
	}
}

func between(ya, yb float64) func(a, b []float64) (float64, float64) {
	return func(a, b []float64) (float64, float64) { return a[0] - ya, b[0] - yb }
}

func periodic(a, b []float64) (float64, float64) { return a[0] - b[0], a[1] - b[1] }

func TestBVPKinds(t *testing.T) {
	skipIfShort(t)
	sin, cos, exp := math.Sin, math.Cos, math.Exp
	spring := func(_, y, _ float64) float64 { return -y }
	growth := func(rate float64) diffeq.Func {
		return func(dy []float64, _ float64, y []float64) { dy[0] = rate * y[0] }
	}
	eigen := diffeq.BVP{
		Dim: 3, T1: 1,
		F:     func(dy []float64, _ float64, y []float64) { dy[0], dy[1], dy[2] = y[1], -y[2]*y[0], 0 },
		BC:    func(res, a, b []float64) { res[0], res[1], res[2] = a[0], b[0], a[1]-1 },
		Guess: func(y []float64, t float64) { y[0], y[1], y[2] = t*(1-t), 1-2*t, 8 },
	}
	for _, c := range []struct {
		name string
		diffeq.BVP
		exact func(float64) float64
		size  float64
	}{
		{"backward", secondOrder(1, 0, spring, between(sin(1), 0)), sin, 1},
		{"late", secondOrder(1e6, 1e6+1, spring, between(0, sin(1))), func(t float64) float64 { return sin(t - 1e6) }, 1},
		{"brief", secondOrder(0, 1e-9, func(_, y, _ float64) float64 { return -1e18 * y }, between(0, sin(1))), func(t float64) float64 { return sin(1e9 * t) }, 1},
		{"long", secondOrder(0, 1e9, func(_, y, _ float64) float64 { return -1e-16 * y }, between(0, sin(10))), func(t float64) float64 { return sin(1e-8 * t) }, 1},
		{"huge", secondOrder(0, 10, spring, between(0, 1e12*sin(10))), func(t float64) float64 { return 1e12 * sin(t) }, 1e12},
		{"tiny", secondOrder(0, 10, spring, between(0, 1e-12*sin(10))), func(t float64) float64 { return 1e-12 * sin(t) }, 1e-12},
		{"huge and flat", secondOrder(0, 1, func(_, y, _ float64) float64 { return 3 * (y - 1e9/3) }, between(1e9/3, 1e9/3)), func(float64) float64 { return 1e9 / 3 }, 1e9},
		{"zero", secondOrder(0, 1, spring, between(0, 0)), func(float64) float64 { return 0 }, 1},
		{"straight", secondOrder(0, 1, func(_, _, _ float64) float64 { return 0 }, between(1, 3)), func(t float64) float64 { return 1 + 2*t }, 1},
		{"many waves", secondOrder(0, 200, spring, between(0, sin(200))), sin, 1},
		{"periodic", secondOrder(0, 2*math.Pi, func(t, y, _ float64) float64 { return y - 2*cos(t) }, periodic), cos, 1},
		{"periodic with a long dichotomy", secondOrder(0, 40*math.Pi, func(t, y, _ float64) float64 { return y - 2*cos(t) }, periodic), cos, 1},
		{"periodic and singular at zero", secondOrder(0, 2*math.Pi, func(t, y, _ float64) float64 {
			return y*y*y - math.Pow(2+cos(t), 3) - cos(t)
		}, periodic), func(t float64) float64 { return 2 + cos(t) }, 1},
		{"nonlinear conditions", secondOrder(0, 1, func(_, y, _ float64) float64 { return y }, func(a, b []float64) (float64, float64) {
			return a[1] - a[0], b[0]*b[0]*b[0] + exp(a[0]) - exp(3) - math.E
		}), exp, 1},
		{"all at T0", diffeq.BVP{Dim: 1, T1: 2, F: growth(-1), BC: func(res, a, _ []float64) { res[0] = a[0] - 1 }}, func(t float64) float64 { return exp(-t) }, 1},
		{"all at T1", diffeq.BVP{Dim: 1, T1: 2, F: growth(50), BC: func(res, _, b []float64) { res[0] = b[0] - 1 }}, func(t float64) float64 { return exp(50 * (t - 2)) }, 1},
		{"growth", diffeq.BVP{Dim: 1, T1: 1, F: growth(20), BC: func(res, a, _ []float64) { res[0] = a[0] - 1 }}, func(t float64) float64 { return exp(20 * t) }, exp(20)},
		{"vast growth", diffeq.BVP{Dim: 1, T1: 1, F: growth(50), BC: func(res, a, _ []float64) { res[0] = a[0] - 1 }}, func(t float64) float64 { return exp(50 * t) }, exp(50)},
		{"a smooth turning point", problems.CashMazzia(1e-8)[4].BVP, problems.CashMazzia(1e-8)[4].Exact, 1},
		{"eigenvalue", eigen, func(t float64) float64 { return sin(math.Pi*t) / math.Pi }, 1},
		{"zero is outside the domain", secondOrder(0, 1, func(_, y, dy float64) float64 { return -dy * dy / y }, between(1, 2)), func(t float64) float64 { return math.Sqrt(1 + 3*t) }, 1},
		{"singular at T0", problems.LaneEmden().BVP, func(t float64) float64 { return math.Sqrt(3 / (3 + t*t)) }, 1},
		{"singular at T1", secondOrder(2, 0, func(t, y, dy float64) float64 { return -dy/t - y }, func(a, b []float64) (float64, float64) {
			return a[0] - math.J0(2), b[1]
		}), math.J0, 1},
		{"a root at T0", secondOrder(0, 1, func(t, _, _ float64) float64 { return 0.75 / math.Sqrt(t) }, between(0, 1)), func(t float64) float64 { return math.Pow(t, 1.5) }, 1},
		{"a narrow source", secondOrder(0, 1, func(t, _, _ float64) float64 { return 2 / math.SqrtPi / 0.002 * exp(-(t-0.437)*(t-0.437)/4e-6) }, between(0.437, 0.563)),
			func(t float64) float64 {
				x := (t - 0.437) / 0.002
				return 0.002 * (x*math.Erf(x) + exp(-x*x)/math.SqrtPi)
			}, 1},
		{"a very thin layer", problems.CashMazzia(1e-7)[7].BVP, problems.CashMazzia(1e-7)[7].Exact, 1},
		{"a sharp corner", problems.CashMazzia(2e-3)[19].BVP, problems.CashMazzia(2e-3)[19].Exact, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			sol, err := diffeq.Solve(t.Context(), c.BVP, nil)
			require.NoError(t, err)
			worst, z := boundaryErrors(t, sol, probeTimes(c.BVP, sol), c.exact, 1e-15*c.size)
			assert.Less(t, worst, 1e-6*c.size)
			assert.Less(t, z, 3.0)
			assert.True(t, z > 1.0/3 || worst < 1e-12*c.size, "error/sd is %g", z)
		})
	}
}

// A jump or a kink in F falls anywhere in its interval, and the bars must not
// depend on that luck.
func TestBVPRoughF(t *testing.T) {
	skipIfShort(t)
	for power := 2.0; power <= 3; power++ {
		var ratios []float64
		for at := 0.113; at < 0.9; at += 0.0771 {
			exact := func(t float64) float64 { return math.Pow(max(t-at, 0), power) }
			p := secondOrder(0, 1, func(t, y, _ float64) float64 {
				if t < at {
					return y
				}
				return y - exact(t) + power*(power-1)*math.Pow(t-at, power-2)
			}, between(0, exact(1)))
			sol, err := diffeq.Solve(t.Context(), p, nil)
			require.NoError(t, err, at)
			worst, z := boundaryErrors(t, sol, probeTimes(p, sol), exact, 1e-15)
			assert.Less(t, worst, 1e-7)
			ratios = append(ratios, z)
		}
		slices.Sort(ratios)
		assert.Less(t, ratios[len(ratios)-1], 3.0)
		assert.Greater(t, ratios[len(ratios)/5], 1.0/3)
	}
}

func TestBVPWithoutOneSolution(t *testing.T) {
	skipIfShort(t)
	slopes := func(a, b []float64) (float64, float64) { return a[1], b[1] }
	for name, p := range map[string]diffeq.BVP{
		"Bratu beyond its fold":      problems.Bratu(4).BVP,
		"Bratu just beyond its fold": problems.Bratu(3.51384).BVP,
		"resonance":                  secondOrder(0, math.Pi, func(_, y, _ float64) float64 { return -y }, between(0, 1)),
		"forced resonance":           secondOrder(0, 2*math.Pi, func(t, y, _ float64) float64 { return math.Cos(t) - y }, periodic),
		"a source with no outlet":    secondOrder(0, 1, func(_, _, _ float64) float64 { return 1 }, slopes),
		"any constant":               secondOrder(0, 1, func(_, _, _ float64) float64 { return 0 }, slopes),
		"a pole inside":              secondOrder(0, 1, func(t, _, _ float64) float64 { return math.Pow(t-0.37, -2) }, between(0, 0)),
		"no real root":               secondOrder(0, 1, func(_, y, _ float64) float64 { return y }, func(a, b []float64) (float64, float64) { return a[0], b[0]*b[0] + 1 }),
		"a root at infinity":         secondOrder(0, 1, func(_, _, _ float64) float64 { return 0 }, func(a, b []float64) (float64, float64) { return a[0], math.Exp(b[0]) }),
		"blow-up": {Dim: 1, T1: 2, F: func(dy []float64, _ float64, y []float64) { dy[0] = y[0] * y[0] },
			BC: func(res, a, _ []float64) { res[0] = a[0] - 1 }},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := diffeq.Solve(t.Context(), p, nil)
			assert.ErrorIs(t, err, diffeq.ErrNoConvergence)
		})
	}
}

// The solution of εy” = t·y' has a layer at each end, and is as sensitive as
// exp(1/2ε) to the level between them.
func TestBVPIllConditioned(t *testing.T) {
	skipIfShort(t)
	for _, eps := range []float64{0.05, 0.03, 0.02, 0.01, 1e-3, 1e-4, 1e-6} {
		// On a longer span the right layer takes the whole rise.
		for end, level := range map[float64]float64{1: 1.5, 3: 1} {
			p := secondOrder(-1, end, func(t, _, dy float64) float64 { return t * dy / eps }, between(1, 2))
			sol, err := diffeq.Solve(t.Context(), p, &diffeq.Settings{MaxSteps: 20_000})
			if err != nil {
				assert.ErrorIs(t, err, diffeq.ErrNoConvergence)
				assert.Less(t, eps, 0.03)
				continue
			}
			worst, z := boundaryErrors(t, sol, []float64{0}, func(float64) float64 { return level }, 1e-15)
			assert.Less(t, worst, 1e-5, "ε = %g", eps)
			assert.Less(t, z, 5.0, "ε = %g", eps)
		}
	}
}

func TestBVPSettings(t *testing.T) {
	skipIfShort(t)
	p := problems.CashMazzia(0.05)[19]
	graded := []float64{0, 0.1, 0.1 + 1e-9, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6, 0.63, 0.66, 0.68, 0.7, 0.72, 0.74, 0.76, 0.78, 0.8, 0.83, 0.86, 0.9, 0.95, 1}
	for name, c := range map[string]struct {
		diffeq.Settings
		within float64
	}{
		"loose":       {diffeq.Settings{RelTol: 1e-2}, 1e-2},
		"tight":       {diffeq.Settings{RelTol: 1e-10, AbsTol: 1e-12}, 1e-10},
		"too tight":   {diffeq.Settings{RelTol: 1e-20, AbsTol: 1e-20}, 1e-12},
		"global":      {diffeq.Settings{GlobalTol: 1e-9}, 1e-9},
		"step":        {diffeq.Settings{Step: 0.01}, 1e-6},
		"coarse step": {diffeq.Settings{Step: 0.25}, 1},
		"one step":    {diffeq.Settings{Step: 1}, 1},
		"grid":        {diffeq.Settings{Grid: graded}, 1e-3},
		"order 1":     {diffeq.Settings{Prior: prior.IWP{Order: 1}, RelTol: 1e-3}, 1e-3},
		"order 9":     {diffeq.Settings{Prior: prior.IWP{Order: 9}}, 1e-6},
		"Matérn":      {diffeq.Settings{Prior: prior.Matern{Order: 4}}, 1e-6},
	} {
		t.Run(name, func(t *testing.T) {
			sol, err := diffeq.Solve(t.Context(), p.BVP, &c.Settings)
			require.NoError(t, err)
			worst, z := boundaryErrors(t, sol, probeTimes(p.BVP, sol), p.Exact, 1e-16)
			assert.Less(t, worst, c.within)
			assert.InDelta(t, 0, math.Log(z), math.Log(3))
		})
	}
}

func TestBVPPosterior(t *testing.T) {
	p := problems.CashMazzia(0.1)[0]
	for _, raw := range []bool{false, true} {
		sol, err := diffeq.Solve(t.Context(), p.BVP, &diffeq.Settings{Step: 0.1, RawPosterior: raw})
		require.NoError(t, err)
		points := slices.Collect(sol.Points())
		require.Len(t, points, 11)
		assert.InDelta(t, 1, points[0].Mean[0], 1e-14)
		assert.InDelta(t, 0, sol.Final().Mean[0], 1e-14)

		middle, err := sol.At(0.43)
		require.NoError(t, err)
		cov, err := sol.Cov(0.43)
		require.NoError(t, err)
		assert.InEpsilon(t, middle.StdDev[1], math.Sqrt(cov.At(1, 1)), 1e-9)
		draws, source := make([]float64, 200), rand.NewPCG(1, 2)
		for i := range draws {
			path, err := sol.Sample([]float64{0, 0.43}, source)
			require.NoError(t, err)
			require.InDelta(t, 1, path.At(0, 0), 1e-3*middle.StdDev[0])
			draws[i] = path.At(1, 0)
		}
		assert.InEpsilon(t, middle.StdDev[0], stat.StdDev(draws, nil), 0.2)
		if miss := p.Exact(0.43) - middle.Mean[0]; raw {
			assert.InDelta(t, 0, math.Log10(math.Abs(miss)/middle.StdDev[0]), 2)
		} else {
			estimate, err := sol.ErrorEstimate(0.43)
			require.NoError(t, err)
			assert.InEpsilon(t, miss, estimate[0], 0.1)
		}
	}
}

func TestBVPContinuation(t *testing.T) {
	// The upper branch of Bratu's problem, which no solve finds from zero.
	p := problems.Bratu(3).BVP
	p.Guess = func(y []float64, t float64) { y[0], y[1] = 8*t*(1-t), 8-16*t }
	sol, err := diffeq.Solve(t.Context(), p, nil)
	for _, lambda := range []float64{2, 1.5, 1} {
		require.NoError(t, err)
		sol, err = diffeq.Solve(t.Context(), problems.Bratu(lambda).BVP, &diffeq.Settings{Start: sol})
	}
	require.NoError(t, err)
	worst, _ := boundaryErrors(t, sol, []float64{0.5}, func(float64) float64 { return 4.0914672462 }, 0)
	assert.Less(t, worst, 1e-6)
}

func TestBVPFromFineStart(t *testing.T) {
	skipIfShort(t)
	start, err := diffeq.Solve(t.Context(), problems.Bratu(3).BVP, &diffeq.Settings{Step: 1.0 / 16_000})
	require.NoError(t, err)
	sol, err := diffeq.Solve(t.Context(), problems.Bratu(1).BVP, &diffeq.Settings{Start: start})
	require.NoError(t, err)
	assert.InDelta(t, 0.1405392144, at(t, sol, 0.5).Mean[0], 1e-8)
	assert.Less(t, sol.Stats().Steps, 200)
}

func TestSolveAll(t *testing.T) {
	skipIfShort(t)
	for _, c := range []struct {
		problems.BVP
		t    float64
		want []float64
	}{
		{problems.Bratu(1), 0.5, []float64{0.1405392144, 4.0914672462}},
		{problems.Painleve(), 1, []float64{-2.91282936, 0.82181835}},
		{problems.LaneEmden(), 0, []float64{1, math.Sqrt(3)}},
		{problems.CashMazzia(0.1)[10], 0, []float64{1}},
	} {
		all, err := diffeq.SolveAll(t.Context(), c.BVP.BVP, nil)
		require.NoError(t, err)
		var got []float64
		for _, sol := range all {
			point, err := sol.At(c.t)
			require.NoError(t, err)
			got = append(got, point.Mean[0])
		}
		slices.Sort(got)
		require.Len(t, got, len(c.want), "%s: %v", c.Name, got)
		assert.InDeltaSlice(t, c.want, got, 1e-6, c.Name)
	}
}

func TestBVPRefusals(t *testing.T) {
	type (
		BVP      = diffeq.BVP
		Settings = diffeq.Settings
	)
	for word, change := range map[string]func(*BVP, *Settings){
		"F is nil":       func(p *BVP, _ *Settings) { p.F = nil },
		"BC is nil":      func(p *BVP, _ *Settings) { p.BC = nil },
		"Dim is 0":       func(p *BVP, _ *Settings) { p.Dim = 0 },
		"Dim is 1000000": func(p *BVP, _ *Settings) { p.Dim = 1e6 },
		"finite":         func(p *BVP, _ *Settings) { p.T1 = math.Inf(1) },
		"apart":          func(p *BVP, _ *Settings) { p.T1 = p.T0 },
		"BC did not":     func(p *BVP, _ *Settings) { p.BC = func(res, a, _ []float64) { res[0] = a[0] } },
		"F did not":      func(p *BVP, _ *Settings) { p.F = func(dy []float64, _ float64, _ []float64) { dy[0] = 0 } },
		"Guess":          func(p *BVP, _ *Settings) { p.Guess = func(y []float64, _ float64) { y[1] = math.NaN() } },
		"Inference":      func(_ *BVP, s *Settings) { s.Inference = filter.EKF{} },
		"Linearization":  func(_ *BVP, s *Settings) { s.Linearization = measure.EK0 },
		"Diffusion":      func(_ *BVP, s *Settings) { s.Diffusion = filter.UnitDiffusion },
		"Operators":      func(_ *BVP, s *Settings) { s.Operators = []measure.Operator{measure.ODE{}} },
		"Prior":          func(_ *BVP, s *Settings) { s.Prior = prior.IOUP{} },
		"RelTol":         func(_ *BVP, s *Settings) { s.RelTol = math.NaN() },
		"MaxMemory":      func(_ *BVP, s *Settings) { s.Step = 1e-8 },
		"Start":          func(_ *BVP, s *Settings) { s.Start = &diffeq.Solution{} },
	} {
		p, s := problems.Bratu(1).BVP, Settings{}
		change(&p, &s)
		_, err := diffeq.Solve(t.Context(), p, &s)
		assert.ErrorIs(t, err, diffeq.ErrInvalid, word)
		assert.ErrorContains(t, err, word)
	}

	_, err := diffeq.NewStepper(problems.Bratu(1).BVP, nil)
	assert.ErrorIs(t, err, diffeq.ErrInvalid)
	_, err = diffeq.Solve(t.Context(), secondOrder(0, 1, func(_, _, _ float64) float64 { return math.NaN() }, between(0, 1)), nil)
	assert.ErrorIs(t, err, diffeq.ErrNotFinite)
}

func TestBVPCancellation(t *testing.T) {
	p := problems.Bratu(1).BVP
	sol, err := diffeq.Solve(t.Context(), p, nil)
	require.NoError(t, err)
	for limit := 1; limit < sol.Stats().FuncEvals-100; limit += 37 {
		ctx, cancel := context.WithCancel(t.Context())
		calls, counted := 0, p
		counted.F = func(dy []float64, t float64, y []float64) {
			if calls++; calls == limit {
				cancel()
			}
			p.F(dy, t, y)
		}
		_, err := diffeq.Solve(ctx, counted, nil)
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		assert.Less(t, calls, limit+50)
	}
}
