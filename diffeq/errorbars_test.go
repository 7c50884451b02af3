package diffeq_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
)

// scores returns error / standard deviation wherever the reference is a hundred
// times more accurate than the one or the other.
func (p *trial) scores(t *testing.T, s *diffeq.Settings) (z []float64) {
	solution, truth := solve(t, p.IVP.IVP, s), p.truth()
	for n, time := range truth.times {
		point := at(t, solution, time)
		for i, mean := range point.Mean {
			if e := truth.values[n][i] - mean; 100*truth.accuracy[n][i] < max(math.Abs(e), point.StdDev[i]) {
				z = append(z, e/point.StdDev[i])
			}
		}
	}
	return z
}

// A tally sums up the runs of one kind of settings.
type tally struct {
	rms            []float64
	inside, points int
}

func (y *tally) add(z []float64) {
	if len(z) < 20 {
		return // the solver is as accurate as the reference
	}
	var square float64
	for _, v := range z {
		if square += v * v; math.Abs(v) < 1.96 {
			y.inside++
		}
	}
	y.rms, y.points = append(y.rms, math.Sqrt(square/float64(len(z)))), y.points+len(z)
}

// within returns the share of the runs whose RMS is within a factor of 1.
func (y *tally) within(factor float64) float64 {
	return 1 - float64(len(slices.DeleteFunc(slices.Clone(y.rms), func(z float64) bool { return z*factor > 1 && z < factor })))/float64(len(y.rms))
}

func (y *tally) String() string {
	slices.Sort(y.rms)
	return fmt.Sprintf("%d runs, RMS z from %.2f to %.2f with the median %.2f, %.0f%% within a factor of 3, %.1f%% of points inside",
		len(y.rms), y.rms[0], y.rms[len(y.rms)-1], y.rms[len(y.rms)/2], 100*y.within(3), 100*float64(y.inside)/float64(y.points))
}

// Run with -v for the table in docs/uncertainty.md.
func TestCoverage(t *testing.T) {
	if testing.Short() {
		t.Skip("the references take seconds")
	}
	for name, change := range map[string]func(*diffeq.Settings, *trial, int){
		"defaults": func(*diffeq.Settings, *trial, int) {},
		"EK0":      func(s *diffeq.Settings, _ *trial, _ int) { s.Linearization = measure.EK0 },
		"EKF":      func(s *diffeq.Settings, _ *trial, _ int) { s.Inference = filter.EKF{} },
		"SaveAt":   func(s *diffeq.Settings, p *trial, _ int) { s.SaveAt = p.truth().times },
		"Step":     func(s *diffeq.Settings, p *trial, k int) { s.Step = p.T1 / (125 * math.Pow(3, float64(k))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var all, heldOut tally
			for n, p := range trials() {
				for k, tolerance := range []float64{1e-3, 1e-5, 1e-7, 1e-9} {
					s := &diffeq.Settings{RelTol: tolerance, AbsTol: tolerance / 1000 * p.scale}
					if change(s, p, k); p.stiff && s.Linearization == measure.EK0 {
						continue
					}
					z := p.scores(t, s)
					if all.add(z); n >= len(tuningTrials()) {
						heldOut.add(z)
					}
					assert.Less(t, all.rms[len(all.rms)-1], 5.0, "%s at %g", p.Name, tolerance)
				}
			}
			t.Log("all:", &all)
			t.Log("held out:", &heldOut)
			require.Greater(t, all.within(10), 0.9)
			if name == "defaults" {
				require.Greater(t, len(all.rms), 95)
				require.Greater(t, all.within(3), 0.9)
				require.Greater(t, slices.Min(all.rms), 0.05)
				require.Greater(t, float64(all.inside), 0.93*float64(all.points))
			}
		})
	}
}

func TestGlobalTol(t *testing.T) {
	for _, p := range trials() {
		if testing.Short() && p.Name != "lotka" || p.stiff && p.Name != "rober" || p.Name == "lorenz60" {
			continue
		}
		for goal, inference := range map[float64]filter.Inference{1e-2: filter.EKF{}, 1e-4: nil} {
			solution, truth := solve(t, p.IVP.IVP, &diffeq.Settings{GlobalTol: goal, Inference: inference}), p.truth()
			for n, time := range truth.times {
				point := at(t, solution, time)
				for i, want := range truth.values[n] {
					require.InDelta(t, want, point.Mean[i], 2*goal*(1+math.Abs(want)), "%s at t=%g", p.Name, time)
					require.Less(t, 2*point.StdDev[i], goal*(1+math.Abs(want)), "%s at t=%g", p.Name, time)
				}
			}
		}
	}
}

func TestGlobalTolOutOfReach(t *testing.T) {
	p := problems.LotkaVolterra()
	solution, err := diffeq.Solve(t.Context(), p.IVP, &diffeq.Settings{GlobalTol: 1e-17})
	require.ErrorIs(t, err, diffeq.ErrNoConvergence)
	require.ErrorContains(t, err, "came down to")
	require.InDeltaSlice(t, p.End, solution.Final().Mean, 1e-11)
}

func TestFittedResultsAgree(t *testing.T) {
	const count = 1500
	times := []float64{2.34, 10}
	for _, s := range []diffeq.Settings{{}, {Linearization: measure.EK0}, {Inference: filter.EKF{}, SaveAt: times}, {Step: 0.1}} {
		s.RelTol = 1e-3
		solution := solve(t, problems.LotkaVolterra().IVP, &s)
		samples := draw(t, solution, times, count)
		require.Equal(t, solution.Final(), at(t, solution, 10))
		for n, time := range times {
			p := at(t, solution, time)
			cov, err := solution.Cov(time)
			require.NoError(t, err)
			columns := [][]float64{mat.Col(nil, 2*n, samples), mat.Col(nil, 2*n+1, samples)}
			for i, deviation := range p.StdDev {
				require.InEpsilon(t, deviation*deviation, cov.At(i, i), 1e-12)
				require.InEpsilon(t, deviation, stat.StdDev(columns[i], nil), 0.08)
				require.InDelta(t, p.Mean[i], stat.Mean(columns[i], nil), 4*deviation/math.Sqrt(count))
			}
			require.InDelta(t, cov.At(0, 1)/p.StdDev[0]/p.StdDev[1], stat.Correlation(columns[0], columns[1], nil), 0.1)
		}
	}
}

func TestSignedEstimateAndDerivatives(t *testing.T) {
	p := problems.Oscillator()
	for _, s := range []*diffeq.Settings{nil, {Linearization: measure.EK0}, {Inference: filter.EKF{}}} {
		solution := solve(t, p.IVP, s)
		var missed, size float64
		var squares [3]float64
		for time := 0.05; time < p.T1; time += 0.1 {
			estimate, err := solution.ErrorEstimate(time)
			require.NoError(t, err)
			e := math.Cos(time) - at(t, solution, time).Mean[0]
			missed, size = missed+math.Abs(e-estimate[0]), size+math.Abs(e)
			for k := range squares {
				got, err := solution.Derivative(k+1, time)
				require.NoError(t, err)
				squares[k] += math.Pow((math.Cos(time+float64(k+1)*math.Pi/2)-got.Mean[0])/got.StdDev[0], 2) / 300
			}
		}
		require.Less(t, missed, 0.05*size)
		require.InDelta(t, 1, math.Sqrt(squares[0]), 0.5)
		require.Less(t, math.Sqrt(max(squares[1], squares[2])), 3.0)
	}
}

func TestBarsIncludeRounding(t *testing.T) {
	solution := solve(t, scalar(0, 1, func(_, _ float64) float64 { return 0.1 }), &diffeq.Settings{Step: 1e-4})
	for p := range solution.Points() {
		require.InDelta(t, 0.1*p.T, p.Mean[0], 3*p.StdDev[0])
	}
	require.Less(t, solution.Final().StdDev[0], 1e-13)
}

func TestChaosLeavesBarsAsLargeAsTheSolution(t *testing.T) {
	p := problems.Lorenz().IVP
	p.T1 = 100
	solution := solve(t, p, &diffeq.Settings{RelTol: 1e-4})
	require.Less(t, at(t, solution, 2).StdDev[0], 1e-3)
	for time := 30.0; time <= 100; time++ {
		require.InDelta(t, 14, at(t, solution, time).StdDev[0], 7)
	}
}

func TestTinySeedOfAnInstability(t *testing.T) {
	p, want := scalar(1e-30, 70, func(_, y float64) float64 { return y }), []float64{1e-30 * math.Exp(70)}
	requireCovers(t, want, solve(t, p, nil).Final(), 1e-5)

	// Far below an absolute tolerance the mean misses the growth altogether.
	requireCovers(t, want, solve(t, p, &diffeq.Settings{AbsTol: 1e-9}).Final(), 3)
}
