package defect

import (
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Estimator carries the error along a solve, one step after another.
type Estimator struct {
	// Past, if set, is given each step, for a delay equation to look back on.
	Past *Past

	// Sparing says that the next step will be read only at the times Asked, which are
	// in order. A step may have thousands of parts, each several times the state.
	Sparing bool
	Asked   []float64

	// Longest, if positive, is the longest time to cover in one part. It bounds the
	// gaps in which a pulse can hide, however long the steps grow.
	Longest float64

	// Surprises are times inside the steps whose error was suddenly far above the
	// tolerance. f does something there that the step's ends did not show.
	Surprises []float64

	layout      *filter.Layout
	system      *system
	collocation collocation
	interpolant *smoother.Interpolant
	noisy       bool
	shortest    float64 // part of a step

	// The step in hand.
	current    record
	whole      float64 // the fraction of it that a part is before any halving
	interval   interval
	table      []float64     // the first entries of the Nordsieck vector at the stages
	edgeSlopes linalg.Matrix // of the error's polynomial, at both ends
	blind      bool
	failure    error

	carried
}

// carried is what one step leaves to the next, besides the interval's first node.
type carried struct {
	reached    float64
	recent     []float64 // the moving mean of |e|
	unknown    []float64 // a bound on the error made where f could not be evaluated
	memory     float64   // the time that the moving mean spans
	usual      float64   // the moving mean of the error's relative size, over all components
	strain     float64   // a fading maximum of the intervals'
	worst      float64
	steps      int
	spareParts int
	forgiven   int // parts of debt, lately
	slopeKnown bool
	saturation saturation
}

// NewEstimator returns an estimator for a solve that starts, exactly, at y0.
func NewEstimator(m *filter.Model, l *filter.Layout, y0 []float64) *Estimator {
	n, d := len(y0), l.Dim()
	vector := func() []float64 { return make([]float64, n) }
	e := &Estimator{
		layout: l, system: newSystem(m.Equation, &m.Tolerance), interpolant: smoother.NewInterpolant(l),
		noisy: m.Noise != nil, shortest: shortestPart, table: make([]float64, stages*(n+d)), edgeSlopes: linalg.New(2, n),
		carried: carried{recent: vector(), unknown: vector(), spareParts: mostParts, saturation: newSaturation(m.Tolerance.Rel, y0)},
	}
	e.collocation, e.current.noisy = newCollocation(m, l, e.system), e.noisy
	e.current.span.Ends, e.current.end = make([]float64, 2*(l.Order+1)*d), slices.Clone(y0)
	e.interval = interval{
		u: linalg.Matrix{Data: e.table, Rows: stages, Cols: n, Stride: n + d}, du: linalg.Matrix{Data: e.table[d:], Rows: stages, Cols: n, Stride: n + d},
		e: linalg.View(make([]float64, (stages+1)*n), stages+1, n), slope0: vector(), velocity: vector(), size: vector(),
	}
	if l.Degree == 2 {
		e.interval.du = linalg.New(stages, n)
	}
	if l.PriorBlock() > mostDense { // each new part would cost several matrix exponentials
		e.shortest = 0.5
	}
	return e
}

// Resume makes e, a new estimator for the same equation, go on where another is.
func (e *Estimator) Resume(other *Estimator) {
	if c, ok := other.collocation.(*frozen); ok {
		c.solver.Discard() // so that both go on alike
	}
	e.carried = other.carried
	e.recent, e.unknown, e.saturation = slices.Clone(e.recent), slices.Clone(e.unknown), other.saturation.clone()
	copy(e.current.end, other.current.end)
	copy(e.interval.e.Row(0), other.interval.e.Row(0))
	copy(e.interval.slope0, other.interval.slope0)
	copy(e.interval.velocity, other.interval.velocity)
}

// Worst returns the largest |e|/(1+|y|) so far.
func (e *Estimator) Worst() float64 { return e.worst }

// Blind stops the estimator from calling f, or lets it again. While it is blind
// each step is charged its whole tolerance.
func (e *Estimator) Blind(blind bool) { e.blind = blind }

// Break says that f may differ from here on.
func (e *Estimator) Break() { e.slopeKnown = false }

// At is Track.At for the state at a time on the last step.
func (e *Estimator) At(signed, stdDev, mean []float64, t float64) {
	e.current.at(signed, stdDev, mean, e.interpolant, 0, t)
}

// StdDev writes that of the state where the last step ended.
func (e *Estimator) StdDev(dst []float64) {
	blend(dst[:len(e.recent)], e.interval.e.Row(0), e.recent, absoluteToRMS)
	for i, limit := range e.saturation.limit {
		dst[i] = min(dst[i], limit)
	}
}

// Corrected writes the mean plus its error at a time up to the end of the step
// in hand. Ahead of what has been estimated, the error is extrapolated.
func (e *Estimator) Corrected(dst []float64, t float64) {
	switch {
	case e.Past.At(dst, t):
	case t <= e.reached:
		e.current.corrected(dst, e.interpolant, t)
	default:
		e.current.mean(dst, e.interpolant, 0, t)
		for i, v := range e.interval.e.Row(0) {
			dst[i] += v + (t-e.reached)*e.interval.slope0[i]
		}
	}
}

// Deviations returns the error, and its recent size with the error's signs, for
// a jump to change in place before it calls Moved.
func (e *Estimator) Deviations() (signed, typical []float64) {
	signed = e.interval.e.Row(0)
	for i, v := range signed {
		e.recent[i] = math.Copysign(e.recent[i], v)
	}
	return signed, e.recent
}

// Moved says that the state has jumped to y.
func (e *Estimator) Moved(y []float64) {
	for i, v := range e.recent {
		e.recent[i] = math.Abs(v)
	}
	copy(e.current.end, y)
}

// Step carries the error from prev to next, along the interpolant of the given
// Nordsieck vectors. The left one may be a revision of the last step's right.
func (e *Estimator) Step(prev, next *filter.State, left, right []float64) error {
	in, r := &e.interval, &e.current
	e.interpolant.Join(&r.span, prev, next, left, right)
	r.pieces, e.reached, e.failure = r.pieces[:0], prev.T, nil
	in.gentle, in.recent = prev.Gentle && next.Gentle, e.recent
	e.tabulateStart(prev.T, r.span.Ends)
	u, du, first := in.u.Row(0), in.du.Row(0), in.e.Row(0)
	if !e.noisy { // otherwise a revision is news about the noise, not an error
		linalg.ScaleAndSubtract(r.end, 1, r.end, u)
		linalg.ScaleAndAdd(first, 1, r.end, first)
	}
	filter.Arguments(r.end, right, e.layout.Dim(), next.H)
	e.system.tolerance.Sizes(in.size, r.end, du)

	if prev.T == next.T {
		e.instant(prev, next)
	} else {
		e.setSlope()
		e.steps++
		e.earnParts()
		e.whole = 1
		for e.Longest > 0 && e.whole > e.shortest && e.whole*math.Abs(next.T-prev.T) > e.Longest {
			e.whole /= 2
		}
		for from := 0.0; from < 1; from += e.whole {
			e.cover(from, from+e.whole)
		}
	}
	r.limit = e.saturation.limit
	if e.Past != nil {
		e.Past.add(r)
	}
	return e.failure
}

// tabulateStart makes the first stage the start of the step, with the Nordsieck
// vector x.
func (e *Estimator) tabulateStart(t float64, x []float64) {
	in := &e.interval
	in.h, in.fraction, in.times[0] = e.current.span.H, 1, t
	copy(e.table[:in.u.Stride], x)
	e.unscale(1)
}

// unscale turns the table's first stages into the state and h times its slope.
func (e *Estimator) unscale(count int) {
	in, d, h := &e.interval, e.layout.Dim(), e.current.span.H
	for j := range count {
		x, du := e.table[j*in.u.Stride:], in.du.Row(j)
		if e.layout.Degree == 2 {
			linalg.ScaleTo(du[:d], in.fraction, x[d:])
			linalg.ScaleTo(du[d:], 2*in.fraction/h, x[2*d:])
			linalg.ScaleTo(x[d:2*d], 1/h, x[d:])
		} else if in.fraction != 1 {
			linalg.ScaleTo(du, in.fraction, du)
		}
	}
}

// setSlope sets e' at the start of a step, which the first stage holds.
func (e *Estimator) setSlope() {
	in := &e.interval
	du, inverse := in.du.Row(0), 1/in.h
	if in.afterBreak = !e.slopeKnown; e.slopeKnown {
		linalg.ScaleAndAdd(in.slope0, 1, in.velocity, in.slope0)
		linalg.ScaleAndAdd(in.slope0, -inverse, du, in.slope0)
		return
	}
	linalg.ScaleTo(in.velocity, inverse, du)
	e.slopeKnown = !e.blind && !e.system.Implicit() && !e.noisy && e.system.errorSlope(in.slope0, in, 0, in.e.Row(0), shrinkage(in)) == nil
	if linalg.ScaleTo(in.slope0, inverse, in.slope0); !e.slopeKnown {
		clear(in.slope0)
	}
}

// instant records a step that takes no time.
func (e *Estimator) instant(prev, next *filter.State) {
	in, first := &e.interval, e.interval.e.Row(0)
	if next.Restarted {
		e.slopeKnown = false
	} else if e.noisy { // data correct the numerical error as they do the rest
		for i := range first {
			before, after := prev.Filtered(0, i, 1), next.Filtered(0, i, 1)
			kept := min(1, linalg.Norm(after.Row(0))/(linalg.Norm(before.Row(0))+1e-300))
			first[i], e.recent[i] = kept*first[i], kept*e.recent[i]
		}
	}
	for j := range stages {
		copy(in.e.Row(j+1), first)
	}
	e.current.addPiece(prev.T, next.T, &in.e, e.recent)
}
