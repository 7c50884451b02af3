package linalg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// inLanes returns the matrices, which have one shape, as one matrix in lanes.
func inLanes(n Lanes, each []Matrix) Matrix {
	var all []float64
	for _, m := range each {
		all = append(all, m.Data...)
	}
	first := each[0]
	joined := Matrix{make([]float64, len(all)), first.Rows, first.Cols, first.Stride * int(n)}
	n.Gather(joined.Data, all, len(first.Data))
	return joined
}

func TestLanesDoWhatEachProblemAloneDoes(t *testing.T) {
	n, rng := LanesFor(1000), rand.New(rand.NewPCG(5, 5))
	if n == 1 {
		t.Skip("there is no assembly")
	}
	each := func(make func() Matrix) (all []Matrix) {
		for range n {
			all = append(all, make())
		}
		return all
	}
	requireSame := func(want []Matrix, got Matrix) {
		t.Helper()
		size, back := len(want[0].Data), make([]float64, len(got.Data))
		n.Scatter(back, got.Data, size)
		for lane, m := range want {
			require.InDeltaSlice(t, m.Data, back[lane*size:][:size], 1e-10)
		}
	}
	for rows := 1; rows < 12; rows++ {
		cols := rows + rng.IntN(3)
		l, v := each(func() Matrix { return triangle(rng, rows, rows) }), each(func() Matrix { return random(rng, rows, cols) })
		x, y := each(func() Matrix { return random(rng, 1, rows) }), each(func() Matrix { return random(rng, 1, cols) })
		coefficients := each(func() Matrix { return View(make([]float64, 3*rows), 1, 3*rows) })
		clear(v[3].Row(0)) // a row with no direction
		l[3].Set(0, 0, 0)

		wideL, wideX, wideY, q := inLanes(n, l), inLanes(n, x), inLanes(n, y), Rotations{inLanes(n, v), inLanes(n, coefficients).Data}
		n.MulAdd(&wideY, &wideX, &q.V)
		n.Absorb(&q, &wideL)
		n.Undo(&q, &wideX, &wideY)
		n.SolveLowerTo(&wideX, &wideL, wideX.Data)
		for lane := range n {
			own, first := Rotations{v[lane], coefficients[lane].Data}, x[lane].Slice(0, 0, 1, 1)
			MulAdd(&y[lane], &x[lane], &v[lane])
			own.Absorb(&l[lane])
			own.Undo(&x[lane], &y[lane])
			SolveLowerTo(&first, &l[lane], first.Data)
		}
		requireSame(l, wideL)
		requireSame(v, q.V)
		requireSame(x, wideX)
		requireSame(y, wideY)
		requireSame(coefficients, Matrix{Data: q.Coefficients})
	}
}

func TestStreamCopiesAtAnyAlignment(t *testing.T) {
	src := random(rand.New(rand.NewPCG(7, 7)), 1, 64).Data
	for first := range 5 {
		dst := make([]float64, 128)
		Stream(dst[first:], src)
		require.Equal(t, slices.Concat(make([]float64, first), src, make([]float64, 64-first)), dst)
	}
}
