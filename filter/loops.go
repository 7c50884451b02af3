package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

//go:generate go run -C ../internal/linalg/gen . -out ../../../filter/twins_amd64.s -loops ../../../filter/loops.go

// ProbeSizes writes the scale on which to difference a function in each
// component: the given multiple of its value and of its change over a step, or
// else its absolute tolerance.
func ProbeSizes(dst, value, change, abs []float64, multiple float64) {
	n := len(dst)
	value, change, abs = value[:n], change[:n], abs[:n]
	if linalg.Vectorized(dst) {
		probeSizesAVX2(dst, value, change, abs, multiple)
		return
	}
	for i := range dst {
		dst[i] = linalg.Larger(multiple*(math.Abs(value[i])+math.Abs(change[i])), abs[i])
	}
}

func addSizes(dst, y, change, abs []float64, inverseRel float64) {
	n := len(dst)
	y, change, abs = y[:n], change[:n], abs[:n]
	if linalg.Vectorized(dst) {
		addSizesAVX2(dst, y, change, abs, inverseRel)
		return
	}
	for i := range dst {
		dst[i] = abs[i]*inverseRel + (math.Abs(y[i]) + math.Abs(change[i]))
	}
}

// weigh writes the tolerance of a step from x to y, and returns the widest.
func weigh(dst, abs []float64, rel float64, x, y []float64) (widest float64) {
	n := len(dst)
	abs, x, y = abs[:n], x[:n], y[:n]
	if linalg.Vectorized(dst) {
		return weighAVX2(dst, abs, rel, x, y)
	}
	for i := range dst {
		weight := rel*linalg.Larger(math.Abs(x[i]), math.Abs(y[i])) + abs[i]
		dst[i], widest = weight, linalg.Larger(widest, weight)
	}
	return widest
}

// distances returns how far x is from y, and the residual u from v, in weights.
func distances(x, y, u, v, weights []float64) (moved, changed float64) {
	n := len(x)
	y, u, v, weights = y[:n], u[:n], v[:n], weights[:n]
	if linalg.Vectorized(x) {
		return distancesAVX2(x, y, u, v, weights)
	}
	for i := range x {
		inverse := 1 / weights[i]
		moved += math.Abs(x[i]-y[i]) * inverse
		changed += math.Abs(u[i]-v[i]) * inverse
	}
	return moved, changed
}
