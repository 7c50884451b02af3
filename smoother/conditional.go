package smoother

import (
	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
)

// A conditional gives the sources of one state in terms of a later one's:
//
//	ξ_early = shift + gain·ξ_late + noise·η,
//
// with η standard normal and noise lower triangular.
type conditional struct {
	shift, gain, noise linalg.Matrix
}

func newConditional(l filter.Layout) *conditional {
	r := l.Rank()
	c := &conditional{linalg.View(make([]float64, r*l.Copies), r, l.Copies), linalg.New(r, r), linalg.New(r, r)}
	c.gain.SetDiagonal(1)
	return c
}

// reset makes c the identity.
func (c *conditional) reset() {
	clear(c.shift.Data)
	clear(c.gain.Data)
	clear(c.noise.Data)
	c.gain.SetDiagonal(1)
}

// A walker holds the workspace for following links backward.
type walker struct {
	layout filter.Layout
	known  linalg.Matrix    // what multiplies (ν, ξ)
	rest   linalg.Rotations // what multiplies η, ready to be absorbed
}

func newWalker(l filter.Layout) *walker {
	r, n := l.Rank(), l.Rows()
	return &walker{l, linalg.New(r, n), linalg.NewRotations(r, r, n)}
}

// expand writes gain·ξ', for the sources ξ' of the state before s, as
// known·(ν, ξ) + rest·η. A nil gain is the identity.
func (w *walker) expand(s *filter.State, gain *linalg.Matrix) {
	clear(w.known.Data)
	clear(w.rest.V.Data)
	previous := w.rest.V.Slice(0, w.layout.Block, w.layout.Rank(), w.layout.Rank())
	if gain == nil {
		previous.SetDiagonal(1)
	} else {
		previous.Copy(gain)
	}
	link := s.Link()
	link.Apply(&w.known, &w.rest.V)
}

// extend moves the late end of c one step on, to s. A smoother knows the
// innovation of that step; for a filter it is noise like the rest.
func (w *walker) extend(c *conditional, s *filter.State, smooth bool) {
	b, r := w.layout.Block, w.layout.Rank()
	w.expand(s, &c.gain)
	w.rest.Absorb(&c.noise)
	byInnovation, bySources := w.known.Slice(0, 0, r, b), w.known.Slice(0, b, r, r)
	c.gain.Copy(&bySources)
	if smooth {
		innovation := s.Innovation()
		linalg.MulAdd(&c.shift, &byInnovation, &innovation)
		return
	}
	clear(w.rest.V.Data)
	block := w.rest.V.Slice(0, 0, r, b)
	block.Copy(&byInnovation)
	w.rest.Absorb(&c.noise)
}

// back writes the sources of the state before s, given the values of (ν, ξ) in
// known and of η in rest, which is nil for zero. It overwrites both.
func (w *walker) back(dst *linalg.Matrix, s *filter.State, known, rest *linalg.Matrix) {
	if w.layout.Copies > 1 {
		w.expand(s, nil)
		linalg.Mul(dst, &w.known, known)
		if rest != nil {
			linalg.MulAdd(dst, &w.rest.V, rest)
		}
		return
	}
	// For one column, forming the link would cost an order more than using it.
	n, link := w.layout.Rows(), s.Link()
	x, y := linalg.View(known.Data, 1, n), w.rest.V.Slice(0, 0, 1, n)
	clear(y.Row(0))
	if rest != nil {
		copy(y.Row(0), rest.Data)
	}
	link.Undo(&x, &y)
	copy(dst.Data, y.Row(0)[w.layout.Block:])
}
