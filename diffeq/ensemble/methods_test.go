package ensemble_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/internal/reference"
)

var everyMethod = []ensemble.Method{
	ensemble.AdditiveNoise{}, ensemble.AdditiveNoise{Scheme: ensemble.Euler},
	ensemble.AdditiveNoise{Scheme: ensemble.Heun}, ensemble.AdditiveNoise{Scheme: ensemble.ImplicitMidpoint},
	ensemble.RandomStep{}, ensemble.RandomStep{Scheme: ensemble.Heun},
	ensemble.SequentialGP{}, ensemble.SequentialGP{Order: 1},
	ensemble.SequentialGP{Kernel: ensemble.SquaredExponential}, ensemble.SequentialGP{Kernel: ensemble.Uniform},
}

func name(m ensemble.Method) string { return fmt.Sprintf("%T%+v", m, m) }

func run(t *testing.T, p diffeq.Problem, s *ensemble.Settings) *ensemble.Ensemble {
	t.Helper()
	e, err := ensemble.Run(t.Context(), p, s)
	require.NoError(t, err)
	return e
}

func at(t *testing.T, source interface {
	At(float64) (diffeq.Point, error)
}, time float64) diffeq.Point {
	t.Helper()
	p, err := source.At(time)
	require.NoError(t, err)
	return p
}

func truth(t *testing.T, p diffeq.IVP, times ...float64) [][]float64 {
	path, err := reference.Solver{F: p.F, Tolerance: 1e-14, Floor: 1e-3, NotStiff: true}.Solve(p.Y0, p.T0, times)
	require.NoError(t, err)
	return path
}

func decay(rate float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{1}, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0] = -rate * y[0] }}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("draws many paths")
	}
}

// The test of Abdulle and Garegnani, for both kinds of noise.
func TestStrongOrderIsTheLesserOfTheNoisesAndTheSchemes(t *testing.T) {
	skipIfShort(t)
	p := problems.FitzHughNagumo().IVP
	p.T1 = 1
	end := truth(t, p, 1)[0]
	for _, c := range []struct {
		scheme      ensemble.Scheme
		noise, want float64
	}{
		{ensemble.Euler, 1, 1}, {ensemble.Euler, 2, 1}, {ensemble.Heun, 1, 1}, {ensemble.Heun, 2, 2}, {ensemble.Heun, 3, 2}, {ensemble.ImplicitMidpoint, 2, 2},
		{ensemble.RungeKutta4, 2, 2}, {ensemble.RungeKutta4, 3, 3}, {ensemble.RungeKutta4, 4, 4}, {ensemble.RungeKutta4, 5, 4},
	} {
		for _, m := range []ensemble.Method{
			ensemble.AdditiveNoise{Scheme: c.scheme, NoiseOrder: c.noise, Scale: 1.0 / 3},
			ensemble.RandomStep{Scheme: c.scheme, NoiseOrder: c.noise, Scale: 1.0 / 3},
		} {
			var logSteps, logErrors []float64
			for h := 1.0 / 16; h > 1.0/300; h /= 2 {
				var sum float64
				for _, path := range run(t, p, &ensemble.Settings{Method: m, Step: h, Paths: 200}).Paths() {
					sum += path.Weight * math.Pow(floats.Distance(at(t, path, 1).Mean, end, 2), 2)
				}
				logSteps, logErrors = append(logSteps, math.Log(h)), append(logErrors, math.Log(sum)/2)
			}
			_, order := stat.LinearRegression(logSteps, logErrors, nil, false)
			t.Logf("%s: order %.2f", name(m), order)
			assert.InDelta(t, c.want, order, 0.15, name(m))
		}
	}
}

func TestNoisyEulerHasItsExactVariance(t *testing.T) {
	skipIfShort(t)
	const scale, h, r, n, paths = 0.5, 0.1, 1 - 2*0.1, 10, 40_000
	end := at(t, run(t, decay(2), &ensemble.Settings{
		Method: ensemble.AdditiveNoise{Scheme: ensemble.Euler, Scale: scale}, Step: h, Paths: paths, SummaryOnly: true,
	}), 1)
	variance := scale * h * h * h * (math.Pow(r, 2*n) - 1) / (r*r - 1)
	t.Logf("variance %.5g against %.5g", end.StdDev[0]*end.StdDev[0], variance)
	assert.InDelta(t, math.Pow(r, n), end.Mean[0], 3*math.Sqrt(variance/paths))
	assert.InEpsilon(t, variance, end.StdDev[0]*end.StdDev[0], 3*math.Sqrt(2.0/paths))
}

func TestRandomStepsKeepAngularMomentum(t *testing.T) {
	orbit := diffeq.SecondOrderIVP{Y0: []float64{0.4, 0}, DY0: []float64{0, 2}, T1: 4000, F: func(ddy []float64, _ float64, w, _ []float64) {
		r := math.Hypot(w[0], w[1])
		pull := -(1 + 0.015/(r*r)) / (r * r * r)
		ddy[0], ddy[1] = pull*w[0], pull*w[1]
	}}
	if testing.Short() {
		orbit.T1 = 10
	}
	drift := func(m ensemble.Method, paths int) (worst float64) {
		times := floats.Span(make([]float64, 101), 0, orbit.T1)
		e := run(t, orbit, &ensemble.Settings{Method: m, Step: 0.01, Paths: paths, SaveAt: times})
		for _, path := range e.Paths() {
			for _, time := range times {
				y := at(t, path, time).Mean
				worst = max(worst, math.Abs(y[0]*y[3]-y[1]*y[2]-0.8))
			}
		}
		require.Greater(t, at(t, e, orbit.T1).StdDev[0], 1e-6)
		return worst
	}
	kept := drift(ensemble.RandomStep{Scheme: ensemble.ImplicitMidpoint, Scale: 1.0 / 3}, 2)
	t.Logf("drift %.1e", kept)
	assert.Less(t, kept, 1e-12)
	orbit.T1 = 10
	assert.Greater(t, drift(ensemble.AdditiveNoise{Scheme: ensemble.ImplicitMidpoint, Scale: 1.0 / 3}, 2), 1e-5)
}

// The example of Chkrebtii and others. The errors were computed independently.
func TestSequentialGPConverges(t *testing.T) {
	p := diffeq.SecondOrderIVP{Y0: []float64{-1}, DY0: []float64{0}, T1: 10, F: func(ddy []float64, t float64, y, _ []float64) { ddy[0] = math.Sin(2*t) - y[0] }}
	const faint = 1e-30 // the equation is linear, so the mean is the path without noise
	for _, c := range []struct {
		method ensemble.Method
		order  float64
		want   []float64
	}{
		{ensemble.SequentialGP{Order: 1, Scale: faint}, 2, []float64{0.078, 0.019, 0.0052, 0.0012}},
		{ensemble.SequentialGP{Order: 2, Scale: faint}, 3, []float64{0.044, 0.0059, 7.5e-4, 8.5e-5}},
		{ensemble.WholeStep(ensemble.SquaredExponential, faint), 1, []float64{0.10, 0.048, 0.024, 0.012}},
		{ensemble.WholeStep(ensemble.Uniform, faint), 1, []float64{0.39, 0.18, 0.087, 0.043}},
		{ensemble.SequentialGP{Kernel: ensemble.SquaredExponential, Scale: faint}, 1, nil},
		{ensemble.SequentialGP{Kernel: ensemble.Uniform, Scale: faint}, 1, nil},
	} {
		errors := make([]float64, 4)
		for i := range errors {
			for point := range run(t, p, &ensemble.Settings{Method: c.method, Step: 10 / (math.Ldexp(100, i) - 1), Paths: 1}).Points() {
				exact := (2*math.Sin(point.T)-math.Sin(2*point.T))/3 - math.Cos(point.T)
				errors[i] = max(errors[i], math.Abs(point.Mean[0]-exact))
			}
		}
		t.Logf("errors %.2g", errors)
		assert.InDelta(t, c.order, math.Log2(errors[2]/errors[3]), 0.15)
		if c.want != nil {
			assert.InEpsilonSlice(t, c.want, errors, 0.15)
		}
	}
}

// For y' = 0 a path is a draw of the posterior. Under the uniform kernel the slope
// is the white noise in a window of one step, so y(1) errs by the integral of a
// sawtooth against that noise: n teeth of variance h⁴/12 each, and the two ends.
func TestKernelPathsHaveThePosteriorsVariance(t *testing.T) {
	skipIfShort(t)
	const h, paths = 0.1, 20_000
	end := at(t, run(t, decay(0), &ensemble.Settings{Method: ensemble.SequentialGP{Kernel: ensemble.Uniform, Scale: 1}, Step: h, Paths: paths, SummaryOnly: true}), 1)
	assert.InEpsilon(t, 2*h*h*h/12, end.StdDev[0]*end.StdDev[0], 3*math.Sqrt(2.0/paths))
}

// errorOverSpread returns the ratio of their root mean squares, between the steps,
// until the error is a tenth of the solution's size.
func errorOverSpread(t *testing.T, e *ensemble.Ensemble, times []float64, exact [][]float64) float64 {
	var errors, spreads []float64
	for n, time := range times {
		p := at(t, e, time)
		miss := floats.Distance(p.Mean, exact[n], 2)
		if miss > 0.1*max(1, floats.Norm(exact[n], 2)) {
			break
		}
		errors, spreads = append(errors, miss), append(spreads, floats.Norm(p.StdDev, 2))
	}
	require.Greater(t, len(errors), 5)
	return floats.Norm(errors, 2) / floats.Norm(spreads, 2)
}

func TestCalibratedSpreadMatchesTheError(t *testing.T) {
	skipIfShort(t)
	for _, c := range []struct {
		problems.IVP
		step float64
	}{
		{problems.FitzHughNagumo(), 0.02}, {problems.LotkaVolterra(), 0.01}, {problems.Logistic(), 0.05}, {problems.RigidBody(), 0.02}, {problems.Lorenz(), 0.005},
	} {
		times := floats.Span(make([]float64, 398), 0, c.T1)[1:]
		exact := truth(t, c.IVP.IVP, times...)
		for _, m := range everyMethod {
			ratio := errorOverSpread(t, run(t, c.IVP.IVP, &ensemble.Settings{Method: m, Step: c.step, Paths: 40}), times, exact)
			t.Logf("%s %s: %.2f", c.Name, name(m), ratio)
			assert.InDelta(t, 0, math.Log(ratio), math.Log(3), "%s %s", c.Name, name(m))
		}
	}
}

func TestCalibrationGivesEachComponentItsOwnScale(t *testing.T) {
	p := diffeq.IVP{Y0: []float64{1e9, 1e-12}, T1: 1e-9, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = -1e9*y[0], -3e9*y[1] }}
	for _, m := range []ensemble.Method{ensemble.AdditiveNoise{}, ensemble.SequentialGP{}} {
		end := at(t, run(t, p, &ensemble.Settings{Method: m, Step: 2e-11}), p.T1)
		for i, want := range []float64{1e9 * math.Exp(-1), 1e-12 * math.Exp(-3)} {
			assert.InDelta(t, 0, math.Log(math.Abs(end.Mean[i]-want)/end.StdDev[i]), math.Log(3), name(m))
		}
	}
}

func TestImplicitMidpointCrossesAStiffProblem(t *testing.T) {
	p := problems.ProtheroRobinson(-1e6)
	want := make([]float64, 1)
	p.Exact(want, p.T1)
	end := at(t, run(t, p.IVP, &ensemble.Settings{Method: ensemble.AdditiveNoise{Scheme: ensemble.ImplicitMidpoint}, Step: 0.05, Paths: 30}), p.T1)
	assert.InDelta(t, want[0], end.Mean[0], 3*end.StdDev[0])
	assert.Less(t, end.StdDev[0], 5e-3)
}
