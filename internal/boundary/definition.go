package boundary

import (
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
)

// Definition is diffeq.BVP, with the checks that all its solvers share.
type Definition struct {
	F      func(dy []float64, t float64, y []float64)
	BC     func(res, y0, y1 []float64)
	Dim    int
	T0, T1 float64
}

// Check refuses a problem that is incomplete.
func (d Definition) Check() error {
	span := math.Abs(d.T1 - d.T0)
	switch {
	case d.F == nil:
		return fault.Invalid("F is nil")
	case d.BC == nil:
		return fault.Invalid("BC is nil")
	case d.Dim <= 0:
		return fault.Invalid("Dim is %d: it must be positive", d.Dim)
	case !(span <= math.MaxFloat64):
		return fault.Invalid("T0 is %g and T1 is %g: the span must be finite", d.T0, d.T1)
	case span < 1e3*filter.SmallestStep(d.T0):
		return fault.Invalid("T0 is %g and T1 is %g: the ends must lie apart", d.T0, d.T1)
	}
	return nil
}

// Conditions returns BC as an implicit equation, whose arguments are both ends.
func (d Definition) Conditions() *measure.Equation {
	return measure.NewEquation(measure.Definition{Dim: d.Dim, Degree: 1, Implicit: true, F: func(res []float64, _ float64, ends []float64) {
		d.BC(res, ends[:d.Dim:d.Dim], ends[d.Dim:])
	}})
}
