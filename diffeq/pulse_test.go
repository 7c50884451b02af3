package diffeq_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/measure"
)

func TestPulseInsideAStepIsFound(t *testing.T) {
	bump := scalar(0, 10, func(t, _ float64) float64 { return math.Exp(-(t - 6.5) * (t - 6.5) / 0.01) })
	requireCovers(t, []float64{0.1 * math.Sqrt(math.Pi)}, solve(t, bump, nil).Final(), 1e-6)
	box := scalar(0, 10, func(t, _ float64) float64 { return max(0, math.Copysign(1, (t-6.2)*(6.5-t))) })
	requireCovers(t, []float64{0.3}, solve(t, box, nil).Final(), 1e-5)
}

func TestPulseOfAHundredthOfTheSpanIsFoundAnywhere(t *testing.T) {
	for n := range shortened(20) {
		start := 0.3 + 0.47*float64(n)
		box := scalar(0, 10, func(t, _ float64) float64 { return max(0, math.Copysign(1, (t-start)*(start+0.1-t))) })
		requireCovers(t, []float64{0.1}, solve(t, box, nil).Final(), 1e-5)
	}
}

// A diode charges a capacitor at each crest of the mains, and a steady load drains
// it. The equation is linear in exp(y/thermal), so a quadrature solves it.
func TestRectifierConductsOnEveryCrest(t *testing.T) {
	const thermal, leak, drain, points = 0.026, 1e-8, 80, 200_000
	mains := func(t float64) float64 { return 10 * math.Sin(100*math.Pi*t) }
	for _, end := range []float64{0.1, 1} {
		p := scalar(0, end, func(t, y float64) float64 { return leak*math.Exp((mains(t)-y)/thermal) - drain })
		for _, tolerance := range []float64{1e-3, 1e-4, 0} {
			solution := solve(t, p, &diffeq.Settings{RelTol: tolerance})
			w, h := 1.0, end/points
			for n := 1; n <= points; n++ {
				w = w*math.Exp(-drain*h/thermal) + h*leak/thermal*math.Exp((mains((float64(n)-0.5)*h)-drain*h/2)/thermal)
				if n%int(math.Round(0.02/h)) == 0 {
					requireCovers(t, []float64{thermal * math.Log(w)}, at(t, solution, min(float64(n)*h, end)), 1e-2)
				}
			}
		}
	}
}

func TestEveryPulseOfATrainIsFound(t *testing.T) {
	const pulses = 40
	train := scalar(0, pulses, func(t, y float64) float64 { return max(0, math.Copysign(1, 0.2-math.Mod(t, 1))) - y/5 })
	want := 0.0
	for range pulses {
		want = (5 + (want-5)*math.Exp(-0.2/5)) * math.Exp(-0.8/5)
	}
	requireCovers(t, []float64{want}, solve(t, train, nil).Final(), 1e-4)
}

// A ball bounces on a stiff spring. Its flight is a polynomial, so the step that
// meets the floor is a long one.
func TestSuddenForceIsNotSteppedThrough(t *testing.T) {
	const gravity = 9.81
	for _, rate := range []float64{30, 316, 1e4} {
		contact := 2 * (math.Pi - math.Atan(math.Sqrt(2/gravity)*rate)) / rate
		ball := diffeq.IVP{Y0: []float64{1, 0}, T1: 10 * (2*math.Sqrt(2/gravity) + contact), F: func(dy []float64, _ float64, y []float64) {
			dy[0], dy[1] = y[1], -gravity-rate*rate*min(y[0], 0)
		}}
		requireCovers(t, ball.Y0, solve(t, ball, nil).Final(), 1e-2)
		if got := solve(t, ball, &diffeq.Settings{RawPosterior: true}).Final(); math.Abs(got.Mean[0]-1) > 1e-3 {
			t.Errorf("with the textbook bars and the rate %g, the ball came back to %g", rate, got.Mean[0])
		}
	}
}

// A neuron's adaptation is exactly zero until the voltage passes a threshold, so
// their tolerances are many orders apart as it sets in.
func TestComponentThatSwitchesOnDoesNotPinAnother(t *testing.T) {
	neuron := diffeq.IVP{Y0: []float64{-65, 0}, T1: 200, F: func(dy []float64, t float64, y []float64) {
		input := max(0, math.Copysign(30, (t-50)*(55-t)))
		dy[0], dy[1] = input-(y[0]+65)/10-y[1], (5*max(y[0]+40, 0)-y[1])/3
	}}
	solution := solve(t, neuron, &diffeq.Settings{RelTol: 1e-3, MaxSteps: 10_000})
	requireCovers(t, []float64{-65 + 300*(1-math.Exp(-0.08))}, at(t, solution, 50.8), 0.1)
	if rest := solution.Final().Mean[0]; math.Abs(rest+65) > 1e-3 {
		t.Errorf("the neuron came to rest at %g", rest)
	}
}

// A Jacobian from one time says nothing of another: the error estimate must neither
// go explicit on the word of a step's ends, nor keep an old factorisation.
func TestStiffnessThatComesAndGoes(t *testing.T) {
	ramp := func(t float64) float64 { return 1e5 * max(0, math.Sin(3*t)) }
	swell := func(period float64) func(float64) float64 {
		return func(t float64) float64 { return 1e5 * math.Pow(math.Sin(math.Pi*t/period), 2) }
	}
	exact := func(y []float64, t float64) {
		for i := range y {
			y[i] = 2 + math.Cos(t+float64(i))
		}
	}
	for name, c := range map[string]struct {
		d        int
		rate     func(t float64) float64
		settings diffeq.Settings
	}{
		"switch":         {1, func(t float64) float64 { return 1e5 * math.Ceil(max(0, math.Sin(3*t))) }, diffeq.Settings{}},
		"ramp":           {1, ramp, diffeq.Settings{RelTol: 1e-9, AbsTol: 1e-12}},
		"at one end":     {1, swell(1), diffeq.Settings{Step: 0.1, Linearization: measure.EK1}},
		"at neither":     {1, swell(0.1), diffeq.Settings{Step: 0.1, Linearization: measure.EK1}},
		"ramp, diagonal": {40, ramp, diffeq.Settings{RelTol: 1e-3, AbsTol: 1e-6, Linearization: measure.DiagonalEK1}},
	} {
		want := make([]float64, c.d)
		exact(want, 0)
		solution := solve(t, diffeq.IVP{Y0: slices.Clone(want), T1: 10, F: func(dy []float64, t float64, y []float64) {
			exact(dy, t)
			for i, v := range y {
				dy[i] = -c.rate(t)*(v-dy[i]) - math.Sin(t+float64(i))
			}
		}}, &c.settings)
		var largest, widest float64
		for p := range solution.Points() {
			exact(want, p.T)
			largest, widest = max(largest, floats.Distance(want, p.Mean, math.Inf(1))), max(widest, slices.Max(p.StdDev))
		}
		require.True(t, widest > largest/3 && widest < 3*largest, "%s: the largest error is %g, and the widest bar %g", name, largest, widest)
	}
}
