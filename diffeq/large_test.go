package diffeq_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// requireHonestAgainst compares a solution with one that is far tighter, where
// the system is too large for the classical reference.
func requireHonestAgainst(t *testing.T, p diffeq.IVP, s diffeq.Settings, tolerance float64) diffeq.Stats {
	t.Helper()
	s.SaveAt = []float64{0.137 * p.T1, 0.5 * p.T1, 0.81 * p.T1, p.T1}
	solution := solve(t, p, &s)
	tight := solve(t, p, &diffeq.Settings{RelTol: 1e-9, AbsTol: 1e-9, SaveAt: s.SaveAt, RawPosterior: true})
	var square float64
	for point := range solution.Points() {
		for i, want := range at(t, tight, point.T).Mean {
			require.LessOrEqual(t, math.Abs(want-point.Mean[i]), tolerance)
			z := (want - point.Mean[i]) / point.StdDev[i]
			square += z * z / float64(len(s.SaveAt)*len(p.Y0))
		}
	}
	require.True(t, square > 0.01 && square < 9, "the RMS of error / standard deviation is %g", math.Sqrt(square))
	return solution.Stats()
}

func TestBrusselator(t *testing.T) {
	s := diffeq.Settings{RelTol: 1e-6, AbsTol: 1e-6}
	small := requireHonestAgainst(t, problems.Brusselator(500).IVP, s, 1e-4)
	// From SciPy's Radau at a tolerance of 1e-10.
	require.InDeltaSlice(t, []float64{0.42985746, 3.68817734}, solve(t, problems.Brusselator(500).IVP, &s).Final().Mean[500:502], 2e-5)
	if !testing.Short() {
		large := requireHonestAgainst(t, problems.Brusselator(5000).IVP, s, 1e-4)
		require.InEpsilon(t, small.Steps, large.Steps, 0.1)
		require.Less(t, large.FuncEvals, 20*large.Steps)
	}
}

func TestMatrixFree(t *testing.T) {
	side := 100
	if testing.Short() {
		side = 40
	}
	p, s := problems.AllenCahn(side).IVP, diffeq.Settings{RelTol: 1e-5, AbsTol: 1e-5, Linearization: measure.SharedEK1}
	require.Less(t, requireHonestAgainst(t, p, s, 1e-3).Steps, 200)
}

// The exact solve of the linear part makes the Krylov iteration all but direct.
func TestPreconditioner(t *testing.T) {
	p := problems.ReactionDiffusion(500)
	s := diffeq.Settings{RelTol: 1e-4, AbsTol: 1e-4, Linearization: measure.SharedEK1}
	plain := requireHonestAgainst(t, p.IVP.IVP, s, 1e-3)
	p.Preconditioner = func(x []float64, gamma, _ float64, _ []float64) {
		n := len(x)
		matrix := mat.NewTridiag(n, nil, nil, nil)
		for i := range n {
			for j := max(0, i-1); j <= min(n-1, i+1); j++ {
				matrix.SetBand(i, j, float64(1-(i-j)*(i-j))-gamma*p.Rate.At(i, j))
			}
		}
		require.NoError(t, matrix.SolveVecTo(mat.NewVecDense(n, x), false, mat.VecDenseCopyOf(mat.NewVecDense(n, x))))
	}
	require.Less(t, requireHonestAgainst(t, p.IVP.IVP, s, 1e-3).FuncEvals, plain.FuncEvals/10)
}

// Each component relaxes at its own rate toward what its neighbour does.
func TestStiffnessOnTheDiagonal(t *testing.T) {
	const d = 30
	rates := make([]float64, d)
	for i := range rates {
		rates[i] = -math.Pow(10, float64(i%5))
	}
	p := diffeq.IVP{Y0: make([]float64, d), T1: 3, F: func(dy []float64, t float64, y []float64) {
		for i, rate := range rates {
			dy[i] = rate*(y[i]-math.Sin(t)) + y[max(i-1, 0)]*y[min(i+1, d-1)]/2
		}
	}}
	banded, hinted := p, p
	banded.Bandwidth, hinted.JacDiagonal = 1, func(diag []float64, _ float64, _ []float64) { copy(diag, rates) }
	for _, p := range []diffeq.IVP{p, banded, hinted} {
		require.Less(t, requireHonestAgainst(t, p, diffeq.Settings{RelTol: 1e-4, AbsTol: 1e-6, Linearization: measure.DiagonalEK1}, 1e-4).Steps, 600)
	}
	requireHonestAgainst(t, p, diffeq.Settings{Step: 0.02, Prior: prior.IOUP{Rate: mat.NewDiagDense(d, rates)}}, 1e-3)
}

func TestLorenz96(t *testing.T) {
	p := problems.Lorenz96(2000).IVP
	for i := range p.Y0 {
		p.Y0[i] += math.Sin(float64(i * i))
	}
	p.T1 = 0.3
	for _, l := range []measure.Linearization{measure.EK0, measure.DiagonalEK1} {
		s := diffeq.Settings{Step: 0.005, Linearization: l}
		requireHonestAgainst(t, p, s, 0.01)
		alone := solve(t, p, &s).Final()
		s.Workers = 3
		require.Equal(t, alone, solve(t, p, &s).Final())
	}
}

func TestKeepingEveryStepOfAHugeSystemIsRefused(t *testing.T) {
	p := problems.Lorenz96(1_000_000).IVP
	requireInvalid(t, "SaveAt", p, &diffeq.Settings{Step: 0.01})
	_, err := solve(t, problems.Lorenz96(30_000).IVP, &diffeq.Settings{Step: 0.01, SaveAt: []float64{1}, RawPosterior: true}).Cov(1)
	require.ErrorIs(t, err, diffeq.ErrInvalid)
}

// Groups go through the kernels sixteen at a time, and the rest singly, as the dense
// Gaussian checks them. Turning a ring changes which are which, and nothing else.
func TestGroupsInLanesEqualThoseTakenSingly(t *testing.T) {
	const d, turn = 37, 5
	pose := func(degree, first int) diffeq.Problem {
		y0 := make([]float64, d)
		for i := range y0 {
			y0[i] = math.Cos(float64((first + i) % d))
		}
		f := func(out []float64, t float64, y []float64) {
			for i, v := range y {
				out[i] = y0[i]*math.Sin(t) - v*v*v + y[(i+1)%d]/2
			}
		}
		if degree == 1 {
			return diffeq.IVP{F: f, Y0: y0, T1: 1, Jumps: []diffeq.Jump{{T: 0.5}}}
		}
		return diffeq.SecondOrderIVP{Y0: y0, DY0: y0, T1: 1, F: func(out []float64, t float64, y, dy []float64) {
			f(out, t, y)
			floats.Sub(out, dy)
		}}
	}
	for _, l := range []measure.Linearization{measure.EK0, measure.DiagonalEK1} {
		for order := 2; order <= 5; order++ {
			s := &diffeq.Settings{Step: 0.05, Prior: prior.IWP{Order: order}, Linearization: l, Diffusion: filter.ComponentFixedDiffusion, RawPosterior: true}
			for degree := 1; degree <= 2; degree++ {
				want, got := at(t, solve(t, pose(degree, 0), s), 0.37), at(t, solve(t, pose(degree, turn), s), 0.37)
				for i := range got.Mean {
					j := i/d*d + (i+turn)%d
					require.InDelta(t, want.Mean[j], got.Mean[i], 1e-11, "%v, order %d, degree %d", l, order, degree)
					require.InEpsilon(t, want.StdDev[j], got.StdDev[i], 1e-5, "%v, order %d, degree %d", l, order, degree)
				}
			}
		}
	}
}

// A state beyond the caches is stored in another way. In five steps the disturbance
// has not gone round either ring, so their first components must agree.
func TestHugeRingEqualsASmallOneNearTheDisturbance(t *testing.T) {
	finals := make([]diffeq.Point, 2)
	for n, d := range []int{1000, 50_000} {
		p := problems.Lorenz96(d).IVP
		p.T1 = 0.05
		finals[n] = solve(t, p, &diffeq.Settings{
			Step: 0.01, Linearization: measure.DiagonalEK1, Diffusion: filter.UnitDiffusion, RawPosterior: true, SaveAt: []float64{p.T1},
		}).Final()
	}
	require.InDeltaSlice(t, finals[0].Mean[:40], finals[1].Mean[:40], 1e-13)
	require.InEpsilonSlice(t, finals[0].StdDev[:40], finals[1].StdDev[:40], 1e-10)
}
