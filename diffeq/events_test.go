package diffeq_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
)

// variations are settings under which every jump and event must work.
func variations() []*diffeq.Settings {
	return []*diffeq.Settings{
		nil, {Linearization: measure.EK0}, {Linearization: measure.DiagonalEK1}, {Inference: filter.EKF{}}, {Step: 0.01}, {RelTol: 1e-9, AbsTol: 1e-12},
	}
}

func first(_ float64, y []float64) float64 { return y[0] }

func crossingTimes(s *diffeq.Solution) (times []float64) {
	for _, c := range s.Crossings() {
		times = append(times, c.T)
	}
	return times
}

func TestPulseBetweenJumps(t *testing.T) {
	want := math.Exp(-2) + 20*(math.Exp(-0.95)-math.Exp(-1))
	for _, closed := range []bool{false, true} {
		p := scalar(1, 2, func(t, y float64) float64 {
			if t > 1 && t < 1.05 || closed && (t == 1 || t == 1.05) {
				return 20 - y
			}
			return -y
		})
		p.Jumps = []diffeq.Jump{{T: 1.05}, {T: 1}}
		for _, s := range variations() {
			requireCovers(t, []float64{want}, solve(t, p, s).Final(), 2e-6)
		}
		require.Less(t, solve(t, p, nil).Stats().Rejected, 10)
	}
}

func TestDoses(t *testing.T) {
	p := scalar(0, 3, func(_, y float64) float64 { return -y })
	for _, time := range []float64{0, 0.3, 1, 1, 2.005} {
		p.Jumps = append(p.Jumps, diffeq.Jump{T: time, Action: func(y []float64) { y[0]++ }})
	}
	exact := func(y []float64, t float64) {
		y[0] = 0
		for _, jump := range p.Jumps {
			if jump.T < t {
				y[0] += math.Exp(jump.T - t)
			}
		}
	}
	for _, s := range variations() {
		solution := solve(t, p, s)
		requireHonest(t, solution, 3, exact, 1e-5)
		require.Equal(t, []float64{0}, at(t, solution, 0).Mean)
		requireCovers(t, []float64{math.Exp(-1) + math.Exp(-0.7)}, at(t, solution, 1), 1e-5)
		previous := -1.0
		for point := range solution.Points() {
			require.Greater(t, point.T, previous+1e-12)
			previous = point.T
		}
	}
	saved := solve(t, p, &diffeq.Settings{SaveAt: []float64{0, 1, 1.5}})
	for _, time := range []float64{0, 1, 1.5, 3} {
		require.InDeltaSlice(t, at(t, solve(t, p, nil), time).Mean, at(t, saved, time).Mean, 1e-14)
	}
}

func TestUncertaintyPassesThroughAnAction(t *testing.T) {
	p := decay(1)
	p.Jumps = []diffeq.Jump{{T: 0.5, Action: func(y []float64) { y[0] *= -10 }}}
	times := []float64{0.5, 0.5 + 1e-9}
	for _, s := range []diffeq.Settings{{}, {RawPosterior: true}, {RawPosterior: true, Inference: filter.EKF{}}, {Linearization: measure.EK0}} {
		s.RelTol = 1e-3
		solution := solve(t, p, &s)
		require.InEpsilon(t, 10*at(t, solution, times[0]).StdDev[0], at(t, solution, times[1]).StdDev[0], 0.01)
		samples := draw(t, solution, times, 200)
		if s.Linearization != measure.EK0 { // whose one covariance has no sign for each component
			require.InDelta(t, -1, stat.Correlation(mat.Col(nil, 0, samples), mat.Col(nil, 1, samples), nil), 1e-3)
		}
	}
}

func TestSeveralCrossingsInOneStep(t *testing.T) {
	p := scalar(-120, 4, func(t, _ float64) float64 { return 3*t*t + 12*t - 4 })
	p.T0, p.Events = -8, []diffeq.Event{{G: first}}
	for _, s := range []*diffeq.Settings{nil, {Step: 12}, {MaxStep: 100, RawPosterior: true}, {SaveAt: []float64{0}}} {
		solution := solve(t, p, s)
		require.InDeltaSlice(t, []float64{-6, -2, 2}, crossingTimes(solution), 1e-9)
		require.Equal(t, -1, solution.Crossings()[1].Direction)
	}

	// Two events, in order, and one far livelier than the solution.
	p.Events = []diffeq.Event{{G: first, Direction: 1}, {G: func(t float64, _ []float64) float64 { return math.Sin(50 * t) }}}
	times := crossingTimes(solve(t, p, nil))
	require.Equal(t, 2+191, len(times))
	require.True(t, slices.IsSorted(times))

	// Two zeros very close together.
	p.Events = []diffeq.Event{{G: func(t float64, _ []float64) float64 { return (t - 1) * (t - 1.00001) }}}
	require.InDeltaSlice(t, []float64{1, 1.00001}, crossingTimes(solve(t, p, nil)), 1e-12)
}

func TestStopIsNotAtTheStart(t *testing.T) {
	stop := []diffeq.Event{{G: first, Direction: -1, Action: func(float64, []float64) bool { return true }}}
	for _, p := range []diffeq.Problem{
		diffeq.IVP{Y0: []float64{0, 10}, T1: 1e4, Events: stop, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], -0.5 }},
		diffeq.SecondOrderIVP{Y0: []float64{0}, DY0: []float64{10}, T1: 1e4, Events: stop, F: func(ddy []float64, _ float64, _, _ []float64) { ddy[0] = -0.5 }},
	} {
		last := solve(t, p, nil).Final()
		require.InDelta(t, 40, last.T, 1e-10)
		require.InDeltaSlice(t, []float64{0, -10}, last.Mean, 1e-9)
	}
}

func TestBouncingBall(t *testing.T) {
	p := problems.BouncingBall()
	for _, s := range variations() {
		solution := solve(t, p, s)
		require.InDeltaSlice(t, []float64{3.19438282, 8.30539534, 12.39420536}, crossingTimes(solution), 1e-8)
		require.InDelta(t, 16.99565213, at(t, solution, 4).Mean[0], 1e-7)
		require.Negative(t, at(t, solution, solution.Crossings()[0].T).Mean[1])
	}
}

func TestEndlessEventsAreAnError(t *testing.T) {
	for _, c := range []struct{ floor, rebound float64 }{{0, 0.8}, {1, 0.8}, {1, 0.05}, {0, 0.99}} {
		for _, direction := range []int{-1, 0} {
			p := problems.BouncingBall()
			p.T1, p.Y0[0] = 1000, 50+c.floor
			p.Events = []diffeq.Event{{
				G: func(_ float64, y []float64) float64 { return y[0] - c.floor }, Direction: direction,
				Action: func(_ float64, y []float64) bool { y[1] *= -c.rebound; return false },
			}}
			solution, err := diffeq.Solve(t.Context(), p, nil)
			require.ErrorIs(t, err, diffeq.ErrStepTooSmall, "%+v", c)
			require.InEpsilon(t, math.Sqrt(100/9.8)*(1+c.rebound)/(1-c.rebound), solution.Final().T, 2e-5)
			for point := range solution.Points() {
				require.Greater(t, point.Mean[0], c.floor-1e-9)
			}
		}
	}
}

// A pendulum of sorts whose velocity is reversed at y = 1/2, so that it runs
// through the same arc again and again.
func TestEventTimesHaveHonestBars(t *testing.T) {
	const arc = 2 * math.Pi / 3
	p := problems.Oscillator().IVP
	wall := func(_ float64, y []float64) float64 { return y[0] - 0.5 }
	for _, s := range append(variations(), &diffeq.Settings{RelTol: 1e-3}) {
		for _, acts := range []bool{false, true} {
			p.Events = []diffeq.Event{{G: wall, Direction: -1}}
			period := 3 * arc
			if acts {
				p.Events[0].Action, period = func(_ float64, y []float64) bool { y[1] = -y[1]; return false }, arc
			}
			solution := solve(t, p, s)
			var square float64
			for n, c := range solution.Crossings() {
				square += math.Pow((c.T-arc/2-float64(n)*period)/c.TStdDev, 2) / float64(len(solution.Crossings()))
			}
			require.Len(t, solution.Crossings(), 1+int((p.T1-arc/2)/period))
			require.True(t, square > 0.01 && square < 9, "RMS z is %g with %+v, acting %v", math.Sqrt(square), s, acts)
			if acts {
				requireHonest(t, solution, p.T1, func(y []float64, t float64) {
					phase := math.Mod(t+arc/2, arc) - arc/2
					y[0], y[1] = math.Cos(phase), -math.Sin(phase)
				}, 1e-2)
			}
		}
	}
}

func TestEventsRunBackward(t *testing.T) {
	p := problems.Oscillator().IVP
	p.T1, p.Events = -7, []diffeq.Event{{G: first, Direction: -1}}
	p.Jumps = []diffeq.Jump{{T: -3, Action: func(y []float64) { y[0], y[1] = -y[0], -y[1] }}}
	require.InDeltaSlice(t, []float64{-math.Pi / 2, -3 * math.Pi / 2}, crossingTimes(solve(t, p, nil)), 1e-6)
}

// The heater is a mode outside the state, so f must never be asked about a time
// before the action that set it.
func TestActionMayChangeTheFunction(t *testing.T) {
	heating, since := 0.0, 0.0
	p := scalar(2, 5, func(time, y float64) float64 {
		require.GreaterOrEqual(t, time, since)
		return 3*heating - y
	})
	for level, mode := range map[float64]float64{1: 1, 2: 0} {
		p.Events = append(p.Events, diffeq.Event{
			G:      func(_ float64, y []float64) float64 { return y[0] - level },
			Action: func(time float64, _ []float64) bool { heating, since = mode, time; return false },
		})
	}
	solution := solve(t, p, nil)
	require.Len(t, solution.Crossings(), 7)
	for n, c := range solution.Crossings() {
		require.InDelta(t, float64(n+1)*math.Ln2, c.T, 3*c.TStdDev)
		require.Less(t, c.TStdDev, 1e-6)
	}
}

func TestSimultaneousEvents(t *testing.T) {
	p := diffeq.IVP{Y0: []float64{1, 1}, T1: 2, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = -y[0], -y[1] }}
	for i := range 2 {
		p.Events = append(p.Events, diffeq.Event{
			G:      func(_ float64, y []float64) float64 { return y[i] - 0.5 },
			Action: func(_ float64, y []float64) bool { y[i] *= 2; return false },
		})
	}
	solution := solve(t, p, nil)
	require.InDeltaSlice(t, []float64{math.Ln2, math.Ln2, 2 * math.Ln2, 2 * math.Ln2}, crossingTimes(solution), 1e-6)
	requireCovers(t, []float64{4 * math.Exp(-2), 4 * math.Exp(-2)}, solution.Final(), 1e-6)
}

func TestNaNFromAnEventKeepsTheGoodPart(t *testing.T) {
	p := decay(1)
	for _, event := range []diffeq.Event{
		{G: func(t float64, _ []float64) float64 { return 1 + math.Sqrt(0.5-t) }},
		{G: func(t float64, _ []float64) float64 { return t - 0.5 }, Action: func(_ float64, y []float64) bool { y[0] = math.NaN(); return false }},
	} {
		p.Events = []diffeq.Event{event}
		solution, err := diffeq.Solve(t.Context(), p, nil)
		require.ErrorIs(t, err, diffeq.ErrNotFinite)
		requireCovers(t, []float64{math.Exp(-0.3)}, at(t, solution, 0.3), 1e-7)
		requireCovers(t, []float64{math.Exp(-solution.Final().T)}, solution.Final(), 1e-6)
	}
}
