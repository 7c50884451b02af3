package linalg

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// Matrix is a row-major view: entry (i, j) is Data[i*Stride+j].
type Matrix struct {
	Data               []float64
	Rows, Cols, Stride int
}

// perVector is the number of float64 values in a vector register.
const perVector = 4

// Pad rounds a number of columns up to a whole number of vector registers.
func Pad(cols int) int { return (cols + perVector - 1) &^ (perVector - 1) }

// New returns a zero matrix whose rows are padded, as [Rotations] needs them.
func New(rows, cols int) Matrix {
	return Padded(make([]float64, rows*Pad(cols)), rows, cols)
}

// Padded views data as a matrix with padded rows. The padding must be zero.
func Padded(data []float64, rows, cols int) Matrix {
	return Matrix{data[:rows*Pad(cols)], rows, cols, Pad(cols)}
}

// View views data as a matrix with no gap between its rows.
func View(data []float64, rows, cols int) Matrix {
	return Matrix{data[:rows*cols], rows, cols, cols}
}

// Identity returns a padded identity matrix.
func Identity(n int) Matrix {
	m := New(n, n)
	m.SetDiagonal(1)
	return m
}

// Dense returns a gonum matrix that shares m's storage.
func (m *Matrix) Dense() *mat.Dense {
	var dense mat.Dense
	dense.SetRawMatrix(blas64.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Stride, Data: m.Data[:(m.Rows-1)*m.Stride+m.Cols]})
	return &dense
}

// At returns entry (i, j).
func (m *Matrix) At(i, j int) float64 { return m.Data[i*m.Stride+j] }

// Set assigns entry (i, j).
func (m *Matrix) Set(i, j int, v float64) { m.Data[i*m.Stride+j] = v }

// Row returns row i, sharing its storage.
func (m *Matrix) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols] }

func (m *Matrix) padded(i int) []float64 { return m.Data[i*m.Stride:][:Pad(m.Cols)] }

// Slice returns the view of the given shape whose first entry is (i, j).
func (m *Matrix) Slice(i, j, rows, cols int) Matrix {
	return Matrix{m.Data[i*m.Stride+j:], rows, cols, m.Stride}
}

// SetDiagonal assigns v to the diagonal.
func (m *Matrix) SetDiagonal(v float64) {
	for i := range min(m.Rows, m.Cols) {
		m.Set(i, i, v)
	}
}

// Zero clears the matrix.
func (m *Matrix) Zero() {
	if m.Stride == m.Cols {
		clear(m.Data[:m.Rows*m.Cols])
		return
	}
	for i := range m.Rows {
		clear(m.Row(i))
	}
}

// Copy assigns src, which has m's shape, to m.
func (m *Matrix) Copy(src *Matrix) {
	for i := range m.Rows {
		copy(m.Row(i), src.Row(i))
	}
}

// Mul computes dst = a·b.
func Mul(dst, a, b *Matrix) { mul(dst, a, b, false) }

// MulAdd computes dst += a·b.
func MulAdd(dst, a, b *Matrix) { mul(dst, a, b, true) }

// ScaleColumns computes dst = src·diag(factors). All three are padded.
func ScaleColumns(dst, src *Matrix, factors []float64) { scaleColumns(dst, src, factors) }

// SolveLowerTo writes l⁻¹·b to x, for the lower triangle in the first x.Rows
// rows of l. x and b have no gaps between their rows, and may be the same. A
// zero pivot stands for a source that nothing depends on, and gives a zero row.
func SolveLowerTo(x, l *Matrix, b []float64) {
	cols := x.Cols
	for i := range x.Rows {
		coefficients := l.Data[i*l.Stride:][:i+1]
		inverse := inverseOrZero(coefficients[i])
		if i == 0 && cols > 1 {
			ScaleTo(x.Data[:cols], inverse, b)
			continue
		}
		for j := range cols {
			v := b[i*cols+j]
			for k, c := range coefficients[:i] {
				v -= c * x.Data[k*cols+j]
			}
			x.Data[i*cols+j] = v * inverse
		}
	}
}

func inverseOrZero(x float64) float64 {
	if x == 0 {
		return 0
	}
	return 1 / x
}
