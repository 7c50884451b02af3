package diffeq_test

import (
	"encoding/csv"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/interp"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/internal/reference"
)

func negativeFeedback(lag, end float64) diffeq.DDE {
	return diffeq.DDE{Lags: []float64{lag}, Y0: []float64{1}, T1: end, F: func(dy []float64, _ float64, _ []float64, lagged [][]float64) {
		dy[0] = -lagged[0][0]
	}}
}

func TestDelayWithKinks(t *testing.T) {
	for _, s := range variations() {
		solution := solve(t, negativeFeedback(1, 5), s)
		for n, want := range []float64{-1. / 2, -1. / 6, 5. / 24, 19. / 120} {
			require.InDelta(t, want, at(t, solution, float64(n+2)).Mean[0], 1e-6)
		}
	}
}

// bySteps is the method of steps for one lag and a constant history: every
// stretch of that length is a set of components of one ordinary equation.
func bySteps(t *testing.T, p diffeq.DDE) func(y []float64, t float64) {
	d, lag := len(p.Y0), p.Lags[0]
	f := func(dy []float64, time float64, y []float64) {
		for n, lagged := 0, p.Y0; n < len(y)/d; n, lagged = n+1, y[n*d:][:d] {
			p.F(dy[n*d:][:d], time+float64(n)*lag, y[n*d:][:d], [][]float64{lagged})
		}
	}
	solver, starts := reference.Solver{F: f, Tolerance: 1e-13, Floor: 1e-3, NotStiff: true}, slices.Clone(p.Y0)
	lastAt := func(starts []float64, time float64) []float64 {
		path, err := solver.Solve(starts, 0, []float64{time})
		require.NoError(t, err)
		return path[0][len(starts)-d:]
	}
	return func(y []float64, time float64) {
		n := int(time / lag)
		for len(starts) <= n*d {
			starts = append(starts, lastAt(starts, lag)...)
		}
		copy(y, lastAt(starts[:(n+1)*d], time-float64(n)*lag))
	}
}

func TestMackeyGlass(t *testing.T) {
	p := problems.MackeyGlass()
	if p.T1 = 200; testing.Short() {
		p.T1 = 50
	}
	truth, exact := map[float64]float64{}, bySteps(t, p)
	for _, s := range []*diffeq.Settings{nil, {RelTol: 1e-3}, {RelTol: 1e-8}, {Step: 0.5}} {
		requireHonest(t, solve(t, p, s), p.T1, func(y []float64, time float64) {
			if _, known := truth[time]; !known {
				exact(y, time)
				truth[time] = y[0]
			}
			y[0] = truth[time]
		}, 2e-3)
	}
}

// y = exp(rate·t) solves y' = rate·exp(rate·τ)·y(t - τ) for every τ.
func TestLagsShorterThanTheStep(t *testing.T) {
	const rate = -0.7
	exact := func(y []float64, t float64) { y[0] = math.Exp(rate * t) }
	for _, lags := range [][]float64{{1e-7}, {1e-3}, {0.04}, {0.3, 0.01, math.Sqrt2}} {
		p := diffeq.DDE{Lags: lags, Y0: []float64{1}, History: exact, T1: 10, F: func(dy []float64, _ float64, _ []float64, lagged [][]float64) {
			dy[0] = 0
			for k, lag := range lags {
				dy[0] += rate * math.Exp(rate*lag) * lagged[k][0] / float64(len(lags))
				lagged[k][0] = math.NaN()
			}
		}}
		solution := solve(t, p, nil)
		requireHonest(t, solution, 10, exact, 1e-6)
		require.Less(t, solution.Stats().Steps, 1000)
	}
}

func TestDelayedJumps(t *testing.T) {
	// Nothing happens until the jump at 1/4, whose echo starts a ramp.
	p := negativeFeedback(1, 3)
	p.Y0, p.Jumps = []float64{0}, []diffeq.Jump{{T: 0.25, Action: func(y []float64) { y[0]++ }}}
	p.Events = []diffeq.Event{{G: func(_ float64, y []float64) float64 { return y[0] - 0.5 }}}
	solution := solve(t, p, nil)
	require.InDelta(t, -0.75+0.75*0.75/2, solution.Final().Mean[0], 1e-10)
	require.InDeltaSlice(t, []float64{1.75}, crossingTimes(solution), 1e-10)

	p = negativeFeedback(1, 2)
	p.History = func(y []float64, _ float64) { y[0] = 0 }
	require.InDelta(t, 0, solve(t, p, nil).Final().Mean[0], 1e-10)
}

func TestBadDelays(t *testing.T) {
	for _, lag := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		requireInvalid(t, "Lags[0]", negativeFeedback(lag, 1), nil)
	}
	requireInvalid(t, "backward", negativeFeedback(1, -1), nil)
	requireInvalid(t, "Lags is empty", diffeq.DDE{}, nil)
}

func TestJAKSTAT(t *testing.T) {
	file, err := os.Open("../../shared/data/jakstat_swameye2003.csv")
	if err != nil {
		t.Skip("the measurements of the receptor are not at hand")
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.Comment = '#'
	rows, err := reader.ReadAll()
	require.NoError(t, err)
	var times, activity []float64
	for _, row := range rows[1:] {
		time, err := strconv.ParseFloat(row[0], 64)
		require.NoError(t, err)
		if value, err := strconv.ParseFloat(row[slices.Index(rows[0], "pEpoR")], 64); err == nil && time < 60 {
			times, activity = append(times, time), append(activity, value)
		}
	}
	var receptor interp.PiecewiseLinear
	require.NoError(t, receptor.Fit(append(times, 60), append(activity, 0)))

	p := problems.JAKSTAT([4]float64{1.9535, 0.90475, 0.089, 0.17362}, 3.2553, 215.25, receptor.Predict)
	solution := solve(t, p, nil)
	require.InDeltaSlice(t, []float64{35.77021, 2.14698, 56.93815, 31.72825}, at(t, solution, 30).Mean, 2e-5)

	for _, time := range times {
		p.Jumps = append(p.Jumps, diffeq.Jump{T: time})
	}
	tight := solve(t, p, &diffeq.Settings{RelTol: 1e-12, AbsTol: 1e-12})
	requireHonest(t, solution, 60, func(y []float64, time float64) { copy(y, at(t, tight, time).Mean) }, 1e-3)
}
