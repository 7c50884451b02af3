package fit_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/fit"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

var likelihoods = []fit.Likelihood{fit.Fenrir, fit.DALTON, fit.Filtering, fit.Classical}

func decay(rate, y0, t1 float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{y0}, T1: t1, F: func(dy []float64, _ float64, y []float64) { dy[0] = -rate * y[0] }}
}

func column(values ...float64) (rows [][]float64) {
	for _, v := range values {
		rows = append(rows, []float64{v})
	}
	return rows
}

func TestFenrirAndDALTONOnALinearEquation(t *testing.T) {
	data := measure.Data{Times: []float64{1, 2}, Values: column(0.4, 0.1), StdDev: []float64{0.1}}
	for diffusion, want := range map[float64]float64{1: 2.037554770681, 100: -1.742509741120} {
		for _, kind := range []fit.Likelihood{fit.AutoLikelihood, fit.Fenrir, fit.DALTON} {
			got, err := fit.LogLikelihood(t.Context(), decay(1, 1, 2), data, &fit.Settings{Likelihood: kind, Solver: &diffeq.Settings{
				Prior: prior.IWP{Order: 1}, Step: 0.5, Diffusion: filter.UnitDiffusion, DiffusionScale: diffusion,
			}})
			require.NoError(t, err)
			assert.InDelta(t, want, got, 1e-9, "likelihood %d, diffusion %g", kind, diffusion)
		}
	}
}

func TestAwkwardTimes(t *testing.T) {
	exact := func(t, y float64) float64 { return distuv.Normal{Mu: math.Exp(-t), Sigma: 0.1}.LogProb(y) }
	for _, c := range []struct {
		times, values []float64
		step, want    float64
	}{
		{[]float64{0.3}, []float64{0.75}, 0.1, 1.379431},
		{[]float64{0.5, 0.5, 1}, []float64{0.6, 0.65, 0.35}, 0, 4.038344},
		{[]float64{1, 0.5, 0.7, 0.5}, []float64{0.35, 0.6, math.NaN(), 0.65}, 0, 4.038344},
		{[]float64{0.5}, []float64{0.6}, 0, 1.381514},
		{[]float64{0, 0.333, 0.3, 0.1 * 3.0000000000000004}, []float64{1.1, 0.7, 0.7, 0.8}, 0.02, exact(0, 1.1) + exact(0.333, 0.7) + exact(0.3, 0.7) + exact(0.3, 0.8)},
	} {
		for _, kind := range likelihoods {
			data := measure.Data{Times: c.times, Values: column(c.values...), StdDev: []float64{0.1}}
			got, err := fit.LogLikelihood(t.Context(), decay(1, 1, 1), data, &fit.Settings{Likelihood: kind, Solver: &diffeq.Settings{Step: c.step}})
			require.NoError(t, err)
			assert.InDelta(t, c.want, got, 1e-5, "likelihood %d at %v", kind, c.times)
		}
	}
}

// denseLikelihood conditions the integrated Wiener process of order 2, for each of
// two components, on y' = jac·y + shift_n at the grid points, all at once. It
// returns the log-density of the data, which are weights·y at the given points.
func denseLikelihood(start []float64, jac *mat.Dense, shifts [][]float64, h, diffusion float64, points []int, weights [][]float64, values []float64, noise float64) float64 {
	steps := len(shifts)
	// State n is mean_n + factor_n·ξ, with entry 3i+k for derivative k of component i.
	a := mat.NewDense(3, 3, []float64{1, h, h * h / 2, 0, 1, h, 0, 0, 1})
	q, factorial := mat.NewSymDense(3, nil), []float64{2, 1, 1}
	for i := range 3 {
		for j := range 3 {
			q.SetSym(i, j, diffusion*math.Pow(h, float64(5-i-j))/(float64(5-i-j)*factorial[i]*factorial[j]))
		}
	}
	var chol mat.Cholesky
	var root mat.TriDense
	var transition, spread mat.Dense
	chol.Factorize(q)
	chol.LTo(&root)
	transition.Kronecker(mat.NewDiagDense(2, []float64{1, 1}), a)
	spread.Kronecker(mat.NewDiagDense(2, []float64{1, 1}), &root)

	state := mat.NewDense(6, 1+6*steps, nil) // the mean, then the factor
	state.SetCol(0, start)
	rows, targets := mat.NewDense(2*steps+len(points), 1+6*steps, nil), make([]float64, 2*steps)
	for n := range steps {
		state.Mul(&transition, mat.DenseCopyOf(state))
		state.Slice(0, 6, 1+6*n, 7+6*n).(*mat.Dense).Copy(&spread)
		for i := range 2 {
			pick := mat.NewDense(1, 6, []float64{-jac.At(i, 0), 0, 0, -jac.At(i, 1), 0, 0})
			pick.Set(0, 3*i+1, 1)
			rows.Slice(2*n+i, 2*n+i+1, 0, 1+6*steps).(*mat.Dense).Mul(pick, state)
			targets[2*n+i] = shifts[n][i]
		}
		for k, point := range points {
			if point == n+1 {
				rows.Slice(2*steps+k, 2*steps+k+1, 0, 1+6*steps).(*mat.Dense).Mul(mat.NewDense(1, 6, []float64{weights[k][0], 0, 0, weights[k][1], 0, 0}), state)
			}
		}
	}
	var cov mat.SymDense
	cov.SymOuterK(1, rows.Slice(0, 2*steps+len(points), 1, 1+6*steps))
	for k := 2 * steps; k < cov.SymmetricDim(); k++ {
		cov.SetSym(k, k, cov.At(k, k)+noise*noise)
	}
	joint, _ := distmv.NewNormal(mat.Col(nil, 0, rows), &cov, nil)
	equation, _ := distmv.NewNormal(mat.Col(nil, 0, rows)[:2*steps], cov.SliceSym(0, 2*steps), nil)
	return joint.LogProb(append(targets, values...)) - equation.LogProb(targets)
}

func TestEveryLayoutAgainstOneDenseGaussian(t *testing.T) {
	const h, steps, diffusion, noise = 0.5, 4, 30.0, 0.05
	for linearization, jac := range map[measure.Linearization]*mat.Dense{
		measure.EK0:         mat.NewDense(2, 2, nil),
		measure.DiagonalEK1: mat.NewDense(2, 2, []float64{-1, 0, 0, -0.3}),
		measure.EK1:         mat.NewDense(2, 2, []float64{-1, 0.7, -0.4, -0.3}),
	} {
		for _, mixed := range []bool{false, true} {
			t.Run(fmt.Sprint(linearization, mixed), func(t *testing.T) {
				force := func(t float64) []float64 { return []float64{math.Cos(t), t * t} }
				p := diffeq.IVP{
					Y0: []float64{1, 2}, T1: h * steps, Derivatives: [][]float64{{0.5, -1}, {0.2, 0.1}},
					Jac: func(dst *mat.Dense, _ float64, _ []float64) { dst.Copy(jac) },
					F: func(dy []float64, t float64, y []float64) {
						for i := range dy {
							dy[i] = jac.At(i, 0)*y[0] + jac.At(i, 1)*y[1] + force(t)[i]
						}
					},
				}
				var shifts [][]float64
				for n := range steps {
					shifts = append(shifts, force(h*float64(n+1)))
				}
				e := fit.Experiment{Model: func([]float64) diffeq.Problem { return p }, Data: measure.Data{
					Times: []float64{0.5, 1, 1.5}, Values: [][]float64{{1.3, 1.8}, {math.NaN(), 2.1}, {1.6, 2.4}}, StdDev: []float64{noise, noise},
				}}
				first, second := []float64{1, 0}, []float64{0, 1}
				if mixed {
					first = []float64{2, -0.5}
					e.Output = func(out []float64, _ float64, y, _ []float64) { out[0], out[1] = 2*y[0]-0.5*y[1], y[1] }
				}
				want := denseLikelihood([]float64{1, 0.5, 0.2, 2, -1, 0.1}, jac, shifts, h, diffusion,
					[]int{1, 1, 2, 3, 3}, [][]float64{first, second, second, first, second}, []float64{1.3, 1.8, 2.1, 1.6, 2.4}, noise)
				for _, kind := range []fit.Likelihood{fit.Fenrir, fit.DALTON} {
					got, err := e.LogLikelihood(t.Context(), nil, &fit.Settings{Likelihood: kind, Solver: &diffeq.Settings{
						Prior: prior.IWP{Order: 2}, Step: h, Linearization: linearization, Diffusion: filter.UnitDiffusion, DiffusionScale: diffusion,
					}})
					require.NoError(t, err)
					assert.InDelta(t, want, got, 1e-6, "likelihood %d", kind)
				}
			})
		}
	}
}

func TestKindsOfEquation(t *testing.T) {
	dosed := decay(1, 1, 2)
	dosed.Jumps = []diffeq.Jump{{T: 1, Action: func(y []float64) { y[0]++ }}}
	for name, c := range map[string]struct {
		problem   diffeq.Problem
		component int
		times     []float64
		exact     func(t float64) float64
	}{
		"backward": {decay(1, 1, -2), 0, []float64{-0.3, -2, -1}, func(t float64) float64 { return math.Exp(-t) }},
		"constant": {decay(0, 1, 2), 0, []float64{0.3, 2, 1}, func(float64) float64 { return 1 }},
		"stiff": {diffeq.IVP{Y0: []float64{1}, T1: 2, F: func(dy []float64, t float64, y []float64) {
			dy[0] = -1e5*(y[0]-math.Cos(t)) - math.Sin(t)
		}}, 0, []float64{0.3, 1, 2}, math.Cos},
		"dosed": {dosed, 0, []float64{0.5, 1, 1.5}, func(t float64) float64 { return math.Exp(-t) + math.Ceil(t-1)*math.Exp(1-t) }},
		"velocity": {diffeq.SecondOrderIVP{Y0: []float64{0}, DY0: []float64{1}, T1: 2, F: func(ddy []float64, _ float64, y, _ []float64) {
			ddy[0] = -y[0]
		}}, 1, []float64{0.3, 1, 2}, math.Cos},
		"delayed": {diffeq.DDE{Y0: []float64{1}, Lags: []float64{1}, T1: 2, F: func(dy []float64, _ float64, _ []float64, lagged [][]float64) {
			dy[0] = -lagged[0][0]
		}}, 0, []float64{0.3, 1, 1.7}, func(t float64) float64 { return 1 - t + math.Pow(max(t-1, 0), 2)/2 }},
	} {
		data, want := measure.Data{Times: c.times, Components: []int{c.component}, StdDev: []float64{0.1}}, 0.0
		for i, at := range c.times {
			data.Values = append(data.Values, []float64{c.exact(at) + 0.07*float64(i+1)})
			want += distuv.Normal{Sigma: 0.1}.LogProb(0.07 * float64(i+1))
		}
		for _, kind := range likelihoods {
			got, err := fit.LogLikelihood(t.Context(), c.problem, data, &fit.Settings{Likelihood: kind})
			require.NoError(t, err, name)
			assert.InDelta(t, want, got, 1e-3, "%s, likelihood %d", name, kind)
		}
	}
}

func TestKindsOfNoise(t *testing.T) {
	const level = 0.3
	for noise, density := range map[fit.Noise]func(y, m float64) float64{
		fit.Proportional: func(y, m float64) float64 { return distuv.Normal{Mu: m, Sigma: level * m}.LogProb(y) },
		fit.LogNormal:    func(y, m float64) float64 { return distuv.LogNormal{Mu: math.Log(m), Sigma: level}.LogProb(y) },
		fit.Poisson:      func(y, m float64) float64 { return distuv.Poisson{Lambda: m}.LogProb(y) },
		fit.NegativeBinomial: func(y, m float64) float64 {
			k := 1 / (level * level)
			return math.Log(math.Gamma(y+k)/math.Gamma(k)/math.Gamma(y+1)) + k*math.Log(k/(k+m)) + y*math.Log(m/(k+m))
		},
	} {
		values := []float64{25, 4, 1}
		if noise >= fit.Poisson {
			values[2] = 0
		}
		e := fit.Experiment{
			Model: func([]float64) diffeq.Problem { return decay(1, 30, 3) }, Noise: noise,
			Data: measure.Data{Times: []float64{0.5, 1, 3}, Values: column(values...)},
		}
		if noise != fit.Poisson {
			e.Data.StdDev = []float64{level}
		}
		var want float64
		for i, at := range e.Data.Times {
			want += density(values[i], 30*math.Exp(-at))
		}
		for _, kind := range likelihoods {
			got, err := e.LogLikelihood(t.Context(), nil, &fit.Settings{Likelihood: kind})
			require.NoError(t, err)
			assert.InDelta(t, want, got, 1e-4, "noise %d, likelihood %d", noise, kind)
		}
	}
}
