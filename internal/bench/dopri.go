package main

import (
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
)

// The tableau of Dormand and Prince (1980).
var (
	dopriNodes = [7]float64{0, 1. / 5, 3. / 10, 4. / 5, 8. / 9, 1, 1}
	dopriRows  = [7][]float64{
		1: {1. / 5},
		2: {3. / 40, 9. / 40},
		3: {44. / 45, -56. / 15, 32. / 9},
		4: {19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
		5: {9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
		6: {35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
	}
	dopriError = []float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}
)

// dormandPrince is the classical baseline: it returns y(T1) and nothing else.
// A positive step is fixed; otherwise the tolerances choose it.
func dormandPrince(p diffeq.IVP, relTol, absTol, step float64) []float64 {
	y, next := slices.Clone(p.Y0), slices.Clone(p.Y0)
	var k [7][]float64
	for j := range k {
		k[j] = make([]float64, len(y))
	}
	combine := func(weights []float64, i int) (sum float64) {
		for j, w := range weights {
			sum += w * k[j][i]
		}
		return sum
	}
	p.F(k[0], p.T0, y)
	for t, h := p.T0, max(step, 1e-4*(p.T1-p.T0)); p.T1-t > 1e-9*h; {
		h = min(h, p.T1-t)
		for j := 1; j < len(k); j++ {
			for i := range next {
				next[i] = y[i] + h*combine(dopriRows[j], i)
			}
			p.F(k[j], t+dopriNodes[j]*h, next)
		}
		var square float64
		ratio := 1.0
		if step == 0 {
			for i := range next {
				e := h * combine(dopriError, i) / (absTol + relTol*math.Abs(next[i]))
				square += e * e / float64(len(y))
			}
			ratio = max(0.2, min(5, 0.9*math.Exp(-0.1*math.Log(square))))
		}
		if square <= 1 {
			t, y, next, k[0], k[6] = t+h, next, y, k[6], k[0]
		}
		h *= ratio
	}
	return y
}
