package diffeq_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/probode/probode/diffeq"
)

func solve(t *testing.T, p diffeq.Problem, s *diffeq.Settings) *diffeq.Solution {
	t.Helper()
	solution, err := diffeq.Solve(t.Context(), p, s)
	require.NoError(t, err)
	return solution
}

func at(t *testing.T, s *diffeq.Solution, time float64) diffeq.Point {
	t.Helper()
	p, err := s.At(time)
	require.NoError(t, err)
	return p
}

// scalar returns the problem y' = f(t, y) from 0 to end.
func scalar(y0, end float64, f func(t, y float64) float64) diffeq.IVP {
	return diffeq.IVP{Y0: []float64{y0}, T1: end, F: func(dy []float64, t float64, y []float64) { dy[0] = f(t, y[0]) }}
}

func decay(end float64) diffeq.IVP { return scalar(1, end, func(_, y float64) float64 { return -y }) }

// requireCovers checks that the mean is within a tolerance of the truth, and
// that the bars cover what error there is.
func requireCovers(t *testing.T, want []float64, got diffeq.Point, tolerance float64) {
	t.Helper()
	for i, y := range want {
		require.InDelta(t, y, got.Mean[i], tolerance, "component %d at t=%g", i, got.T)
		require.InDelta(t, y, got.Mean[i], 3*got.StdDev[i]+4e-16*math.Abs(y), "the bar of component %d at t=%g", i, got.T)
	}
}

// rmsZ returns the root mean square of error / standard deviation at 100 times
// off the grid, and the largest error.
func rmsZ(t *testing.T, s *diffeq.Solution, end float64, exact func(y []float64, t float64)) (z, largest float64) {
	t.Helper()
	var count float64
	for n := range 100 {
		p := at(t, s, end*(float64(n)+0.618)/100)
		want := make([]float64, len(p.Mean))
		exact(want, p.T)
		for i, y := range want {
			ratio := (y - p.Mean[i]) / p.StdDev[i]
			z += ratio * ratio
			largest = max(largest, math.Abs(y-p.Mean[i]))
			count++
		}
	}
	return math.Sqrt(z / count), largest
}

// requireHonest checks the largest error, and that the bars fit the errors.
func requireHonest(t *testing.T, s *diffeq.Solution, end float64, exact func(y []float64, t float64), tolerance float64) {
	t.Helper()
	z, largest := rmsZ(t, s, end, exact)
	require.Less(t, largest, tolerance)
	require.True(t, z > 0.1 && z < 3, "the RMS of error / standard deviation is %g", z)
}

// shortened returns a number of trials, or a tenth as many under -short.
func shortened(trials int) int {
	if testing.Short() {
		return (trials + 9) / 10
	}
	return trials
}
