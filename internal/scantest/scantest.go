// Package scantest holds the tests that every parallel smoother must pass.
package scantest

import (
	"fmt"
	"math"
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

// A Case is a problem, and settings without an Inference.
type Case struct {
	Name     string
	Problem  diffeq.Problem
	Settings diffeq.Settings
}

// Textbook returns the case of a raw posterior under unit diffusion, on so many
// steps that reach t1.
func Textbook(p problems.IVP, t1 float64, order, steps int) Case {
	p.T1 = t1
	return Case{fmt.Sprintf("%s, order %d, %d steps", p.Name, order, steps), p.IVP, diffeq.Settings{
		Step: t1 / float64(steps), Prior: prior.IWP{Order: order}, Diffusion: filter.UnitDiffusion, RawPosterior: true,
	}}
}

// Sizes returns textbook cases of one order: from one step to many, and stiff too.
func Sizes(order int) (cases []Case) {
	for _, steps := range []int{1, 2, 3, 7, 64, 307} {
		cases = append(cases, Textbook(problems.LotkaVolterra(), min(10, 0.01*float64(steps)), order, steps))
	}
	return append(cases, Textbook(problems.VanDerPol(1e3), 0.5, order, 499))
}

// Long returns a case of more than 1e5 steps, a prime number.
func Long() Case { return Textbook(problems.FitzHughNagumo(), 100, 2, 100_003) }

// Stiff returns cases whose noise spans many orders of magnitude, and some of whose
// factors are singular to rounding.
func Stiff() []Case {
	cases := []Case{Textbook(problems.ProtheroRobinson(-1e6), 10, 4, 503)}
	for _, p := range []problems.IVP{problems.Robertson(), problems.VanDerPol(10)} {
		cases = append(cases, Case{p.Name, p.IVP, diffeq.Settings{Prior: prior.IWP{Order: 5}, RawPosterior: true}})
	}
	return cases
}

// Parts returns a case for each kind of prior, operator, equation and grid. All
// have two components and order 3, so that a device compiles few programs.
func Parts() []Case {
	p := problems.LotkaVolterra().IVP
	p.T1 = 3
	jumping, massive, backward := p, p, p
	jumping.Jumps = []diffeq.Jump{{T: 1}, {T: 1.51, Action: func(y []float64) { y[0] *= y[1] }}}
	massive.Mass, backward.T1 = mat.NewDense(2, 2, []float64{2, 1, 0, 1}), -3
	orbit := diffeq.SecondOrderIVP{Y0: []float64{1, 0}, DY0: []float64{0, 1.1}, T1: 3, F: func(ddy []float64, _ float64, y, _ []float64) {
		cube := math.Pow(math.Hypot(y[0], y[1]), 3)
		ddy[0], ddy[1] = -y[0]/cube, -y[1]/cube
	}}
	invariant := measure.Conserved(func(y []float64) float64 { return y[0] - 3*math.Log(y[0]) + y[1] - 1.5*math.Log(y[1]) })
	data := measure.Data{Times: []float64{0.5, 2, 2}, Values: [][]float64{{1.7, 0.4}, {math.NaN(), 2}, {6.7, 2.1}}, StdDev: []float64{0.1, 0.2}}
	with := func(process prior.Process, operators ...measure.Operator) diffeq.Settings {
		return diffeq.Settings{Step: 0.02, Prior: process, Operators: operators, Diffusion: filter.UnitDiffusion, RawPosterior: true}
	}
	iwp := prior.IWP{Order: 3}
	return []Case{
		{"Matern", p, with(prior.Matern{Order: 3, LengthScale: 2})},
		{"IOUP", p, with(prior.IOUP{Order: 3, Rate: mat.NewDense(2, 2, []float64{1.5, -1, 1, -3})})},
		{"Rosenbrock", p, with(prior.IOUP{Order: 3})},
		{"Conserved", p, with(iwp, invariant)},
		{"ChainRule", p, with(iwp, measure.ChainRule{})},
		{"Data", p, with(iwp, data, measure.ODE{Noise: []float64{0.01, 0.02}})},
		{"Jumps", jumping, with(iwp)},
		{"Jumps and a law", jumping, with(iwp, invariant)},
		{"Mass", massive, with(iwp)},
		{"backward", backward, with(iwp)},
		{"second order", orbit, with(iwp)},
		{"adaptive", p, diffeq.Settings{Prior: iwp, RawPosterior: true}},
		{"fitted bars", jumping, diffeq.Settings{Prior: iwp, Step: 0.003}},
		{"FixedDiffusion", p, diffeq.Settings{Prior: iwp, Step: 0.02, Diffusion: filter.FixedDiffusion, RawPosterior: true}},
	}
}

// Solve solves a case, which must succeed.
func (c Case) Solve(t *testing.T, inference filter.Inference) *diffeq.Solution {
	t.Helper()
	c.Settings.Inference = inference
	solution, err := diffeq.Solve(t.Context(), c.Problem, &c.Settings)
	require.NoError(t, err, "%#v", inference)
	return solution
}

// Compare checks that each inference gives the posterior of smoother.IEKS, on the
// grid and within the steps: means to 1e-9·(1+|y|), and standard deviations to a
// relative 1e-6. Fitted bars, which rest on the last digits of the means, get 1e-2.
func (c Case) Compare(t *testing.T, inferences ...filter.Inference) {
	t.Run(c.Name, func(t *testing.T) {
		sequential := c.Solve(t, smoother.IEKS{})
		want, allowed := sample(t, sequential), 1e-2
		if c.Settings.RawPosterior {
			allowed = 1e-6
		}
		for _, inference := range inferences {
			var means, deviations float64
			got := sample(t, c.Solve(t, inference))
			require.Len(t, got, len(want))
			for n, w := range want {
				for i, mean := range w.Mean {
					means = max(means, math.Abs(got[n].Mean[i]-mean)/(1+math.Abs(mean)))
					deviations = max(deviations, math.Abs(got[n].StdDev[i]-w.StdDev[i])/(w.StdDev[i]+1e-300))
				}
			}
			t.Logf("%+v: means %.1e, standard deviations %.1e", inference, means, deviations)
			assert.Less(t, means, 1e-9, "means of %#v", inference)
			assert.Less(t, deviations, allowed, "standard deviations of %#v", inference)
		}
	})
}

// sample returns the posterior at every grid point, and within some hundred steps.
func sample(t *testing.T, s *diffeq.Solution) (points []diffeq.Point) {
	n, before, every := 0, 0.0, 1+s.Stats().Steps/100
	for point := range s.Points() {
		if points = append(points, point); n > 0 && n%every == 0 {
			within, err := s.At(before + 0.3*(point.T-before))
			require.NoError(t, err)
			points = append(points, within)
		}
		n, before = n+1, point.T
	}
	return points
}
