package defect

import (
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/shifted"
)

// frozen solves the collocation equations of a large stiff system with one
// Jacobian, from the middle of the interval. The stages then uncouple into two
// complex systems of the size of the state (Butcher 1976).
type frozen struct {
	*system
	solver       *shifted.Solver
	right, modes linalg.Matrix
}

func newFrozen(s *system, rate mat.Matrix) *frozen {
	d := s.Dim()
	return &frozen{s, shifted.New(s.Equation, rate), linalg.New(stages, d), linalg.View(make([]float64, stages*d), stages, d)}
}

// middleStage is the one nearest the middle. Its Jacobian is the frozen one.
const middleStage = 1

// solve finds the change of the error from its first value. The slope of that
// first value comes from each stage's own f, so freezing the Jacobian costs
// accuracy only in the second order.
func (c *frozen) solve(in *interval) error {
	first, shrink := in.e.Row(0), shrinkage(in)
	for k := range stages { // the middle one last, so that its value serves the Jacobian too
		j := (middleStage + 1 + k) % stages
		if err := c.errorSlope(c.right.Row(j), in, j, first, shrink); err != nil {
			return err
		}
	}
	if shrink < 1 { // that value was extrapolated
		if err := c.evaluate(in, middleStage, 0, nil); err != nil {
			return err
		}
	}
	if err := c.solver.Linearize(c.linearization(in, middleStage)); err != nil {
		return err
	}
	c.solver.Vet(in.h)
	linalg.Mul(&c.modes, &radau.toModes, &c.right)
	for pair, eigenvalue := range radau.eigenvalues {
		if err := c.solver.SolveComplex(c.modes.Data[2*pair*len(first):][:2*len(first)], complex(in.h, 0)/eigenvalue, pair); err != nil {
			return err
		}
	}
	e := in.e.Slice(1, 0, stages, len(first))
	for j := range stages {
		copy(e.Row(j), first)
	}
	linalg.MulAdd(&e, &radau.fromModes, &c.modes)
	return nil
}
