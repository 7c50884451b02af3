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

// ScaleTo writes c·x to dst, which may be x.
func ScaleTo(dst []float64, c float64, x []float64) {
	if len(dst) >= long {
		floats.ScaleTo(dst, c, x[:len(dst)])
		return
	}
	for i, v := range x[:len(dst)] {
		dst[i] = c * v
	}
}

// long is the length from which a call to gonum's vector code pays.
const long = 16

// ScaleAndSubtract writes c·x - y to dst.
func ScaleAndSubtract(dst []float64, c float64, x, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = c*x[i] - y[i]
	}
}

// Weigh writes abs + rel·max(|x|, |y|) to dst, and returns the largest entry.
func Weigh(dst, abs []float64, rel float64, x, y []float64) (largest float64) {
	abs, x, y = abs[:len(dst)], x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = abs[i] + rel*Larger(math.Abs(x[i]), math.Abs(y[i]))
		largest = Larger(largest, dst[i])
	}
	return largest
}

// SumOfSquaredRatios returns Σ (x_i/y_i)².
func SumOfSquaredRatios(x, y []float64) (sum float64) {
	for i, v := range y[:len(x)] {
		ratio := x[i] / v
		sum += ratio * ratio
	}
	return sum
}

// CopyFinite fills dst from src, and returns FirstNonFinite of it.
func CopyFinite(dst, src []float64) int {
	if len(dst) >= long {
		copy(dst, src)
	} else {
		for i, v := range src[:len(dst)] {
			dst[i] = v
		}
	}
	return FirstNonFinite(dst)
}

// Fill assigns v to every entry of dst.
func Fill(dst []float64, v float64) {
	for i := range dst {
		dst[i] = v
	}
}

// ScaleAndAdd writes c·x + y to dst.
func ScaleAndAdd(dst []float64, c float64, x, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] = c*x[i] + y[i]
	}
}
