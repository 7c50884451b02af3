package defect

import (
	"errors"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// Halving may spend partsPerStep on average, so that a noisy f cannot make the
// estimate slow, and may save up mostParts for a kink.
const (
	partsPerStep  = 4
	mostParts     = 128
	mostForgiven  = 2048
	mostSurprises = 3000
	shortestPart  = 1.0 / (1 << 12)
)

// earnParts adds a step's parts. It forgives a debt, so that the next kink too can be
// pinned down, but not step after step: that roughness is f's own rounding.
func (e *Estimator) earnParts() {
	e.forgiven = max(e.forgiven-partsPerStep, 0)
	if debt := -mostParts/2 - e.spareParts; debt > 0 && e.forgiven < mostForgiven {
		e.spareParts, e.forgiven = e.spareParts+debt, e.forgiven+debt
	}
	e.spareParts = min(e.spareParts+partsPerStep, mostParts)
}

// cover carries the error between two fractions of the step, halving that part
// if need be.
func (e *Estimator) cover(from, to float64) {
	in, span := &e.interval, &e.current.span
	in.fraction = to - from
	in.h = in.fraction * span.H
	for j, node := range nodes[1:] {
		in.times[j] = span.T0 + (from+node*in.fraction)*span.H
	}
	if to == 1 {
		in.times[stages-1] = span.T1
	}
	e.interpolant.Tabulate(e.table, span, nodes[1:], from, to)
	e.unscale(stages)

	in.strain = 0
	solved := e.solve()
	if in.fraction == e.whole {
		e.watchDefect()
	}

	if !solved {
		e.guess()
	} else if e.rough() {
		e.spareParts -= 2
		e.cover(from, (from+to)/2)
		e.cover((from+to)/2, to)
		return
	}
	e.finish()
}

// watchDefect looks for a pulse in the defect itself. The error may hide one, if
// it is large already or if the pulse is stiff, as a diode's is, and damps it.
func (e *Estimator) watchDefect() {
	strain, harmless := e.interval.strain, e.harmless()
	if strain > 1e6*e.strain && strain > harmless*harmless*float64(len(e.recent)) {
		e.surprise()
		strain = 10 * max(e.strain, 1e-6*harmless*harmless)
	}
	e.strain = linalg.Larger(strain, e.strain/2)
}

// harmless returns the relative size below which nothing is a surprise.
func (e *Estimator) harmless() float64 { return 100 * e.system.tolerance.Rel }

// surprise notes the interval's inner nodes, unless it comes from halving.
func (e *Estimator) surprise() {
	if in := &e.interval; in.fraction == e.whole && len(e.Surprises) < mostSurprises {
		e.Surprises = append(e.Surprises, in.times[:stages-1]...)
	}
}

func (e *Estimator) solve() bool {
	if e.blind || e.failure != nil || e.saturation.total() {
		return false
	}
	err := e.collocation.solve(&e.interval)
	if errors.Is(err, fault.ErrNotFinite) {
		e.interval.strain = math.Inf(1)
	} else if err != nil {
		e.failure = err
	}
	return err == nil && linalg.FirstNonFinite(e.interval.e.Row(stages)) < 0
}

// guess stands in for the collocation where f cannot be evaluated.
func (e *Estimator) guess() {
	in := &e.interval
	for j := range stages {
		copy(in.e.Row(j+1), in.e.Row(0))
	}
	linalg.ScaleAndAdd(e.unknown, in.fraction*e.system.tolerance.Rel, in.size, e.unknown)
	clear(e.edgeSlopes.Data)
}

// rough reports whether to halve the interval, because the error's polynomial
// does not leave its start with the slope that the error arrived with. The
// collocation did not use that slope, so the mismatch measures what the
// polynomial cannot represent. What is allowed shrinks with the interval, so
// that a kink, once found, is pinned down.
func (e *Estimator) rough() bool {
	in := &e.interval
	linalg.Mul(&e.edgeSlopes, &radau.edges, &in.e)
	mismatch, size, magnitude := gauge(in.size, e.edgeSlopes.Data, in.slope0, e.recent, in.e.Row(2), in.e.Row(stages), in.u.Row(stages-1), in.du.Row(stages-1), in.h)
	if size > e.harmless()*math.Sqrt(float64(len(in.size))) && size > 30*e.usual {
		e.surprise()
	}
	// A sudden growth of the error is not taken on trust, and is worth parts
	// that have not been saved up.
	allowed := min(size, 4*e.usual+size/50)*in.fraction/2 + 20*linalg.Epsilon*magnitude
	affordable := e.spareParts > 0 || mismatch > e.usual && e.spareParts > -mostParts
	if mismatch > allowed && e.slopeKnown && !e.noisy && affordable &&
		in.fraction > e.shortest && math.Abs(in.h) > 1e3*filter.SmallestStep(in.times[0]) {
		return true
	}
	e.usual += forgetting * in.fraction * (size - e.usual)
	return false
}

// forgetting is the share of the moving mean's memory that a step takes away.
const forgetting = 0.25

// finish records the interval and moves on to its end.
func (e *Estimator) finish() {
	in, equation := &e.interval, e.system
	if e.blind {
		equation = nil
	}
	e.saturation.update(in, e.recent, equation)
	end, asked := in.times[stages-1], false
	for len(e.Asked) > 0 && (e.Asked[0]-end)*math.Copysign(1, in.h) <= 0 {
		e.Asked, asked = e.Asked[1:], true
	}
	var recorded []float64
	if asked || !e.Sparing {
		recorded = e.current.addPiece(e.reached, end, &in.e, e.recent)
	}
	e.reached, e.slopeKnown = end, true

	// The mean is over time, so that the many steps of a spike count little.
	e.memory = (1-forgetting*in.fraction)*e.memory + math.Abs(in.h)
	share, rounding := math.Abs(in.h)/e.memory, linalg.Epsilon*(1+math.Sqrt(float64(e.steps))/4)
	du, last := in.du.Row(stages-1), in.e.Row(stages)
	e.worst = linalg.Larger(remember(e.recent, in.e.Row(2), last, in.u.Row(stages-1), du, e.unknown, share, rounding), e.worst)
	copy(recorded, e.recent)
	copy(in.e.Row(0), last)
	linalg.ScaleTo(in.slope0, 1/in.h, e.edgeSlopes.Row(1))
	linalg.ScaleTo(in.velocity, 1/in.h, du)
}
