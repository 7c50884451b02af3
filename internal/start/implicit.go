package start

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// explicitForm solves an implicit equation R(t, y, y') = 0 of index 1 for the
// slope, near a start.
//
// The null space of M = ∂R/∂y' holds the algebraic directions. With N the
// projection on it, Newton's method solves (M + ∂R/∂y·N)·w = -R, shifts y by
// N·w, and changes y' by the rest of w. That matrix is regular exactly when the
// index is 1.
type explicitForm struct {
	model    *filter.Model
	equation *measure.Equation // gives the slope in the other directions
	shift    []float64         // what its last call added to y

	at                measure.Point
	jacobian          linalg.Matrix
	algebraic, newton mat.Dense
	lu                mat.LU
	rowSizes          []float64
}

func newExplicitForm(m *filter.Model) *explicitForm {
	d := m.Equation.Dim()
	e := &explicitForm{model: m, shift: make([]float64, d), jacobian: linalg.New(d, 2*d), rowSizes: make([]float64, d)}
	e.at = measure.Point{Arguments: make([]float64, 2*d), Value: make([]float64, d), Sizes: make([]float64, 2*d)}
	e.equation = measure.NewEquation(measure.Definition{Dim: d, Degree: 1, F: func(slope []float64, t float64, y []float64) {
		if e.solve(t, y, false) != nil {
			linalg.Fill(slope, math.NaN())
			return
		}
		copy(slope, e.at.Arguments[d:])
		floats.SubTo(e.shift, e.at.Arguments[:d], y)
	}})
	return e
}

// settle makes y consistent with the algebraic equations, or says which of them
// it violates.
func (e *explicitForm) settle(p *Problem, y []float64) error {
	d := len(y)
	if len(p.Given) > 0 {
		copy(e.at.Arguments[d:], p.Given[0])
	}
	if err := e.solve(p.T, y, true); err != nil {
		return err
	}
	floats.SubTo(e.shift, e.at.Arguments[:d], y)
	for j, shift := range e.shift {
		if p.Adjust || math.Abs(shift) <= 100*(e.model.Tolerance.Abs[j]+e.model.Tolerance.Rel*math.Abs(y[j])) {
			continue
		}
		worst, value := e.violated(y)
		return fault.Invalid("the start is inconsistent: algebraic equation %d has the residual %g; component %d would satisfy it at %g",
			worst, value, j, y[j]+shift)
	}
	copy(y, e.at.Arguments)
	return nil
}

// violated returns the equation that y misses by most, whatever its slope.
func (e *explicitForm) violated(y []float64) (index int, residual float64) {
	d := len(y)
	copy(e.at.Arguments, y)
	if e.model.Equation.Eval(e.at.Value, e.at.T, e.at.Arguments) != nil {
		return 0, math.NaN()
	}
	_, left := e.nullSpaces()
	var missed mat.VecDense
	missed.MulVec(left, mat.NewVecDense(d, floats.DivTo(make([]float64, d), e.at.Value, e.rowSizes)))
	for i := range d {
		if math.Abs(missed.AtVec(i)) > math.Abs(missed.AtVec(index)) {
			index = i
		}
	}
	return index, missed.AtVec(index) * e.rowSizes[index]
}

const maxNewton = 50

// solve leaves the consistent y and its slope in at.Arguments. It starts from
// the last slope, and keeps the last matrix unless told to renew it.
func (e *explicitForm) solve(t float64, y []float64, renew bool) error {
	d, at := len(y), &e.at
	at.T = t
	copy(at.Arguments, y)
	var w, shift mat.VecDense
	previous := math.Inf(1)
	for range maxNewton {
		if err := e.model.Equation.Eval(at.Value, t, at.Arguments); err != nil {
			return err
		}
		if renew {
			if err := e.factor(); err != nil {
				return err
			}
		}
		floats.Div(at.Value, e.rowSizes)
		_ = e.lu.SolveVecTo(&w, false, mat.NewVecDense(d, at.Value)) // factor has judged the condition
		shift.MulVec(&e.algebraic, &w)
		var change float64
		for i := range d {
			at.Arguments[i] -= shift.AtVec(i)
			at.Arguments[d+i] -= w.AtVec(i) - shift.AtVec(i)
			change = max(change, math.Abs(w.AtVec(i))/(at.Sizes[i]+math.Abs(at.Arguments[d+i])))
		}
		if change < 1e-15 || change > previous/2 && change < 1e-7 {
			return nil
		}
		previous = change
	}
	return fault.Invalid("no slope satisfies the implicit equation at t=%g; give a closer DY0, or a consistent Y0", t)
}

// factor sets Newton's matrix, with each row scaled to unit size.
func (e *explicitForm) factor() error {
	d, at := len(e.shift), &e.at
	speed := floats.Norm(at.Arguments[d:], math.Inf(1))
	for i := range d {
		at.Sizes[i] = e.model.Tolerance.Size(i, at.Arguments[i])
	}
	filter.RaiseProbes(at.Sizes[:d], e.model.Tolerance.Abs)
	for i := range d {
		at.Sizes[d+i] = max(at.Sizes[i], speed, floats.Norm(at.Value, math.Inf(1)))
	}
	if err := e.model.Equation.Linearize(&e.jacobian, measure.EK1, nil, at); err != nil {
		return err
	}
	for i := range d {
		row := e.jacobian.Row(i)
		if e.rowSizes[i] = linalg.Norm(row[d:]); e.rowSizes[i] == 0 {
			e.rowSizes[i] = max(linalg.Norm(row), math.SmallestNonzeroFloat64*0x1p52)
		}
		floats.Scale(1/e.rowSizes[i], row)
	}
	right, _ := e.nullSpaces()
	e.algebraic.CloneFrom(right)
	whole := e.jacobian.Dense()
	e.newton.Mul(whole.Slice(0, d, 0, d), right)
	e.newton.Add(&e.newton, whole.Slice(0, d, d, 2*d))
	if e.lu.Factorize(&e.newton); !(e.lu.Cond() < 1e15) {
		return fault.Invalid("the equation is not of index 1 at t=%g: its algebraic part does not determine the components that lack a derivative", at.T)
	}
	if l := e.model.Linearization; mat.Trace(right) > 0.5 && l != measure.EK1 {
		return fault.Invalid("algebraic equations need the whole Jacobian, which %v leaves out", l)
	}
	return nil
}

// nullSpaces returns the projections on the right and the left null space of M.
func (e *explicitForm) nullSpaces() (right, left *mat.Dense) {
	d := len(e.shift)
	var svd mat.SVD
	var u, v mat.Dense
	right, left = mat.NewDense(d, d, nil), mat.NewDense(d, d, nil)
	if !svd.Factorize(e.jacobian.Dense().Slice(0, d, d, 2*d), mat.SVDFull) {
		return right, left
	}
	// A differenced M is good to about eight digits.
	noise := 1e-6
	if e.model.Equation.Definition().Mass != nil {
		noise = 1e-12
	}
	if rank := svd.Rank(noise); rank < d {
		svd.UTo(&u)
		svd.VTo(&v)
		right.Mul(v.Slice(0, d, rank, d), v.Slice(0, d, rank, d).T())
		left.Mul(u.Slice(0, d, rank, d), u.Slice(0, d, rank, d).T())
	}
	return right, left
}
