package filter

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// A transition is one prior over the step in hand.
type transition struct {
	a, noise       linalg.Matrix // as the prior gives them
	denseA, denseN *mat.Dense
	h              float64 // for which they hold
	everyStep      bool    // whether they hold for every other h too

	scaled   linalg.Matrix // a, for a state that is still scaled for the step before
	slotted  linalg.Matrix // scaled, in the order and the units of the factor's rows
	to, from linalg.Matrix // the means that it acts on
}

func newTransitions(s *shape) []transition {
	n := (s.Order + 1) * s.PriorBlock()
	var arena linalg.Arena
	transitions := make([]transition, len(s.priors))
	for i := range transitions {
		t := &transitions[i]
		for _, m := range []*linalg.Matrix{&t.a, &t.noise, &t.scaled, &t.slotted} {
			*m = linalg.View(arena.Take(n*n), n, n)
		}
		t.denseA, t.denseN = t.a.Dense(), t.noise.Dense()
		_, t.everyStep = s.priors[i].(prior.IWP)
		stride := s.Dim() / s.PriorBlock()
		t.to = linalg.Matrix{Rows: n, Cols: stride / len(transitions), Stride: stride}
		t.from = t.to
	}
	return transitions
}

// SameStep reports whether two steps differ only as those of a uniform grid do.
func SameStep(a, b float64) bool { return math.Abs(a-b) <= 1e-11*math.Abs(b) }

// prepare sets the matrices of the i-th prior for a step h that follows one of
// length before.
func (t *transition) prepare(s *shape, i int, h, before float64) {
	if t.h == 0 || !t.everyStep && !SameStep(h, t.h) {
		s.priors[i].Discretize(t.denseA, t.denseN, h)
		t.h = h
	}
	a, n, block := t.a.Data, t.a.Cols, s.PriorBlock()
	scaled, ratio, power := t.scaled.Data[:len(a)], h/before, 1.0
	for column, next := 0, block; column < n; column++ {
		if column == next {
			power, next = power*ratio, next+block
		}
		for i := column; i < len(a); i += n {
			scaled[i] = power * a[i]
		}
	}
}

// forFactor sets slotted, given the ratio of the old Unit to the new.
func (t *transition) forFactor(s *shape, ratio float64) {
	size, first := s.PriorBlock()*t.a.Cols, s.firstSlot()
	for k := range s.Order + 1 {
		to, from := t.slotted.Data[(s.slot(k)-first)*size:][:size], t.scaled.Data[k*size:][:size]
		for i, v := range from {
			to[i] = ratio * v
		}
	}
}
