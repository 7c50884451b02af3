package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
)

func random(rng *rand.Rand, rows, cols int) Matrix {
	m := New(rows, cols)
	for i := range rows {
		for j := range cols {
			m.Set(i, j, rng.NormFloat64())
		}
	}
	return m
}

// triangle has a zero on the diagonal now and then, as the filter's do.
func triangle(rng *rand.Rand, rows, cols int) Matrix {
	l := random(rng, rows, cols)
	for i := range cols {
		clear(l.Row(i)[i:])
		l.Set(i, i, max(0, 1+rng.NormFloat64()))
	}
	return l
}

func cloned(m Matrix) Matrix {
	m.Data = slices.Clone(m.Data)
	return m
}

func sideBySide(x, y Matrix) *mat.Dense {
	var both mat.Dense
	both.Augment(x.Dense(), y.Dense())
	return &both
}

func TestMulMatchesGonumAndPlainGo(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for cols := 1; cols < 100; cols++ {
		rows, inner := 1+rng.IntN(9), 1+rng.IntN(9)
		a, b, start := random(rng, rows, inner), random(rng, inner, cols), random(rng, rows, cols)
		for _, add := range []bool{false, true} {
			var want mat.Dense
			want.Mul(a.Dense(), b.Dense())
			if add {
				want.Add(&want, start.Dense())
			}
			got, plain := cloned(start), cloned(start)
			mul(&got, &a, &b, add)
			mulPlain(&plain, &a, &b, add)
			require.True(t, mat.EqualApprox(&want, plain.Dense(), 1e-13))
			require.InDeltaSlice(t, plain.Data, got.Data, 1e-13)
		}
	}
}

func TestScaleColumns(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for n := 1; n < 14; n++ {
		src, factors, got := random(rng, 3, n), random(rng, 1, n), New(3, n)
		ScaleColumns(&got, &src, factors.Data)
		var want mat.Dense
		want.Mul(src.Dense(), mat.NewDiagDense(n, factors.Row(0)))
		require.True(t, mat.Equal(&want, got.Dense()))
	}
}

func TestRotationsMatchPlainGo(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for cols := 1; cols < 70; cols++ {
		n := 1 + rng.IntN(cols)
		rows := n + rng.IntN(3)
		l, q := triangle(rng, rows, n), NewRotations(n, rows, cols)
		q.V = random(rng, rows, cols)
		if cols%5 == 0 { // a row with no direction
			clear(q.V.Row(0))
			l.Set(0, 0, 0)
		}
		plainL, plainV, plainCoefficients := cloned(l), cloned(q.V), slices.Clone(q.Coefficients)
		q.Absorb(&l)
		absorbPlain(&plainL, &plainV, plainCoefficients)
		require.InDeltaSlice(t, plainL.Data, l.Data, 1e-12)
		require.InDeltaSlice(t, plainV.Data, q.V.Data, 1e-12)
		require.InDeltaSlice(t, plainCoefficients, q.Coefficients, 1e-10)

		for _, undo := range []bool{false, true} {
			rows := 1 + rng.IntN(9)
			x, y := random(rng, rows, n), random(rng, rows, cols)
			plainX, plainY := cloned(x), cloned(y)
			rotate(&x, &y, &q.V, q.Coefficients, undo)
			rotatePlain(&plainX, &plainY, &q.V, q.Coefficients, undo)
			require.InDeltaSlice(t, plainX.Data, x.Data, 1e-12)
			require.InDeltaSlice(t, plainY.Data, y.Data, 1e-12)
		}
	}
}

func TestAbsorbKeepsTheCovariance(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 40 {
		n, cols := 1+rng.IntN(12), 1+rng.IntN(45)
		l, v := triangle(rng, n, n), random(rng, n, cols)
		before, q := sideBySide(l, v), NewRotations(n, n, cols)
		q.V.Copy(&v)
		absorbed := cloned(l)
		q.Absorb(&absorbed)

		var want, got mat.SymDense
		want.SymOuterK(1, before)
		got.SymOuterK(1, absorbed.Dense())
		require.True(t, mat.EqualApprox(&want, &got, 1e-12))

		q.Apply(&l, &v)
		require.True(t, mat.EqualApprox(sideBySide(absorbed, New(n, cols)), sideBySide(l, v), 1e-12))
		q.Undo(&l, &v)
		require.True(t, mat.EqualApprox(before, sideBySide(l, v), 1e-12))
	}
}

func TestSolveLower(t *testing.T) {
	l, x := View([]float64{2, 0, 0, 1, 0, 0, 1, 5, 4}, 3, 3), View([]float64{2, 4, 1, 2, 9, 6}, 3, 2)
	SolveLowerTo(&x, &l, x.Data)
	require.Equal(t, []float64{1, 2, 0, 0, 2, 1}, x.Data)
}

func TestNormSurvivesExtremeScales(t *testing.T) {
	for _, scale := range []float64{1e-250, 1, 1e250} {
		require.InEpsilon(t, 5*scale, Norm([]float64{3 * scale, -4 * scale}), 1e-15)
	}
	require.True(t, math.IsNaN(Norm([]float64{1, math.NaN()})))
}
