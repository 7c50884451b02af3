package prior

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/mat"
)

// IWP is the integrated Wiener process: the derivative of the given order is a
// Brownian motion. It predicts with a Taylor polynomial, and suits any smooth
// solution.
type IWP struct {
	// Order is from 1 to MaxOrder. Zero lets the solver choose.
	Order int
}

// Derivatives returns the order.
func (p IWP) Derivatives() int { return p.Order }

// Discretize implements [Process]. Neither matrix depends on the step.
func (p IWP) Discretize(transition, noise *mat.Dense, _ float64) {
	table := &iwpTables()[p.Order]
	a, n := transition.RawMatrix(), noise.RawMatrix()
	for i := range p.Order + 1 {
		copy(a.Data[i*a.Stride:][:a.Cols], table.transition[i][:])
		copy(n.Data[i*n.Stride:][:n.Cols], table.noise[i][:])
	}
}

type iwpTable struct {
	transition, noise [MaxOrder + 1][MaxOrder + 1]float64
}

var iwpTables = sync.OnceValue(func() *[MaxOrder + 1]iwpTable {
	var tables [MaxOrder + 1]iwpTable
	for q := range tables {
		tables[q].fill(q)
	}
	return &tables
})

// fill sets the transition to Pascal's triangle. The covariance of the noise is
// the Cauchy matrix 1/(x_i+x_j), x_i = q-i+½, with row and column i divided by
// i!(q-i)!. It is too ill-conditioned to factor numerically, so this uses the
// closed form of its Cholesky factor.
func (t *iwpTable) fill(q int) {
	x := func(i int) float64 { return float64(q-i) + 0.5 }
	for i := range q + 1 {
		product := 1 / (factorial(i) * factorial(q-i))
		for j := range i + 1 {
			t.transition[j][i] = factorial(i) / (factorial(j) * factorial(i-j))
			t.noise[i][j] = product * math.Sqrt(2*x(j)) / (x(i) + x(j))
			product *= (x(j) - x(i)) / (x(j) + x(i))
		}
	}
}
