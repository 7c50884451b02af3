package diffeq

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// Func writes the derivative at time t and state y to every entry of dy.
type Func func(dy []float64, t float64, y []float64)

// Problem is an equation with its conditions: an [IVP].
type Problem interface {
	// describe checks the problem and fills in its part of the configuration.
	describe(*driver.Config) error
}

// IVP is the initial value problem y' = F(t, y), y(T0) = Y0.
type IVP struct {
	F      Func
	Y0     []float64
	T0, T1 float64 // T1 < T0 runs backward

	// Jac writes ∂F_i/∂y_j to entry (i, j) of a zeroed matrix. If it is nil,
	// differences of F serve.
	Jac func(jac *mat.Dense, t float64, y []float64)

	// Derivatives are the exact y', y'', ... at T0. Those that the prior needs
	// and that are missing here are found from F.
	Derivatives [][]float64
}

func (p IVP) describe(c *driver.Config) error {
	if p.F == nil {
		return fault.Invalid("F is nil")
	}
	if err := describeStart(c, p.Y0, p.T0, p.T1); err != nil {
		return err
	}
	for k, derivative := range p.Derivatives {
		if len(derivative) != len(p.Y0) {
			return fault.Invalid("Derivatives[%d] has %d values for the %d of Y0", k, len(derivative), len(p.Y0))
		}
		if i := linalg.FirstNonFinite(derivative); i >= 0 {
			return fault.Invalid("Derivatives[%d][%d] is %g", k, i, derivative[i])
		}
	}
	c.Equation, c.Derivatives = measure.NewEquation(len(p.Y0), p.F, p.Jac), p.Derivatives
	return nil
}

func describeStart(c *driver.Config, y0 []float64, t0, t1 float64) error {
	switch {
	case len(y0) == 0:
		return fault.Invalid("Y0 is empty")
	case !finite(t0):
		return fault.Invalid("T0 is %g", t0)
	case !finite(t1):
		return fault.Invalid("T1 is %g", t1)
	case !finite(t1 - t0):
		return fault.Invalid("the span from T0 to T1 overflows")
	}
	c.Y0, c.T0, c.T1 = slices.Clone(y0), t0, t1
	return checkFinite("Y0", y0)
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func checkFinite(name string, x []float64) error {
	if i := linalg.FirstNonFinite(x); i >= 0 {
		return fault.Invalid("%s[%d] is %g", name, i, x[i])
	}
	return nil
}
