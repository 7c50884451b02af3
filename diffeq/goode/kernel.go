package goode

import "math"

// Kernel is a stationary correlation function with two derivatives.
type Kernel interface {
	// Correlation returns k(x), k'(x) and k''(x), for x in length-scales.
	Correlation(x float64) [3]float64
}

// SquaredExponential is exp(-x²/2), whose paths are analytic.
type SquaredExponential struct{}

// Correlation implements [Kernel].
func (SquaredExponential) Correlation(x float64) [3]float64 {
	k := math.Exp(-x * x / 2)
	return [3]float64{k, -x * k, (x*x - 1) * k}
}

// Matern32 is the Matérn kernel whose paths have one derivative.
type Matern32 struct{}

// Correlation implements [Kernel].
func (Matern32) Correlation(x float64) [3]float64 {
	a := math.Sqrt(3) * math.Abs(x)
	decay := math.Exp(-a)
	return [3]float64{(1 + a) * decay, -3 * x * decay, 3 * (a - 1) * decay}
}

// Matern52 is the Matérn kernel whose paths have two derivatives.
type Matern52 struct{}

// Correlation implements [Kernel].
func (Matern52) Correlation(x float64) [3]float64 {
	a := math.Sqrt(5) * math.Abs(x)
	decay := math.Exp(-a)
	return [3]float64{(1 + a + a*a/3) * decay, -5.0 / 3 * x * (1 + a) * decay, 5.0 / 3 * (a*a - a - 1) * decay}
}

// A prior is the process of unit amplitude.
type prior struct {
	kernel      Kernel
	lengthScale float64
}

// A correlation has that of derivative i at one time with derivative j at another
// for its entry [i][j].
type correlation [2][2]float64

func (p prior) between(s, t float64) correlation {
	k, l := p.kernel.Correlation((s-t)/p.lengthScale), p.lengthScale
	return correlation{{k[0], -k[1] / l}, {k[1] / l, -k[2] / (l * l)}}
}
