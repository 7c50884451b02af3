package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

func init() { sections["features"], sections["steps"] = timeFeatures, timeSteps }

// ring is a driven ring of d cubic dampers, which the code was not tuned to. A
// positive stiffness ties each to its neighbours and to the drive.
func ring(d int, t1, stiffness float64) diffeq.IVP {
	y0 := make([]float64, d)
	for i := range y0 {
		y0[i] = math.Cos(float64(i))
	}
	return diffeq.IVP{Y0: y0, T1: t1, F: func(dy []float64, t float64, y []float64) {
		drive, left := math.Sin(2*t), y[d-1]
		for i, here := range y {
			right := y[0]
			if i+1 < d {
				right = y[i+1]
			}
			dy[i] = y0[i]*drive - here*here*here + (right-left)/2 + stiffness*(left+right+drive-3*here)
			left = here
		}
	}}
}

// A feature returns the call to time, for so many components and such a span.
type feature struct {
	name  string
	dense bool // so that the largest size would only show the cube
	call  func(d int, t1 float64) func()
}

func solving(pose func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings)) func(int, float64) func() {
	return func(d int, t1 float64) func() {
		p, s := pose(ring(d, t1, 0))
		return func() { solveAndRead(p, &s) }
	}
}

func with(s diffeq.Settings) func(int, float64) func() {
	return solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) { return p, s })
}

// reading times what is done with a finished solution, at ten times to a unit of t.
func reading(process prior.Process, read func(s *diffeq.Solution, times []float64)) func(int, float64) func() {
	return func(d int, t1 float64) func() {
		s, times := must(diffeq.Solve(context.Background(), ring(d, t1, 0), &diffeq.Settings{Prior: process})), floats.Span(make([]float64, int(10*t1)), 0, t1)
		return func() { read(s, times) }
	}
}

func lookUp(s *diffeq.Solution, times []float64) {
	for _, t := range times {
		must(s.At(t))
	}
}

var features = []feature{
	{"defaults", false, with(diffeq.Settings{})},
	{"defaults, stiff", false, func(d int, t1 float64) func() { return func() { solveAndRead(ring(d, t1, 1e4), nil) } }},
	{"RawPosterior", false, with(diffeq.Settings{RawPosterior: true})},
	{"SaveAt", false, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		return p, diffeq.Settings{SaveAt: []float64{p.T1 / 2, p.T1}}
	})},
	{"At, 100 times", false, reading(nil, lookUp)},
	{"Sample, 100 times", false, reading(nil, func(s *diffeq.Solution, times []float64) { must(s.Sample(times, rand.NewPCG(1, 1))) })},
	{"Stepper, 100 ticks", false, func(d int, t1 float64) func() {
		return func() {
			stepper := must(diffeq.NewStepper(ring(d, t1, 0), nil))
			for tick := 1.0; tick <= 10*t1; tick++ {
				check(stepper.AdvanceTo(context.Background(), tick/10))
			}
		}
	}},
	{"EK0", false, with(diffeq.Settings{Linearization: measure.EK0})},
	{"DiagonalEK1", false, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		p.JacDiagonal = func(diagonal []float64, _ float64, y []float64) { floats.Scale(-3, floats.MulTo(diagonal, y, y)) }
		return p, diffeq.Settings{Linearization: measure.DiagonalEK1}
	})},
	{"EK1", true, with(diffeq.Settings{Linearization: measure.EK1})},
	{"smoother.IEKS", true, with(diffeq.Settings{Inference: smoother.IEKS{}})},
	{"Matern", false, with(diffeq.Settings{Prior: prior.Matern{}})},
	{"Matern, At", false, reading(prior.Matern{}, lookUp)},
	{"IOUP, diagonal", false, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		d := len(p.Y0)
		return p, diffeq.Settings{Prior: prior.IOUP{Rate: mat.NewDiagDense(d, floats.Span(make([]float64, d+1), -1, -2)[:d])}}
	})},
	{"IOUP, Rosenbrock", true, with(diffeq.Settings{Prior: prior.IOUP{}})},
	{"ChainRule", true, with(diffeq.Settings{Operators: []measure.Operator{measure.ChainRule{}}})},
	{"Conserved", true, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		f := p.F
		p.F = func(dy []float64, t float64, y []float64) {
			f(dy, t, y)
			floats.AddConst(-floats.Sum(dy)/float64(len(dy)), dy)
		}
		return p, diffeq.Settings{Operators: []measure.Operator{measure.Conserved(floats.Sum)}}
	})},
	{"Data and noise", true, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		levels := slices.Repeat([]float64{0.1}, len(p.Y0))
		data := measure.Data{Times: []float64{p.T1 / 2}, Values: [][]float64{levels}, StdDev: levels}
		return p, diffeq.Settings{Operators: []measure.Operator{data, measure.ODE{Noise: levels}}}
	})},
	{"Mass", true, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		p.Mass = mat.NewDiagDense(len(p.Y0), slices.Repeat([]float64{1.5}, len(p.Y0)))
		return p, diffeq.Settings{}
	})},
	{"second order", false, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		return diffeq.SecondOrderIVP{Y0: p.Y0, DY0: p.Y0, T1: p.T1, F: func(ddy []float64, t float64, y, dy []float64) {
			p.F(ddy, t, y)
			floats.AddScaled(ddy, -2, dy)
		}}, diffeq.Settings{}
	})},
	{"events", false, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		p.Events = []diffeq.Event{{
			G:      func(t float64, _ []float64) float64 { return math.Cos(3 * t) },
			Action: func(_ float64, y []float64) bool { y[0] /= 2; return false },
		}}
		return p, diffeq.Settings{}
	})},
	{"delay", false, solving(func(p diffeq.IVP) (diffeq.Problem, diffeq.Settings) {
		return diffeq.DDE{
			Y0: p.Y0, T1: p.T1, Lags: []float64{1.3}, History: func(y []float64, _ float64) { copy(y, p.Y0) },
			F: func(dy []float64, t float64, y []float64, lagged [][]float64) {
				p.F(dy, t, y)
				floats.AddScaled(dy, -0.5, lagged[0])
			},
		}, diffeq.Settings{}
	})},
}

// timeFeatures times each on several sizes, and at one of them on a longer span.
func timeFeatures() {
	const usualSize, span = 5, 10
	sizes := []int{1, 3, usualSize, 13, 40, 200}
	header("feature", "d = 1", "3", "5", "13", "40", "200", "allocations", "memory", "ten times the span: time", "memory")
	for _, f := range features {
		if !match.MatchString(f.name) {
			continue
		}
		cells := []string{f.name}
		for _, d := range sizes {
			if f.dense && d > 13 {
				cells = append(cells, "")
			} else {
				cells = append(cells, duration(fastest(usualBudget/2, f.call(d, span))))
			}
		}
		short, long := costOf(f.call(usualSize, span)), costOf(f.call(usualSize, 10*span))
		row(append(cells, fmt.Sprint(short.allocations), size(short.bytes), times(long.seconds/short.seconds), times(long.bytes/short.bytes))...)
	}
}

// timeSteps times default solves on ever finer fixed grids.
func timeSteps() {
	header("steps", "every step kept", "allocations", "memory", "filter.EKF and SaveAt", "allocations", "memory")
	for steps := 10; steps <= 1e6; steps *= 10 {
		p, cells := ring(3, 1, 0), []string{fmt.Sprint(steps)}
		for _, s := range []diffeq.Settings{{MaxMemory: 16 << 30}, {Inference: filter.EKF{}, SaveAt: []float64{p.T1}}} {
			s.Step = p.T1 / float64(steps)
			c := costOf(func() { solveAndRead(p, &s) })
			cells = append(cells, duration(c.seconds), fmt.Sprint(c.allocations), size(c.bytes))
		}
		row(cells...)
	}
}

// A cost counts every byte that is allocated, which bounds the peak.
type cost struct {
	seconds, bytes float64
	allocations    uint64
}

func costOf(work func()) cost {
	var before, after runtime.MemStats
	seconds := fastest(usualBudget, work)
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return cost{seconds, float64(after.TotalAlloc - before.TotalAlloc), after.Mallocs - before.Mallocs}
}

func size(bytes float64) string {
	if bytes < 0.9995e6 {
		return fmt.Sprintf("%.3g kB", bytes/1e3)
	}
	return fmt.Sprintf("%.4g MB", math.Round(bytes/1e5)/10)
}
