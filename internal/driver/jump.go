package driver

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// relativeProbe is the size of the deviations that are put through an action.
const relativeProbe = 1e-7

// jump applies an action to the state of a settled march, and carries the
// uncertainty through it. If the action is an event's, a deviation of the state
// also moves the time of the jump, and the solution flows on meanwhile with the
// slope of the one side in place of the other's.
func (m *March) jump(ctx context.Context, event *surface, action func(t float64, y []float64) bool) (stop bool, err error) {
	if m.firstSlope == nil {
		m.firstSlope = m.slopeAtStart()
	}
	prev, t := m.newest(), m.Now()
	filter.Arguments(m.y, prev.Mean(), prev.Layout().Dim(), prev.H)
	raw := prev.Deviations()
	deviations := raw
	if m.estimator != nil {
		signed, typical := m.estimator.Deviations()
		deviations = append([][]float64{signed, typical}, raw...)
	}
	delays := make([]float64, len(deviations))
	if event != nil { // before the action, which may change what G and f mean
		for j, v := range deviations {
			if delays[j] = event.delay(v); j == 0 && m.estimator != nil {
				delays[j] += event.miss
			}
			linalg.ScaleAndAdd(v, delays[j], event.slope, v)
		}
	}

	y := slices.Clone(m.y)
	stop = action(t, y)
	if i := linalg.FirstNonFinite(y); i >= 0 {
		m.estimatorMoved(m.y)
		return true, fault.NotFinite("an Action set component %d to %g at t=%g", i, y[i], t)
	}
	probe, slope := make([]float64, len(y)), make([]float64, len(y))
	if event != nil && !stop && !m.Equation.Implicit() && m.Equation.FirstOrder().Eval(slope, t, y) != nil {
		clear(slope) // the restart will report it
	}
	for j, v := range deviations {
		if step := m.probeStep(m.y, v); step > 0 {
			linalg.ScaleAndAdd(probe, step, v, m.y)
			action(t, probe)
			for i := range v {
				// Where the action copies a component, rounding must not blur that.
				if change := probe[i] - y[i]; change != (step*v[i]+m.y[i])-m.y[i] && math.Abs(change) <= math.MaxFloat64 {
					v[i] = change / step
				}
			}
		}
		if event != nil && stop {
			slope = event.slope
		}
		linalg.ScaleAndAdd(v, -delays[j], slope, v)
	}

	m.estimatorMoved(y)
	m.filter.Jump(&m.next, prev, y, raw)
	if err := m.add(ctx, &m.next); err != nil {
		return stop, err
	}
	return stop, m.settle(ctx)
}

func (m *March) estimatorMoved(y []float64) {
	if m.estimator != nil {
		m.estimator.Moved(y)
	}
}

// probeStep returns the multiple of v by which to move y for a difference, or
// zero if v is.
func (m *March) probeStep(y, v []float64) float64 {
	var relative float64
	for i := range v {
		relative = max(relative, math.Abs(v[i])/m.Tolerance.Size(i, y[i]))
	}
	if relative < 1e-290 {
		return 0
	}
	return relativeProbe / relative
}
