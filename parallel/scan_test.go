package parallel

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/blocks"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

func TestScanHasLogarithmicDepthAndLinearWork(t *testing.T) {
	type run struct{ first, last, depth int }
	sizes := []int{1009, 4095, 4096, 4097, 100_003}
	for n := range 70 {
		sizes = append(sizes, n)
	}
	for _, n := range sizes {
		x, work := make([]run, n), new(atomic.Int64)
		for i := range x {
			x[i] = run{i, i, 0}
		}
		require.NoError(t, Scan(t.Context(), x, 1+n%7, func(early, late run) run {
			if work.Add(1); early.last+1 != late.first {
				t.Errorf("%v does not adjoin %v", early, late)
			}
			return run{early.first, late.last, max(early.depth, late.depth) + 1}
		}))
		rounds := 0
		for range blocks.Levels(n) {
			rounds++
		}
		for i, r := range x {
			if r.first != 0 || r.last != i || r.depth > rounds {
				t.Fatalf("item %d of %d is %v after %d rounds", i, n, r, rounds)
			}
		}
		assert.LessOrEqual(t, rounds, 2*bits.Len(uint(max(n, 1)-1)))
		assert.LessOrEqual(t, int(work.Load()), 2*n)
	}
}

func TestScanStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.ErrorIs(t, Scan(ctx, make([]int, 100), 3, func(int, int) int { cancel(); return 0 }), context.Canceled)
	assert.PanicsWithValue(t, "stop", func() { _ = Scan(t.Context(), make([]int, 100), 3, func(int, int) int { panic("stop") }) })
}

// randomize fills m, or its lower triangle with a positive diagonal. Some columns
// stay zero, since factors may be singular.
func randomize(rng *rand.Rand, m *linalg.Matrix, triangular bool) {
	for j := range m.Cols {
		for i, skip := 0, triangular && rng.IntN(4) == 0; i < m.Rows && !skip; i++ {
			if v := rng.NormFloat64(); !triangular || i > j {
				m.Set(i, j, v)
			} else if i == j {
				m.Set(i, j, math.Abs(v))
			}
		}
	}
}

func same(t *testing.T, a, b mat.Matrix) {
	t.Helper()
	assert.True(t, mat.EqualApprox(a, b, 1e-10), "%v\n%v", mat.Formatted(a), mat.Formatted(b))
}

// square returns the first rows of factor·factorᵀ.
func square(factor *linalg.Matrix, rows int) mat.Matrix {
	var product mat.Dense
	product.Mul(factor.Dense().Slice(0, rows, 0, factor.Cols), factor.Dense().T())
	return &product
}

func TestElementsAreAssociative(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 8))
	for trial := range 200 {
		n := 1 + trial%9
		var e [3]*element
		var c [3]*smoother.Conditional
		for k := range e {
			e[k], c[k] = newElement(n), &smoother.Conditional{Shift: linalg.View(make([]float64, n), n, 1), Gain: linalg.New(n, n), Noise: linalg.New(n, n)}
			for _, m := range []*linalg.Matrix{&e[k].mean, &c[k].Shift, &c[k].Gain} {
				randomize(rng, m, false)
			}
			for _, m := range []*linalg.Matrix{&e[k].factor, &e[k].information, &c[k].Noise} {
				randomize(rng, m, true)
			}
		}
		left, right := e[0].then(e[1]).then(e[2]), e[0].then(e[1].then(e[2]))
		same(t, left.mean.Dense(), right.mean.Dense())
		same(t, square(&left.factor, n), square(&right.factor, n))
		same(t, square(&left.information, n), square(&right.information, n))

		early, late := c[0].Then(c[1]).Then(c[2]), c[0].Then(c[1].Then(c[2]))
		same(t, early.Shift.Dense(), late.Shift.Dense())
		same(t, early.Gain.Dense(), late.Gain.Dense())
		same(t, square(&early.Noise, n), square(&late.Noise, n))
	}
}

func TestAlignCopesWithDependentRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 3))
	for trial := range 100 {
		r := 2 + trial%6
		a, b, turn := linalg.New(r+1, r), linalg.New(r+1, r), linalg.New(r, r)
		randomize(rng, &a, false)
		linalg.ScaleTo(a.Row(1), 1e-9/3, a.Row(0))
		randomize(rng, &turn, false)
		var qr mat.QR
		qr.Factorize(turn.Dense())
		qr.QTo(turn.Dense())
		linalg.Mul(&b, &a, &turn)

		q := blocks.Align(&a, &b)
		var got mat.Dense
		got.Mul(a.Dense(), q.Dense())
		same(t, &got, b.Dense())
		identity := linalg.Identity(r)
		same(t, square(&q, r), identity.Dense())
	}
}
