package linalg

import "math"

// The twin that each of these functions calls is generated from its own loop. The
// twins check no bounds, so the slices are first cut to one length.

// Fill assigns v to every entry of dst.
func Fill(dst []float64, v float64) {
	if Vectorized(dst) {
		fillAVX2(dst, v)
		return
	}
	for i := range dst {
		dst[i] = v
	}
}

// ScaleTo writes c·x to dst, which may be x.
func ScaleTo(dst []float64, c float64, x []float64) {
	if x = x[:len(dst)]; Vectorized(dst) {
		scaleAVX2(dst, c, x)
		return
	}
	for i := range dst {
		dst[i] = c * x[i]
	}
}

func combine(dst []float64, a float64, x []float64, b float64, y []float64) {
	if x, y = x[:len(dst)], y[:len(dst)]; Vectorized(dst) {
		combineAVX2(dst, a, x, b, y)
		return
	}
	for i := range dst {
		dst[i] = a*x[i] + b*y[i]
	}
}

// spoilage returns zero if every entry is finite, and otherwise NaN.
func spoilage(x []float64) (sum float64) {
	if Vectorized(x) {
		return spoilageAVX2(x)
	}
	for i := range x {
		sum += x[i] * 0
	}
	return sum
}

// Dot returns Σ x_i·y_i.
func Dot(x, y []float64) (sum float64) {
	if y = y[:len(x)]; Vectorized(x) {
		return dotAVX2(x, y)
	}
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

// LargestMagnitude returns max |x_i|.
func LargestMagnitude(x []float64) (largest float64) {
	if Vectorized(x) {
		return largestAVX2(x)
	}
	for i := range x {
		largest = Larger(math.Abs(x[i]), largest)
	}
	return largest
}

// LargestRatio returns max |x_i|/y_i.
func LargestRatio(x, y []float64) (largest float64) {
	if y = y[:len(x)]; Vectorized(x) {
		return largestRatioAVX2(x, y)
	}
	for i := range x {
		largest = Larger(math.Abs(x[i])/y[i], largest)
	}
	return largest
}

// SumOfSquaredRatios returns Σ (x_i/y_i)².
func SumOfSquaredRatios(x, y []float64) (sum float64) {
	if y = y[:len(x)]; Vectorized(x) {
		return ratiosAVX2(x, y)
	}
	for i := range x {
		ratio := x[i] / y[i]
		sum += ratio * ratio
	}
	return sum
}

// copySpoilage is spoilage, and copies x to dst.
func copySpoilage(dst, x []float64) (sum float64) {
	if x = x[:len(dst)]; Vectorized(dst) {
		return copyAVX2(dst, x)
	}
	for i := range dst {
		v := x[i]
		dst[i] = v
		sum += v * 0
	}
	return sum
}
