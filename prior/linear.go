package prior

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
)

// discretizeDrift discretises dy^(q) = Σ_k D_k·y^(k) dt + dW, for square blocks
// D_k. last holds h^(q+1-k)·D_k·k!/q! side by side: the last rows of the drift
// of the Nordsieck vector, with the step as the unit of time. speed bounds
// |h·λ| for the drift's eigenvalues λ.
//
// The block exponential that is usual for the noise overflows on stiff rates.
// This halves the step until series and quadrature are exact, and doubles it
// back: A ← A², Q ← Q + A·Q·Aᵀ, with Q as a factor throughout. Each doubling
// moves to the Nordsieck vector of the longer step, where all is of order one.
func discretizeDrift(transition, noise *mat.Dense, last *linalg.Matrix, speed float64) {
	b, n := last.Rows, last.Cols
	order := n/b - 1
	_, doublings := math.Frexp(speed / shortStep)
	doublings = max(doublings, 0)

	s := seriesOf[order]()
	work := workspaces.Get().(*[]float64)
	defer workspaces.Put(work)
	arena := linalg.ArenaIn(work, s.size(b)+5*linalg.Pad(n)*(n+linalg.CoefficientsPerRotation))
	matrix := func(rows int) linalg.Matrix { return linalg.Padded(arena.Take(rows*linalg.Pad(n)), rows, n) }
	drift, a, factor, square := matrix(b), matrix(n), matrix(n), matrix(n)
	for i := range b {
		for k := range order + 1 {
			linalg.ScaleTo(drift.Row(i)[k*b:][:b], math.Ldexp(factorial(order)/factorial(k), -doublings*(order+1-k)), last.Row(i)[k*b:])
		}
	}
	s.sum(&a, &factor, &drift, &arena)

	carried, halves, twice := linalg.Rotations{V: matrix(n), Coefficients: arena.Take(n * linalg.CoefficientsPerRotation)}, arena.Take(linalg.Pad(n)), arena.Take(n)
	for i := range n {
		twice[i] = float64(int(1) << (i / b))
		halves[i] = 1 / twice[i]
	}
	for range doublings {
		linalg.Mul(&carried.V, &a, &factor)
		carried.Absorb(&factor)
		linalg.Mul(&square, &a, &a)
		linalg.ScaleColumns(&a, &square, halves)
		for i, scale := range twice {
			linalg.ScaleTo(factor.Row(i), math.Sqrt2/2*halves[n-1]*scale, factor.Row(i))
			linalg.ScaleTo(a.Row(i), scale, a.Row(i))
		}
	}
	for i := range n {
		copy(transition.RawRowView(i), a.Row(i))
		copy(noise.RawRowView(i), factor.Row(i))
	}
}

var workspaces = sync.Pool{New: func() any { return new([]float64) }}
