package measure

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// Definition is a differential equation in one of three forms. The arguments of
// its function are the derivatives from y on, one after another:
//
//	y' = F(t, y)         Degree 1
//	y'' = F(t, y, y')    Degree 2
//	0 = F(t, y, y')      Degree 1, Implicit
type Definition struct {
	F           func(out []float64, t float64, arguments []float64)
	Dim, Degree int
	Implicit    bool

	// Mass makes the first form Mass·y' = F(t, y).
	Mass mat.Matrix

	// What is known of ∂F/∂y, as in diffeq.IVP.
	Jac            func(jac *mat.Dense, t float64, y []float64)
	JacDiagonal    func(diag []float64, t float64, y []float64)
	Bandwidth      int
	Preconditioner func(x []float64, gamma, t float64, y []float64)
}

// Equation is a Definition as the solvers see it. It stands between them and
// the user's functions: it hands those copies, checks what they write, and
// counts the calls. It is not safe for concurrent use.
type Equation struct {
	definition       Definition
	mass             linalg.Matrix
	copied           []float64
	earliest, latest float64
	evaluations      int
	jacobians
}

// NewEquation returns the equation of a definition.
func NewEquation(d Definition) *Equation {
	e := &Equation{definition: d, earliest: math.Inf(-1), latest: math.Inf(1)}
	e.copied = make([]float64, e.Arguments())
	if d.Mass != nil {
		e.mass, e.copied = linalg.New(d.Dim, d.Dim), e.copied[:d.Dim:d.Dim]
		e.mass.Dense().Scale(-1, d.Mass)
	}
	return e
}

// Definition returns what the equation was made from.
func (e *Equation) Definition() Definition { return e.definition }

// Dim returns the number of components, and of equations.
func (e *Equation) Dim() int { return e.definition.Dim }

// Degree returns the highest derivative in the equation.
func (e *Equation) Degree() int { return e.definition.Degree }

// Implicit reports whether Eval gives a residual, not the highest derivative.
func (e *Equation) Implicit() bool { return e.definition.Implicit || e.definition.Mass != nil }

// Arguments returns the number of values that Eval takes.
func (e *Equation) Arguments() int {
	if e.Implicit() {
		return 2 * e.Dim()
	}
	return e.Degree() * e.Dim()
}

// Evaluations returns how often the function has been called.
func (e *Equation) Evaluations() int { return e.evaluations }

// Confine moves the time of every later call into the range between a and b.
// That keeps calls at the ends of a stretch on its own side of a jump.
func (e *Equation) Confine(a, b float64) { e.earliest, e.latest = min(a, b), max(a, b) }

func (e *Equation) confined(t float64) float64 {
	return linalg.Smaller(e.latest, linalg.Larger(e.earliest, t))
}

// Eval writes the equation's function to out; with a mass matrix, F - Mass·y'.
// The error is an ErrNotFinite outside the function's domain, and an ErrInvalid
// if it leaves an entry unwritten.
func (e *Equation) Eval(out []float64, t float64, arguments []float64) error {
	if err := e.call(out, t, arguments); err != nil || e.mass.Data == nil {
		return err
	}
	sum, slope := linalg.View(out, e.Dim(), 1), linalg.View(arguments[e.Dim():], e.Dim(), 1)
	linalg.MulAdd(&sum, &e.mass, &slope)
	return nil
}

// unwritten is a NaN that no arithmetic on numbers produces.
const unwritten = 0x7ff8_0000_0bad_f00d

func (e *Equation) call(out []float64, t float64, arguments []float64) error {
	if !linalg.CopyFinite(e.copied, arguments) {
		return fault.NotFinite("component %d overflowed at t=%g", linalg.FirstNonFinite(e.copied), t)
	}
	out = out[:e.definition.Dim:e.definition.Dim]
	linalg.Fill(out, math.Float64frombits(unwritten))
	e.evaluations++
	e.definition.F(out, e.confined(t), e.copied)
	if i := linalg.FirstNonFinite(out); i >= 0 {
		return failure("F", out, i, t)
	}
	return nil
}

func failure(function string, out []float64, i int, t float64) error {
	if math.Float64bits(out[i]) == unwritten {
		return fault.Invalid("%s did not assign entry %d of its result at t=%g: it must set every entry, zeros too", function, i, t)
	}
	return fmt.Errorf("%w: %s gave %g for component %d at t=%g", fault.ErrNotFinite, function, out[i], i, t)
}

// FirstOrder returns the equation for the state (y, y') if e is of second
// order, and otherwise e. Its calls count as e's.
func (e *Equation) FirstOrder() *Equation {
	d := e.Dim()
	if e.Degree() == 1 {
		return e
	}
	return NewEquation(Definition{Dim: 2 * d, Degree: 1, F: func(out []float64, t float64, state []float64) {
		copy(out, state[d:])
		_ = e.call(out[d:], t, state) // what went wrong stays in out for the outer call to find
	}})
}
