package measure

import (
	"math"
	"slices"

	"github.com/probode/probode/internal/fault"
)

// Conserved holds g at its value at the start, taken anew after each action,
// jump or reset.
func Conserved(g func(y []float64) float64) Operator { return conserved(g) }

type conserved func(y []float64) float64

func (g conserved) Conditions(s Start) ([]Condition, error) {
	if g == nil {
		return nil, fault.Invalid("the function of Conserved is nil")
	}
	value := g(slices.Clone(s.Y))
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return nil, fault.Invalid("the function of Conserved is %g at t=%g", value, s.T)
	}
	return constraint(func(_ float64, y []float64) float64 { return g(y) - value }).conditions(), nil
}

// Constraint holds g(t, y) at zero. The start must satisfy it.
func Constraint(g func(t float64, y []float64) float64) Operator { return constraint(g) }

type constraint func(t float64, y []float64) float64

// startTolerance is the relative change of y within which a start must satisfy
// a constraint.
const startTolerance = 1e-5

func (g constraint) Conditions(s Start) ([]Condition, error) {
	if g == nil {
		return nil, fault.Invalid("the function of Constraint is nil")
	}
	value, slack := g(s.T, slices.Clone(s.Y)), 0.0
	for i, y := range s.Y {
		moved := slices.Clone(s.Y)
		moved[i] += startTolerance * (math.Abs(y) + startTolerance)
		slack += math.Abs(g(s.T, moved) - value)
	}
	if !(math.Abs(value) <= slack) {
		return nil, fault.Invalid("the function of Constraint is %g at the start, t=%g, and not zero", value, s.T)
	}
	return g.conditions(), nil
}

func (g constraint) conditions() []Condition {
	return []Condition{{Size: 1, Residual: func(dst []float64, t float64, y []float64) { dst[0] = g(t, y) }}}
}
