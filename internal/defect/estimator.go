package defect

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// Estimator carries the error along a solve, one step after another.
type Estimator struct {
	model       filter.Model
	collocation collocation
	bridge      *smoother.Bridge
	weights     map[part]*linalg.Matrix
	weightsFor  float64 // the step, for priors whose interpolant depends on it
	track       *Track
	saturation  saturation

	// The step in hand.
	t0, t1     float64
	ends       linalg.Matrix
	keep       bool
	blind      bool
	failure    error
	interval   interval
	values     linalg.Matrix // holds interval.u and interval.du
	edgeSlopes linalg.Matrix // of the error's polynomial, at both ends

	// What is carried from one step to the next.
	u          []float64 // the mean where the last step ended
	recent     []float64 // the moving mean of |e|
	unknown    []float64 // a bound on the error made where f could not be evaluated
	memory     float64   // the time that the moving mean spans
	usual      float64   // the moving mean of the error's relative size, over all components
	steps      int
	spareParts int
	worst      float64
}

// A part of a step lies between two fractions of it.
type part struct{ from, to float64 }

// NewEstimator returns an estimator for a solve that starts, exactly, at s.
func NewEstimator(m filter.Model, s *filter.State) *Estimator {
	d, mean := m.Equation.Dim(), s.Mean()
	vector := func() []float64 { return make([]float64, d) }
	e := &Estimator{
		model: m, bridge: smoother.NewBridge(m.Prior), weights: map[part]*linalg.Matrix{},
		track: newTrack(m.Prior, d, s.T), saturation: newSaturation(m.Equation, m.Tolerance.Rel, mean.Row(0)),
		ends: linalg.New(2*mean.Rows, d), values: linalg.New(2*stages, d), edgeSlopes: linalg.New(2, d),
		u: vector(), recent: vector(), unknown: vector(), spareParts: mostParts,
	}
	e.interval = interval{
		u: e.values.Slice(0, 0, stages, d), du: e.values.Slice(stages, 0, stages, d),
		e: linalg.New(stages+1, d), slope0: vector(), velocity: vector(), size: vector(),
	}
	e.collocation = newExplicit(m.Equation)
	if m.Linearization == measure.EK1 {
		e.collocation = newImplicit(m.Equation, &e.model.Tolerance)
	}
	copy(e.u, mean.Row(0))
	floats.ScaleTo(e.interval.velocity, 1/s.H, mean.Row(1))
	return e
}

// Track returns the estimate on the steps that were kept.
func (e *Estimator) Track() *Track { return e.track }

// Worst returns the largest |e|/(1+|y|) so far, on all steps.
func (e *Estimator) Worst() float64 { return e.worst }

// Blind stops the estimator from calling f. Every later step is charged its
// whole tolerance instead.
func (e *Estimator) Blind() { e.blind = true }

// Step carries the error from prev to next, along the interpolant of the given
// Nordsieck vectors. The left one may be a revision of the last step's right.
func (e *Estimator) Step(prev, next *filter.State, left, right *linalg.Matrix, keep bool) error {
	in, first := &e.interval, e.interval.e.Row(0)
	y0, dy0, y1, dy1 := left.Row(0), left.Row(1), right.Row(0), right.Row(1)
	for i := range first {
		first[i] += e.u[i] - y0[i]
		in.slope0[i] += in.velocity[i] - dy0[i]/prev.H
		in.size[i] = e.model.Tolerance.Size(i, math.Abs(y1[i])+math.Abs(dy1[i]))
	}
	copy(e.u, y1)

	e.t0, e.t1, e.keep = prev.T, next.T, keep
	e.bridge.Ends(&e.ends, left, right, prev.H, next.H, 1)
	if _, selfSimilar := e.model.Prior.(prior.IWP); !selfSimilar && next.H != e.weightsFor {
		clear(e.weights)
		e.weightsFor = next.H
	}
	if keep {
		e.track.addStep(e.t0, e.t1, &e.ends)
	}
	e.steps++
	e.spareParts = min(max(e.spareParts, -mostParts/2)+partsPerStep, mostParts)
	e.failure = nil
	e.cover(part{0, 1})
	return e.failure
}

// Halving may spend partsPerStep on average, so that a noisy f cannot make the
// estimate slow, and may save up mostParts for a kink.
const (
	partsPerStep = 4
	mostParts    = 128
	shortestPart = 1.0 / (1 << 12)
)

// cover carries the error over a part of the step, halving it if need be.
func (e *Estimator) cover(p part) {
	in, h, fraction := &e.interval, e.t1-e.t0, p.to-p.from
	in.h, in.fraction = fraction*h, fraction
	for j, node := range nodes[1:] {
		in.times[j] = e.time(p.from + node*fraction)
	}
	linalg.Mul(&e.values, e.weightsOf(p), &e.ends)

	solved := false
	if !e.blind && !e.saturation.total() {
		err := e.collocation.solve(in)
		if err != nil && !errors.Is(err, fault.ErrNotFinite) {
			e.failure, e.blind = err, true
		}
		solved = err == nil && linalg.FirstNonFinite(in.e.Data) < 0
	}
	if !solved {
		e.guess(fraction)
	} else if e.rough(fraction) {
		e.spareParts -= 2
		middle := (p.from + p.to) / 2
		e.cover(part{p.from, middle})
		e.cover(part{middle, p.to})
		return
	}
	e.finish(p)
}

func (e *Estimator) time(fraction float64) float64 {
	if fraction == 1 {
		return e.t1
	}
	return e.t0 + fraction*(e.t1-e.t0)
}

// weightsOf returns the map from the ends of the step to the mean and its
// slope at the stages of a part.
func (e *Estimator) weightsOf(p part) *linalg.Matrix {
	if w := e.weights[p]; w != nil {
		return w
	}
	w, fraction := linalg.New(2*stages, e.ends.Rows), p.to-p.from
	for j, node := range nodes[1:] {
		e.bridge.Set(e.t1-e.t0, p.from+node*fraction, 1-p.to+(1-node)*fraction)
		copy(w.Row(j), e.bridge.Weights.Row(0))
		for k, v := range e.bridge.Weights.Row(1) {
			w.Set(stages+j, k, fraction*v)
		}
	}
	e.weights[p] = &w
	return &w
}

// guess stands in for the collocation where f cannot be evaluated.
func (e *Estimator) guess(fraction float64) {
	in := &e.interval
	for j := range stages {
		copy(in.e.Row(j+1), in.e.Row(0))
	}
	for i, size := range in.size {
		e.unknown[i] += fraction * e.model.Tolerance.Rel * size
	}
	clear(e.edgeSlopes.Data)
}

// rough reports whether to halve the interval, because the error's polynomial
// does not leave its start with the slope that the error arrived with.
// The collocation did not use that
// slope, so the mismatch measures what the polynomial cannot represent. What
// is allowed shrinks with the interval, so that a kink, once found, is pinned down.
func (e *Estimator) rough(fraction float64) bool {
	in, edges := &e.interval, radau.derivative
	edges.Rows, edges.Stride = 2, stages*edges.Stride
	linalg.Mul(&e.edgeSlopes, &edges, &in.e)
	middle, last := in.e.Row(2), in.e.Row(stages)
	var mismatch, size, rounding float64
	for i, slope := range e.edgeSlopes.Row(0) {
		inverse := 1 / in.size[i]
		mismatch += math.Abs(slope-in.h*in.slope0[i]) * inverse
		size += (e.recent[i] + math.Abs(middle[i]) + math.Abs(last[i])) * inverse
		rounding += 10 * linalg.Epsilon
	}
	// A sudden growth of the error is not taken on trust, and is worth parts
	// that have not been saved up.
	affordable := e.spareParts > 0 || mismatch > e.usual && e.spareParts > -mostParts
	if mismatch > min(size, 4*e.usual+size/50)*fraction/2+rounding && affordable &&
		fraction > shortestPart && math.Abs(in.h) > 1e3*filter.SmallestStep(e.t1) {
		return true
	}
	e.usual += forgetting * fraction * (size - e.usual)
	return false
}

// forgetting is the share of the moving mean's memory that a step takes away.
const forgetting = 0.25

// finish records the interval and moves on to its end.
func (e *Estimator) finish(p part) {
	in := &e.interval
	first, last, u, du := in.e.Row(0), in.e.Row(stages), in.u.Row(stages-1), in.du.Row(stages-1)
	limit := e.saturation.update(in, e.recent, e.blind)

	// The mean is over time, so that the many steps of a spike count little.
	e.memory = (1-forgetting*(p.to-p.from))*e.memory + math.Abs(in.h)
	share := math.Abs(in.h) / e.memory
	rounding := linalg.Epsilon * (1 + math.Sqrt(float64(e.steps))/4)
	var record []float64
	if e.keep {
		record = e.track.addPiece(e.time(p.from), e.time(p.to), &in.e, e.recent, limit)
	}
	inverse, slopes, middle := 1/in.h, e.edgeSlopes.Row(1), in.e.Row(2)
	for i, v := range last {
		floor := rounding*(math.Abs(u[i])+math.Abs(du[i])) + 2*e.unknown[i]
		e.recent[i] = linalg.Larger(e.recent[i]+share*(math.Abs(v)-e.recent[i]), floor)
		if size := linalg.Larger(math.Abs(v), math.Abs(middle[i])); size > e.worst*(1+math.Abs(u[i])) {
			e.worst = size / (1 + math.Abs(u[i]))
		}
		first[i], in.slope0[i], in.velocity[i] = v, slopes[i]*inverse, du[i]*inverse
	}
	copy(record, e.recent)
}
