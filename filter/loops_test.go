package filter

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/probode/probode/internal/twintest"
)

func TestTwinsMatchTheirLoops(t *testing.T) {
	twintest.Check(t, twintest.Sum, func(v [8][]float64) []float64 {
		ProbeSizes(v[6], v[1], v[2], v[0], 0.7)
		addSizes(v[7], v[1], v[2], v[0], 3)
		moved, changed := distances(v[1], v[2], v[3], v[4], v[0])
		return []float64{moved, changed}
	})
	twintest.Check(t, math.Max, func(v [8][]float64) []float64 { return []float64{weigh(v[3], v[0], 3, v[1], v[2])} })
}

func TestRoughLogAndExp(t *testing.T) {
	for x := -70.0; x < 70; x += 0.013 {
		require.InDelta(t, x, roughLog(math.Exp(x)), 0.006)
		require.InEpsilon(t, math.Exp(x), roughExp(x), 0.003)
	}
}
