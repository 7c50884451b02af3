package smoother

import (
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
)

// A conditional gives a group's sources in one state in terms of those in a
// later one:
//
//	ξ_early = shift + gain·ξ_late + noise·η,
//
// with η standard normal and noise lower triangular.
type conditional struct {
	shift, gain, noise linalg.Matrix
}

// newConditional returns the identity.
func newConditional(l *filter.Layout) conditional {
	return conditional{columns(l, l.Rank()), linalg.Identity(l.Rank()), linalg.New(l.Rank(), l.Rank())}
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
func (w *walker) extend(c *conditional, s *filter.State, group int, smooth bool) {
	w.expand(s, group, &c.gain)
	w.rest.Absorb(&c.noise)
	c.gain.Copy(&w.bySources)
	if smooth {
		innovation := linalg.View(s.Innovation(group), w.layout.Block, w.layout.Copies)
		linalg.MulAdd(&c.shift, &w.byInnovation, &innovation)
		return
	}
	clear(w.rest.V.Data)
	block := w.rest.V.Slice(0, 0, w.known.Rows, w.layout.Block)
	block.Copy(&w.byInnovation)
	w.rest.Absorb(&c.noise)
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
