package defect

import (
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
)

const stages = 4

// nodes are 0 and those of the Radau IIA method of order 7, which is L-stable.
var nodes = [stages + 1]float64{0, 0.08858795951270394739, 0.40946686444073471086, 0.78765946176084705603, 1}

// radau holds the linear maps on polynomials that the collocation needs.
var radau = newTables()

type tables struct {
	monomials  linalg.Matrix // values at the nodes → coefficients of 1, θ, θ², ...
	derivative linalg.Matrix // values at the nodes → slopes at the nodes
	integral   linalg.Matrix // slopes at the stages → growth from 0 to each stage
	predictor  linalg.Matrix // row j: slopes at nodes 0 to j → growth to node j+1
}

func newTables() *tables {
	t := &tables{
		monomials: interpolation(nodes[:]), derivative: linalg.New(stages+1, stages+1),
		integral: linalg.New(stages, stages), predictor: linalg.New(stages, stages),
	}
	for j, node := range nodes {
		basis(t.derivative.Row(j), 1, node, &t.monomials)
	}
	ofStages := interpolation(nodes[1:])
	for j, node := range nodes[1:] {
		soFar := interpolation(nodes[:j+1])
		basis(t.integral.Row(j), -1, node, &ofStages)
		basis(t.predictor.Row(j)[:j+1], -1, node, &soFar)
	}
	return t
}

// interpolation returns the inverse of the Vandermonde matrix of the points.
func interpolation(points []float64) linalg.Matrix {
	n := len(points)
	vandermonde, inverse := mat.NewDense(n, n, nil), linalg.New(n, n)
	for i, x := range points {
		for k, power := 0, 1.0; k < n; k, power = k+1, power*x {
			vandermonde.Set(i, k, power)
		}
	}
	if err := inverse.Dense().Inverse(vandermonde); err != nil {
		panic(err) // the nodes are distinct
	}
	return inverse
}

// basis writes Lagrange's polynomials at θ, or their slopes for order 1, or
// their integrals from 0 for order -1.
func basis(dst []float64, order int, theta float64, monomials *linalg.Matrix) {
	clear(dst)
	power := 1.0
	for k := max(0, order); k < monomials.Rows; k++ {
		term := power
		switch order {
		case 1:
			term *= float64(k)
		case -1:
			term *= theta / float64(k+1)
		}
		for j, c := range monomials.Row(k) {
			dst[j] += term * c
		}
		power *= theta
	}
}
