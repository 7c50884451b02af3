package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Epsilon is the distance from 1 to the next float64.
const Epsilon = 0x1p-52

// Norm returns the Euclidean norm of x. It pays for the guard against
// overflow and underflow only when the plain sum of squares needs it.
func Norm(x []float64) float64 {
	var sum float64
	for _, v := range x {
		sum += v * v
	}
	if sum > 1e-280 && sum < 1e280 {
		return math.Sqrt(sum)
	}
	return floats.Norm(x, 2)
}

// RMS returns the root mean square of x.
func RMS(x []float64) float64 { return Norm(x) / math.Sqrt(float64(len(x))) }

// FirstNonFinite returns the index of the first NaN or infinity in x, or -1.
func FirstNonFinite(x []float64) int {
	for i, v := range x {
		if !(math.Abs(v) <= math.MaxFloat64) {
			return i
		}
	}
	return -1
}

// Larger is max for operands that are not NaN. The built-in spends most of its
// time on NaN and signed zeros, which shows in loops over components.
func Larger(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}
