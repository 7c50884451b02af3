package driver

import (
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// stableUpTo is, for each order, the |hλ| up to which IteratedEK0's steady state
// is stable on y' = λy, for λ negative or imaginary, whichever is less.
var stableUpTo = [prior.MaxOrder + 1]float64{1: 1.3, 1.08, 0.75, 0.49, 0.31, 0.19, 0.11, 0.06, 0.03, 0.015, 0.007}

// stiffness watches a solve for steps that stability keeps short.
type stiffness struct {
	*Config
	pressure float64 // the recent share of such steps
	limited  int
	length   float64
}

const (
	// A stiff solver must promise steps this many times longer, or as many times
	// as it costs more, whichever is less.
	ampleGain = 20

	// It will take about this many steps at least.
	fewestStiffSteps = 50
)

// binds takes the newest state and the |hλ| met on the step to it, and reports
// whether a stiff solver would be the quicker.
func (w *stiffness) binds(s *filter.State, hLambda float64) bool {
	bound := stableUpTo[s.Layout().Order+1-s.Layout().Degree]
	if w.Linearization == measure.SharedEK1 {
		// It has no measure of its own trouble, which is stiff oscillation.
		if w.pressure *= 0.98; w.gain(s) > w.StiffCost {
			w.pressure += 0.02
		}
		return w.pressure > 0.9 && math.Abs((w.T1-s.T)/s.H) > fewestStiffSteps*w.StiffCost && w.steady(s)
	}
	if w.Grid.Steps > 0 { // a fixed step cannot retreat, and errors grow at once
		w.pressure += (hLambda - w.pressure) / 2
		return w.pressure > bound
	}
	w.pressure *= 0.9
	if hLambda < bound/2 {
		return false
	}
	w.pressure += 0.1
	w.limited++
	stepsLeft := math.Abs((w.T1 - s.T) / s.H)
	if w.pressure < 0.7 || stepsLeft < fewestStiffSteps*w.StiffCost {
		return false
	}
	return w.gain(s) > min(w.StiffCost, ampleGain) || w.limited > w.MaxSteps/10 && w.gain(s) > 2
}

// steady reports whether the steps have stopped growing, over a hundred looks.
func (w *stiffness) steady(s *filter.State) bool {
	if w.limited++; math.Abs(s.H) > 2*w.length {
		w.limited, w.length = 0, math.Abs(s.H)
	}
	return w.limited > 100
}

// gain returns how many times longer the step could be if only the solution's
// curvature limited it. Curvature at the level of the tolerance is the ripple
// of the instability, and does not count.
func (w *stiffness) gain(s *filter.State) float64 {
	l, rel := s.Layout(), w.Tolerance.Rel
	x, d := linalg.View(s.Mean(), l.Order+1, l.Dim()), l.Dim()
	var curvature float64
	for k, scale := 0, 1.0; k < l.Degree; k, scale = k+1, scale/math.Abs(s.H) { // of y, and of y' too
		first, second := float64(k+1), float64(2*k+1) // the Nordsieck vector of y' has these multiples of y's
		for i, v := range x.Row(min(k+2, l.Order)) {
			size := w.Tolerance.Size(k*d+i, scale*(math.Abs(x.At(k, i))+first*math.Abs(x.At(k+1, i))))
			curvature = linalg.Larger(curvature, second*scale*math.Abs(v)/size-10*rel)
		}
	}
	return math.Pow(rel, 1/float64(l.Order+2-l.Degree)) / math.Sqrt(curvature) / 2
}
