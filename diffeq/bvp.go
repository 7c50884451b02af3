package diffeq

import (
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
)

// BVP is the boundary value problem y' = F(t, y), BC(y(T0), y(T1)) = 0.
//
// An unknown parameter is a further component whose derivative is zero, with a
// further condition. F may be singular at T0 or T1, as in spherical symmetry, if
// the solution is smooth there.
type BVP struct {
	F Func

	// BC writes Dim residuals of y(T0) and y(T1). They may be nonlinear, and may
	// couple the ends.
	BC func(res, y0, y1 []float64)

	Dim    int
	T0, T1 float64

	// Guess writes a rough solution at t to a zeroed y. It is optional, and
	// chooses among the solutions if there are several.
	Guess func(y []float64, t float64)
}

func (p BVP) describe(*driver.Config) error {
	return fault.Invalid("a BVP has conditions at both ends, so it cannot be solved a step at a time")
}
