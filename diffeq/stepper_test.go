package diffeq_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

func newStepper(t *testing.T, p diffeq.Problem, s *diffeq.Settings) *diffeq.Stepper {
	t.Helper()
	stepper, err := diffeq.NewStepper(p, s)
	require.NoError(t, err)
	return stepper
}

func TestSteppingByHandIsTheFilter(t *testing.T) {
	dosed := problems.LotkaVolterra().IVP
	dosed.Jumps = []diffeq.Jump{{T: 4, Action: func(y []float64) { y[0]++ }}}
	for _, p := range []diffeq.Problem{dosed, problems.Robertson().IVP, problems.Pleiades().IVP, problems.MackeyGlass()} {
		s := &diffeq.Settings{Inference: filter.EKF{}, RelTol: 1e-4}
		stepper := newStepper(t, p, s)
		for want := range solve(t, p, s).Points() {
			got := stepper.Point()
			require.Equal(t, want.T, got.T)
			require.Equal(t, want.Mean, got.Mean)
			if !stepper.Done() {
				require.NoError(t, stepper.Step())
			}
		}
		require.True(t, stepper.Done())
		require.ErrorIs(t, stepper.Step(), diffeq.ErrInvalid)
	}
}

func TestStepperBarsAreHonest(t *testing.T) {
	for _, p := range trials() {
		if testing.Short() && p.Name != "lotka" {
			continue
		}
		var score tally
		stepper, truth := newStepper(t, p.IVP.IVP, &diffeq.Settings{RelTol: 1e-5, AbsTol: 1e-8 * p.scale}), p.truth()
		var z []float64
		for n, time := range truth.times {
			require.NoError(t, stepper.AdvanceTo(t.Context(), time))
			point := stepper.Point()
			for i, mean := range point.Mean {
				if e := truth.values[n][i] - mean; 100*truth.accuracy[n][i] < max(math.Abs(e), point.StdDev[i]) {
					z = append(z, e/point.StdDev[i])
				}
			}
		}
		if score.add(z); len(score.rms) > 0 {
			assert.True(t, score.within(3) == 1, "%s: %v", p.Name, &score)
		}
	}
}

func TestStepAllocatesNothing(t *testing.T) {
	delayed := negativeFeedback(0.4, math.Inf(1))
	for _, ivp := range []diffeq.IVP{problems.LotkaVolterra().IVP, problems.Lorenz96(8).IVP} {
		ivp.T1, ivp.Events = math.Inf(1), []diffeq.Event{{G: func(_ float64, y []float64) float64 { return y[0] + 100 }}}
		for _, p := range []diffeq.Problem{ivp, delayed} {
			for _, s := range []*diffeq.Settings{nil, {RawPosterior: true}, {Step: 0.01}} {
				stepper := newStepper(t, p, s)
				var point diffeq.Point
				step := func() {
					if err := stepper.Step(); err != nil {
						t.Fatal(err)
					}
					stepper.Read(&point)
				}
				for range 500 {
					step()
				}
				require.Zero(t, testing.AllocsPerRun(200, step), "%T %+v", p, s)
			}
		}
	}
}

// The host holds an input for a tick at a time, so the exact solution is known
// tick by tick.
func TestHostLoop(t *testing.T) {
	const tick = 0.05
	for _, restart := range []bool{true, false} {
		var input, from, to float64
		stepper := newStepper(t, scalar(1, math.Inf(1), func(time, y float64) float64 {
			require.True(t, from <= time && time <= to, "F was asked about %g during [%g, %g]", time, from, to)
			return input - y
		}), nil)
		want := 1.0
		for n := range 100 {
			input, from, to = math.Sin(float64(n)), float64(n)*tick, float64(n+1)*tick
			if restart {
				before := stepper.Point()
				stepper.Restart()
				require.Equal(t, before, stepper.Point())
			}
			require.NoError(t, stepper.AdvanceTo(t.Context(), to))
			want = input + (want-input)*math.Exp(from-to)
			require.Equal(t, to, stepper.Point().T)
			requireCovers(t, []float64{want}, stepper.Point(), 1e-5)
		}
		require.False(t, stepper.Done())
	}
}

func TestCloneRollsBack(t *testing.T) {
	energy := measure.Conserved(func(y []float64) float64 { return y[0]*y[0] + y[1]*y[1] })
	for _, c := range []struct {
		p diffeq.Problem
		s *diffeq.Settings
	}{
		{problems.BouncingBall(), nil},
		{negativeFeedback(1, 20), nil},
		{problems.HIRES().IVP, nil},
		{problems.Oscillator().IVP, &diffeq.Settings{Operators: []measure.Operator{energy}}},
		{problems.Oscillator().IVP, &diffeq.Settings{Diffusion: filter.FixedDiffusion, RawPosterior: true}},
	} {
		stepper := newStepper(t, c.p, c.s)
		require.NoError(t, stepper.AdvanceTo(t.Context(), 4.5))
		saved := stepper.Clone()
		require.Equal(t, stepper.Point(), saved.Point())
		require.NoError(t, stepper.AdvanceTo(t.Context(), 13))
		require.NoError(t, saved.AdvanceTo(t.Context(), 13))
		require.Equal(t, stepper.Point(), saved.Point())
		require.Equal(t, stepper.Crossings(), saved.Crossings())
		require.Equal(t, stepper.Stats(), saved.Stats())
	}
}

func TestReset(t *testing.T) {
	p := decay(10)
	p.Jumps = []diffeq.Jump{{T: 1, Action: func(y []float64) { y[0]++ }}}
	for _, s := range []*diffeq.Settings{nil, {Step: 0.01}} {
		stepper := newStepper(t, p, s)
		require.NoError(t, stepper.AdvanceTo(t.Context(), 10))
		for start, want := range map[float64]float64{0.5: 3*math.Exp(-1) + math.Exp(-0.5), 2: 3 * math.Exp(-1)} {
			require.NoError(t, stepper.Reset(start, []float64{3}))
			require.Equal(t, diffeq.Point{T: start, Mean: []float64{3}, StdDev: []float64{0}}, stepper.Point())
			require.NoError(t, stepper.AdvanceTo(t.Context(), start+1))
			requireCovers(t, []float64{want}, stepper.Point(), 1e-6)
		}
	}
}

func TestStepperRefusesBadCalls(t *testing.T) {
	for _, s := range []*diffeq.Settings{{GlobalTol: 1e-3}, {SaveAt: []float64{1}}, {Inference: smoother.EKS{}}, {RelTol: -1}} {
		_, err := diffeq.NewStepper(decay(1), s)
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
	stepper := newStepper(t, decay(1), nil)
	require.NoError(t, stepper.AdvanceTo(t.Context(), 0.5))
	before := stepper.Point()
	for _, err := range []error{
		stepper.AdvanceTo(t.Context(), 0.4), stepper.AdvanceTo(t.Context(), 2), stepper.AdvanceTo(t.Context(), math.NaN()),
		stepper.Reset(0, nil), stepper.Reset(2, []float64{1}), stepper.Reset(0, []float64{math.NaN()}),
		stepper.Observe(measure.Data{Times: []float64{0.1}, Values: [][]float64{{1}}, StdDev: []float64{1}}),
		stepper.Observe(measure.Data{Times: []float64{0.5}, Values: [][]float64{{1, 2}}, StdDev: []float64{1}}),
	} {
		require.ErrorIs(t, err, diffeq.ErrInvalid)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, stepper.AdvanceTo(ctx, 1), context.Canceled)
	require.Equal(t, before, stepper.Point())
	require.NoError(t, stepper.AdvanceTo(t.Context(), 1))
}

// With noise, y' = -y is an Ornstein–Uhlenbeck process, whose Kalman filter is known.
func TestObserveIsTheKalmanFilter(t *testing.T) {
	const noise, sensor = 0.3, 0.1
	for _, tick := range []float64{0.001, 0.05, 1} {
		for _, restart := range []bool{false, true} {
			rng := rand.New(rand.NewPCG(1, 1))
			stepper := newStepper(t, decay(math.Inf(1)), &diffeq.Settings{Operators: []measure.Operator{measure.ODE{Noise: []float64{noise}}}})
			truth, mean, variance := 1.0, 1.0, 0.0
			kept, added := math.Exp(-tick), noise*noise/2*(1-math.Exp(-2*tick))
			var missed, spread float64
			for n := 1; n <= 300; n++ {
				truth = kept*truth + math.Sqrt(added)*rng.NormFloat64()
				reading := truth + sensor*rng.NormFloat64()
				mean, variance = kept*mean, kept*kept*variance+added
				gain := variance / (variance + sensor*sensor)
				mean, variance = mean+gain*(reading-mean), (1-gain)*variance

				if restart {
					stepper.Restart()
				}
				require.NoError(t, stepper.Observe(measure.Data{Times: []float64{float64(n) * tick}, Values: [][]float64{{reading}}, StdDev: []float64{sensor}}))
				p := stepper.Point()
				missed += math.Abs(p.Mean[0]-mean) / math.Sqrt(variance) / 300
				spread += p.StdDev[0] / math.Sqrt(variance) / 300
			}
			assert.Less(t, missed, 0.15, "tick %g, restart %v", tick, restart)
			assert.InDelta(t, 1, spread, 0.1, "tick %g, restart %v", tick, restart)
		}
	}
}

func TestObserveOnAKroneckerStepper(t *testing.T) {
	p := problems.Lorenz96(6).IVP
	stepper, want := newStepper(t, p, nil), solve(t, p, &diffeq.Settings{RelTol: 1e-12, AbsTol: 1e-12})
	require.NoError(t, stepper.AdvanceTo(t.Context(), 0.5))
	require.NoError(t, stepper.Observe(measure.Data{
		Times: []float64{0.5}, Values: [][]float64{{at(t, want, 0.5).Mean[2]}}, Components: []int{2}, StdDev: []float64{1e-3},
	}))
	require.NoError(t, stepper.AdvanceTo(t.Context(), 1))
	requireCovers(t, want.Final().Mean, stepper.Point(), 3*slices.Max(solve(t, p, nil).Final().StdDev))
}

func TestSteppersShareNothing(t *testing.T) {
	p, s := problems.BouncingBall(), &diffeq.Settings{RelTol: 1e-4}
	results := make([][]float64, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() {
			stepper, err := diffeq.NewStepper(p, s)
			assert.NoError(t, err)
			assert.NoError(t, stepper.AdvanceTo(t.Context(), p.T1))
			results[i] = stepper.Point().Mean
		})
	}
	group.Wait()
	require.Equal(t, slices.Repeat(results[:1], 8), results)
}

// The unknown force starts at zero beside a large known one.
func TestObserveFindsAForce(t *testing.T) {
	p := diffeq.IVP{Y0: []float64{0, 0}, T1: math.Inf(1), F: func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = 30+y[1], 0 }}
	stepper := newStepper(t, p, &diffeq.Settings{Operators: with(measure.ODE{Noise: []float64{0, 1}})})
	for n := 1; n <= 200; n++ {
		now := float64(n) / 100
		require.NoError(t, stepper.AdvanceTo(t.Context(), now))
		require.NoError(t, stepper.Observe(measure.Data{Times: []float64{now}, Values: [][]float64{{32 * now}}, Components: []int{0}, StdDev: []float64{0.01}}))
	}
	require.InDelta(t, 2, stepper.Point().Mean[1], 0.01)
}
