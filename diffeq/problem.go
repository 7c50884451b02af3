package diffeq

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// Func writes the derivative at time t and state y to every entry of dy.
type Func func(dy []float64, t float64, y []float64)

// Problem is an equation with its conditions: an [IVP], a [SecondOrderIVP], an
// [ImplicitIVP], a [DDE] or a [BVP].
type Problem interface {
	// describe checks the problem and fills in its part of the configuration.
	describe(*driver.Config) error
}

// IVP is the initial value problem y' = F(t, y), y(T0) = Y0.
type IVP struct {
	F      Func
	Y0     []float64
	T0, T1 float64 // T1 < T0 runs backward

	// The rest is optional.
	Jumps  []Jump
	Events []Event

	// Mass makes the equation Mass·y' = F. It may be singular, if the equation
	// is then of index 1 and Y0 satisfies its algebraic part.
	Mass mat.Matrix

	// Jac writes ∂F_i/∂y_j to entry (i, j) of a zeroed matrix, and JacDiagonal
	// writes the diagonal alone. Without them, differences of F serve.
	Jac         func(jac *mat.Dense, t float64, y []float64)
	JacDiagonal func(diag []float64, t float64, y []float64)

	// Bandwidth, if positive, says that ∂F_i/∂y_j = 0 where |i-j| exceeds it. A
	// stiff system then costs time linear in its size.
	Bandwidth int

	// Preconditioner overwrites x with an approximation of (I - gamma·J)⁻¹·x, for
	// the Jacobian J at (t, y). It speeds up a large stiff system with no narrow
	// band.
	Preconditioner func(x []float64, gamma, t float64, y []float64)

	// Derivatives are the exact y', y'', ... at T0. Those that the prior needs
	// and that are missing here are found from F.
	Derivatives [][]float64
}

func (p IVP) describe(c *driver.Config) error {
	d := len(p.Y0)
	if p.Bandwidth < 0 {
		return fault.Invalid("Bandwidth is %d: it must not be negative", p.Bandwidth)
	}
	if err := checkSquare("Mass", p.Mass, d); err != nil {
		return err
	}
	for k, derivative := range p.Derivatives {
		if err := checkVector("Derivatives["+strconv.Itoa(k)+"]", derivative, d); err != nil {
			return err
		}
	}
	c.Derivatives = p.Derivatives
	return stretch{p.F != nil, p.Y0, p.T0, p.T1, p.Jumps, p.Events}.describe(c, measure.Definition{
		F: p.F, Degree: 1, Mass: p.Mass, Jac: p.Jac, JacDiagonal: p.JacDiagonal, Bandwidth: p.Bandwidth, Preconditioner: p.Preconditioner,
	})
}

// SecondOrderIVP is y” = F(t, y, y'), which is solved directly, at about half
// the cost of its first-order form. Everywhere outside F, the state is the
// positions and then the velocities.
type SecondOrderIVP struct {
	F       func(ddy []float64, t float64, y, dy []float64)
	Y0, DY0 []float64
	T0, T1  float64
	Jumps   []Jump
	Events  []Event
}

func (p SecondOrderIVP) describe(c *driver.Config) error {
	if err := checkVector("DY0", p.DY0, len(p.Y0)); err != nil {
		return err
	}
	err := stretch{p.F != nil, p.Y0, p.T0, p.T1, p.Jumps, p.Events}.describe(c, measure.Definition{F: inHalves(p.F), Degree: 2})
	c.Y0 = append(c.Y0, p.DY0...)
	return err
}

// ImplicitIVP is 0 = F(t, y, y'), of index 1 at most. Y0 must satisfy its
// algebraic part. DY0 is a guess at the first slope, and may be nil.
type ImplicitIVP struct {
	F       func(res []float64, t float64, y, dy []float64)
	Y0, DY0 []float64
	T0, T1  float64
	Jumps   []Jump
	Events  []Event
}

func (p ImplicitIVP) describe(c *driver.Config) error {
	if p.DY0 != nil {
		if err := checkVector("DY0", p.DY0, len(p.Y0)); err != nil {
			return err
		}
		c.Derivatives = [][]float64{p.DY0}
	}
	return stretch{p.F != nil, p.Y0, p.T0, p.T1, p.Jumps, p.Events}.describe(c, measure.Definition{F: inHalves(p.F), Degree: 1, Implicit: true})
}

func inHalves(f func(out []float64, t float64, y, dy []float64)) Func {
	return func(out []float64, t float64, both []float64) { f(out, t, both[:len(out):len(out)], both[len(out):]) }
}

// DDE is a delay equation with constant lags. It runs forward only.
type DDE struct {
	F       func(dy []float64, t float64, y []float64, lagged [][]float64) // lagged[k] is y(t - Lags[k])
	Lags    []float64
	Y0      []float64
	History func(y []float64, t float64) // writes y before T0; nil is Y0
	T0, T1  float64
	Jumps   []Jump
	Events  []Event
}

func (p DDE) describe(c *driver.Config) error {
	if len(p.Lags) == 0 {
		return fault.Invalid("Lags is empty")
	}
	for k, lag := range p.Lags {
		if !finite(lag) || lag <= 0 {
			return fault.Invalid("Lags[%d] is %g: it must be finite and positive", k, lag)
		}
	}
	if p.T1 < p.T0 {
		return fault.Invalid("T1 is before T0, and a delay equation cannot run backward")
	}
	c.Delay = &driver.Delay{F: p.F, Lags: slices.Clone(p.Lags), History: p.History}
	return stretch{p.F != nil, p.Y0, p.T0, p.T1, p.Jumps, p.Events}.describe(c, measure.Definition{Degree: 1})
}

// A stretch is what all initial value problems have.
type stretch struct {
	hasF   bool
	y0     []float64
	t0, t1 float64
	jumps  []Jump
	events []Event
}

func (s stretch) describe(c *driver.Config, d measure.Definition) error {
	switch {
	case !s.hasF:
		return fault.Invalid("F is nil")
	case len(s.y0) == 0:
		return fault.Invalid("Y0 is empty")
	case !finite(s.t0):
		return fault.Invalid("T0 is %g", s.t0)
	case math.IsNaN(s.t1) || !finite(s.t1-s.t0) && !c.KeepNothing:
		return fault.Invalid("T1 is %g: the span must be finite", s.t1)
	}
	d.Dim = len(s.y0)
	c.Equation, c.Y0, c.T0, c.T1 = measure.NewEquation(d), slices.Clone(s.y0), s.t0, s.t1
	return cmp.Or(checkVector("Y0", s.y0, d.Dim), describeJumps(c, s.jumps), describeEvents(c, s.events))
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func checkVector(name string, x []float64, length int) error {
	if len(x) != length {
		return fault.Invalid("%s has %d values for %d components", name, len(x), length)
	}
	if i := linalg.FirstNonFinite(x); i >= 0 {
		return fault.Invalid("%s[%d] is %g", name, i, x[i])
	}
	return nil
}

// nilPointer reports whether an interface holds one, on which any method would panic.
func nilPointer[T any](x T) bool {
	value := reflect.ValueOf(x)
	return value.Kind() == reflect.Pointer && value.IsNil()
}

// checkSquare accepts a nil matrix.
func checkSquare(name string, m mat.Matrix, side int) error {
	if m == nil {
		return nil
	}
	if nilPointer(m) {
		return fault.Invalid("%s is a nil pointer", name)
	}
	if rows, cols := m.Dims(); rows != side || cols != side {
		return fault.Invalid("%s is %d×%d for %d components", name, rows, cols, side)
	}
	if side > 0 && !finite(mat.Sum(m)) {
		return fault.Invalid("%s has an entry that is not finite", name)
	}
	return nil
}
