package shifted

import "github.com/probode/probode/internal/linalg"

// narrow is a band's factorisation in the commonest case: a width of two at most, and
// no need to swap rows. It keeps a row's few neighbours in registers, and the two
// triangles apart, which halves the traffic of a solve.
type narrow[T number] struct {
	lower [][2]T // the multipliers of the rows two back and one back
	upper [][3]T // the inverse pivot, and the entries after it times that
	batch [5 * batchRows]T
}

const batchRows = 32

// fiveDiagonals returns the entries around the diagonal of each row of m, which are
// zero beyond the width.
func fiveDiagonals(dst []float64, m *linalg.Matrix, width int) []float64 {
	dst = append(dst[:0], make([]float64, 5*m.Rows)...)
	for i := range m.Rows {
		for j := max(0, i-width); j <= min(m.Rows-1, i+width); j++ {
			dst[4*i+2+j] = m.At(i, j)
		}
	}
	return dst
}

// factor takes the fiveDiagonals of J, and reports whether I - γ·J needs no swaps.
func (f *narrow[T]) factor(diagonals []float64, gamma T, scale scaler[T]) bool {
	n := len(diagonals) / 5
	if f.lower == nil {
		f.lower, f.upper = make([][2]T, n), make([][3]T, n)
	}
	var near0, near1, near2, far0, far1, far2 T // the last two rows of upper
	for i := range n {
		if i%batchRows == 0 {
			scale(f.batch[:5*min(batchRows, n-i)], -gamma, diagonals[5*i:])
		}
		row := f.batch[5*(i%batchRows):][:5]
		first := row[0] * far0
		second := (row[1] - first*far1) * near0
		if !(magnitude(first)+magnitude(second) <= 4) {
			return false
		}
		pivot := 1 + row[2] - first*far2 - second*near1
		far0, far1, far2 = near0, near1, near2
		near0, near1, near2 = inverse(pivot), row[3]-second*near2, row[4]
		l, u := &f.lower[i], &f.upper[i]
		l[0], l[1], u[0], u[1], u[2] = first, second, near0, near0*near1, near0*near2
	}
	return true
}

func (f *narrow[T]) solve(x []T) {
	var near, far T
	for i := range x {
		l := &f.lower[i]
		near, far = x[i]-l[0]*far-l[1]*near, near
		x[i] = near
	}
	near, far = 0, 0
	for i := len(x) - 1; i >= 0; i-- {
		u := &f.upper[i]
		near, far = u[0]*x[i]-u[2]*far-u[1]*near, near
		x[i] = near
	}
}
