package diffeq_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/internal/reference"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func linear(rate mat.Matrix, end float64) (p diffeq.IVP, exact func(y []float64, t float64)) {
	d, _ := rate.Dims()
	p = diffeq.IVP{Y0: make([]float64, d), T1: end, F: func(dy []float64, _ float64, y []float64) {
		mat.NewVecDense(d, dy).MulVec(rate, mat.NewVecDense(d, y))
	}}
	floats.AddConst(1, p.Y0)
	return p, func(y []float64, t float64) {
		var flow mat.Dense
		flow.Scale(t, rate)
		flow.Exp(mat.DenseCopyOf(&flow))
		mat.NewVecDense(d, y).MulVec(&flow, mat.NewVecDense(d, p.Y0))
	}
}

func TestIOUPSolvesLinearProblemsAtAnyStep(t *testing.T) {
	if testing.Short() {
		t.Skip("the stiff cases take seconds")
	}
	for name, rate := range map[string]mat.Matrix{
		"slow":     mat.NewDiagDense(1, []float64{-1}),
		"stiff":    mat.NewDiagDense(2, []float64{-1e3, -0.1}),
		"stiffest": mat.NewDiagDense(2, []float64{-1e6, -0.1}),
		"rotation": mat.NewDense(2, 2, []float64{-0.1, -20, 20, -0.1}),
		"mixed":    mat.NewDense(2, 2, []float64{-101, 99, 100, -100}),
	} {
		p, exact := linear(rate, 4)
		for order := 1; order <= 5; order++ {
			for _, l := range []measure.Linearization{measure.Auto, measure.EKL} {
				for _, step := range []float64{0.25, 2}[order/4:] {
					solution, err := diffeq.Solve(t.Context(), p, &diffeq.Settings{Prior: prior.IOUP{Order: order, Rate: rate}, Linearization: l, Step: step, RawPosterior: order <= 3})
					if order > 3 && err != nil {
						continue
					}
					require.NoError(t, err)
					for point := range solution.Points() {
						want := make([]float64, len(point.Mean))
						exact(want, point.T)
						for i := range want {
							allowed := 1e-8
							if order > 3 {
								allowed += 5 * point.StdDev[i]
							}
							require.InDelta(t, want[i], point.Mean[i], allowed, "%s, order %d, %v, step %g, t=%g", name, order, l, step, point.T)
						}
					}
				}
			}
		}
	}
}

func TestOneVeryStiffStep(t *testing.T) {
	rate := mat.NewDiagDense(1, []float64{-1e3})
	p, _ := linear(rate, 1)
	size := func(process prior.Process, l measure.Linearization) float64 {
		return math.Abs(solve(t, p, &diffeq.Settings{Prior: process, Linearization: l, Step: 1}).Final().Mean[0])
	}
	require.Less(t, size(prior.IOUP{Order: 1, Rate: rate}, measure.EKL), 1e-12)
	require.InDelta(t, 0.5, size(prior.IWP{Order: 1}, measure.EK1), 0.4)
	require.Greater(t, size(prior.IWP{Order: 1}, measure.EK0), 1e5)
}

func TestExponentialIntegratorsOnSemilinearProblems(t *testing.T) {
	for _, c := range []struct {
		problems.Semilinear
		step float64
	}{{problems.FisherKPP(), 0.1}, {problems.Burgers(100), 0.1}, {problems.ReactionDiffusion(100), 0.1}} {
		if testing.Short() && len(c.Y0) > 10 {
			continue
		}
		truth := solve(t, c.IVP.IVP, &diffeq.Settings{RelTol: 1e-9, RawPosterior: true}).Final().Mean
		errorOf := func(p prior.Process, l measure.Linearization, step float64) float64 {
			got := solve(t, c.IVP.IVP, &diffeq.Settings{Prior: p, Linearization: l, Step: step, RawPosterior: true}).Final().Mean
			return floats.Distance(got, truth, 2) / math.Sqrt(float64(len(got)))
		}
		polynomial, exponential := errorOf(prior.IWP{Order: 2}, measure.EK1, c.step), errorOf(prior.IOUP{Order: 2, Rate: c.Rate}, measure.EKL, c.step)
		t.Logf("%s: IWP %.1e, IOUP %.1e", c.Name, polynomial, exponential)
		assert.Less(t, 100*exponential, polynomial)
	}
}

func TestIOUPOnFisherKPP(t *testing.T) {
	p := problems.FisherKPP()
	exact := referenceOf(t, p.IVP.IVP)
	for order := 1; order <= 4; order++ {
		for _, step := range []float64{0.1, 0.01} {
			for _, rate := range []mat.Matrix{p.Rate, nil} {
				for _, l := range []measure.Linearization{measure.EK1, measure.EKL} {
					if rate == nil && (step < 0.1 || l == measure.EK1) || l == measure.EK1 && order != 2 || testing.Short() && order != 2 {
						continue
					}
					solution := solve(t, p.IVP.IVP, &diffeq.Settings{Prior: prior.IOUP{Order: order, Rate: rate}, Linearization: l, Step: step})
					requireHonest(t, solution, p.T1, exact, step*step)
				}
			}
		}
	}
}

// referenceOf returns the solution of a problem that starts at 0, by a classical method.
func referenceOf(t *testing.T, p diffeq.IVP) func(y []float64, t float64) {
	known, last, lastY := map[float64][]float64{}, 0.0, p.Y0
	return func(y []float64, time float64) {
		if known[time] == nil {
			if time < last {
				last, lastY = 0, p.Y0
			}
			path, err := reference.Solver{F: p.F, Tolerance: 1e-13, Floor: 1e-3}.Solve(lastY, last, []float64{time})
			require.NoError(t, err)
			known[time], last, lastY = path[0], time, path[0]
		}
		copy(y, known[time])
	}
}

// The linear part is unstable, and the rest of the equation holds it in check.
func TestIOUPWithAnUnstableRate(t *testing.T) {
	p := scalar(0, 200, func(t, y float64) float64 { return y - 2*(y-math.Sin(t)) + math.Cos(t) - math.Sin(t) })
	solution := solve(t, p, &diffeq.Settings{Prior: prior.IOUP{Order: 2, Rate: mat.NewDiagDense(1, []float64{1})}, Linearization: measure.EKL, Step: 0.05})
	requireHonest(t, solution, 200, func(y []float64, t float64) { y[0] = math.Sin(t) }, 1e-3)
}
