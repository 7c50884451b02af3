package smoother

import (
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
)

// A Conditional gives a group's sources in one state in terms of those in a
// later one:
//
//	ξ_early = Shift + Gain·ξ_late + Noise·η,
//
// with η standard normal and Noise lower triangular.
type Conditional struct {
	Shift, Gain, Noise linalg.Matrix
}

// newConditional returns the identity.
func newConditional(l *filter.Layout) Conditional {
	return Conditional{columns(l, l.Rank()), linalg.Identity(l.Rank()), linalg.New(l.Rank(), l.Rank())}
}

// Then returns the conditional that reaches from c's early end to the late end of
// next, which begins where c ends. The operation is associative.
func (c *Conditional) Then(next *Conditional) *Conditional {
	r := c.Gain.Rows
	both := &Conditional{linalg.View(slices.Clone(c.Shift.Data), r, c.Shift.Cols), linalg.New(r, r), linalg.New(r, r)}
	linalg.MulAdd(&both.Shift, &c.Gain, &next.Shift)
	linalg.Mul(&both.Gain, &c.Gain, &next.Gain)
	c.spread(&both.Noise, &next.Noise)
	return both
}

// spread writes a factor of the early sources, given one of the late.
func (c *Conditional) spread(dst, late *linalg.Matrix) {
	carried := linalg.NewRotations(dst.Rows, dst.Rows, dst.Rows)
	linalg.Mul(&carried.V, &c.Gain, late)
	dst.Copy(&c.Noise)
	carried.Absorb(dst)
}

// columns returns a zero matrix with a column for each copy.
func columns(l *filter.Layout, rows int) linalg.Matrix {
	return linalg.View(make([]float64, rows*l.Copies), rows, l.Copies)
}

// A walker holds the workspace for following links backward.
type walker struct {
	layout *filter.Layout
	known  linalg.Matrix    // what multiplies (ν, ξ)
	rest   linalg.Rotations // what multiplies η, ready to be absorbed

	byInnovation, bySources, previous linalg.Matrix // parts of those
}

func newWalker(l *filter.Layout) *walker {
	b, r := l.Block, l.Rank()
	w := &walker{layout: l, known: linalg.New(r, l.Sources()), rest: linalg.NewRotations(r, r, l.Rest())}
	w.byInnovation, w.bySources, w.previous = w.known.Slice(0, 0, r, b), w.known.Slice(0, b, r, r), w.rest.V.Slice(0, b, r, r)
	return w
}

// expand writes gain·ξ', for the sources ξ' of the state before s, as
// known·(ν, ξ) + rest·η. A nil gain is the identity.
func (w *walker) expand(s *filter.State, group int, gain *linalg.Matrix) {
	clear(w.known.Data)
	clear(w.rest.V.Data)
	if gain == nil {
		w.previous.SetDiagonal(1)
	} else {
		w.previous.Copy(gain)
	}
	link := s.Link(group)
	link.Apply(&w.known, &w.rest.V)
}

// extend moves the late end of c one step on, to s. A smoother knows the
// innovation of that step; for a filter it is noise like the rest.
func (w *walker) extend(c *Conditional, s *filter.State, group int, smooth bool) {
	w.expand(s, group, &c.Gain)
	w.rest.Absorb(&c.Noise)
	c.Gain.Copy(&w.bySources)
	if smooth {
		innovation := linalg.View(s.Innovation(group), w.layout.Block, w.layout.Copies)
		linalg.MulAdd(&c.Shift, &w.byInnovation, &innovation)
		return
	}
	clear(w.rest.V.Data)
	block := w.rest.V.Slice(0, 0, w.known.Rows, w.layout.Block)
	block.Copy(&w.byInnovation)
	w.rest.Absorb(&c.Noise)
}

// back writes the sources of the state before s, given the values of (ν, ξ) in
// known and of η in rest, which is nil for zero. It overwrites known.
func (w *walker) back(dst *linalg.Matrix, s *filter.State, group int, known, rest *linalg.Matrix) {
	if w.layout.Copies > 1 {
		w.expand(s, group, nil)
		linalg.Mul(dst, &w.known, known)
		if rest != nil {
			linalg.MulAdd(dst, &w.rest.V, rest)
		}
		return
	}
	// For one column, forming the link would cost an order more than using it.
	x, y, link := linalg.View(known.Data, 1, known.Rows), w.rest.V, s.Link(group)
	y.Rows = 1
	clear(y.Row(0))
	if rest != nil {
		copy(y.Row(0), rest.Data)
	}
	link.Undo(&x, &y)
	copy(dst.Data, y.Data[w.layout.Block:])
}
