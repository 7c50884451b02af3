package ensemble_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
)

func decayFrom(x []float64) diffeq.Problem {
	p := decay(1)
	p.Y0 = []float64{floats.Sum(x)}
	return p
}

func variances(v ...float64) mat.Symmetric { return mat.NewDiagDense(len(v), v) }

func TestUncertainStart(t *testing.T) {
	e, err := ensemble.Propagate(t.Context(), decayFrom, []float64{1}, variances(0.01), nil)
	require.NoError(t, err)
	end, err := e.Spread(1)
	require.NoError(t, err)
	t.Logf("%.9v", end)
	assert.InDelta(t, 0.36787944, end.Mean[0], 3*end.Solver[0]+5e-9)
	assert.InDelta(t, 0.03678794, end.StdDev[0], 2e-8)
	assert.Positive(t, end.Solver[0])
	assert.Less(t, end.Solver[0], 1e-6)
}

// With a Gaussian rate the solution is log-normal.
func TestUncertainRate(t *testing.T) {
	model := func(x []float64) diffeq.Problem { return decay(x[0]) }
	mean := math.Exp(-1 + 0.09/2)
	stdDev := mean * math.Sqrt(math.Expm1(0.09))
	e, err := ensemble.Propagate(t.Context(), model, []float64{1}, variances(0.09), nil)
	require.NoError(t, err)
	assert.InDelta(t, mean, at(t, e, 1).Mean[0], 1e-6)
	assert.InDelta(t, stdDev, at(t, e, 1).StdDev[0], 1e-6)
	_, err = e.Quantile(1, 0.5)
	require.ErrorIs(t, err, diffeq.ErrInvalid)

	skipIfShort(t)
	s := &ensemble.Settings{Paths: 2000, SaveAt: []float64{0.5, 1}}
	e, err = ensemble.Propagate(t.Context(), model, []float64{1}, variances(0.09), s)
	require.NoError(t, err)
	assert.InDelta(t, mean, at(t, e, 1).Mean[0], 3*stdDev/math.Sqrt(2000))
	upper, err := e.Quantile(1, 0.841)
	require.NoError(t, err)
	assert.InEpsilon(t, math.Exp(-0.7), upper[0], 0.03)

	s.Workers, s.SummaryOnly = 3, true
	summary, err := ensemble.Propagate(t.Context(), model, []float64{1}, variances(0.09), s)
	require.NoError(t, err)
	assert.Empty(t, summary.Paths())
	assert.Equal(t, slices.Collect(e.Points()), slices.Collect(summary.Points()))
}

func TestSingularAndIllScaledCovariances(t *testing.T) {
	for want, cov := range map[float64]mat.Symmetric{
		0: variances(0, 0), 0.3: mat.NewSymDense(2, []float64{0.01, 0.02, 0.02, 0.04}), 0.1: variances(0.01, 1e-40),
	} {
		e, err := ensemble.Propagate(t.Context(), decayFrom, []float64{1, 0}, cov, nil)
		require.NoError(t, err)
		assert.InDelta(t, want, at(t, e, 0).StdDev[0], 1e-12)
	}
}

// A rule has degree k if it gives the moments up to k of every projection.
func TestCubatureHasItsDegree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 3, 4, 5, 6, 9, 12, 17, 18, 70} {
		direction := make([]float64, n)
		for i := range direction {
			direction[i] = random.NormFloat64()
		}
		floats.Scale(1/floats.Norm(direction, 2), direction)
		nodes, weights := ensemble.Cubature(n)
		assert.Positive(t, floats.Min(weights))
		assert.Less(t, len(nodes), 600)
		for k, want := range []float64{1, 0, 1, 0, 3, 0} {
			var moment float64
			for j, z := range nodes {
				moment += weights[j] * math.Pow(floats.Dot(z, direction), float64(k))
			}
			if k <= 3 || n <= 17 {
				assert.InDelta(t, want, moment, 1e-12, "moment %d in %d dimensions", k, n)
			}
		}
	}
}

func TestStatisticsEndWhereAPathDoes(t *testing.T) {
	growth := func(x []float64) diffeq.Problem { // blows up at 1/x
		return diffeq.IVP{Y0: x, T1: 0.9, F: func(dy []float64, _ float64, y []float64) { dy[0] = y[0] * y[0] }}
	}
	stopped := func(x []float64) diffeq.Problem { // stops at log 2x
		p := decayFrom(x).(diffeq.IVP)
		p.Events = []diffeq.Event{{G: func(_ float64, y []float64) float64 { return y[0] - 0.5 }, Action: func(float64, []float64) bool { return true }}}
		return p
	}
	for _, s := range []*ensemble.Settings{nil, {SummaryOnly: true, SaveAt: []float64{0.1, 0.8}}} {
		failed, err := ensemble.Propagate(t.Context(), growth, []float64{1}, variances(0.01), s)
		require.ErrorContains(t, err, "3 of 7 paths failed")
		assert.Greater(t, failed.Failures()[0].Input[0], 1/0.9)
		halted, err := ensemble.Propagate(t.Context(), stopped, []float64{1}, variances(0.01), s)
		require.NoError(t, err)
		assert.InDelta(t, math.Exp(-0.1), at(t, halted, 0.1).Mean[0], 1e-6)
		for _, e := range []*ensemble.Ensemble{failed, halted} {
			_, err = e.At(0.8)
			require.ErrorIs(t, err, diffeq.ErrInvalid)
		}
	}
}

func TestPropagateRefusesBadInput(t *testing.T) {
	refused := func(model func([]float64) diffeq.Problem, mean []float64, cov mat.Symmetric, s *ensemble.Settings) {
		t.Helper()
		_, err := ensemble.Propagate(t.Context(), model, mean, cov, s)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
	one := []float64{1}
	for _, cov := range []mat.Symmetric{nil, (*mat.SymDense)(nil), variances(1, 1), variances(-1), variances(math.NaN())} {
		refused(decayFrom, one, cov, nil)
	}
	refused(decayFrom, []float64{1, 1, 1}, mat.NewSymDense(3, []float64{1, -0.9, -0.9, -0.9, 1, -0.9, -0.9, -0.9, 1}), nil)
	refused(decayFrom, []float64{math.Inf(1)}, variances(1), nil)
	refused(nil, one, variances(1), nil)
	refused(func([]float64) diffeq.Problem { return nil }, one, variances(1), nil)
	refused(func(x []float64) diffeq.Problem {
		return diffeq.IVP{Y0: make([]float64, 1+int(math.Abs(x[0]))), T1: 1, F: func(dy []float64, _ float64, _ []float64) { clear(dy) }}
	}, one, variances(1), nil)
	for _, s := range []ensemble.Settings{{Step: 1}, {Method: ensemble.RandomStep{}}, {SummaryOnly: true}, {Paths: -1}, {Paths: 1e8}, {Solver: &diffeq.Settings{RelTol: -1}}} {
		refused(decayFrom, one, variances(1), &s)
	}
}
