package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/shifted"
	"github.com/probode/probode/measure"
)

// stiffMode is the -h·λ of the mode whose covariance SharedEK1 keeps. At order 4
// its gains are stable within 60° of the negative real axis, at order 3 within 82°.
const stiffMode = 1000

// sharedSolve is how SharedEK1 brings the whole Jacobian into the mean.
type sharedSolve struct {
	equation     *measure.Equation
	solver       *shifted.Solver
	gamma        float64 // the ratio of the gains of y and of h·y' in the last update
	first, moved []float64
	second       []float64
}

func newSharedSolve(e *measure.Equation, order int) *sharedSolve {
	d := e.Dim()
	return &sharedSolve{e, shifted.New(e, nil), 1 / float64(order), make([]float64, d), make([]float64, d), make([]float64, d)}
}

// solve finds the c for which moving h·y' by c, and y by γ·c, zeroes the residual
// z: (I - γ·hJ)·c = z. It replaces z by the residual with which the shared H
// makes that move.
func (n *sharedSolve) solve(z []float64, s *State, at *measure.Point) error {
	if err := n.solver.Linearize(at); err != nil {
		return err
	}
	for {
		copy(n.first, z)
		if err := n.solver.Solve(n.first, n.gamma*s.H); err != nil {
			return err
		}
		if !n.solver.Stale() || n.improve(s, at) {
			linalg.ScaleTo(z, 1+n.gamma*stiffMode, n.first)
			return nil
		}
		n.solver.Discard()
	}
}

// improve takes a second Newton step with an old factorisation, and reports
// whether that converges fast enough to leave the gains as good as exact.
func (n *sharedSolve) improve(s *State, at *measure.Point) bool {
	d := len(n.first)
	linalg.ScaleAndAdd(n.moved, n.gamma, n.first, s.data)
	if n.equation.Eval(n.second, s.T, n.moved) != nil {
		return false
	}
	linalg.ScaleAndSubtract(n.second, s.H, n.second, s.data[d:])
	linalg.ScaleAndSubtract(n.second, 1, n.second, n.first)
	if n.solver.Solve(n.second, n.gamma*s.H) != nil {
		return false
	}
	contraction := math.Sqrt(linalg.SumOfSquaredRatios(n.second, at.Sizes) / linalg.SumOfSquaredRatios(n.first, at.Sizes))
	linalg.ScaleAndAdd(n.first, 1, n.second, n.first)
	return !(contraction > 0.1)
}
