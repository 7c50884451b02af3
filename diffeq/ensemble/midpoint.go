package ensemble

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/shifted"
	"github.com/probode/probode/measure"
)

// midpoint solves z = y + (h/2)·f(z) by Newton's method, with a Jacobian that it
// keeps for as long as that converges fast.
type midpoint struct {
	equation      *measure.Equation
	solver        *shifted.Solver
	at            measure.Point // of the Jacobian
	stale         bool
	z, slope, fix []float64
}

func newMidpoint(e *measure.Equation) *midpoint {
	vector := func() []float64 { return unshared(e.Dim()) }
	return &midpoint{
		equation: e, solver: shifted.New(e, nil), z: vector(), slope: vector(), fix: vector(),
		at: measure.Point{Arguments: vector(), Value: vector(), Sizes: vector()},
	}
}

func (m *midpoint) restart() { m.stale = true }

func (m *midpoint) step(next, y []float64, t, h, speed float64) error {
	copy(m.z, y)
	gamma, previous := speed*h/2, math.Inf(1)
	for range 50 {
		if err := m.equation.Eval(m.slope, t+h/2, m.z); err != nil {
			return err
		}
		if m.stale {
			if err := m.linearize(t+h/2, gamma); err != nil {
				return err
			}
		}
		for i := range m.fix {
			m.fix[i] = y[i] - m.z[i] + gamma*m.slope[i]
		}
		if err := m.solver.Solve(m.fix, gamma); err != nil {
			return err
		}
		floats.Add(m.z, m.fix)
		var change float64
		for i, v := range m.fix {
			change = max(change, math.Abs(v)/(math.Abs(m.z[i])+math.Abs(y[i])+1e-3*m.at.Sizes[i]))
		}
		// Invariants are kept only if the iteration goes on to rounding.
		if change <= 2*linalg.Epsilon || change > previous/2 && change < 1e-10 {
			linalg.ScaleAndSubtract(next, 2, m.z, y)
			return nil
		}
		m.stale, previous = change > previous/10, change
	}
	return fmt.Errorf("%w: the implicit midpoint rule found no state for the step from t=%g", fault.ErrNoConvergence, t)
}

func (m *midpoint) linearize(t, gamma float64) error {
	m.at.T, m.stale = t, false
	copy(m.at.Arguments, m.z)
	copy(m.at.Value, m.slope)
	floor := 1e-6 * cmp.Or(floats.Norm(m.z, math.Inf(1)), math.Abs(gamma)*floats.Norm(m.slope, math.Inf(1)), 1)
	for i, v := range m.z {
		m.at.Sizes[i] = cmp.Or(max(math.Abs(v), min(floor, math.Abs(gamma*m.slope[i]))), floor)
	}
	m.solver.Discard()
	return m.solver.Linearize(&m.at)
}
