package measure

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
)

// Point is where an equation is linearised: its arguments, its value there,
// and the positive scale on which each argument varies.
type Point = jacobian.Point

// jacobians is an Equation's workspace for linearising.
type jacobians struct {
	differences *jacobian.Differences
	given       *mat.Dense
	diagonal    []float64
}

// Linearize writes the part of the Jacobian of Eval that l uses; rate serves
// EKL. dst has a row for each equation. It has a column for each argument, or
// only one for each derivative, which is then that derivative's diagonal.
func (e *Equation) Linearize(dst *linalg.Matrix, l Linearization, rate mat.Matrix, at *Point) error {
	d, n := e.Dim(), e.Degree()*e.Dim()
	if l != EK1 || e.definition.Bandwidth > 0 {
		dst.Zero()
	}
	var err error
	switch diagonalOnly := dst.Cols < e.Arguments(); l {
	case EK1:
		err = e.columns(dst, 0, n, at)
	case DiagonalEK1:
		for first := 0; first < n && err == nil; first += d {
			// In a square matrix the diagonal is a column with a longer stride.
			diagonal := linalg.Matrix{Data: dst.Data[first/d:], Rows: d, Cols: 1, Stride: dst.Stride}
			if !diagonalOnly {
				diagonal.Data, diagonal.Stride = dst.Data[first:], dst.Stride+1
			}
			err = e.diagonalOf(&diagonal, first, at)
		}
	case EKL:
		for i := range d {
			if diagonalOnly {
				dst.Set(i, dst.Cols-1, rate.At(i, i))
			} else {
				mat.Row(dst.Row(i)[n-d:n], i, rate)
			}
		}
	}
	if err != nil || !e.Implicit() {
		return err
	}
	if e.mass.Data == nil {
		return e.columns(dst, d, 2*d, at)
	}
	bySlope := dst.Slice(0, d, d, d)
	bySlope.Copy(&e.mass)
	return nil
}

// Differences returns the means to difference the equation's function.
func (e *Equation) Differences() *jacobian.Differences {
	if e.differences == nil {
		e.differences = jacobian.NewDifferences(e.Dim(), e.Arguments(), e.Eval)
	}
	return e.differences
}

// columns writes a range of the Jacobian's columns.
func (e *Equation) columns(dst *linalg.Matrix, first, end int, at *Point) error {
	switch d := &e.definition; {
	case d.Jac != nil:
		err := e.callJac(at)
		for i := 0; i < d.Dim && err == nil; i++ {
			copy(dst.Row(i), e.given.RawRowView(i))
		}
		return err
	case d.Bandwidth > 0:
		return e.Differences().Band(dst.Data, dst.Stride, d.Bandwidth, d.Bandwidth, at)
	}
	return e.Differences().Columns(dst, first, end, at)
}

// diagonalOf writes the diagonal of the square block whose first column is given.
func (e *Equation) diagonalOf(dst *linalg.Matrix, first int, at *Point) error {
	d := &e.definition
	switch {
	case d.JacDiagonal != nil:
		if e.diagonal == nil {
			e.diagonal = make([]float64, d.Dim)
		}
		linalg.Fill(e.diagonal, math.Float64frombits(unwritten))
		copy(e.copied, at.Arguments)
		d.JacDiagonal(e.diagonal, e.confined(at.T), e.copied)
		if i := linalg.FirstNonFinite(e.diagonal); i >= 0 {
			return failure("JacDiagonal", e.diagonal, i, at.T)
		}
		for i, v := range e.diagonal {
			dst.Set(i, 0, v)
		}
		return nil
	case d.Bandwidth > 0:
		return e.Differences().Band(dst.Data, dst.Stride-1, d.Bandwidth, 0, at)
	case d.Jac != nil:
		err := e.callJac(at)
		for i := 0; i < d.Dim && err == nil; i++ {
			dst.Set(i, 0, e.given.At(i, i))
		}
		return err
	}
	return e.Differences().Diagonal(dst, first, at)
}

func (e *Equation) callJac(at *Point) error {
	d := e.Dim()
	if e.given == nil {
		e.given = mat.NewDense(d, d, nil)
	}
	e.given.Zero()
	copy(e.copied, at.Arguments)
	e.definition.Jac(e.given, e.confined(at.T), e.copied)
	if rows, cols := e.given.Dims(); rows != d || cols != d {
		return fault.Invalid("Jac resized its matrix from %d×%d to %d×%d", d, d, rows, cols)
	}
	for i := range d {
		if j := linalg.FirstNonFinite(e.given.RawRowView(i)); j >= 0 {
			return fmt.Errorf("%w: Jac gave %g for entry (%d, %d) at t=%g", fault.ErrNotFinite, e.given.At(i, j), i, j, at.T)
		}
	}
	return nil
}

// LinearPart returns, as a new matrix, the Jacobian of an explicit equation by
// the last derivative among its arguments. floor is the least size of each.
func (e *Equation) LinearPart(t float64, arguments, floor []float64) (*mat.Dense, error) {
	d, n := e.Dim(), e.Arguments()
	at := Point{T: t, Arguments: arguments, Value: make([]float64, d), Sizes: make([]float64, n)}
	for i, v := range arguments {
		at.Sizes[i] = max(math.Abs(v), floor[i])
	}
	if err := e.Eval(at.Value, t, arguments); err != nil {
		return nil, err
	}
	whole := linalg.New(d, n)
	if err := e.Linearize(&whole, EK1, nil, &at); err != nil {
		return nil, err
	}
	return whole.Dense().Slice(0, d, n-d, n).(*mat.Dense), nil
}
