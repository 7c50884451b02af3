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
	edges      linalg.Matrix // its first and last rows

	// These take the first value, and the slopes at the nodes, to the values at
	// the stages. The predictor's row j uses the nodes up to j.
	predictor, corrector linalg.Matrix

	// With D the derivative's block for the stages, (D - z)⁻¹ is fromModes, after
	// 1/(1 - z/λ) on each pair of real and imaginary parts, after toModes.
	eigenvalues        []complex128
	toModes, fromModes linalg.Matrix
}

func newTables() *tables {
	t := &tables{
		monomials: interpolation(nodes[:]), derivative: linalg.New(stages+1, stages+1),
		predictor: linalg.New(stages, stages+2), corrector: linalg.New(stages, stages+2),
	}
	for j, node := range nodes {
		basis(t.derivative.Row(j), 1, node, &t.monomials)
	}
	t.edges = t.derivative
	t.edges.Rows, t.edges.Stride = 2, stages*t.derivative.Stride

	ofStages := interpolation(nodes[1:])
	for j, node := range nodes[1:] {
		soFar := interpolation(nodes[:j+1])
		t.predictor.Set(j, 0, 1)
		t.corrector.Set(j, 0, 1)
		basis(t.predictor.Row(j)[1:j+2], -1, node, &soFar)
		basis(t.corrector.Row(j)[2:], -1, node, &ofStages)
	}
	t.diagonalize()
	return t
}

func (t *tables) diagonalize() {
	block := t.derivative.Slice(1, 1, stages, stages)
	var eigen mat.Eigen
	var vectors mat.CDense
	eigen.Factorize(block.Dense(), mat.EigenRight)
	eigen.VectorsTo(&vectors)

	// A real vector is Σ Re(m·v) over one eigenvector v of each conjugate pair.
	modes := mat.NewDense(stages, stages, nil)
	t.toModes, t.fromModes = linalg.New(stages, stages), linalg.New(stages, stages)
	for k, value := range eigen.Values(nil) {
		if imag(value) < 0 {
			continue
		}
		column := 2 * len(t.eigenvalues)
		for i := range stages {
			v := vectors.At(i, k)
			modes.Set(i, column, real(v))
			modes.Set(i, column+1, -imag(v))
			t.fromModes.Set(i, column, real(v/value))
			t.fromModes.Set(i, column+1, -imag(v/value))
		}
		t.eigenvalues = append(t.eigenvalues, value)
	}
	invert(&t.toModes, modes)
}

func invert(dst *linalg.Matrix, m *mat.Dense) {
	if err := dst.Dense().Inverse(m); err != nil {
		panic(err) // every matrix here is constant and regular
	}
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
	invert(&inverse, vandermonde)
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
