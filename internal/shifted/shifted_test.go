package shifted

import (
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/measure"
)

// The Jacobian is far from diagonally dominant, so that the rows are swapped.
func TestEachMethodLeavesASmallResidual(t *testing.T) {
	const n, width = 23, 3
	rng := rand.New(rand.NewPCG(1, 1))
	jacobian, b := mat.NewDense(n, n, nil), make([]float64, 2*n)
	for i := range n {
		b[i], b[n+i] = rng.NormFloat64(), rng.NormFloat64()
		for j := max(0, i-width); j <= min(n-1, i+width); j++ {
			jacobian.Set(i, j, rng.NormFloat64())
		}
	}
	f := func(dy []float64, _ float64, y []float64) {
		mat.NewVecDense(n, dy).MulVec(jacobian, mat.NewVecDense(n, y))
	}
	for name, c := range map[string]struct {
		measure.Definition
		gamma     complex128
		tolerance float64
	}{
		"given band": {measure.Definition{Bandwidth: width}, 5 + 3i, 1e-9},
		"found band": {measure.Definition{}, 5 + 3i, 1e-9},
		"Krylov":     {measure.Definition{Preconditioner: func([]float64, float64, float64, []float64) {}}, 0.2 + 0.1i, 1e-2},
	} {
		c.F, c.Dim, c.Degree = f, n, 1
		s := New(measure.NewEquation(c.Definition), nil)
		require.NoError(t, s.Linearize(&measure.Point{Arguments: make([]float64, n), Value: make([]float64, n), Sizes: slices.Repeat([]float64{1}, n)}))
		x, z := slices.Clone(b[:n]), slices.Clone(b)
		require.NoError(t, s.Solve(x, real(c.gamma)))
		require.NoError(t, s.SolveComplex(z, c.gamma, 0))
		for i := range n {
			realResidual, residual := x[i]-b[i], complex(z[i]-b[i], z[n+i]-b[n+i])
			for j := range n {
				realResidual -= real(c.gamma) * jacobian.At(i, j) * x[j]
				residual -= c.gamma * complex(jacobian.At(i, j), 0) * complex(z[j], z[n+j])
			}
			require.InDelta(t, 0, realResidual, c.tolerance, name)
			require.Less(t, cmplx.Abs(residual), c.tolerance, name)
		}
	}
}
