package measure

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
)

// Equation is y' = f(t, y) as the solvers see it. It stands between them and
// the user's functions: it hands those copies, checks what they write, and
// counts the calls. It is not safe for concurrent use.
type Equation struct {
	f           func(dy []float64, t float64, y []float64)
	jac         func(jac *mat.Dense, t float64, y []float64)
	state       []float64
	given       *mat.Dense
	differences *jacobian.Differences
	evaluations int
}

// NewEquation returns the equation y' = f(t, y) in dim components. With a nil
// jac, the Jacobian comes from differences of f.
func NewEquation(dim int, f func(dy []float64, t float64, y []float64), jac func(jac *mat.Dense, t float64, y []float64)) *Equation {
	return &Equation{f: f, jac: jac, state: make([]float64, dim)}
}

// Dim returns the number of components.
func (e *Equation) Dim() int { return len(e.state) }

// Evaluations returns how often f has been called.
func (e *Equation) Evaluations() int { return e.evaluations }

// unwritten is a NaN that no arithmetic on numbers produces.
const unwritten = 0x7ff8_0000_0bad_f00d

// Eval writes f(t, y) to dy. The error is an ErrNotFinite where f is outside
// its domain, and an ErrInvalid if it leaves an entry unwritten.
func (e *Equation) Eval(dy []float64, t float64, y []float64) error {
	state := e.state[:len(y):len(y)]
	dy = dy[:len(y):len(y)]
	for i, v := range y {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return fmt.Errorf("%w: component %d overflowed at t=%g", fault.ErrNotFinite, i, t)
		}
		state[i], dy[i] = v, math.Float64frombits(unwritten)
	}
	e.evaluations++
	e.f(dy, t, state)
	i := linalg.FirstNonFinite(dy)
	switch {
	case i < 0:
		return nil
	case math.Float64bits(dy[i]) == unwritten:
		return fault.Invalid("F did not assign dy[%d] at t=%g: it must set every entry, zeros too", i, t)
	}
	return fmt.Errorf("%w: F gave %g for component %d at t=%g", fault.ErrNotFinite, dy[i], i, t)
}

// Jacobian writes ∂f/∂y at (t, y) to dst, row by row. dy is f(t, y), and size
// is the positive scale on which each component varies.
func (e *Equation) Jacobian(dst []float64, t float64, y, dy, size []float64) error {
	d := e.Dim()
	if e.jac == nil {
		if e.differences == nil {
			e.differences = jacobian.NewDifferences(d, e.Eval)
		}
		return e.differences.Dense(dst, t, y, dy, size)
	}

	if e.given == nil {
		e.given = mat.NewDense(d, d, nil)
	}
	e.given.Zero()
	copy(e.state, y)
	e.jac(e.given, t, e.state)
	if rows, cols := e.given.Dims(); rows != d || cols != d {
		return fault.Invalid("Jac resized its matrix from %d×%d to %d×%d", d, d, rows, cols)
	}
	for i := range d {
		copy(dst[i*d:], e.given.RawRowView(i))
	}
	if i := linalg.FirstNonFinite(dst); i >= 0 {
		return fmt.Errorf("%w: Jac gave %g for entry (%d, %d) at t=%g", fault.ErrNotFinite, dst[i], i/d, i%d, t)
	}
	return nil
}
