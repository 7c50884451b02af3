package defect

import (
	"math"
	"testing"

	"github.com/probode/probode/internal/twintest"
)

func TestTwinsMatchTheirLoops(t *testing.T) {
	twintest.Check(t, twintest.Sum, func(v [8][]float64) []float64 {
		mismatch, size, magnitude := gauge(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], 0.3)
		blend(v[1], v[1], v[0], 1.1)
		return []float64{mismatch, size, magnitude}
	})
	twintest.Check(t, math.Max, func(v [8][]float64) []float64 {
		return []float64{remember(v[0], v[1], v[2], v[3], v[4], v[5], 0.3, 0.1), travel(v[1], v[2], v[3], v[4], v[5], v[6], v[0])}
	})
}
