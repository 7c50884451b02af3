package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// ChainRule adds the derivative of a first-order equation, y” = J·y' + ∂f/∂t
// (Bosch, Tronarp and Hennig 2022). It needs a prior of order 2 or more. The
// right side is a difference of f, which is good to about ten digits.
type ChainRule struct{}

// leastChange is the relative change of y below which ChainRule takes no difference.
const leastChange = 1e-10

// Conditions implements [Operator].
func (ChainRule) Conditions(s Start) ([]Condition, error) {
	e, d := s.Equation, s.Equation.Dim()
	if e.Implicit() || e.Degree() != 1 {
		return nil, fault.Invalid("ChainRule needs an explicit equation of first order")
	}
	value, probe, floor := make([]float64, d), make([]float64, d), make([]float64, d)
	residual := func(dst []float64, t float64, x []float64) {
		y, dy, ddy := x[:d], x[d:2*d], x[2*d:]
		// A second-order difference along the solution, back toward the start.
		scale := min(math.Abs(t-s.T), (linalg.Norm(y)+linalg.Norm(dy)*math.Abs(t-s.T)*1e-6)/(linalg.Norm(dy)+1e-300))
		step := (t + math.Copysign(1e-5*scale, s.T-t)) - t
		// Just after a start the difference would be rounding alone, or 0/0.
		speed := max(linalg.Norm(dy), math.Sqrt(linalg.Norm(y)*linalg.Norm(ddy)))
		if math.Abs(step)*speed <= leastChange*linalg.Norm(y) {
			clear(dst)
			return
		}
		copy(dst, ddy)
		for k, weight := range []float64{1.5, -2, 0.5} {
			floats.AddScaledTo(probe, y, float64(k)*step, dy)
			if e.Eval(value, t+float64(k)*step, probe) != nil {
				linalg.Fill(value, math.NaN())
			}
			floats.AddScaled(dst, weight/step, value)
		}
	}
	// The change of J itself is left out, as it is from EK1.
	jacobian := func(dst *mat.Dense, t float64, x []float64) {
		linalg.Fill(floor, 1e-3*linalg.RMS(x[:d])+1e-300)
		if j, err := e.LinearPart(t, x[:d], floor); err == nil {
			dst.Slice(0, d, d, 2*d).(*mat.Dense).Scale(-1, j)
		}
		for i := range d {
			dst.Set(i, 2*d+i, 1)
		}
	}
	return []Condition{{Size: d, Derivatives: 2, Residual: residual, Jacobian: jacobian}}, nil
}
