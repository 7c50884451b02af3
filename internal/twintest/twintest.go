// Package twintest holds a loop's twin in assembly to the loop itself.
package twintest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Sum is how the results of a loop that adds combine. For the others it is math.Max.
func Sum(a, b float64) float64 { return a + b }

// Check runs a loop on random vectors of many lengths: whole, which goes to the twin,
// and an entry at a time, which does not. The vectors are signed but for the first.
func Check(t *testing.T, fold func(a, b float64) float64, loop func(v [8][]float64) []float64) {
	t.Helper()
	rng := rand.New(rand.NewPCG(4, 4))
	for n := 1; n < 40; n++ {
		var whole, single [8][]float64
		for k := range whole {
			for range n {
				whole[k] = append(whole[k], 2*rng.Float64()-float64(min(k, 1)))
			}
			single[k] = slices.Clone(whole[k])
		}
		got := loop(whole)
		want := make([]float64, len(got))
		for i := range n {
			var entries [8][]float64
			for k := range entries {
				entries[k] = single[k][i : i+1]
			}
			for j, result := range loop(entries) {
				want[j] = fold(want[j], result)
			}
		}
		for j := range want {
			require.InDelta(t, want[j], got[j], 1e-13*(1+want[j]*want[j]), "result %d at length %d", j, n)
		}
		for k := range whole {
			require.InDeltaSlice(t, single[k], whole[k], 1e-14, "vector %d at length %d", k, n)
		}
	}
}
