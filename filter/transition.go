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
	ratio    float64       // of the two steps, for which those hold
	powers   []float64     // of it, by column
	slots    []int         // the row of slotted for each of scaled
	to, from linalg.Matrix // the means that it acts on
}

func newTransitions(s *shape) []transition {
	n := (s.Order + 1) * s.PriorBlock()
	arena := linalg.NewArena(len(s.priors) * 5 * linalg.Pad(n*n))
	slots := make([]int, n)
	for i := range slots {
		slots[i] = (s.slot(i/s.PriorBlock())-s.firstSlot())*s.PriorBlock() + i%s.PriorBlock()
	}
	transitions := make([]transition, len(s.priors))
	for i := range transitions {
		t := &transitions[i]
		for _, m := range []*linalg.Matrix{&t.a, &t.noise, &t.scaled, &t.slotted} {
			*m = linalg.View(arena.Take(n*n), n, n)
		}
		t.powers, t.slots = arena.Take(n), slots
		linalg.Fill(t.powers, 1)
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
		t.h, t.ratio = h, 0
	}
	if ratio := h / before; ratio != t.ratio {
		t.rescale(s, ratio)
	}
}

func (t *transition) rescale(s *shape, ratio float64) {
	t.ratio = ratio
	powers, block := t.powers, s.PriorBlock()
	for j := block; j < len(powers); j++ {
		powers[j] = powers[j-block] * ratio
	}
	n := len(powers)
	for i, slot := range t.slots {
		a, scaled, slotted := t.a.Data[i*n:][:n], t.scaled.Data[i*n:][:n], t.slotted.Data[slot*n:][:n]
		for j, power := range powers {
			v := power * a[j]
			scaled[j], slotted[j] = v, v
		}
	}
}

// changeUnit takes the ratio of the old Unit to the new into slotted.
func (t *transition) changeUnit(ratio float64) {
	linalg.ScaleTo(t.slotted.Data, ratio, t.slotted.Data)
	t.ratio = 0
}
