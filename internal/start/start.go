// Package start finds the derivatives of a solution at its first point from
// values of f alone.
//
// Picard's iteration on Chebyshev nodes solves the equation to rounding in a
// short window, and the interpolant is then differentiated. The window shrinks
// until the iteration converges and the last coefficients are negligible.
package start

import (
	"cmp"
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// Problem describes the start of a solve.
type Problem struct {
	Equation  *measure.Equation
	Tolerance filter.Tolerance
	Y0        []float64
	T0, T1    float64     // f is called only between these
	Given     [][]float64 // y', y'', ..., as far as the user knows them
}

// Derivatives fills s with the exact state at T0. It returns the longest first
// step for which the derivatives are accurate enough.
func Derivatives(ctx context.Context, s *filter.State, p Problem) (reach float64, err error) {
	x := s.Mean()
	order := x.Rows - 1
	s.T, s.H, s.Unit = p.T0, cmp.Or(p.T1-p.T0, 1), 1
	copy(x.Row(0), p.Y0)
	slope := make([]float64, x.Cols)
	if err := p.Equation.Eval(slope, p.T0, p.Y0); err != nil {
		return 0, err
	}

	// A window in which no component moves by more than the largest one's size.
	if size, speed := floats.Norm(p.Y0, math.Inf(1)), floats.Norm(slope, math.Inf(1)); speed > 0 {
		if size == 0 {
			size = 1
		}
		s.H = math.Copysign(min(math.Abs(s.H), max(size/speed, shortestWindow*math.Abs(s.H))), s.H)
	}

	reach = math.Inf(1)
	if order > max(1, len(p.Given)) && p.T0 != p.T1 {
		w := newWindow(&p, slope, order)
		if reach, err = w.fit(ctx, &x, s.H); err != nil {
			return 0, err
		}
		s.H = w.length
	}

	floats.ScaleTo(x.Row(1), s.H, slope)
	scale := 1.0
	for k, derivative := range p.Given[:min(order, len(p.Given))] {
		scale *= s.H / float64(k+1)
		floats.ScaleTo(x.Row(k+1), scale, derivative)
	}
	return reach, nil
}

const (
	shortestWindow = 1e-6  // of the span, to begin with
	resolved       = 1e-14 // relative error at which a window is solved to rounding
	harmless       = 1e-8  // relative error that the derivatives may cause in the first step
	longestReach   = 30    // in windows
	maxWindows     = 100
	maxIterations  = 40
)

// A window holds the solution on the nodes of [T0, T0+length].
type window struct {
	*Problem
	rule          *rule
	length        float64
	slope, size   []float64
	y, increments linalg.Matrix // at the nodes; the increments are length·(f - slope)
	value         []float64
}

func newWindow(p *Problem, slope []float64, order int) *window {
	r, d := rules[order](), len(slope)
	return &window{
		Problem: p, rule: r, slope: slope, size: make([]float64, d), value: make([]float64, d),
		y: linalg.New(len(r.nodes), d), increments: linalg.New(len(r.nodes), d),
	}
}

// fit shrinks the window from the given length until it serves, and writes the
// Nordsieck vector from its second derivative on. Where none serves, those
// stay zero and the step control must find its own way.
func (w *window) fit(ctx context.Context, x *linalg.Matrix, length float64) (reach float64, err error) {
	previous := math.Inf(1)
	w.length = length
	for range maxWindows {
		shrink, err := w.iterate(ctx)
		if err != nil {
			return 0, err
		}
		if shrink == 1 {
			tail := w.tail()
			// The tail of a noisy or kinked f falls only in step with the
			// window, so a shorter one would gain nothing.
			stalled := tail > previous/30 && tail < w.Tolerance.Rel/100
			if tail <= resolved || stalled {
				return w.differentiate(x, tail), nil
			}
			previous, shrink = tail, min(0.5, 0.8*math.Pow(resolved/tail, 1/float64(len(w.rule.nodes)-1)))
		}
		if math.Abs(w.length*shrink) < 1e3*filter.SmallestStep(w.T0) {
			break
		}
		w.length *= shrink
	}
	return math.Abs(w.length), nil
}

// iterate runs Picard's iteration. It returns 1 if that converged, and
// otherwise the factor by which to shrink the window.
func (w *window) iterate(ctx context.Context) (shrink float64, err error) {
	w.increments.Zero()
	for i, y := range w.Y0 {
		w.size[i] = w.Tolerance.Size(i, math.Abs(y)+math.Abs(w.length*w.slope[i]))
	}
	previous := math.Inf(1)
	for iteration := range maxIterations {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		change, err := w.sweep()
		switch {
		case errors.Is(err, fault.ErrNotFinite):
			return 0.1, nil
		case err != nil:
			return 0, err
		case change <= resolved:
			return 1, nil
		case change < previous/2:
		case change < min(w.Tolerance.Rel/1e4, 1e-10): // down at f's own noise
			return 1, nil
		case iteration > 1:
			return max(1e-3, 0.1*previous/change), nil
		}
		previous = change
	}
	return 0.25, nil
}

// sweep integrates the slopes and evaluates f on the result. It returns the
// largest relative change.
func (w *window) sweep() (change float64, err error) {
	linalg.Mul(&w.y, &w.rule.integrals, &w.increments)
	for j := 1; j < w.y.Rows; j++ {
		y, increments, elapsed := w.y.Row(j), w.increments.Row(j), w.rule.nodes[j]*w.length
		for i := range y {
			y[i] = w.Y0[i] + (elapsed*w.slope[i] + y[i])
		}
		if err := w.Equation.Eval(w.value, within(w.T0+elapsed, w.T0, w.T1), y); err != nil {
			return 0, err
		}
		for i, f := range w.value {
			increment := w.length * (f - w.slope[i])
			change = linalg.Larger(change, math.Abs(increment-increments[i])/(w.size[i]+math.Abs(increment)))
			increments[i] = increment
		}
	}
	return change, nil
}

func within(t, a, b float64) float64 { return max(min(a, b), min(max(a, b), t)) }

// tail replaces y by the Chebyshev coefficients of the increments, less those
// that are mere rounding, and returns the relative size of the last.
func (w *window) tail() (tail float64) {
	linalg.Mul(&w.y, &w.rule.coefficients, &w.increments)
	last := w.y.Rows - 1
	for i, slope := range w.slope {
		magnitude := math.Abs(w.length*slope) + math.Abs(w.y.At(0, i))
		// The one before the last counts too, lest symmetry hide the tail.
		size := math.Abs(w.y.At(last, i)) + math.Abs(w.y.At(last-1, i))/1e3 + linalg.Epsilon*magnitude
		tail = linalg.Larger(tail, size/(w.size[i]+magnitude))
		for k := last; k > 0 && math.Abs(w.y.At(k, i)) < 4*linalg.Epsilon*magnitude; k-- {
			w.y.Set(k, i, 0)
		}
	}
	return tail
}

// differentiate writes the Nordsieck vector, and returns the step at which an
// error of the size of the tail would stop being harmless.
func (w *window) differentiate(x *linalg.Matrix, tail float64) (reach float64) {
	higher, taylor := x.Slice(2, 0, x.Rows-2, x.Cols), w.rule.taylor.Slice(2, 0, x.Rows-2, w.y.Rows)
	linalg.Mul(&higher, &taylor, &w.y)
	windows := float64(longestReach)
	for k := 2; k < x.Rows; k++ {
		amplified := tail * math.Abs(w.rule.taylor.At(k, w.y.Rows-1))
		windows = min(windows, math.Pow(harmless/amplified, 1/float64(k)))
	}
	return windows * math.Abs(w.length)
}
