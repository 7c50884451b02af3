package stream

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestNormalsAreNormal(t *testing.T) {
	draws := make([]float64, 1_000_000)
	New(1, 2).Normals(draws)

	// The outermost bins lie in the ziggurat's tail.
	const bins, width = 82, 0.1
	observed, expected := make([]float64, bins), make([]float64, bins)
	for _, z := range draws {
		observed[max(0, min(bins-1, int(math.Floor(z/width))+bins/2))]++
	}
	below := 0.0
	for k := range expected {
		upTo := 1.0
		if k < bins-1 {
			upTo = distuv.UnitNormal.CDF(float64(k+1-bins/2) * width)
		}
		expected[k], below = (upTo-below)*float64(len(draws)), upTo
	}
	assert.Less(t, stat.ChiSquare(observed, expected), distuv.ChiSquared{K: bins - 1}.Quantile(0.999))
}

func TestNeighbouringStreamsAreUncorrelated(t *testing.T) {
	const n = 10_000
	var here, nextMember, nextSeed [n]float64
	for i := range n {
		here[i], nextMember[i], nextSeed[i] = New(0, i).Float64(), New(0, i+1).Float64(), New(1, i).Float64()
	}
	assert.InDelta(t, 0, stat.Correlation(here[:], nextMember[:], nil), 3/math.Sqrt(n))
	assert.InDelta(t, 0, stat.Correlation(here[:], nextSeed[:], nil), 3/math.Sqrt(n))
}
