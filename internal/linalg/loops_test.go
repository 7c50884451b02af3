package linalg

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/probode/probode/internal/twintest"
)

func TestTwinsMatchTheirLoops(t *testing.T) {
	twintest.Check(t, twintest.Sum, func(v [8][]float64) []float64 {
		Fill(v[3], 3)
		ScaleTo(v[4], 3, v[1])
		ScaleAndAdd(v[5], 3, v[1], v[2])
		ScaleAndSubtract(v[6], 3, v[1], v[6])
		return []float64{SumOfSquaredRatios(v[1], v[0]), Dot(v[1], v[2]), copySpoilage(v[7], v[1])}
	})
	twintest.Check(t, math.Max, func(v [8][]float64) []float64 { return []float64{LargestMagnitude(v[1]), LargestRatio(v[1], v[0])} })
}

func TestNothingNonFiniteIsMissed(t *testing.T) {
	for n := 1; n < 40; n++ {
		for spoiled := range n {
			x := slices.Repeat([]float64{math.MaxFloat64}, n)
			require.Equal(t, -1, FirstNonFinite(x))
			require.True(t, CopyFinite(make([]float64, n), x))
			x[spoiled] = []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[(n+spoiled)%3]
			require.Equal(t, spoiled, FirstNonFinite(x))
			require.False(t, CopyFinite(make([]float64, n), x))
		}
	}
}
