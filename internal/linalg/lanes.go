package linalg

import "unsafe"

// Lanes is the number of independent problems that go through a kernel together.
// One tiny problem is a chain of roots and divisions; many, side by side, fill the
// vector registers.
//
// Entry (i, j) of a matrix in lanes is the run of that many values from
// Data[i*Stride+j*lanes]. With one lane it is an ordinary matrix, and the methods
// are the functions of the same name, which are thus their definition.
type Lanes int

// MostLanes is the only number of lanes besides one.
const MostLanes = 16

// LanesFor returns the lanes in which to take so many problems.
func LanesFor(problems int) Lanes {
	if hasAVX2 && problems >= MostLanes {
		return MostLanes
	}
	return 1
}

// last returns the index of a matrix's last value. The assembly checks no bounds, so
// each method first touches that.
func (n Lanes) last(m *Matrix, rows, cols int) int { return (rows-1)*m.Stride + cols*int(n) - 1 }

// MulAdd computes dst += a·b in each lane.
func (n Lanes) MulAdd(dst, a, b *Matrix) {
	if n == 1 {
		MulAdd(dst, a, b)
		return
	}
	_, _, _ = dst.Data[n.last(dst, dst.Rows, dst.Cols)], a.Data[n.last(a, dst.Rows, a.Cols)], b.Data[n.last(b, a.Cols, dst.Cols)]
	mulAddLanesAVX2(dst, a, b)
}

// SolveLowerTo is for an x of one entry, unless there is one lane.
func (n Lanes) SolveLowerTo(x, l *Matrix, b []float64) {
	if n == 1 {
		SolveLowerTo(x, l, b)
		return
	}
	for i, pivot := range l.Data[:n] {
		x.Data[i] = b[i] * inverseOrZero(pivot)
	}
}

// Absorb is for a square l, unless there is one lane.
func (n Lanes) Absorb(q *Rotations, l *Matrix) {
	if n == 1 {
		q.Absorb(l)
		return
	}
	rows := q.V.Rows
	_, _, _ = l.Data[n.last(l, rows, rows)], q.V.Data[n.last(&q.V, rows, q.V.Cols)], q.Coefficients[rows*CoefficientsPerRotation*int(n)-1]
	absorbLanesAVX2(l, &q.V, &q.Coefficients[0])
}

// Undo is for one row, and a rotation for each row of V, unless there is one lane.
func (n Lanes) Undo(q *Rotations, x, y *Matrix) {
	if n == 1 {
		q.Undo(x, y)
		return
	}
	rows, size := q.V.Rows, CoefficientsPerRotation*int(n)
	_, _, _ = x.Data[n.last(x, 1, rows)], y.Data[n.last(y, 1, q.V.Cols)], q.V.Data[n.last(&q.V, rows, q.V.Cols)]
	undoLanesAVX2(&x.Data[(rows-1)*int(n)], &y.Data[0], &q.V.Row(rows - 1)[0], &q.Coefficients[(rows-1)*size:][:size][0], &q.V)
}

// Gather puts the first values of each of n problems, which lie so far apart in
// src, into lanes. It fills dst.
func (n Lanes) Gather(dst, src []float64, apart int) {
	values := len(dst) / int(n)
	transpose(&Matrix{dst, values, int(n), int(n)}, &Matrix{src, int(n), values, apart})
}

// Scatter is the reverse of Gather.
func (n Lanes) Scatter(dst, src []float64, apart int) {
	values := len(src) / int(n)
	transpose(&Matrix{dst, int(n), values, apart}, &Matrix{src, values, int(n), int(n)})
}

// Stream is copy for whole vectors that will have left the cache before they are
// read. It spares the processor fetching what it overwrites.
func Stream(dst, src []float64) {
	if dst = dst[:len(src)]; hasAVX2 && len(src)%perVector == 0 && uintptr(unsafe.Pointer(&dst[0]))%(8*perVector) == 0 {
		streamAVX2(&dst[0], &src[0], len(src)/perVector)
		return
	}
	copy(dst, src)
}

func transpose(dst, src *Matrix) {
	if src.Rows%4 == 0 && src.Cols%4 == 0 {
		_, _ = dst.At(src.Cols-1, src.Rows-1), src.At(src.Rows-1, src.Cols-1)
		transposeAVX2(dst, src)
		return
	}
	for i := range src.Rows {
		for j, v := range src.Row(i) {
			dst.Set(j, i, v)
		}
	}
}
