package smoother

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// A bridge is a prior between two states that are given. With x_l and x_r at
// the ends, and the surprise Δ = x_r - A·x_l,
//
//	x(t) = weights·(x_l, Δ) + σ·|h|^(q+½)·noise·η,
//
// where all are Nordsieck vectors for a step h that holds the bridge.
type bridge struct {
	weights, noise linalg.Matrix
	ahead          linalg.Matrix // the noise at t given x_l alone

	order, block   int
	a, n           linalg.Matrix // from the process
	denseA, denseN *mat.Dense
	late           linalg.Matrix // the transition from t to the right end
	joint          linalg.Matrix
	link           linalg.Rotations
}

func newBridge(l *filter.Layout) *bridge {
	n := (l.Order + 1) * l.PriorBlock()
	b := &bridge{
		weights: linalg.New(n, 2*n), ahead: linalg.New(n, n), order: l.Order, block: l.PriorBlock(),
		a: linalg.New(n, n), n: linalg.New(n, n), late: linalg.New(n, n),
		joint: linalg.New(2*n, n), link: linalg.NewRotations(n, 2*n, n),
	}
	b.noise = b.link.V.Slice(n, 0, n, n)
	b.denseA, b.denseN = b.a.Dense(), b.n.Dense()
	return b
}

// discretize writes the prior over a fraction of the step h, for Nordsieck
// vectors of the whole step.
func (b *bridge) discretize(transition, noise *linalg.Matrix, p prior.Process, h, fraction float64) {
	if fraction < 1e-25 { // its powers would underflow
		transition.Zero()
		transition.SetDiagonal(1)
		noise.Zero()
		return
	}
	p.Discretize(b.denseA, b.denseN, fraction*h)
	var powers [prior.MaxOrder + 1]float64
	for k, power := 0, 1.0; k <= b.order; k, power = k+1, power*fraction {
		powers[k] = power
	}
	for i := range b.a.Rows {
		k, to := i/b.block, transition.Row(i)
		for j, v := range b.a.Row(i) {
			to[j] = v * powers[j/b.block] / powers[k]
		}
		linalg.ScaleTo(noise.Row(i), math.Sqrt(fraction)*powers[b.order-k], b.n.Row(i))
	}
}

// set places t so that the given fractions of the step h lie before and after it.
func (b *bridge) set(p prior.Process, h, before, after float64) {
	n := b.a.Rows
	early, gain := b.weights.Slice(0, 0, n, n), b.weights.Slice(0, n, n, n)
	whole, cross := b.joint.Slice(0, 0, n, n), b.joint.Slice(n, 0, n, n)
	b.discretize(&early, &b.ahead, p, h, before)
	b.discretize(&b.late, &whole, p, h, after)

	// Rotate the noise of the two parts into that of the whole and a rest.
	carried := b.link.V.Slice(0, 0, n, n)
	linalg.Mul(&carried, &b.late, &b.ahead)
	b.noise.Copy(&b.ahead)
	cross.Zero()
	b.link.Absorb(&b.joint)

	// gain = cross·whole⁻¹.
	for i := range n {
		row := gain.Row(i)
		copy(row, cross.Row(i))
		for j := n - 1; j >= 0; j-- {
			if pivot := whole.At(j, j); pivot != 0 {
				row[j] /= pivot
			}
			for k, v := range whole.Row(j)[:j] {
				row[k] -= row[j] * v
			}
		}
	}
}

// lessA writes I - A for a fraction of the step h.
func (b *bridge) lessA(dst *linalg.Matrix, p prior.Process, h, fraction float64) {
	b.discretize(dst, &b.late, p, h, fraction)
	linalg.ScaleTo(dst.Data, -1, dst.Data)
	for i := range dst.Rows {
		dst.Set(i, i, 1+dst.At(i, i))
	}
}

// begin writes (x_l, x_r - x_l) to ends, where x_l is left rescaled for a step
// that is ratio times as long. Adding (I - A)·x_l to the second half then gives
// the surprise with its large terms cancelled exactly.
func begin(ends, left, right []float64, order int, ratio float64) {
	n := len(left) / (order + 1)
	for k, power := 0, 1.0; k <= order; k, power = k+1, power*ratio {
		scaled := ends[k*n:][:n]
		linalg.ScaleTo(scaled, power, left[k*n:])
		linalg.ScaleAndSubtract(ends[len(left)+k*n:][:n], 1, right[k*n:], scaled)
	}
}

// join fills ends for one prior's share of two states, or for their factors.
func (b *bridge) join(ends []float64, left, right []float64, ratio float64, lessA *linalg.Matrix) linalg.Matrix {
	begin(ends, left, right, b.order, ratio)
	n := lessA.Rows
	scaled, surprise := linalg.View(ends, n, len(left)/n), linalg.View(ends[len(left):], n, len(left)/n)
	linalg.MulAdd(&surprise, lessA, &scaled)
	return linalg.View(ends, 2*n, len(left)/n)
}
