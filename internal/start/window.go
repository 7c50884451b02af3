package start

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

const (
	resolved      = 1e-14 // relative error at which a window is solved to rounding
	harmless      = 1e-8  // relative error that the derivatives may cause in the first step
	wildest       = 1000  // times the size of the state, for the last entry of a Nordsieck vector
	maxWindows    = 100
	maxIterations = 40
)

// CautiousReach is how many windows long a step may be that resolves the start.
const CautiousReach = 30

// A window holds the solution on the nodes of [t0, t0+length].
type window struct {
	equation  *measure.Equation
	tolerance *filter.Tolerance
	rule      *rule
	rate      mat.Matrix    // a linear part, whose share of the derivatives is exact
	explicit  *explicitForm // for an implicit equation

	t0, end, length float64
	y0, slope       []float64
	size, value     []float64
	y, increments   linalg.Matrix // at the nodes; the increments are length·(f - slope)
	shifts          linalg.Matrix // of the algebraic components
}

// fit shrinks the window until it serves, and writes the Nordsieck vector.
// Where none serves, the derivatives past the first stay zero and the step
// control must find its own way.
func (w *window) fit(ctx context.Context, x *linalg.Matrix, cautious bool) (reach float64, err error) {
	if n, d := len(w.rule.nodes), x.Cols; w.y.Data == nil {
		w.y, w.increments, w.size, w.value = linalg.New(n, d), linalg.New(n, d), make([]float64, d), make([]float64, d)
		if w.explicit != nil {
			w.shifts = linalg.New(n, d)
		}
	}
	previous := math.Inf(1)
	for range maxWindows {
		shrink, err := w.iterate(ctx)
		if err != nil {
			return 0, err
		}
		if shrink == 1 {
			tail := w.tail()
			// The tail of a noisy or kinked f falls only in step with the
			// window, so a shorter one would gain nothing.
			if tail <= resolved || tail > previous/30 && tail < w.tolerance.Rel/100 {
				w.differentiate(x)
				return w.reach(x, tail, cautious), nil
			}
			previous, shrink = tail, min(0.5, 0.8*math.Pow(resolved/tail, 1/float64(len(w.rule.nodes)-1)))
		}
		if math.Abs(w.length*shrink) < 1e3*filter.SmallestStep(w.t0) {
			break
		}
		w.length *= shrink
	}
	linalg.ScaleTo(x.Row(1), w.length, w.slope)
	return math.Abs(w.length), nil
}

// iterate runs Picard's iteration. It returns 1 if that converged, and
// otherwise the factor by which to shrink the window.
func (w *window) iterate(ctx context.Context) (shrink float64, err error) {
	clear(w.increments.Data)
	for i, y := range w.y0 {
		w.size[i] = w.tolerance.Size(i, math.Abs(y)+math.Abs(w.length*w.slope[i]))
	}
	previous := math.Inf(1)
	for iteration := range maxIterations {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		change, err := w.sweep()
		// The rate of contraction tells early of a window that will prove too long.
		ratio, bearable := change/previous, 0.004*math.Pow(2, float64(len(w.rule.nodes)-spareNodes))/float64(iteration+1)
		switch {
		case errors.Is(err, fault.ErrNotFinite):
			return 0.1, nil
		case err != nil:
			return 0, err
		case change <= resolved:
			return 1, nil
		case ratio >= 0.5 && change < min(w.tolerance.Rel/1e4, 1e-10): // down at f's own noise
			return 1, nil
		case iteration == 2 && ratio > min(0.5, 8*bearable) && change > 1e-8, iteration > 2 && ratio >= 0.5:
			return max(1e-3, min(0.1, bearable)/ratio), nil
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
		y, value, elapsed := w.y.Row(j), w.value, w.rule.nodes[j]*w.length
		addTangent(y, w.y0, w.slope, elapsed)
		if err := w.equation.Eval(value, max(min(w.t0, w.end), min(max(w.t0, w.end), w.t0+elapsed)), y); err != nil {
			return 0, err
		}
		if w.explicit != nil {
			copy(w.shifts.Row(j), w.explicit.shift)
		}
		change = linalg.Larger(renew(w.increments.Row(j), value, w.slope, w.size, w.length), change)
	}
	return change, nil
}

// tail replaces y by the Chebyshev coefficients of the increments, less the
// linear part and less what is mere rounding. It returns the relative size of
// the last.
func (w *window) tail() (tail float64) {
	for j := 1; j < w.y.Rows && w.rate != nil; j++ {
		linalg.ScaleAndSubtract(w.value, 1, w.y.Row(j), w.y0)
		w.addLinear(w.increments.Row(j), -w.length, w.value)
	}
	linalg.Mul(&w.y, &w.rule.coefficients, &w.increments)
	last := w.y.Rows - 1
	for i, slope := range w.slope {
		magnitude := math.Abs(w.length*slope) + math.Abs(w.y.At(0, i))
		w.eachRate(i, func(j int, rate float64) { magnitude += 4 * math.Abs(w.length*rate*w.y0[j]) })
		// The one before the last counts too, lest symmetry hide the tail.
		size := math.Abs(w.y.At(last, i)) + math.Abs(w.y.At(last-1, i))/1e3 + linalg.Epsilon*magnitude
		tail = linalg.Larger(tail, size/(w.size[i]+magnitude))
		for k := last; k > 0 && math.Abs(w.y.At(k, i)) < 4*linalg.Epsilon*magnitude; k-- {
			w.y.Set(k, i, 0)
		}
	}
	return tail
}

// eachRate visits row i of the linear part, if there is one.
func (w *window) eachRate(i int, visit func(j int, rate float64)) {
	first, end := 0, len(w.y0)
	if band, ok := w.rate.(mat.Banded); ok {
		below, above := band.Bandwidth()
		first, end = max(0, i-below), min(end, i+above+1)
	}
	for j := first; j < end && w.rate != nil; j++ {
		visit(j, w.rate.At(i, j))
	}
}

// addLinear adds c·rate·v to dst.
func (w *window) addLinear(dst []float64, c float64, v []float64) {
	for i := range dst {
		w.eachRate(i, func(j int, rate float64) { dst[i] += c * rate * v[j] })
	}
}

// differentiate writes the Nordsieck vector from its first derivative on.
func (w *window) differentiate(x *linalg.Matrix) {
	derivatives, taylor := x.Slice(1, 0, x.Rows-1, x.Cols), w.rule.taylor.Slice(1, 0, x.Rows-1, w.y.Rows)
	linalg.Mul(&derivatives, &taylor, &w.y)
	linalg.ScaleTo(x.Row(1), w.length, w.slope)
	for k := 2; k < x.Rows && w.rate != nil; k++ {
		w.addLinear(x.Row(k), w.length/float64(k), x.Row(k-1))
	}
	if w.explicit == nil {
		return
	}
	// The shifts are values, not slopes, so they need no integration.
	linalg.Mul(&w.y, &w.rule.coefficients, &w.shifts)
	for k := 1; k < x.Rows; k++ {
		row, weights := x.Slice(k, 0, 1, x.Cols), linalg.New(1, w.y.Rows)
		linalg.ScaleTo(weights.Row(0), float64(k+1), w.rule.taylor.Row(k+1))
		linalg.MulAdd(&row, &weights, &w.y)
	}
}

// reach returns the step at which an error of the size of the tail stops being
// harmless, or the Nordsieck vector of a fast transient grows wild.
func (w *window) reach(x *linalg.Matrix, tail float64, cautious bool) float64 {
	if w.rate != nil {
		return math.Inf(1) // the prior follows the transient
	}
	order := x.Rows - 1
	windows := math.Pow(wildest*linalg.LargestMagnitude(w.size)/linalg.LargestMagnitude(x.Row(order)), 1/float64(order))
	if cautious || order > 2 { // the higher orders ring long after a transient
		windows = min(windows, CautiousReach)
	}
	for k := 2; k <= order; k++ {
		amplified := tail * math.Abs(w.rule.taylor.At(k, w.y.Rows-1))
		windows = min(windows, math.Pow(max(harmless, math.Pow(0.01, float64(order)))/amplified, 1/float64(k)))
	}
	return windows * math.Abs(w.length)
}
