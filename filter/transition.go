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
	corner         corner  // of the noise
	everyStep      bool    // whether they hold for every other h too

	scaled   linalg.Matrix // a, for a state that is still scaled for the step before
	slotted  linalg.Matrix // scaled, in the order and the units of the factor's rows
	ratio    float64       // of the two steps, for which those hold
	powers   []float64     // of it, by column
	bare     linalg.Matrix // a, above a with its rows in slots
	both     linalg.Matrix // scaled, above slotted
	to, from linalg.Matrix // the means that it acts on
}

func newTransitions(s *shape) []transition {
	n := (s.Order + 1) * s.PriorBlock()
	arena := linalg.NewArena(len(s.priors) * (5*n + 1) * linalg.Pad(n))
	twice := func() linalg.Matrix { return linalg.Padded(arena.Take(2*n*linalg.Pad(n)), 2*n, n) }
	transitions := make([]transition, len(s.priors))
	for i := range transitions {
		t := &transitions[i]
		t.bare, t.both, t.noise, t.powers = twice(), twice(), linalg.View(arena.Take(n*n), n, n), arena.Take(linalg.Pad(n))
		t.a, t.scaled, t.slotted = linalg.Padded(t.bare.Data, n, n), linalg.Padded(t.both.Data, n, n), t.both.Slice(n, 0, n, n)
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
		for row, block := 0, s.PriorBlock(); row < t.a.Rows; row++ {
			copy(t.bare.Row(t.a.Rows+(s.slot(row/block)-s.firstSlot())*block+row%block), t.a.Row(row))
		}
		t.h, t.ratio, t.corner = h, 0, cornerOf(&t.noise, s.Degree)
	}
	if ratio := h / before; ratio != t.ratio {
		t.rescale(s, ratio)
	}
}

func (t *transition) rescale(s *shape, ratio float64) {
	t.ratio = ratio
	powers, block := t.powers[:t.a.Rows], s.PriorBlock()
	for j := block; j < len(powers); j++ {
		powers[j] = powers[j-block] * ratio
	}
	linalg.ScaleColumns(&t.both, &t.bare, t.powers)
}

// changeUnit takes the ratio of the old Unit to the new into slotted.
func (t *transition) changeUnit(ratio float64) {
	linalg.ScaleTo(t.slotted.Data, ratio, t.slotted.Data)
	t.ratio = 0
}

// A corner is the part of a noise factor that an equation of second order sees.
// One of first order has zeros in the first row and column.
type corner [3][3]float64

func cornerOf(noise *linalg.Matrix, degree int) corner {
	n, next := noise.Data, noise.Stride
	if degree == 1 {
		return corner{1: {1: n[0]}, 2: {1: n[next], n[next+1]}}
	}
	return corner{{n[0]}, {n[next], n[next+1]}, [3]float64(n[2*next:])}
}
