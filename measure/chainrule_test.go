package measure_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/measure"
)

// An event or a jump can leave a sliver of a step before the next grid point.
func TestChainRuleJustAfterAStart(t *testing.T) {
	for _, sliver := range []float64{1e-13, 1e-11, 1e-9, 1e-6} {
		sol, err := diffeq.Solve(t.Context(), diffeq.IVP{
			Y0: []float64{1}, T1: 1, F: func(dy []float64, _ float64, y []float64) { dy[0] = -y[0] },
			Jumps: []diffeq.Jump{{T: 0.5 - sliver, Action: func(y []float64) { y[0] *= 2 }}},
		}, &diffeq.Settings{Step: 0.05, Operators: []measure.Operator{measure.ChainRule{}}})
		require.NoError(t, err, sliver)
		end := sol.Final()
		require.InDelta(t, 2/math.E, end.Mean[0], min(1e-6, 3*end.StdDev[0]), sliver)
	}
}
