package diffeq_test

import (
	"math"
	"testing"

	"github.com/probode/probode/diffeq"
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
