package linalg

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Epsilon is the distance from 1 to the next float64.
const Epsilon = 0x1p-52

// The functions on vectors give the whole groups of eight entries to the
// assembly, where there is any. Their own loops do the rest, and are the definition.

// Larger is max for operands that are not NaN. The built-in spends most of its
// time on NaN and signed zeros, which shows in loops over components.
func Larger(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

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
	i := vectorized(len(x))
	if i > 0 && spoilageAVX2(&x[0], i) != 0 {
		i = 0
	}
	for ; i < len(x); i++ {
		if x[i]*0 != 0 {
			return i
		}
	}
	return -1
}

// Fill assigns v to every entry of dst.
func Fill(dst []float64, v float64) {
	i := vectorized(len(dst))
	if i > 0 {
		fillAVX2(&dst[0], v, i)
	}
	for ; i < len(dst); i++ {
		dst[i] = v
	}
}

// ScaleTo writes c·x to dst, which may be x.
func ScaleTo(dst []float64, c float64, x []float64) {
	x = x[:len(dst)]
	i := vectorized(len(dst))
	if i > 0 {
		scaleAVX2(&dst[0], c, &x[0], i)
	}
	for ; i < len(dst); i++ {
		dst[i] = c * x[i]
	}
}

// ScaleAndAdd writes c·x + y to dst, which may be x or y.
func ScaleAndAdd(dst []float64, c float64, x, y []float64) { combine(dst, c, x, 1, y) }

// ScaleAndSubtract writes c·x - y to dst, which may be x or y.
func ScaleAndSubtract(dst []float64, c float64, x, y []float64) { combine(dst, c, x, -1, y) }

func combine(dst []float64, a float64, x []float64, b float64, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	i := vectorized(len(dst))
	if i > 0 {
		combineAVX2(&dst[0], a, &x[0], b, &y[0], i)
	}
	for ; i < len(dst); i++ {
		dst[i] = a*x[i] + b*y[i]
	}
}

// Weigh writes abs + rel·max(|x|, |y|) to dst, and returns the largest entry.
func Weigh(dst, abs []float64, rel float64, x, y []float64) (largest float64) {
	abs, x, y = abs[:len(dst)], x[:len(dst)], y[:len(dst)]
	i := vectorized(len(dst))
	if i > 0 {
		largest = weighAVX2(&dst[0], &abs[0], rel, &x[0], &y[0], i)
	}
	for ; i < len(dst); i++ {
		dst[i] = abs[i] + rel*Larger(math.Abs(x[i]), math.Abs(y[i]))
		largest = Larger(largest, dst[i])
	}
	return largest
}

// SumOfSquaredRatios returns Σ (x_i/y_i)².
func SumOfSquaredRatios(x, y []float64) (sum float64) {
	y = y[:len(x)]
	i := vectorized(len(x))
	if i > 0 {
		sum = ratiosAVX2(&x[0], &y[0], i)
	}
	for ; i < len(x); i++ {
		ratio := x[i] / y[i]
		sum += ratio * ratio
	}
	return sum
}
