package prior

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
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

	drift := linalg.New(b, n)
	for i := range b {
		for j, v := range last.Row(i) {
			drift.Set(i, j, math.Ldexp(v, -doublings*(order+1-j/b)))
		}
	}
	a, factor := shortStepOf(&drift, order)

	square, carried := linalg.New(n, n), linalg.NewRotations(n, n, n)
	for range doublings {
		linalg.Mul(&carried.V, &a, &factor)
		carried.Absorb(&factor)
		linalg.Mul(&square, &a, &a)
		for i := range n {
			linalg.ScaleTo(factor.Row(i), math.Ldexp(math.Sqrt(0.5), i/b-order), factor.Row(i))
			for k := range order + 1 {
				linalg.ScaleTo(a.Row(i)[k*b:][:b], math.Ldexp(1, i/b-k), square.Row(i)[k*b:])
			}
		}
	}
	transition.Copy(a.Dense())
	noise.Copy(factor.Dense())
}

const (
	shortStep   = 0.5 // the speed that needs no doubling
	seriesTerms = 16  // beyond the order, for that speed to reach rounding
	spareNodes  = 7   // of the quadrature, likewise
)

// shortStepOf returns exp(F) and a factor of ∫₀¹ exp(Fs)·E·Eᵀ·exp(Fs)ᵀ ds, for the
// drift F with the given last rows, where E drives the last derivative.
func shortStepOf(last *linalg.Matrix, order int) (a, factor linalg.Matrix) {
	b, n, count := last.Rows, last.Cols, order+spareNodes
	nodes, weights := make([]float64, count), make([]float64, count)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	for j, w := range weights {
		weights[j] = math.Sqrt(w) / math.Gamma(float64(order+1))
	}

	a, factor = linalg.New(n, n), linalg.New(n, n)
	term, next, samples := linalg.Identity(n), linalg.New(n, n), linalg.NewRotations(n, n, count*b)
	terms := order + seriesTerms
	driving, powers := linalg.New(n*terms, b), linalg.New(count, terms)
	for m := range terms { // term is F^m/m!
		for i := range n {
			copy(driving.Row(i*terms+m), term.Row(i)[n-b:])
		}
		linalg.ScaleAndAdd(a.Data, 1, term.Data, a.Data)
		for j, node := range nodes {
			powers.Set(j, m, weights[j])
			weights[j] *= node
		}
		driven := next.Slice(n-b, 0, b, n)
		linalg.Mul(&driven, last, &term)
		for i := range n {
			if i < n-b {
				linalg.ScaleTo(next.Row(i), float64(i/b+1)/float64(m+1), term.Row(i+b))
			} else {
				linalg.ScaleTo(next.Row(i), 1/float64(m+1), next.Row(i))
			}
		}
		term, next = next, term
	}
	for i := range n {
		sampled, series := linalg.View(samples.V.Row(i), count, b), driving.Slice(i*terms, 0, terms, b)
		linalg.Mul(&sampled, &powers, &series)
	}
	samples.Absorb(&factor)
	return a, factor
}
