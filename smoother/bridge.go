package smoother

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// Bridge is the prior between two states that are given. With x_l and x_r at
// the ends, and the surprise Δ = x_r - A·x_l,
//
//	x(t) = Weights·(x_l, Δ) + σ·|h|^(q+½)·Noise·η,
//
// where all are Nordsieck vectors for a step h that holds the bridge. Under
// the integrated Wiener process the mean is Hermite's interpolant.
type Bridge struct {
	Weights, Noise linalg.Matrix

	process        prior.Process
	a, n           linalg.Matrix // from the process
	denseA, denseN *mat.Dense
	ahead          linalg.Matrix // the noise at t given x_l alone
	late           linalg.Matrix // the transition from t to the right end
	joint          linalg.Matrix
	link           linalg.Rotations
	lessA          linalg.Matrix // I - A
	lessAFor       [2]float64
}

// NewBridge returns the workspace for bridges of the process.
func NewBridge(p prior.Process) *Bridge {
	n := p.Derivatives() + 1
	b := &Bridge{
		Weights: linalg.New(n, 2*n), process: p,
		a: linalg.New(n, n), n: linalg.New(n, n), ahead: linalg.New(n, n), late: linalg.New(n, n),
		joint: linalg.New(2*n, n), link: linalg.NewRotations(n, 2*n, n), lessA: linalg.New(n, n),
	}
	b.Noise = b.link.V.Slice(n, 0, n, n)
	b.denseA, b.denseN = b.a.Dense(), b.n.Dense()
	return b
}

// discretize writes the prior over a fraction of the step h, for Nordsieck
// vectors of the whole step.
func (b *Bridge) discretize(transition, noise *linalg.Matrix, h, fraction float64) {
	n := b.a.Rows
	if fraction < 1e-25 { // its powers would underflow
		transition.Zero()
		transition.SetDiagonal(1)
		noise.Zero()
		return
	}
	b.process.Discretize(b.denseA, b.denseN, fraction*h)
	var powers [prior.MaxOrder + 1]float64
	for k, power := 0, 1.0; k < n; k, power = k+1, power*fraction {
		powers[k] = power
	}
	for i := range n {
		inverse, size := 1/powers[i], math.Sqrt(fraction)*powers[n-1-i]
		to, from := transition.Row(i), b.a.Row(i)
		for j := range to {
			to[j] = from[j] * powers[j] * inverse
		}
		to, from = noise.Row(i), b.n.Row(i)
		for j := range to {
			to[j] = from[j] * size
		}
	}
}

// Set places t so that the given fractions of the step h lie before and after
// it.
func (b *Bridge) Set(h, before, after float64) {
	n := b.a.Rows
	early, gain := b.Weights.Slice(0, 0, n, n), b.Weights.Slice(0, n, n, n)
	whole, cross := b.joint.Slice(0, 0, n, n), b.joint.Slice(n, 0, n, n)
	b.discretize(&early, &b.ahead, h, before)
	b.discretize(&b.late, &whole, h, after)

	// Rotate the noise of the two parts into that of the whole and a rest.
	carried := b.link.V.Slice(0, 0, n, n)
	linalg.Mul(&carried, &b.late, &b.ahead)
	b.Noise.Copy(&b.ahead)
	cross.Zero()
	b.link.Absorb(&b.joint)

	// gain = cross·whole⁻¹.
	for j := n - 1; j >= 0; j-- {
		inverse := 0.0
		if pivot := whole.At(j, j); pivot != 0 {
			inverse = 1 / pivot
		}
		for i := range n {
			v, row := cross.At(i, j), gain.Row(i)
			for k := j + 1; k < n; k++ {
				v -= row[k] * whole.At(k, j)
			}
			row[j] = v * inverse
		}
	}
}

// Ends writes (x_l, Δ) to dst for a bridge over a fraction of the step h.
// left is scaled for the step leftH, and right for h.
func (b *Bridge) Ends(dst, left, right *linalg.Matrix, leftH, h, fraction float64) {
	n := b.a.Rows
	if key := [2]float64{h, fraction}; key != b.lessAFor {
		b.discretize(&b.lessA, &b.late, h, fraction)
		for i := range b.lessA.Data {
			b.lessA.Data[i] *= -1
		}
		for i := range n {
			b.lessA.Set(i, i, 1+b.lessA.At(i, i))
		}
		b.lessAFor = key
	}
	// Δ = (x_r - x_l) + (I - A)·x_l, in which the large terms cancel exactly.
	for k, power := 0, 1.0; k < n; k, power = k+1, power*(h/leftH) {
		scaled, change, to := dst.Row(k), dst.Row(n+k), right.Row(k)
		for i, v := range left.Row(k) {
			scaled[i] = power * v
			change[i] = to[i] - scaled[i]
		}
	}
	scaled, surprise := dst.Slice(0, 0, n, dst.Cols), dst.Slice(n, 0, n, dst.Cols)
	linalg.MulAdd(&surprise, &b.lessA, &scaled)
}
