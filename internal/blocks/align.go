package blocks

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/linalg"
)

// Align returns the orthogonal Q for which a·Q = b, where a and b are factors of
// one covariance.
//
// It rotates both to the same triangular form. That form is unique only as far
// as each pivot is more than rounding, so the rows with most left in them go
// first, and those that depend on the others cannot disturb anything.
func Align(a, b *linalg.Matrix) linalg.Matrix {
	n, r := a.Rows, a.Cols
	var stacks [2]linalg.Matrix // each factor, with its rotations so far beneath it
	for k, factor := range []*linalg.Matrix{a, b} {
		stacks[k] = linalg.New(n+r, r)
		top, bottom := stacks[k].Slice(0, 0, n, r), stacks[k].Slice(n, 0, r, r)
		top.Copy(factor)
		bottom.SetDiagonal(1)
	}
	for j := range r {
		pivot, most := 0, 0.0
		for i := range n {
			if left := linalg.Norm(stacks[1].Row(i)[j:]) / linalg.Norm(b.Row(i)); left > most {
				pivot, most = i, left
			}
		}
		gather(&stacks[0], pivot, j)
		gather(&stacks[1], pivot, j)
	}
	q := linalg.New(r, r)
	for i := range r {
		for j := range r {
			q.Set(i, j, floats.Dot(stacks[0].Row(n+i), stacks[1].Row(n+j)))
		}
	}
	return q
}

// gather rotates the columns from j on, until the pivot row has only its j-th
// entry left there, and that not negative.
func gather(m *linalg.Matrix, pivot, j int) {
	for i, negative := 0, m.At(pivot, j) < 0; negative && i < m.Rows; i++ {
		m.Set(i, j, -m.At(i, j))
	}
	for k := j + 1; k < m.Cols; k++ {
		if m.At(pivot, k) == 0 {
			continue
		}
		length := math.Hypot(m.At(pivot, j), m.At(pivot, k))
		cosine, sine := m.At(pivot, j)/length, m.At(pivot, k)/length
		for i := range m.Rows {
			row := m.Row(i)
			row[j], row[k] = cosine*row[j]+sine*row[k], cosine*row[k]-sine*row[j]
		}
	}
}
