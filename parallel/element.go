package parallel

import (
	"context"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/blocks"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// An element is what a run of nodes makes of the state x before it, were that
// known. The filtered state at its end is
//
//	mean·(x, 1) + factor·ω,
//
// and the likelihood of x is that of innovations informationᵀ·(x, 1), which like
// ω are standard normal. Each state counts in its own Unit. The factor is lower
// triangular, and so is the information but for its last row.
type element struct {
	mean, factor, information linalg.Matrix
}

func newElement(n int) *element {
	return &element{linalg.New(n, n+1), linalg.New(n, n), linalg.New(n+1, n)}
}

// elementOf returns the element that ends in the state s, whatever came before.
func elementOf(s *filter.State) *element {
	n := s.Layout().Rows()
	e, filtered, link := newElement(n), s.Filtered(0, 0, n), linalg.NewRotations(n, n, s.Layout().Rank())
	for i, m := range s.Mean() {
		e.mean.Set(i, n, m/s.Unit)
	}
	link.V.Copy(&filtered)
	link.Absorb(&e.factor)
	return e
}

// batch is the number of nodes whose innovations are absorbed together.
const batch = 16

// summarize returns the element of the nodes after the first. It filters them
// from an exact zero, and follows how that pass depends on its start.
func summarize(ctx context.Context, f *filter.Filter, nodes []filter.Node) (*element, error) {
	l, states := f.Layout(), smoother.NewStates(f, 2)
	n, d, prev, next := l.Rows(), l.Block, &states[0], &states[1]
	prev.T, prev.H, prev.Unit = nodes[0].T, nodes[0].H, nodes[0].Unit
	tangent, information := filter.NewTangent(l), linalg.New(n+1, n)
	innovations := linalg.NewRotations(n, n+1, min(batch, len(nodes)-1)*d)
	for k := range nodes[1:] {
		if err := f.Advance(next, prev, &nodes[k+1], tangent); err != nil {
			return nil, err
		}
		for i, value := range next.Innovation(0) {
			column := innovations.V.Data[k%batch*d+i:]
			for j, slope := range tangent.Innovation.Row(i) {
				column[j*innovations.V.Stride] = slope
			}
			column[n*innovations.V.Stride] = value
		}
		if prev, next = next, prev; (k+1)%batch == 0 || k+2 == len(nodes) {
			innovations.Absorb(&information)
			if clear(innovations.V.Data); ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
	}
	e := elementOf(prev)
	slopes := e.mean.Slice(0, 0, n, n)
	slopes.Copy(&tangent.Mean)
	e.information = information
	return e, nil
}

// A meeting is a state mean + factor·ξ taken through an element. Absorbing
//
//	innovations  [I | Zᵀ·factor  0]
//	next state   [0 | A·factor   U]
//	ξ            [0 | I          0]
//
// leaves them all in terms of the whitened innovations, the next state's sources
// and a rest. A, U and Z are the element's matrices without their constants.
type meeting struct {
	triangle linalg.Matrix
	mean     linalg.Matrix // of the next state, given the innovations
	whitened linalg.Matrix
}

// meet takes a mean whose last column is its constant part, and whose others
// multiply some earlier state. place orders the rows of the next state, of which
// so many are kept. The rows for ξ are there only if asked for.
func (e *element) meet(mean, factor *linalg.Matrix, kept int, place func(int) int, sources bool) *meeting {
	n, r, columns := e.factor.Rows, factor.Cols, mean.Cols
	rows := n + kept
	if sources {
		rows += r
	}
	m := &meeting{linalg.New(rows, rows), linalg.New(n, columns), linalg.View(make([]float64, n*columns), n, columns)}
	link, a, z := linalg.NewRotations(rows, rows, r+n), e.mean.Slice(0, 0, n, n), linalg.New(n, n)
	z.Dense().Copy(e.information.Dense().Slice(0, n, 0, n).T())
	linalg.Mul(&m.whitened, &z, mean)
	linalg.Mul(&m.mean, &a, mean)
	top, carried := link.V.Slice(0, 0, n, r), linalg.New(n, r)
	linalg.Mul(&top, &z, factor)
	linalg.Mul(&carried, &a, factor)
	for i := range n {
		m.triangle.Set(i, i, 1)
		m.whitened.Row(i)[columns-1] += e.information.At(n, i)
		m.mean.Row(i)[columns-1] += e.mean.At(i, n)
		if place(i) < kept {
			row := link.V.Row(n + place(i))
			copy(row[copy(row, carried.Row(i)):], e.factor.Row(i))
		}
	}
	for i := n + kept; i < rows; i++ {
		link.V.Set(i, i-n-kept, 1)
	}
	link.Absorb(&m.triangle)
	linalg.SolveLowerTo(&m.whitened, &m.triangle, m.whitened.Data)
	linalg.ScaleTo(m.whitened.Data, -1, m.whitened.Data)
	return m
}

// then returns the element of e's nodes followed by next's. The operation is
// associative.
func (e *element) then(next *element) *element {
	n := e.factor.Rows
	m := next.meet(&e.mean, &e.factor, n, func(row int) int { return row }, false)
	both := &element{m.mean, linalg.New(n, n), linalg.New(n+1, n)}
	gain, factor := m.triangle.Slice(n, 0, n, n), m.triangle.Slice(n, n, n, n)
	linalg.MulAdd(&both.mean, &gain, &m.whitened)
	both.factor.Copy(&factor)

	innovations := linalg.NewRotations(n, n+1, n)
	innovations.V.Dense().Copy(m.whitened.Dense().T())
	both.information.Copy(&e.information)
	innovations.Absorb(&both.information)
	return both
}

// back returns the smoothing element of e's nodes, which lead from the filtered
// state before to the filtered state last.
func (e *element) back(before, last *filter.State) *smoother.Conditional {
	l := before.Layout()
	n, r := l.Rows(), l.Rank()
	mean, factor := linalg.View(make([]float64, n), n, 1), before.Filtered(0, 0, n)
	linalg.ScaleTo(mean.Data, 1/before.Unit, before.Mean())
	m := e.meet(&mean, &factor, r, func(row int) int { return blocks.Place(l, row) }, true)

	c := &smoother.Conditional{Shift: linalg.View(make([]float64, r), r, 1), Gain: linalg.New(r, r), Noise: m.triangle.Slice(n+r, n+r, r, r)}
	byInnovations, bySources := m.triangle.Slice(n+r, 0, r, n), m.triangle.Slice(n+r, n, r, r)
	linalg.Mul(&c.Shift, &byInnovations, &m.whitened)
	found, wanted, filtered := m.triangle.Slice(n, n, r, r), linalg.New(n, r), last.Filtered(0, 0, n)
	for i := range n {
		copy(wanted.Row(blocks.Place(l, i)), filtered.Row(i))
	}
	wanted.Rows = r
	q := blocks.Align(&found, &wanted)
	linalg.Mul(&c.Gain, &bySources, &q)
	return c
}
