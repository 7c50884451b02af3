package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Epsilon is the distance from 1 to the next float64.
const Epsilon = 0x1p-52

// Vectorized reports whether a loop over x is to go to its twin in assembly.
func Vectorized(x []float64) bool { return len(x) >= 8 && hasAVX2 }

// Larger is max for operands that are not NaN. The built-in spends most of its
// time on NaN and signed zeros, which shows in loops over components.
func Larger(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

// Smaller is the same for min.
func Smaller(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

// Norm returns the Euclidean norm of x. It pays for the guard against
// overflow and underflow only when the plain sum of squares needs it.
func Norm(x []float64) float64 {
	if sum := Dot(x, x); sum > 1e-280 && sum < 1e280 {
		return math.Sqrt(sum)
	}
	return floats.Norm(x, 2)
}

// RMS returns the root mean square of x.
func RMS(x []float64) float64 { return Norm(x) * math.Sqrt(1/float64(len(x))) }

// FirstNonFinite returns the index of the first NaN or infinity in x, or -1.
func FirstNonFinite(x []float64) int {
	if Vectorized(x) && spoilage(x) == 0 {
		return -1
	}
	rest := x
	for len(rest) >= 4 && (rest[0]+rest[1]+(rest[2]+rest[3]))*0 == 0 {
		rest = rest[4:]
	}
	for i := len(x) - len(rest); i < len(x); i++ {
		if x[i]*0 != 0 {
			return i
		}
	}
	return -1
}

// CopyFinite copies x to dst, and reports whether every entry is finite.
func CopyFinite(dst, x []float64) bool {
	if !hasAVX2 && len(dst) > 16 { // one long sum would be slower
		return FirstNonFinite(dst[:copy(dst, x)]) < 0
	}
	return copySpoilage(dst, x) == 0
}

// ScaleAndAdd writes c·x + y to dst, which may be x or y.
func ScaleAndAdd(dst []float64, c float64, x, y []float64) { combine(dst, c, x, 1, y) }

// ScaleAndSubtract writes c·x - y to dst, which may be x or y.
func ScaleAndSubtract(dst []float64, c float64, x, y []float64) { combine(dst, c, x, -1, y) }
