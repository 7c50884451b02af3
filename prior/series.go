package prior

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/probode/probode/internal/linalg"
)

const (
	shortStep   = 0.5 // the speed that needs no doubling
	seriesTerms = 16  // beyond twice the order, for that speed to reach rounding
	spareNodes  = 7   // of the quadrature, beyond the order, likewise
)

// A series takes the derivatives of a solution at the start of a short step to its
// Nordsieck vector later on: at the end, and at each node of a quadrature.
type series struct {
	order, nodes   int
	atEnd, atNodes linalg.Matrix // the second is weighted, with the nodes of each entry together
}

var seriesOf = func() (all [MaxOrder + 1]func() *series) {
	for order := range all {
		all[order] = sync.OnceValue(func() *series { return newSeries(order) })
	}
	return all
}()

func newSeries(order int) *series {
	count, terms := order+spareNodes, 2*order+seriesTerms
	nodes, weights := make([]float64, count), make([]float64, count)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	s := &series{order, count, linalg.New(order+1, terms), linalg.New((order+1)*count, terms)}
	for i := range order + 1 {
		for k := i; k < terms; k++ {
			c := 1 / (factorial(i) * factorial(k-i))
			if s.atEnd.Set(i, k, c); k <= order { // exactly, or the doublings would square its error
				s.atEnd.Set(i, k, factorial(k)/(factorial(i)*factorial(k-i)))
			}
			for j, node := range nodes {
				s.atNodes.Set(i*count+j, k, c*math.Pow(node, float64(k-i))*math.Sqrt(weights[j])/factorial(order))
			}
		}
	}
	return s
}

func factorial(n int) float64 {
	product := 1.0
	for k := 2; k <= n; k++ {
		product *= float64(k)
	}
	return product
}

// size returns what sum takes from its arena, for blocks of b components.
func (s *series) size(b int) int {
	n := (s.order + 1) * b
	return linalg.Pad(s.atEnd.Cols*b*n) + linalg.Pad(s.atEnd.Cols*b*b) + 2*n*linalg.Pad(s.nodes*b) + linalg.Pad(n*n) + 4*linalg.Pad(n)
}

// sum writes the transition of a short step and a factor of its noise, given the
// drift that takes the derivatives of the state to the next one.
func (s *series) sum(a, factor, drift *linalg.Matrix, arena *linalg.Arena) {
	b, n, terms := drift.Rows, drift.Cols, s.atEnd.Cols
	view := func(rows, cols int) linalg.Matrix { return linalg.View(arena.Take(rows*cols), rows, cols) }

	// Each derivative, as a function of the first Nordsieck vector and of its last entry.
	derivatives, driven := view(terms*b, n), view(terms, b*b)
	for i := range n {
		derivatives.Set(i, i, factorial(i/b))
	}
	for row := n; row < derivatives.Rows; row += b {
		next, known := derivatives.Slice(row, 0, b, n), derivatives.Slice(row-n, 0, n, n)
		linalg.Mul(&next, drift, &known)
	}
	for row := range derivatives.Rows {
		copy(driven.Data[row*b:], derivatives.Row(row)[n-b:])
	}

	derivatives.SetDiagonal(1) // atEnd takes the first Nordsieck vector as it is
	byTerm, summed := linalg.View(derivatives.Data, terms, b*n), view(s.order+1, b*n)
	linalg.Mul(&summed, &s.atEnd, &byTerm)
	summed = linalg.View(summed.Data, n, n)
	a.Copy(&summed)

	sampled := view(s.atNodes.Rows, b*b)
	linalg.Mul(&sampled, &s.atNodes, &driven)
	samples := linalg.Rotations{
		V: linalg.Padded(arena.Take(n*linalg.Pad(s.nodes*b)), n, s.nodes*b), Coefficients: arena.Take(n * linalg.CoefficientsPerRotation),
	}
	for i := range n {
		block := linalg.View(samples.V.Row(i), s.nodes, b)
		part := sampled.Slice(i/b*s.nodes, i%b*b, s.nodes, b)
		block.Copy(&part)
	}
	samples.Absorb(factor)
}
