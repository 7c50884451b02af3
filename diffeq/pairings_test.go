package diffeq_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/parallel"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// Every form below describes motion on the unit circle, y = (cos t, -sin t), so
// that one closed form and one conservation law serve for all.
const circleEnd = 1.0

func onCircle(y []float64, t float64) { y[0], y[1] = math.Cos(t), -math.Sin(t) }

func squaredRadius(y []float64) float64 { return y[0]*y[0] + y[1]*y[1] }

// A form is one way to pose that motion.
type form struct {
	name      string
	problem   diffeq.Problem
	equations int
	exact     func(y []float64, t float64)
}

// forms returns them all. With a jump or an event, a reflection in the first axis at
// the time turn sends the motion back the way it came.
func forms(turn float64) []form {
	start := []float64{1, 0}
	pull := func(y, dy float64) float64 { return -y * (y*y + dy*dy) }
	f := func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = y[1], pull(y[0], y[1]) }

	reflect := func(y []float64) { y[1] = -y[1] }
	reflected := func(y []float64, t float64) {
		if t > turn {
			t -= 2 * turn
		}
		onCircle(y, t)
	}
	wall := diffeq.Event{
		G: func(_ float64, y []float64) float64 { return y[0] - math.Cos(turn) }, Direction: -1,
		Action: func(_ float64, y []float64) bool { reflect(y); return false },
	}

	return []form{
		{"first order", diffeq.IVP{F: f, Y0: start, T1: circleEnd}, 2, onCircle},
		{"backward", diffeq.IVP{F: f, Y0: []float64{math.Cos(circleEnd), -math.Sin(circleEnd)}, T0: circleEnd}, 2, onCircle},
		{"second order", diffeq.SecondOrderIVP{
			F:  func(ddy []float64, _ float64, y, dy []float64) { ddy[0] = pull(y[0], dy[0]) },
			Y0: start[:1], DY0: start[1:], T1: circleEnd,
		}, 1, onCircle},
		{"mass", diffeq.IVP{
			F:    func(dy []float64, _ float64, y []float64) { dy[0], dy[1] = 2*y[1]+pull(y[0], y[1]), 3*pull(y[0], y[1]) },
			Mass: mat.NewDense(2, 2, []float64{2, 1, 0, 3}), Y0: start, T1: circleEnd,
		}, 2, onCircle},
		{"algebraic", diffeq.IVP{
			F:    func(dy []float64, t float64, y []float64) { dy[0], dy[1] = y[1], y[0]*math.Sin(t)+y[1]*math.Cos(t) },
			Mass: mat.NewDiagDense(2, []float64{1, 0}), Y0: start, T1: circleEnd,
		}, 2, onCircle},
		{"implicit", diffeq.ImplicitIVP{
			F: func(res []float64, _ float64, y, dy []float64) {
				res[0], res[1] = math.Sinh(dy[0])-math.Sinh(y[1]), dy[1]-pull(y[0], dy[0])
			},
			Y0: start, T1: circleEnd,
		}, 2, onCircle},
		{"delay", diffeq.DDE{
			F: func(dy []float64, _ float64, y []float64, lagged [][]float64) {
				dy[0], dy[1] = y[1], -lagged[0][0]*math.Cos(0.3)-lagged[0][1]*math.Sin(0.3)
			},
			Lags: []float64{0.3}, History: onCircle, Y0: start, T1: circleEnd,
		}, 2, onCircle},
		{"jump", diffeq.IVP{F: f, Y0: start, T1: circleEnd, Jumps: []diffeq.Jump{{T: turn, Action: reflect}}}, 2, reflected},
		{"event", diffeq.IVP{F: f, Y0: start, T1: circleEnd, Events: []diffeq.Event{wall}}, 2, reflected},
		{"boundary", diffeq.BVP{
			F: f, Dim: 2, T1: circleEnd, Guess: func(y []float64, t float64) { y[0], y[1] = 1-t/2, -t },
			BC: func(res, y0, y1 []float64) { res[0], res[1] = y0[0]-1, y1[1]+math.Sin(circleEnd) },
		}, 2, onCircle},
	}
}

// A part is a prior, an operator or an inference, with its name.
type part[T any] struct {
	name  string
	value T
}

func (f form) priors() []part[prior.Process] {
	rate := mat.NewDense(2, 2, []float64{0, 1, -1, 0})
	if f.equations == 1 {
		rate = mat.NewDense(1, 1, []float64{-0.5})
	}
	return []part[prior.Process]{
		{"IWP", prior.IWP{}}, {"IOUP", prior.IOUP{Rate: rate}}, {"Rosenbrock", prior.IOUP{}}, {"Matern", prior.Matern{}},
	}
}

// modelNoise is the level of the noise in the equation, and of that in the data.
const modelNoise = 1e-3

func (f form) operators() []part[[]measure.Operator] {
	data := measure.Data{StdDev: []float64{modelNoise, modelNoise}}
	for _, t := range []float64{0.25, 0.8} {
		y := make([]float64, 2)
		f.exact(y, t)
		data.Times, data.Values = append(data.Times, t), append(data.Values, y)
	}
	noise := measure.ODE{Noise: slices.Repeat([]float64{modelNoise}, f.equations)}
	if f.name == "algebraic" {
		noise.Noise[1] = 0
	}
	return []part[[]measure.Operator]{
		{"none", nil},
		{"Conserved", []measure.Operator{measure.Conserved(squaredRadius)}},
		{"Constraint", []measure.Operator{measure.Constraint(func(_ float64, y []float64) float64 { return squaredRadius(y) - 1 })}},
		{"ChainRule", []measure.Operator{measure.ChainRule{}}},
		{"Data", []measure.Operator{data}},
		{"noise", []measure.Operator{noise, data}},
	}
}

var inferences = []part[filter.Inference]{
	{"EKF", filter.EKF{}}, {"EKS", smoother.EKS{}}, {"IEKS", smoother.IEKS{}}, {"parallel", parallel.IEKS{Workers: 2}},
}

// A pairing is one of each.
type pairing struct {
	form
	prior         part[prior.Process]
	operator      part[[]measure.Operator]
	linearization measure.Linearization
	inference     part[filter.Inference]
}

func (f form) pairings() (all []pairing) {
	for _, p := range f.priors() {
		for _, o := range f.operators() {
			for l := measure.Auto; l <= measure.SharedEK1; l++ {
				for _, i := range inferences {
					all = append(all, pairing{f, p, o, l, i})
				}
			}
		}
	}
	return all
}

func (p pairing) String() string {
	return fmt.Sprint(p.name, "/", p.prior.name, "/", p.operator.name, "/", p.linearization, "/", p.inference.name)
}

func among[T comparable](x T, set ...T) bool { return slices.Contains(set, x) }

// refusals returns words from each reason that there is to refuse the pairing.
// Without one it must be solved.
func (p pairing) refusals() (reasons []string) {
	l, boundary, observed := p.linearization, p.name == "boundary", p.operator.value != nil
	implicit, iterated := among(p.name, "mass", "algebraic", "implicit"), among(p.inference.name, "IEKS", "parallel")
	exponential, whole := among(p.prior.name, "IOUP", "Rosenbrock"), among(l, measure.Auto, measure.EK1)
	for reason, holds := range map[string]bool{
		"Gauss–Newton method":               iterated && !whole,
		"a delay links it":                  iterated && p.name == "delay",
		"needs its grid in advance":         iterated && p.name == "event",
		"EKL takes its Jacobian":            l == measure.EKL && !exponential,
		"SharedEK1 needs":                   l == measure.SharedEK1 && (implicit || p.equations == 1 || exponential || observed),
		"ChainRule needs":                   p.operator.name == "ChainRule" && (implicit || p.equations == 1),
		"IteratedEK0 iterates":              implicit && l == measure.IteratedEK0,
		"does not give y' as a function":    implicit && (l == measure.EKL || p.prior.name == "Rosenbrock"),
		"algebraic equations need":          p.name == "algebraic" && !whole,
		"an Inference that smooths":         boundary && p.inference.name == "EKF",
		"needs the Linearization EK1":       boundary && !whole,
		"takes no Operators":                boundary && observed,
		"Prior with independent components": boundary && exponential,
	} {
		if holds {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// check solves adaptively, or with the given step.
func (p pairing) check(t *testing.T, step float64) {
	const tolerance = 1e-3
	maxStep := 0.2
	if p.operator.name == "noise" { // which the steps must resolve, as the default's 200 do
		maxStep = 0.05
	}
	solution, err := diffeq.Solve(t.Context(), p.problem, &diffeq.Settings{
		Prior: p.prior.value, Operators: p.operator.value, Linearization: p.linearization, Inference: p.inference.value,
		RelTol: 1e-4, AbsTol: 1e-6, Step: step, MaxStep: maxStep,
	})
	if reasons := p.refusals(); reasons != nil {
		if assert.ErrorIs(t, err, diffeq.ErrInvalid, p) {
			assert.True(t, slices.ContainsFunc(reasons, func(r string) bool { return strings.Contains(err.Error(), r) }), "%v: %v", p, err)
		}
		return
	}
	if !assert.NoError(t, err, p) {
		return
	}

	const points = 8
	var squares, largest, widest float64
	want := make([]float64, 2)
	for n := range points {
		got, err := solution.At(circleEnd * (float64(n) + 0.618) / points)
		require.NoError(t, err, p)
		p.exact(want, got.T)
		for i, y := range want {
			ratio := (y - got.Mean[i]) / got.StdDev[i]
			squares += ratio * ratio
			largest, widest = max(largest, math.Abs(y-got.Mean[i])), max(widest, got.StdDev[i])
		}
	}
	z := math.Sqrt(squares / (2 * points))
	sensible := z > 0.1
	switch p.operator.name { // these add the filter's own spread to the estimated error
	case "Data":
		sensible = widest < tolerance
	case "noise": // which alone would spread the solution by about modelNoise
		most := 2 * modelNoise
		if p.name == "event" { // a shift of the crossing's time adds 2·cot(turn), or about 3, times as much
			most += 3 * modelNoise
		}
		sensible = widest > modelNoise/4 && widest < most
	}
	assert.True(t, largest < tolerance && z < 3 && sensible, "%v, step %g: error %.2g, widest bar %.2g, RMS of their ratio %.2g", p, step, largest, widest, z)
}

var everyPairing = flag.Bool("every-pairing", false, "solve every pairing, however long it takes")

// dear reports whether a pairing is left to -every-pairing. A prior but IWP takes
// matrix exponentials, so it meets the operators and the linearisations in turn,
// and Conserved stands for Constraint.
func (p pairing) dear() bool {
	if *everyPairing || p.prior.name == "IWP" || p.refusals() != nil {
		return false
	}
	return testing.Short() || p.operator.name == "Constraint" || p.operator.value != nil && p.linearization != measure.Auto
}

func TestPairings(t *testing.T) {
	for _, f := range forms(0.59) {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			for _, p := range slices.DeleteFunc(f.pairings(), pairing.dear) {
				p.check(t, 0)
			}
		})
	}
}

// Fixed steps cannot shrink away from trouble, and an event on a grid point leaves
// a sliver of a step to one side.
func TestPairingsOnAGrid(t *testing.T) {
	for _, f := range forms(0.55) {
		for _, p := range f.pairings() {
			if *everyPairing || p.prior.name == "IWP" && p.linearization == measure.Auto || among(p.String(),
				"first order/IOUP/ChainRule/Auto/EKS", // the prior predicts exactly
				"event/Matern/ChainRule/Auto/EKS",     // the operator moves the state off the event
				"event/IOUP/Conserved/EK0/EKS",        // rounding puts the event just before a grid point
				"delay/Matern/ChainRule/Auto/EKF",     // the operator differences the past
			) {
				p.check(t, 0.05)
			}
			if p.name == "event" && p.operator.name == "noise" && p.linearization == measure.Auto {
				p.check(t, 0)
			}
		}
	}
}
