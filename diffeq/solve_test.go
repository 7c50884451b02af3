package diffeq_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

func endError(p problems.IVP, got diffeq.Point) (worst float64) {
	for i, want := range p.End {
		if !math.IsNaN(want) {
			worst = max(worst, math.Abs(got.Mean[i]-want)/(1e-3+math.Abs(want)))
		}
	}
	return worst
}

func TestToleranceAloneReachesTheEndValue(t *testing.T) {
	for _, p := range []problems.IVP{
		problems.LotkaVolterra(), problems.FitzHughNagumo(), problems.VanDerPol(1e5), problems.Robertson(),
		problems.Oregonator(), problems.HIRES(), problems.Pleiades(), problems.FisherKPP().IVP,
	} {
		t.Run(p.Name, func(t *testing.T) {
			previous := math.Inf(1)
			for _, tolerance := range []float64{1e-3, 1e-5, 1e-7, 1e-9, 1e-11} {
				got := endError(p, solve(t, p.IVP, &diffeq.Settings{RelTol: tolerance, AbsTol: tolerance / 1000, RawPosterior: true}).Final())
				// The end values are known to about 2e-11.
				require.Less(t, got, max(min(previous, 300*tolerance), 1e-10), "tolerance %g", tolerance)
				previous = got
			}
		})
	}
}

func TestOrderOfConvergence(t *testing.T) {
	p := problems.Logistic()
	for _, l := range []measure.Linearization{measure.EK0, measure.IteratedEK0, measure.EK1, measure.DiagonalEK1, measure.SharedEK1} {
		for order := 1; order <= 4 || order == 5 && l != measure.SharedEK1; order++ {
			var errors [2]float64
			for i := range errors {
				s := &diffeq.Settings{Prior: prior.IWP{Order: order}, Linearization: l, Step: 0.005 / float64(i+1), RawPosterior: true, Inference: filter.EKF{}}
				_, errors[i] = rmsZ(t, solve(t, p.IVP, s), p.T1, p.Exact)
			}
			slack := 0.0
			if l == measure.SharedEK1 { // whose order is q itself, and not q+1
				slack = 0.1
			}
			require.Greater(t, math.Log2(errors[0]/errors[1]), float64(order)-slack, "%v at order %d: %g", l, order, errors)
		}
	}
}

func TestEveryOrderWorks(t *testing.T) {
	p := problems.LotkaVolterra()
	for order := 1; order <= prior.MaxOrder; order++ {
		tolerance := math.Pow10(-min(2+2*order, 9))
		last := solve(t, p.IVP, &diffeq.Settings{Prior: prior.IWP{Order: order}, RelTol: tolerance, AbsTol: tolerance}).Final()
		require.Less(t, endError(p, last), 100*tolerance, "order %d", order)
	}
}

func TestStartCostsNoAccuracy(t *testing.T) {
	p := scalar(1, 1, func(t, y float64) float64 { return t + y })
	solution := solve(t, p, &diffeq.Settings{Prior: prior.IWP{Order: 4}})
	for k, want := range []float64{1, 1, 2, 2, 2} {
		got, err := solution.Derivative(k, 0)
		require.NoError(t, err)
		require.InDelta(t, want, got.Mean[0], 1e-7)
	}

	exact := func(y []float64, t float64) { y[0] = 2*math.Exp(t) - t - 1 }
	for order := 2; order <= 7; order++ {
		s := &diffeq.Settings{Prior: prior.IWP{Order: order}, Step: 0.1}
		p.Derivatives = nil
		_, found := rmsZ(t, solve(t, p, s), 1, exact)
		p.Derivatives = append([][]float64{{1}}, slices.Repeat([][]float64{{2}}, order)...)
		_, given := rmsZ(t, solve(t, p, s), 1, exact)
		require.Less(t, found, 1.1*given+1e-13, "order %d", order)
	}
}

func TestLongFixedStepAfterAStiffStart(t *testing.T) {
	p := problems.ProtheroRobinson(-1e6).IVP
	p.Y0[0] = 1
	for _, s := range []*diffeq.Settings{{Step: 0.1}, {Step: 0.1, Linearization: measure.EK1, Prior: prior.IWP{Order: 5}}} {
		solution := solve(t, p, s)
		require.Len(t, slices.Collect(solution.Points()), 101)
		require.Equal(t, 100, solution.Stats().Steps)
		requireHonest(t, solution, p.T1, func(y []float64, t float64) { y[0] = math.Sin(t) }, 1e-6)
	}
}

func TestNothingToEstimate(t *testing.T) {
	for name, c := range map[string]struct {
		f    func(t, y float64) float64
		want float64
	}{
		"zero":        {func(_, _ float64) float64 { return 0 }, 1},
		"constant":    {func(_, _ float64) float64 { return 1 }, 3},
		"linear":      {func(t, _ float64) float64 { return 2 * t }, 5},
		"equilibrium": {func(_, y float64) float64 { return y * (1 - y) }, 1},
	} {
		for _, s := range []diffeq.Settings{
			{}, {Linearization: measure.EK0}, {Diffusion: filter.DynamicDiffusion}, {Diffusion: filter.FixedDiffusion, RawPosterior: true},
		} {
			solution := solve(t, scalar(1, 2, c.f), &s)
			require.InDelta(t, c.want, solution.Final().Mean[0], 1e-13, name)
			require.Less(t, at(t, solution, 1.234).StdDev[0], 1e-12, name)
			require.Less(t, solution.Stats().Steps, 20, name)
			path, err := solution.Sample([]float64{0.7, 2}, nil)
			require.NoError(t, err)
			require.InDelta(t, c.want, path.At(1, 0), 1e-11, name)
		}
	}
}

func TestUndeclaredJump(t *testing.T) {
	p := scalar(1, 1, func(t, y float64) float64 {
		if t < 0.5 {
			return 0
		}
		return -y
	})
	requireCovers(t, []float64{math.Exp(-0.5)}, solve(t, p, nil).Final(), 1e-6)

	for n := range shortened(30) {
		at := 0.5 + 0.0031*float64(n)
		p := scalar(1, 1, func(t, y float64) float64 { return min(0, math.Copysign(y, at-t)) })
		for _, l := range []measure.Linearization{measure.EK1, measure.IteratedEK0} {
			got := solve(t, p, &diffeq.Settings{RelTol: 1e-12, AbsTol: 1e-12, Linearization: l}).Final()
			require.InDelta(t, math.Exp(at-1), got.Mean[0], 1e-10)
		}
	}
}

func TestEmptySpan(t *testing.T) {
	for _, s := range []*diffeq.Settings{nil, {Step: 0.1}, {Grid: []float64{0}}, {SaveAt: []float64{0}}, {GlobalTol: 1e-6}} {
		solution := solve(t, decay(0), s)
		require.Equal(t, []diffeq.Point{{T: 0, Mean: []float64{1}, StdDev: []float64{0}}}, slices.Collect(solution.Points()))
		path, err := solution.Sample([]float64{0}, nil)
		require.NoError(t, err)
		require.Equal(t, 1.0, path.At(0, 0))
	}
}

func TestFixedStepsEndExactly(t *testing.T) {
	for step, count := range map[float64]int{0.1: 10, 0.3: 4, 1.0 / 3: 3, 0.01: 100, 7: 1} {
		solution := solve(t, decay(1), &diffeq.Settings{Step: step})
		require.Equal(t, count, solution.Stats().Steps)
		require.Len(t, slices.Collect(solution.Points()), count+1)
		require.Equal(t, 1.0, solution.Final().T)
		requireCovers(t, []float64{math.Exp(-1)}, solution.Final(), 1e-3)
	}
}

func TestWildGrid(t *testing.T) {
	grid := []float64{0, 1e-9, 0.1, 0.2, 0.2 + 1e-10, 0.3, 0.4}
	for _, l := range []measure.Linearization{measure.EK0, measure.EK1} {
		var times []float64
		for p := range solve(t, decay(0.4), &diffeq.Settings{Grid: grid, Linearization: l}).Points() {
			requireCovers(t, []float64{math.Exp(-p.T)}, p, 1e-4)
			times = append(times, p.T)
		}
		require.Equal(t, grid, times)
	}
}

func TestScalesOfTime(t *testing.T) {
	want := []float64{math.Exp(-1)}
	for _, scale := range []float64{1e-9, 1e-60, 1e60} {
		requireCovers(t, want, solve(t, scalar(1, scale, func(_, y float64) float64 { return -y / scale }), nil).Final(), 1e-7)
	}
	late := decay(1e9 + 1)
	late.T0 = 1e9
	requireCovers(t, want, solve(t, late, nil).Final(), 1e-7)

	for _, d := range []int{1, 6, 40} {
		long := diffeq.IVP{Y0: slices.Repeat([]float64{1}, d), T1: 1e9, F: func(dy []float64, _ float64, y []float64) {
			for i := range y {
				dy[i] = -y[i]
			}
		}}
		solution := solve(t, long, nil)
		require.Less(t, solution.Stats().Steps, 1000)
		require.InDelta(t, 0, solution.Final().Mean[0], 1e-9)
	}
}

func TestBackward(t *testing.T) {
	p := problems.Oscillator().IVP
	p.Y0, p.T1 = []float64{2, 1}, -5
	exact := func(y []float64, t float64) { y[0], y[1] = 2*math.Cos(t)+math.Sin(t), math.Cos(t)-2*math.Sin(t) }
	for _, s := range []*diffeq.Settings{nil, {Step: 0.02}, {Linearization: measure.EK0}, {Inference: filter.EKF{}}, {Prior: prior.Matern{}}} {
		solution := solve(t, p, s)
		requireHonest(t, solution, -5, exact, 1e-5)
		slope, err := solution.Derivative(1, -2)
		require.NoError(t, err)
		requireCovers(t, []float64{math.Cos(-2) - 2*math.Sin(-2)}, slope, 1e-4)
	}
}

func TestNoCallOutsideTheSpan(t *testing.T) {
	for _, end := range []float64{1e-4, -1e-4} {
		p := scalar(1, end, func(time, y float64) float64 {
			require.True(t, time/end >= 0 && time/end <= 1)
			return 2 * y
		})
		require.InDelta(t, math.Exp(2*end), solve(t, p, nil).Final().Mean[0], 1e-12)
	}
}

func TestSaveAtWithRepeats(t *testing.T) {
	var got []float64
	for p := range solve(t, scalar(1, 1, func(t, _ float64) float64 { return -0.3 * t }), &diffeq.Settings{SaveAt: []float64{0, 0, 0.5, 0.5, 1}}).Points() {
		got = append(got, p.Mean[0])
	}
	require.InDeltaSlice(t, []float64{1, 1, 0.9625, 0.9625, 0.85}, got, 1e-14)
}

func TestSaveAtChangesNothingButTheMemory(t *testing.T) {
	p, times := problems.FitzHughNagumo().IVP, []float64{0.1, 0.3, 7, 7.001, 19}
	for _, s := range []diffeq.Settings{{}, {RawPosterior: true}, {Linearization: measure.EK0}, {Inference: filter.EKF{}}} {
		whole := solve(t, p, &s)
		s.SaveAt = times
		saved := solve(t, p, &s)
		require.Equal(t, whole.Final(), saved.Final())
		for _, time := range append(times, 0.1*3, p.T1) {
			require.InDeltaSlice(t, at(t, whole, time).Mean, at(t, saved, time).Mean, 1e-13)
			require.InEpsilonSlice(t, at(t, whole, time).StdDev, at(t, saved, time).StdDev, 1e-3)
		}
	}
	// The same limit would stop a solve that kept a tenth of these steps.
	solve(t, p, &diffeq.Settings{Step: 2e-3, SaveAt: times, MaxMemory: 1 << 20})
}

// The error estimate cuts a step with a kink into many parts, of which few are read.
func TestSaveAtKeepsOnlyThePartsThatAreRead(t *testing.T) {
	kinked := func(size int, kink, t0, t1 float64) diffeq.IVP {
		return diffeq.IVP{Y0: make([]float64, size), T0: t0, T1: t1, F: func(dy []float64, t float64, y []float64) {
			for i := range dy {
				dy[i] = math.Abs(t-kink) + math.Cos(t) - y[i]
			}
		}}
	}
	for _, times := range [][]float64{{0, 0.5, 0.51, 0.53, 0.5301, 0.55, 0.6, 1}, {1, 0.58, 0.5299, 0.52, 0}} {
		p := kinked(1, 0.53, times[0], times[len(times)-1])
		whole, saved := solve(t, p, &diffeq.Settings{Step: 0.1}), solve(t, p, &diffeq.Settings{Step: 0.1, SaveAt: times})
		for _, time := range times {
			require.InDeltaSlice(t, at(t, whole, time).StdDev, at(t, saved, time).StdDev, 1e-14)
		}
	}
	allocated := func(kink float64) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		solve(t, kinked(5000, kink, 0, 1), &diffeq.Settings{Step: 0.1, Prior: prior.IWP{Order: 2}, SaveAt: []float64{0.55}})
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	require.Less(t, allocated(0.53), 1.1*allocated(2))
}

func TestScalesOfComponents(t *testing.T) {
	p := diffeq.IVP{Y0: []float64{1e9, 1e-12}, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = -y[0], -10*y[1] }}
	for _, l := range []measure.Linearization{measure.Auto, measure.EK0, measure.IteratedEK0, measure.DiagonalEK1} {
		solution := solve(t, p, &diffeq.Settings{AbsTols: []float64{1, 1e-24}, Linearization: l})
		require.InEpsilonSlice(t, []float64{1e9 / math.E, 1e-12 * math.Exp(-10)}, solution.Final().Mean, 1e-4)
		require.Less(t, solution.Stats().Steps, 500)
	}
	for _, size := range []float64{1e-180, 1e250} {
		p := scalar(size, 1, func(_, y float64) float64 { return -y })
		requireCovers(t, []float64{size / math.E}, solve(t, p, &diffeq.Settings{AbsTols: []float64{0}}).Final(), 1e-6*size)
	}
	requireCovers(t, []float64{math.Exp(600)}, solve(t, scalar(1, 600, func(_, y float64) float64 { return y }), nil).Final(), 1e-4*math.Exp(600))
}

func TestOwnership(t *testing.T) {
	p := problems.LotkaVolterra().IVP
	want := at(t, solve(t, p, nil), 3)
	f := p.F
	p.F = func(dy []float64, t float64, y []float64) {
		f(dy, t, y)
		clear(y)
	}
	solution := solve(t, p, nil)
	require.Equal(t, []float64{1, 1}, p.Y0)
	clear(p.Y0)
	clear(at(t, solution, 3).Mean)
	for point := range solution.Points() {
		clear(point.Mean)
	}
	require.Equal(t, want, at(t, solution, 3))
	require.Equal(t, []float64{1, 1}, at(t, solution, 0).Mean)
}

func TestSolutionIsSafeForConcurrentUse(t *testing.T) {
	p, s := problems.LotkaVolterra().IVP, &diffeq.Settings{RelTol: 1e-3}
	want, shared := at(t, solve(t, p, s), 3), solve(t, p, s)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			own, err := diffeq.Solve(t.Context(), p, s)
			assert.NoError(t, err)
			for _, solution := range []*diffeq.Solution{own, shared} {
				got, err := solution.At(3)
				assert.NoError(t, err)
				assert.Equal(t, want, got)
				_, err = solution.Sample([]float64{1, 2}, nil)
				assert.NoError(t, err)
			}
		})
	}
	group.Wait()
}

func TestSmoothedVanDerPolStaysBounded(t *testing.T) {
	for _, order := range []int{5, 7} {
		for _, tolerance := range []float64{1e-3, 1e-6, 1e-9} {
			s := &diffeq.Settings{Prior: prior.IWP{Order: order}, RelTol: tolerance, AbsTol: tolerance / 1000}
			solution, previous := solve(t, problems.VanDerPol(1e5).IVP, s), 0.0
			for p := range solution.Points() {
				require.Less(t, max(math.Abs(p.Mean[0]), math.Abs(at(t, solution, (previous+p.T)/2).Mean[0])), 2.1)
				previous = p.T
			}
			if testing.Short() {
				return
			}
		}
	}
}

func TestKnownVariances(t *testing.T) {
	for inference, want := range map[filter.Inference]float64{smoother.EKS{}: 2.6041667e-5, filter.EKF{}: 4.1666667e-5} {
		solution := solve(t, scalar(0, 1, func(_, _ float64) float64 { return 1 }), &diffeq.Settings{
			Linearization: measure.EK0, Prior: prior.IWP{Order: 1}, Diffusion: filter.UnitDiffusion, Step: 0.1, RawPosterior: true, Inference: inference,
		})
		require.InEpsilon(t, 1.0/1200, math.Pow(solution.Final().StdDev[0], 2), 1e-12)
		require.InEpsilon(t, want, math.Pow(at(t, solution, 0.05).StdDev[0], 2), 1e-7)
		samples := draw(t, solution, []float64{0.05, 1}, 4000)
		require.InEpsilon(t, want, stat.Variance(mat.Col(nil, 0, samples), nil), 0.1)
		require.InEpsilon(t, 1.0/1200, stat.Variance(mat.Col(nil, 1, samples), nil), 0.1)
	}
}

func TestStatsAndProgress(t *testing.T) {
	p, calls := problems.HIRES().IVP, 0 // which proves stiff, and is begun again
	f := p.F
	p.F = func(dy []float64, t float64, y []float64) {
		calls++
		f(dy, t, y)
	}
	var fractions []float64
	solution := solve(t, p, &diffeq.Settings{Progress: func(p diffeq.Progress) { fractions = append(fractions, p.Fraction) }})
	require.Equal(t, calls, solution.Stats().FuncEvals)
	require.Len(t, slices.Collect(solution.Points()), solution.Stats().Steps+1)
	require.Less(t, solution.Stats().Steps, 500)
	require.IsIncreasing(t, fractions)
	require.Equal(t, 1.0, fractions[len(fractions)-1])
}

func TestMaxStep(t *testing.T) {
	previous := 0.0
	for p := range solve(t, decay(10), &diffeq.Settings{MaxStep: 0.01}).Points() {
		require.LessOrEqual(t, p.T-previous, 0.01*(1+1e-9))
		previous = p.T
	}
}

func TestWriteCSV(t *testing.T) {
	solution := solve(t, problems.LotkaVolterra().IVP, &diffeq.Settings{SaveAt: []float64{1, 2}})
	var text bytes.Buffer
	require.NoError(t, solution.WriteCSV(&text))
	rows, err := csv.NewReader(&text).ReadAll()
	require.NoError(t, err)
	require.Equal(t, "[t y0 y1 sd0 sd1] 3", fmt.Sprint(rows[0], len(rows)))
	p := at(t, solution, 2)
	for i, want := range slices.Concat([]float64{2}, p.Mean, p.StdDev) {
		got, err := strconv.ParseFloat(rows[2][i], 64)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

// The value is from the Test Set for IVP Solvers. The second component ends far
// below the absolute tolerance.
func TestRobertsonForAVeryLongTime(t *testing.T) {
	p := problems.Robertson().IVP
	p.T1 = 1e11
	for _, s := range []*diffeq.Settings{nil, {RelTol: 1e-3}} {
		solution := solve(t, p, s)
		require.InDelta(t, 2.083340149701255e-8, solution.Final().Mean[0], 1e-10)
		require.Less(t, solution.Stats().Steps, 1000)
	}
}

func TestToleranceBeyondRounding(t *testing.T) {
	p := problems.VanDerPol(1e5)
	solution := solve(t, p.IVP, &diffeq.Settings{RelTol: 1e-20, AbsTol: 1e-20, RawPosterior: true, SaveAt: []float64{1}})
	require.Less(t, endError(p, solution.Final()), 1e-10)
	require.Less(t, solution.Stats().Steps, 50_000)
}

func TestStiffOscillationInManyComponents(t *testing.T) {
	p := diffeq.IVP{Y0: make([]float64, 18), T1: 2, F: func(dy []float64, t float64, y []float64) {
		for i := 0; i < len(y); i += 2 {
			off := y[i] - math.Sin(t)
			dy[i], dy[i+1] = math.Cos(t)-1e4*off-1e5*y[i+1], 1e5*off-1e4*y[i+1]
		}
	}}
	solution := solve(t, p, &diffeq.Settings{RelTol: 1e-4, AbsTol: 1e-7})
	requireCovers(t, []float64{math.Sin(2)}, solution.Final(), 1e-5)
	require.Less(t, solution.Stats().FuncEvals, 100_000)
}

// Beginning again would find the switch already thrown.
func TestNoSecondBeginningAfterAnActionHasChangedF(t *testing.T) {
	rate := 1.0
	p := diffeq.IVP{Y0: make([]float64, 5), T1: 2, Jumps: []diffeq.Jump{{T: 1, Action: func([]float64) { rate = 2e3 }}}}
	p.F = func(dy []float64, _ float64, y []float64) {
		for i := range y {
			dy[i] = rate * (1 - y[i])
		}
	}
	requireCovers(t, []float64{1 - 1/math.E}, at(t, solve(t, p, nil), 1), 1e-6)
}

// If the noise of a velocity does not shrink with the step, one rejection leads to ever more.
func TestDampedSecondOrderKeepsItsStepsAndDigits(t *testing.T) {
	exact := func(y []float64, t float64) {
		for i, phase := range []float64{0, 1, 2} {
			y[i], y[3+i] = math.Cos(2*t+phase), -2*math.Sin(2*t+phase)
		}
	}
	start, now := make([]float64, 6), make([]float64, 6)
	exact(start, 0)
	for _, damping := range []float64{0.5, 2, 5} {
		p := diffeq.SecondOrderIVP{Y0: start[:3], DY0: start[3:], T1: 10, F: func(ddy []float64, t float64, y, dy []float64) {
			exact(now, t)
			for i, v := range y {
				ddy[i] = -4*now[i] - damping*(dy[i]-now[3+i]) - (v*v*v - now[i]*now[i]*now[i]) + (y[(i+1)%3]-now[(i+1)%3])/2
			}
		}}
		for _, tolerance := range []float64{1e-6, 1e-7, 1e-8, 1e-10} {
			solution := solve(t, p, &diffeq.Settings{RelTol: tolerance, AbsTol: tolerance / 1000})
			requireHonest(t, solution, p.T1, exact, tolerance)
			require.Less(t, solution.Stats().Rejected, solution.Stats().Steps/5)
		}
	}
}
