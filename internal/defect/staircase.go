package defect

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// A staircase solves the collocation equations of a whole mesh, in time linear
// in its size.
//
// Gaussian elimination removes the inner nodes of each interval, which leaves d
// equations between its ends. Rotations then remove the mesh points one by one,
// until d equations tie the last to the first. They are stable whatever the
// boundary conditions couple, where elimination is not (Wright 1992 and 1993).
//
// The last column of every matrix is the right side.
type staircase struct {
	scale, inverse []float64 // the units of the components

	blocks linalg.Matrix // for each interval: its inner nodes, its start, its end
	links  linalg.Matrix // for each interval: its start, its end, the first point
	x      []float64
}

func (s *staircase) begin(intervals int, scale []float64) {
	d := len(scale)
	s.scale, s.inverse = scale, s.inverse[:0]
	for _, unit := range scale {
		s.inverse = append(s.inverse, 1/unit)
	}
	if s.x == nil {
		s.x = make([]float64, (stages+1)*d)
	}
	reshape(&s.blocks, intervals*stages*d, (stages+1)*d+1)
	reshape(&s.links, (intervals+2)*d, 3*d+1)
	for i := range d {
		row := s.links.Row(i)
		clear(row)
		row[i], row[2*d+i] = 1, -1
	}
}

// column returns the first of a node's in a block.
func (s *staircase) column(node int) int {
	return [stages + 1]int{3, 0, 1, 2, 4}[node] * len(s.scale)
}

func (s *staircase) block(n int) linalg.Matrix {
	rows := stages * len(s.scale)
	return s.blocks.Slice(n*rows, 0, rows, s.blocks.Cols)
}

// absorb takes in the n-th block.
func (s *staircase) absorb(n int) {
	d, block := len(s.scale), s.block(n)
	inner, pair := (stages-1)*d, s.links.Slice(n*d, 0, 2*d, s.links.Cols)
	eliminate(&block, inner)
	for i := range d {
		from, to := block.Row(inner + i)[inner:], pair.Row(d+i)
		copy(to, from[:2*d])
		clear(to[2*d:])
		to[3*d] = from[2*d]
		normalize(to)
	}
	rotate(&pair, d)
	for i := range d { // this interval's end is the next one's start
		row := pair.Row(d + i)
		copy(row, row[d:2*d])
		clear(row[d : 2*d])
	}
}

// finish takes in the boundary conditions, and writes the solution at every point.
func (s *staircase) finish(e, jacobian *linalg.Matrix, residual []float64) {
	d, x := len(s.scale), s.x
	intervals := e.Rows / stages
	ends := s.links.Slice(intervals*d, 0, 2*d, s.links.Cols)
	for i := range d {
		row := ends.Row(d + i)
		for m, unit := range s.scale {
			row[m], row[2*d+m] = jacobian.At(i, d+m)*unit, jacobian.At(i, m)*unit
		}
		clear(row[d : 2*d])
		row[3*d] = -residual[i]
		normalize(row)
	}
	for i := range 2 * d {
		copy(ends.Row(i)[d:], ends.Row(i)[2*d:])
	}
	ends.Cols -= d
	rotate(&ends, 2*d)
	substitute(x[:2*d], &ends, 2*d)
	copy(e.Row(e.Rows-1), x[:d])
	copy(e.Row(0), x[d:])

	for n := intervals - 1; n >= 0; n-- {
		link, block, end := s.links.Slice(n*d, 0, d, s.links.Cols), s.block(n), e.Row(stages*(n+1))
		copy(x[d:], end)
		copy(x[2*d:], e.Row(0))
		substitute(x[:3*d], &link, d)
		copy(e.Row(stages*n), x[:d])
		copy(x[s.column(0):], x[:d])
		copy(x[s.column(stages):], end)
		substitute(x, &block, (stages-1)*d)
		copy(e.Data[(stages*n+1)*d:], x[:(stages-1)*d])
	}
	for point := range e.Rows {
		for i, unit := range s.scale {
			e.Data[point*d+i] *= unit
		}
	}
}

// normalize scales an equation so that its largest coefficient is 1.
func normalize(row []float64) {
	var largest float64
	for _, v := range row[:len(row)-1] {
		largest = linalg.Larger(largest, math.Abs(v))
	}
	linalg.ScaleTo(row, 1/largest, row)
}

// eliminate makes the first columns upper triangular, with partial pivoting.
func eliminate(m *linalg.Matrix, columns int) {
	for j := range columns {
		best, largest := j, 0.0
		for i := j; i < m.Rows; i++ {
			if size := math.Abs(m.At(i, j)); size > largest {
				best, largest = i, size
			}
		}
		pivot := m.Row(j)[j:]
		if best != j {
			for k, other := 0, m.Row(best)[j:]; k < len(pivot); k++ {
				pivot[k], other[k] = other[k], pivot[k]
			}
		}
		for i, inverse := j+1, 1/pivot[0]; i < m.Rows; i++ {
			if row := m.Data[i*m.Stride+j:][:len(pivot)]; row[0] != 0 {
				c := row[0] * inverse
				for k, v := range pivot {
					row[k] -= c * v
				}
			}
		}
	}
}

// rotate makes the first columns upper triangular, by Givens rotations.
func rotate(m *linalg.Matrix, columns int) {
	for j := range columns {
		pivot := m.Row(j)[j:]
		for i := j + 1; i < m.Rows; i++ {
			row := m.Data[i*m.Stride+j:][:len(pivot)]
			if math.Abs(row[0]) < 1e-150 { // its square would underflow
				continue
			}
			inverse := 1 / math.Sqrt(pivot[0]*pivot[0]+row[0]*row[0])
			cos, sin := pivot[0]*inverse, row[0]*inverse
			for k, v := range pivot {
				pivot[k], row[k] = cos*v+sin*row[k], cos*row[k]-sin*v
			}
		}
	}
}

// substitute finds the first unknowns of x from as many triangular rows, given
// the others.
func substitute(x []float64, m *linalg.Matrix, unknowns int) {
	for j := unknowns - 1; j >= 0; j-- {
		row := m.Row(j)
		sum := row[len(x)]
		for k := j + 1; k < len(x); k++ {
			sum -= row[k] * x[k]
		}
		x[j] = sum / row[j]
	}
}
