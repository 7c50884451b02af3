package start

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

//go:generate go run -C ../linalg/gen . -out ../../start/twins_amd64.s -loops ../../start/loops.go

// addTangent adds the first value and slope to the integrated increments in y.
func addTangent(y, y0, slope []float64, elapsed float64) {
	if y0, slope = y0[:len(y)], slope[:len(y)]; linalg.Vectorized(y) {
		addTangentAVX2(y, y0, slope, elapsed)
		return
	}
	for i := range y {
		y[i] = y0[i] + (elapsed*slope[i] + y[i])
	}
}

// renew sets the increments from the values of f, and returns their largest
// relative change.
func renew(increments, f, slope, size []float64, length float64) (change float64) {
	n := len(increments)
	if f, slope, size = f[:n], slope[:n], size[:n]; linalg.Vectorized(increments) {
		return renewAVX2(increments, f, slope, size, length)
	}
	for i := range increments {
		increment := length * (f[i] - slope[i])
		change = linalg.Larger(math.Abs(increment-increments[i])/(size[i]+math.Abs(increment)), change)
		increments[i] = increment
	}
	return change
}
