package driver

import (
	"context"
	"errors"
	"slices"
)

// ErrBeginAgain asks for the solve to be begun again, with the march's Lessons.
var ErrBeginAgain = errors.New("diffeq: the solve must begin again")

// Lessons is what the marches that gave up have found out about a problem.
type Lessons struct {
	Stiffness int       // how many ever more stable solvers were not stable enough
	Waypoints []float64 // times at which f must be looked at
	reviews   int
}

const mostReviews, mostRoughSpots = 8, 10_000

// review gives up a finished march if the error estimate shows that its steps
// passed over something, such as a pulse. The next will land inside those steps.
func (m *March) review(ctx context.Context) error {
	if !m.mayReview() {
		return nil
	}
	if err := m.settle(ctx); err != nil || len(m.estimator.Surprises) == 0 || !m.mayBeginAgain() {
		return err
	}
	m.Lessons.Waypoints = append(m.Lessons.Waypoints, m.estimator.Surprises...)
	if m.Lessons.reviews++; m.Lessons.reviews > 1 { // pulses recur, and other steps could miss those that these met
		m.Lessons.Waypoints = append(m.Lessons.Waypoints, m.roughSpots...)
	}
	return ErrBeginAgain
}

func (m *March) mayReview() bool {
	return m.estimator != nil && m.Grid.Steps == 0 && !m.KeepNothing && !m.Measured && m.Lessons.reviews < mostReviews
}

// mayBeginAgain reports whether f is still what it was at the start. An action
// may have changed its inputs.
func (m *March) mayBeginAgain() bool {
	return m.KeepNothing || m.firstSlope == nil || slices.Equal(m.firstSlope, m.slopeAtStart())
}

// slopeAtStart evaluates the equation on the first state, with a zero slope if
// it is implicit. Only a solve that could begin again needs to.
func (m *March) slopeAtStart() []float64 {
	if m.KeepNothing || m.StiffCost == 0 && m.estimator == nil {
		return nil
	}
	value, arguments := make([]float64, m.Equation.Dim()), make([]float64, m.Equation.Arguments())
	copy(arguments, m.Y0)
	unconfined := m.newEquation(m.Equation.Definition(), m.filteredPast)
	_ = unconfined.Eval(value, m.T0, arguments) // NaN compares as changed
	return value
}
