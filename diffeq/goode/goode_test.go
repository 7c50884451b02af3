package goode_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/goode"
	"github.com/probode/probode/diffeq/problems"
)

func ExampleSolve() {
	sol, err := goode.Solve(context.Background(), problems.Bratu(1).BVP, nil)
	if err != nil {
		log.Fatal(err)
	}
	peak, _ := sol.At(0.5)
	fmt.Printf("%.5f, with a standard deviation below 1e-6: %v\n", peak.Mean[0], peak.StdDev[0] < 1e-6)
	// Output: 0.14054, with a standard deviation below 1e-6: true
}

// measure returns the relative Euclidean error of the first component on 310 even
// points, and the ratio of that error to the standard deviations. Without a closed
// form, the other solver at a tight tolerance is the reference.
func measure(t *testing.T, p problems.BVP, sol *goode.Solution) (relative, ratio float64) {
	t.Helper()
	truth := p.Exact
	if truth == nil {
		reference, err := diffeq.Solve(t.Context(), p.BVP, &diffeq.Settings{RelTol: 1e-9})
		require.NoError(t, err)
		truth = func(at float64) float64 {
			point, err := reference.At(at)
			require.NoError(t, err)
			return point.Mean[0]
		}
	}
	var miss, size, spread float64
	for _, at := range floats.Span(make([]float64, 310), p.T0, p.T1) {
		point, err := sol.At(at)
		require.NoError(t, err)
		miss, size, spread = math.Hypot(miss, point.Mean[0]-truth(at)), math.Hypot(size, truth(at)), math.Hypot(spread, point.StdDev[0])
	}
	return miss / size, miss / spread
}

// The expected values come from an independent implementation of the paper.
func TestAsPublished(t *testing.T) {
	set := problems.CashMazzia(0.1)
	solve := func(number int, s goode.Settings) (*goode.Solution, float64) {
		sol, err := goode.Solve(t.Context(), set[number-1].BVP, &s)
		require.NoError(t, err)
		relative, _ := measure(t, set[number-1], sol)
		return sol, relative
	}
	sol, relative := solve(1, goode.Settings{LengthScale: 0.1})
	assert.InDelta(t, 1.30e-5, relative, 0.005e-5)
	assert.InDelta(t, 20.72, sol.LogLikelihood(), 0.005)

	sol, relative = solve(20, goode.Settings{LengthScale: 0.1})
	assert.InDelta(t, 9.6e-6, relative, 0.05e-6)
	assert.Equal(t, 10, sol.Iterations())

	sol, relative = solve(2, goode.Settings{Criterion: goode.MostLikely, Amplitude: 1})
	_, ratio := measure(t, set[1], sol)
	assert.InDelta(t, 2.02, 30*sol.LengthScale(), 0.005)
	assert.InDelta(t, 1.6e-3, relative, 0.05e-3)
	assert.InDelta(t, 0.82, ratio, 0.005)
}

func TestCashMazzia(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	var errors, ratios []float64
	for _, p := range problems.CashMazzia(0.1) {
		sol, err := goode.Solve(t.Context(), p.BVP, nil)
		if err != nil {
			assert.ErrorIs(t, err, diffeq.ErrNoConvergence)
			t.Log(p.Name, err)
			continue
		}
		relative, ratio := measure(t, p, sol)
		assert.Less(t, relative, 1e-2, p.Name)
		errors, ratios = append(errors, relative), append(ratios, ratio)
	}
	slices.Sort(errors)
	slices.Sort(ratios)
	t.Logf("errors %.1e\nerror/sd %.2f", errors, ratios)
	require.Greater(t, len(errors), 31)
	assert.Less(t, errors[30], 1e-3)
	assert.Greater(t, ratios[3], 1.0/3)
	assert.Less(t, ratios[len(ratios)-1], 3.0)
}

func TestKernelDerivatives(t *testing.T) {
	for _, kernel := range []goode.Kernel{goode.SquaredExponential{}, goode.Matern32{}, goode.Matern52{}} {
		assert.Equal(t, 1.0, kernel.Correlation(0)[0])
		for _, x := range []float64{-2, -0.3, 0, 0.7} {
			left, k, right := kernel.Correlation(x-1e-7), kernel.Correlation(x), kernel.Correlation(x+1e-7)
			assert.InDelta(t, (right[0]-left[0])/2e-7, k[1], 1e-5)
			assert.InDelta(t, (right[1]-left[1])/2e-7, k[2], 1e-5)
		}
	}
}

func TestPriorsAndProblems(t *testing.T) {
	linear, singular, backward := problems.CashMazzia(0.1)[0], problems.LaneEmden(), problems.CashMazzia(0.1)[0]
	singular.Exact = func(t float64) float64 { return math.Sqrt(3 / (3 + t*t)) }
	backward.T0, backward.T1, backward.BC = 1, 0, func(res, y0, y1 []float64) { linear.BC(res, y1, y0) }
	for name, c := range map[string]struct {
		problems.BVP
		goode.Settings
		within float64
	}{
		"Matérn 3/2": {linear, goode.Settings{Kernel: goode.Matern32{}, LengthScale: 1}, 1e-2},
		"Matérn 5/2": {linear, goode.Settings{Kernel: goode.Matern52{}, Nodes: 21}, 1e-3},
		"correlated": {linear, goode.Settings{Components: mat.NewSymDense(2, []float64{1, -2, -2, 10}), LengthScale: 0.15}, 1e-5},
		"singular":   {singular, goode.Settings{LengthScale: 0.2}, 1e-5},
		"backward":   {backward, goode.Settings{LengthScale: 0.15}, 1e-5},
	} {
		sol, err := goode.Solve(t.Context(), c.BVP.BVP, &c.Settings)
		require.NoError(t, err, name)
		relative, ratio := measure(t, c.BVP, sol)
		assert.Less(t, relative, c.within, name)
		assert.InDelta(t, 0, math.Log(ratio), math.Log(4), name)
	}
}

func TestSamplesHaveTheCovariance(t *testing.T) {
	sol, err := goode.Solve(t.Context(), problems.Bratu(1).BVP, &goode.Settings{Nodes: 7, LengthScale: 0.25})
	require.NoError(t, err)
	times, draws, source := []float64{0.3, 0.6}, mat.NewDense(1000, 4, nil), rand.NewPCG(1, 2)
	for n := range 1000 {
		path, err := sol.Sample(times, source)
		require.NoError(t, err)
		draws.SetRow(n, path.RawMatrix().Data)
	}
	want, err := sol.Cov(times...)
	require.NoError(t, err)
	var got mat.SymDense
	stat.CovarianceMatrix(&got, draws, nil)
	for i := range 4 {
		point, err := sol.At(times[i/2])
		require.NoError(t, err)
		assert.InDelta(t, point.Mean[i%2], stat.Mean(mat.Col(nil, i, draws), nil), 0.15*point.StdDev[i%2])
		assert.InEpsilon(t, point.StdDev[i%2], math.Sqrt(want.At(i, i)), 1e-6)
		for j := range 4 {
			assert.InDelta(t, want.At(i, j), got.At(i, j), 0.15*math.Sqrt(want.At(i, i)*want.At(j, j)))
		}
	}
	_, err = sol.At(1.1)
	assert.ErrorIs(t, err, diffeq.ErrInvalid)
}

func TestPointsAreTheNodes(t *testing.T) {
	forward := problems.CashMazzia(0.1)[0]
	backward := forward.BVP
	backward.T0, backward.T1, backward.BC = 1, 0, func(res, y0, y1 []float64) { forward.BC(res, y1, y0) }
	for _, p := range []diffeq.BVP{forward.BVP, backward} {
		sol, err := goode.Solve(t.Context(), p, &goode.Settings{Nodes: 21})
		require.NoError(t, err)
		points := slices.Collect(sol.Points())
		require.Len(t, points, 21)
		for n, point := range points {
			assert.InDelta(t, p.T0+(p.T1-p.T0)*float64(n)/20, point.T, 1e-15)
			assert.InDelta(t, forward.Exact(point.T), point.Mean[0], 1e-5)
			same, err := sol.At(point.T)
			require.NoError(t, err)
			assert.Equal(t, same, point)
		}
		assert.NotPanics(t, func() {
			for range sol.Points() {
				break
			}
		})
	}
}

// The calibrated amplitude is the factor by which the bars of amplitude 1 miss the
// true error, in the geometric mean over the components.
func TestAmplitude(t *testing.T) {
	wave := diffeq.BVP{ // y = sin 3t
		Dim: 2, T1: 2,
		F:  func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], -9*y[0] },
		BC: func(res, y0, y1 []float64) { res[0], res[1] = y0[0], y1[1]-3*math.Cos(6) },
	}
	solve := func(amplitude float64) *goode.Solution {
		sol, err := goode.Solve(t.Context(), wave, &goode.Settings{Nodes: 11, LengthScale: 0.4, Amplitude: amplitude})
		require.NoError(t, err)
		return sol
	}
	unit, given, calibrated := solve(1), solve(2.5), solve(0)
	assert.Equal(t, 2.5, given.Amplitude())

	var miss, spread [2]float64
	for _, at := range floats.Span(make([]float64, 21), 0, 2) {
		want, err := unit.At(at)
		require.NoError(t, err)
		for i, y := range []float64{math.Sin(3 * at), 3 * math.Cos(3*at)} {
			miss[i], spread[i] = math.Hypot(miss[i], want.Mean[i]-y), math.Hypot(spread[i], want.StdDev[i])
		}
		for _, sol := range []*goode.Solution{given, calibrated} {
			got, err := sol.At(at)
			require.NoError(t, err)
			assert.Equal(t, want.Mean, got.Mean)
			assert.InEpsilon(t, sol.Amplitude()*want.StdDev[1], got.StdDev[1], 1e-12)
		}
	}
	assert.InEpsilon(t, math.Sqrt(miss[0]/spread[0]*miss[1]/spread[1]), calibrated.Amplitude(), 0.05)
}

func TestFailures(t *testing.T) {
	bratu := problems.Bratu(1).BVP
	for word, s := range map[string]goode.Settings{
		"Nodes": {Nodes: 1}, "limit": {Nodes: 1e6}, "LengthScale": {LengthScale: -1}, "Amplitude": {Amplitude: math.NaN()},
		"Criterion": {Criterion: 7}, "Components": {Components: mat.NewSymDense(2, []float64{1, 2, 2, 1})},
	} {
		_, err := goode.Solve(t.Context(), bratu, &s)
		assert.ErrorIs(t, err, diffeq.ErrInvalid)
		assert.ErrorContains(t, err, word)
	}
	for _, p := range []problems.BVP{problems.Bratu(4), problems.CashMazzia(1e-3)[1]} {
		_, err := goode.Solve(t.Context(), p.BVP, &goode.Settings{Nodes: 11, LengthScale: 0.2})
		assert.ErrorIs(t, err, diffeq.ErrNoConvergence, p.Name)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := goode.Solve(ctx, bratu, nil)
	assert.ErrorIs(t, err, context.Canceled)
}
