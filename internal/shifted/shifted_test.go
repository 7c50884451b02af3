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

// Without a heavy diagonal the rows are swapped. Shuffled, the band must be found.
func TestEachMethodLeavesASmallResidual(t *testing.T) {
	for width := 1; width <= 3; width++ {
		for _, diagonal := range []float64{0, -10} {
			checkMethods(t, width, diagonal, false)
			checkMethods(t, width, diagonal, true)
		}
	}
}

func checkMethods(t *testing.T, width int, diagonal float64, shuffled bool) {
	const n = batchRows + 9
	rng := rand.New(rand.NewPCG(1, 1))
	jacobian, b := mat.NewDense(n, n, nil), make([]float64, 2*n)
	for i := range n {
		b[i], b[n+i] = rng.NormFloat64(), rng.NormFloat64()
		for j := max(0, i-width); j <= min(n-1, i+width); j++ {
			jacobian.Set(i, j, rng.NormFloat64())
		}
		jacobian.Set(i, i, diagonal+jacobian.At(i, i))
	}
	given := width
	if order := rng.Perm(n); shuffled {
		jacobian.PermuteRows(order, false)
		jacobian.PermuteCols(order, false)
		given = n - 1
	}
	f := func(dy []float64, _ float64, y []float64) {
		mat.NewVecDense(n, dy).MulVec(jacobian, mat.NewVecDense(n, y))
	}
	for name, c := range map[string]struct {
		measure.Definition
		gamma     complex128
		tolerance float64
	}{
		"given band": {measure.Definition{Bandwidth: given}, 5 + 3i, 1e-9},
		"found band": {measure.Definition{}, 5 + 3i, 1e-9},
		"Krylov":     {measure.Definition{Preconditioner: func([]float64, float64, float64, []float64) {}}, 0.2 + 0.1i, 1e-2},
	} {
		c.F, c.Dim, c.Degree = f, n, 1
		s := New(measure.NewEquation(c.Definition), nil)
		require.NoError(t, s.Linearize(&measure.Point{Arguments: make([]float64, n), Value: make([]float64, n), Sizes: slices.Repeat([]float64{1}, n)}))
		x, z := slices.Clone(b[:n]), slices.Clone(b)
		require.NoError(t, s.Solve(x, real(c.gamma)))
		require.NoError(t, s.SolveComplex(z, c.gamma, 0))
		if name == "found band" {
			require.Less(t, s.width, 2*width)
		}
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
