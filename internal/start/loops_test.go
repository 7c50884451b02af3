package start

import (
	"math"
	"testing"

	"github.com/probode/probode/internal/twintest"
)

func TestTwinsMatchTheirLoops(t *testing.T) {
	twintest.Check(t, math.Max, func(v [8][]float64) []float64 {
		addTangent(v[4], v[5], v[6], 0.3)
		return []float64{renew(v[1], v[2], v[3], v[0], 0.7)}
	})
}
