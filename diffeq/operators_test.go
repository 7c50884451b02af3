package diffeq_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func with(operators ...measure.Operator) []measure.Operator { return operators }

// drift returns how far g strays from its first value, on the grid and off it.
func drift(t *testing.T, s *diffeq.Solution, g func([]float64) float64) (worst float64) {
	want, previous := g(at(t, s, 0).Mean), 0.0
	for p := range s.Points() {
		worst = max(worst, math.Abs(g(p.Mean)-want), math.Abs(g(at(t, s, 0.3*previous+0.7*p.T).Mean)-want))
		previous = p.T
	}
	return worst
}

func TestEnergyIsHeld(t *testing.T) {
	p := problems.HenonHeiles().IVP
	exact := referenceOf(t, p)
	for _, s := range []diffeq.Settings{{RelTol: 1e-2}, {Step: 0.25}, {RelTol: 1e-3, Linearization: measure.EK0}, {RelTol: 1e-3, Inference: filter.EKF{}}} {
		require.Greater(t, drift(t, solve(t, p, &s), problems.HenonHeilesEnergy), 1e-6)
		s.Operators = with(measure.Conserved(problems.HenonHeilesEnergy))
		solution := solve(t, p, &s)
		require.Less(t, drift(t, solution, problems.HenonHeilesEnergy), 1e-11)
		requireHonest(t, solution, p.T1, exact, 0.1)
	}
}

func TestSeveralLawsWithRedundantOnes(t *testing.T) {
	p := problems.Kepler(0.6).IVP
	energy := func(y []float64) float64 { return (y[2]*y[2]+y[3]*y[3])/2 - 1/math.Hypot(y[0], y[1]) }
	momentum := func(y []float64) float64 { return y[0]*y[3] - y[1]*y[2] }
	s := &diffeq.Settings{RelTol: 1e-4}
	free := endError(problems.Kepler(0.6), solve(t, p, s).Final())
	s.Operators = with(
		measure.Conserved(energy), measure.Conserved(momentum), measure.Conserved(energy),
		measure.Conserved(func(y []float64) float64 { return energy(y) * momentum(y) }), measure.Conserved(func([]float64) float64 { return 1 }),
	)
	solution := solve(t, p, s)
	require.Less(t, max(drift(t, solution, energy), drift(t, solution, momentum)), 1e-11)
	require.Less(t, endError(problems.Kepler(0.6), solution.Final()), free)
	requireHonest(t, solution, p.T1, referenceOf(t, p), 1e-2)
}

func TestLinearLawHoldsInSamples(t *testing.T) {
	p := problems.Robertson().IVP
	for _, s := range []diffeq.Settings{{RelTol: 1e-3}, {RelTol: 1e-3, Inference: filter.EKF{}}} {
		s.Operators = with(measure.Conserved(floats.Sum))
		solution := solve(t, p, &s)
		require.Less(t, drift(t, solution, floats.Sum), 1e-13)
		times := []float64{0.1, 77, 5e4, 1e5}
		samples := draw(t, solution, times, 20).RawMatrix().Data
		for i := 0; i < len(samples); i += 3 {
			require.InDelta(t, 1, floats.Sum(samples[i:i+3]), 1e-12)
		}
		cov, err := solution.Cov(77)
		require.NoError(t, err)
		require.InEpsilon(t, at(t, solution, 77).StdDev[0], math.Sqrt(cov.At(0, 0)), 1e-9)
	}
}

func TestLawIsTakenAnewAfterAJump(t *testing.T) {
	p := problems.Oscillator().IVP
	p.Jumps = []diffeq.Jump{{T: 10, Action: func(y []float64) { floats.Scale(2, y) }}}
	square := func(y []float64) float64 { return floats.Dot(y, y) }
	solution := solve(t, p, &diffeq.Settings{RelTol: 1e-3, Operators: with(measure.Conserved(square))})
	for time, want := range map[float64]float64{9.99: 1, 10: 1, 10.001: 4, 25: 4} {
		require.InDelta(t, want, square(at(t, solution, time).Mean), 1e-9)
	}
}

func TestConstraintAndChainRule(t *testing.T) {
	p := problems.Logistic()
	errorWith := func(operators ...measure.Operator) float64 {
		solution := solve(t, p.IVP, &diffeq.Settings{Step: 0.1, Prior: prior.IWP{Order: 3}, Operators: operators})
		z, largest := rmsZ(t, solution, p.T1, p.Exact)
		require.Less(t, z, 3.0)
		return largest
	}
	require.Less(t, errorWith(measure.ChainRule{}), errorWith()/2)
	require.Less(t, errorWith(measure.Constraint(func(t float64, y []float64) float64 { return y[0]*(1+9*math.Exp(-3*t)) - 1 })), 1e-13)
}

// An unknown input u drives y' = u - y, and only y is measured.
func TestLatentForce(t *testing.T) {
	const sensor = 0.01
	rng := rand.New(rand.NewPCG(1, 1))
	data := measure.Data{Components: []int{0}, StdDev: []float64{sensor}}
	for _, n := range rng.Perm(100) {
		time := float64(n+1) / 10
		data.Times, data.Values = append(data.Times, time), append(data.Values, []float64{(math.Sin(time)-math.Cos(time)+math.Exp(-time))/2 + sensor*rng.NormFloat64()})
	}
	data.Values[3][0] = math.NaN()
	p := diffeq.IVP{Y0: []float64{0, 0}, T1: 10, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1]-y[0], 0 }}
	s := &diffeq.Settings{Operators: with(measure.ODE{Noise: []float64{0, 0.3}}, data)}
	solution := solve(t, p, s)
	requireHonest(t, solution, 10, func(y []float64, t float64) { y[0], y[1] = (math.Sin(t)-math.Cos(t)+math.Exp(-t))/2, math.Sin(t) }, 0.15)

	s.RawPosterior = true
	raw := at(t, solve(t, p, s), 5.05)
	for i, deviation := range at(t, solution, 5.05).StdDev {
		require.True(t, deviation >= raw.StdDev[i] && deviation < 1.2*raw.StdDev[i], "%g against %g", deviation, raw.StdDev[i])
	}
}

// The variances of a random walk and of its integral.
func TestNoiseSpreadsAsItShould(t *testing.T) {
	for _, p := range []diffeq.Problem{
		diffeq.IVP{Y0: []float64{0, 0}, T1: 3, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], 0 }},
		diffeq.SecondOrderIVP{Y0: []float64{0}, DY0: []float64{0}, T1: 3, F: func(ddy []float64, _ float64, _, _ []float64) { ddy[0] = 0 }},
	} {
		noise := []float64{0, 2}
		if _, second := p.(diffeq.SecondOrderIVP); second {
			noise = noise[1:]
		}
		for _, step := range []float64{0, 0.01} {
			got := solve(t, p, &diffeq.Settings{Step: step, Operators: with(measure.ODE{Noise: noise})}).Final().StdDev
			require.InEpsilonSlice(t, []float64{2 * 3, 2 * math.Sqrt(3)}, got, 0.05)
		}
	}
}

func TestSecondOrder(t *testing.T) {
	p := diffeq.SecondOrderIVP{Y0: []float64{1}, DY0: []float64{-0.1}, T1: 20, F: func(ddy []float64, _ float64, y, dy []float64) {
		ddy[0] = -1.01*y[0] - 0.2*dy[0]
	}}
	exact := func(y []float64, t float64) {
		y[0], y[1] = math.Exp(-t/10)*math.Cos(t), -math.Exp(-t/10)*(math.Sin(t)+math.Cos(t)/10)
	}
	for _, s := range append(variations(), &diffeq.Settings{Linearization: measure.IteratedEK0}, &diffeq.Settings{Prior: prior.IWP{Order: 2}, RelTol: 1e-5}) {
		solution := solve(t, p, s)
		requireHonest(t, solution, 20, exact, 1e-3)
		point := at(t, solution, 3.3)
		slope, err := solution.Derivative(1, 3.3)
		require.NoError(t, err)
		require.InDeltaSlice(t, []float64{point.Mean[1], -1.01*point.Mean[0] - 0.2*point.Mean[1]}, slope.Mean, 1e-2)
		cov, err := solution.Cov(3.3)
		require.NoError(t, err)
		require.InEpsilon(t, point.StdDev[1], math.Sqrt(cov.At(1, 1)), 1e-9)
	}
	requireInvalid(t, "Order 2", p, &diffeq.Settings{Prior: prior.IWP{Order: 1}})
	requireCovers(t, problems.Pleiades().End, solve(t, problems.PleiadesSecondOrder(), nil).Final(), 1e-3)

	stiff, end := diffeq.SecondOrderIVP{Y0: []float64{2}, DY0: []float64{0}, T1: 6.3, F: func(ddy []float64, _ float64, y, dy []float64) {
		ddy[0] = 1e5 * ((1-y[0]*y[0])*dy[0] - y[0])
	}}, problems.VanDerPol(1e5).End
	requireCovers(t, end, solve(t, stiff, nil).Final(), 1e-3)
}

func TestAlgebraicEquations(t *testing.T) {
	f := func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = -y[0], y[0]+y[1]-1 }
	forms := func(y0 ...float64) []diffeq.Problem {
		return []diffeq.Problem{
			diffeq.IVP{F: f, Y0: y0, T1: 1, Mass: mat.NewDiagDense(2, []float64{1, 0})},
			diffeq.ImplicitIVP{Y0: y0, T1: 1, F: func(res []float64, t float64, y, dy []float64) {
				f(res, t, y)
				res[0] -= dy[0]
			}},
		}
	}
	for _, p := range forms(1, 5) {
		requireInvalid(t, "algebraic equation 1", p, nil)
	}
	for _, p := range forms(1, 0) {
		for _, s := range []*diffeq.Settings{nil, {Step: 0.02}, {Inference: filter.EKF{}}, {Prior: prior.IWP{Order: 1}, RelTol: 1e-7}} {
			solution := solve(t, p, s)
			requireHonest(t, solution, 1, func(y []float64, t float64) { y[0], y[1] = math.Exp(-t), 1-math.Exp(-t) }, 1e-5)
			slope, err := solution.Derivative(1, 0)
			require.NoError(t, err)
			require.InDeltaSlice(t, []float64{-1, 1}, slope.Mean, 1e-8)
		}
		requireInvalid(t, "whole Jacobian", p, &diffeq.Settings{Linearization: measure.EK0})
	}
	requireInvalid(t, "index 1", diffeq.IVP{Y0: []float64{0, 1}, T1: 1, Mass: mat.NewDiagDense(2, []float64{1, 0}), F: func(dy []float64, t float64, y []float64) {
		dy[0], dy[1] = y[1], y[0]-math.Sin(t)
	}}, nil)
}

func TestAlgebraicComponentFollowsAJump(t *testing.T) {
	p := diffeq.IVP{Y0: []float64{0, 0}, T1: 2, Mass: mat.NewDiagDense(2, []float64{1e-9, 0}), Jumps: []diffeq.Jump{{T: 1}}}
	p.F = func(dy []float64, t float64, y []float64) { dy[0], dy[1] = 1e-9*y[1], math.Floor(min(t, 1))-y[0]-y[1] }
	requireCovers(t, []float64{1 - 1/math.E, 1 / math.E}, solve(t, p, nil).Final(), 1e-6)
}

func TestRobertsonAsADAE(t *testing.T) {
	ode := problems.Robertson()
	dae := ode.IVP
	dae.Mass, dae.F = mat.NewDiagDense(3, []float64{1, 1, 0}), func(dy []float64, t float64, y []float64) {
		ode.F(dy, t, y)
		dy[2] = floats.Sum(y) - 1
	}
	exact := referenceOf(t, ode.IVP)
	for _, tolerance := range []float64{1e-3, 1e-6, 1e-8} {
		solution := solve(t, dae, &diffeq.Settings{RelTol: tolerance, AbsTol: tolerance / 1e4})
		require.Less(t, endError(ode, solution.Final()), tolerance)
		require.Less(t, solution.Stats().Steps, 1000)
		requireHonest(t, solution, ode.T1, exact, tolerance)
	}
}

// Every pairing solves a damped oscillator with honest bars, or is refused.
func TestEveryCombination(t *testing.T) {
	rate := mat.NewDense(2, 2, []float64{-0.2, -1, 1, -0.2})
	ivp, exact := linear(rate, 3)
	withMass := ivp
	withMass.Mass = mat.NewDense(2, 2, []float64{2, 1, 0, 1})
	withMass.F = func(dy []float64, t float64, y []float64) {
		ivp.F(dy, t, y)
		dy[0] = 2*dy[0] + dy[1]
	}
	second := diffeq.SecondOrderIVP{Y0: ivp.Y0, DY0: []float64{-1.2, 0.8}, T1: 3, F: func(ddy []float64, t float64, _, dy []float64) { ivp.F(ddy, t, dy) }}
	delayed := diffeq.DDE{Y0: ivp.Y0, T1: 3, Lags: []float64{1}, F: func(dy []float64, t float64, y []float64, _ [][]float64) { ivp.F(dy, t, y) }}
	whole := func(y []float64, t float64) {
		if exact(y[:2], t); len(y) > 2 {
			ivp.F(y[2:], t, y[:2])
		}
	}
	radius := measure.Constraint(func(t float64, y []float64) float64 { return math.Hypot(y[0], y[1]) - math.Sqrt2*math.Exp(-t/5) })

	rng, refused, count := rand.New(rand.NewPCG(9, 9)), 0, shortened(200)
	for range count {
		p := pick[diffeq.Problem](rng, ivp, ivp, withMass, second, delayed)
		s := &diffeq.Settings{
			Prior:         pick[prior.Process](rng, nil, prior.Matern{}, prior.IOUP{}, prior.IOUP{Rate: mat.NewDiagDense(2, []float64{-1, -2})}, prior.IOUP{Rate: withMass.Mass}),
			Linearization: measure.Linearization(rng.IntN(int(measure.SharedEK1) + 1)),
			Operators:     pick(rng, nil, nil, with(radius), with(measure.ChainRule{})),
			Inference:     pick[filter.Inference](rng, nil, filter.EKF{}),
			Diffusion:     pick(rng, filter.AutoDiffusion, filter.Diffusion(rng.IntN(int(filter.ComponentFixedDiffusion)+1))),
			Step:          pick(rng, 0, 0.05), RelTol: 1e-3,
		}
		name := fmt.Sprintf("%T %T %v %T %T diffusion=%d step=%g", p, s.Prior, s.Linearization, s.Operators, s.Inference, s.Diffusion, s.Step)
		solution, err := diffeq.Solve(t.Context(), p, s)
		if solution == nil {
			require.ErrorIs(t, err, diffeq.ErrInvalid, name)
			refused++
			continue
		}
		if assert.NoError(t, err, name) {
			z, largest := rmsZ(t, solution, 3, whole)
			assert.True(t, largest < 1e-2 && z < 3 && (z > 0.1 || largest < 1e-9), "%s %v: error %g, RMS z %g", name, s.Operators, largest, z)
		}
	}
	require.Less(t, refused, count/2)
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// The error estimate sees only so far ahead. What data beyond that change in the
// mean is news about the noise, and must not widen the bars.
func TestLaterDataDoNotPassForNumericalError(t *testing.T) {
	data := measure.Data{Times: []float64{5, 10}, Values: [][]float64{{3}, {-2}}, StdDev: []float64{1e-3}}
	s := &diffeq.Settings{Step: 1.0 / 512, Operators: []measure.Operator{data, measure.ODE{Noise: []float64{1}}}}
	solution := solve(t, scalar(0, 10, func(_, _ float64) float64 { return 0 }), s)
	for time := 0.25; time < 5; time += 0.25 { // a Brownian bridge
		require.InEpsilon(t, math.Sqrt(time*(5-time)/5), at(t, solution, time).StdDev[0], 0.02)
	}
}
