package defect

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

//go:generate go run -C ../linalg/gen . -out ../../defect/twins_amd64.s -loops ../../defect/loops.go

// The estimate's loops over the components, from which their twins are generated.

// gauge sums, in units of each component's scale, the mismatch of two slopes, the
// size of the error and the magnitude of the mean.
func gauge(scale, slopes, arrived, recent, middle, last, u, du []float64, h float64) (mismatch, size, magnitude float64) {
	n := len(scale)
	slopes, arrived, recent, middle, last, u, du = slopes[:n], arrived[:n], recent[:n], middle[:n], last[:n], u[:n], du[:n]
	if linalg.Vectorized(scale) {
		return gaugeAVX2(scale, slopes, arrived, recent, middle, last, u, du, h)
	}
	for i := range scale {
		inverse := 1 / scale[i]
		mismatch += math.Abs(slopes[i]-h*arrived[i]) * inverse
		size += (recent[i] + math.Abs(middle[i]) + math.Abs(last[i])) * inverse
		magnitude += (math.Abs(u[i]) + math.Abs(du[i])) * inverse
	}
	return mismatch, size, magnitude
}

// remember moves the recent size of the error a share of the way to the last, but
// not below rounding and what is unknown. It returns the largest |e|/(1+|y|).
func remember(recent, middle, last, u, du, unknown []float64, share, rounding float64) (worst float64) {
	n := len(recent)
	middle, last, u, du, unknown = middle[:n], last[:n], u[:n], du[:n], unknown[:n]
	if linalg.Vectorized(recent) {
		return rememberAVX2(recent, middle, last, u, du, unknown, share, rounding)
	}
	for i := range recent {
		size, y := math.Abs(last[i]), math.Abs(u[i])
		recent[i] = linalg.Larger(share*(size-recent[i])+recent[i], rounding*(y+math.Abs(du[i]))+2*unknown[i])
		worst = linalg.Larger(linalg.Larger(size, math.Abs(middle[i]))/(1+y), worst)
	}
	return worst
}

// travel extends the range and the total variation of the mean. The result is
// positive if some error is no longer small beside its range.
func travel(low, high, travelled, u, du, e, size []float64) (excess float64) {
	n := len(low)
	high, travelled, u, du, e, size = high[:n], travelled[:n], u[:n], du[:n], e[:n], size[:n]
	if linalg.Vectorized(low) {
		return travelAVX2(low, high, travelled, u, du, e, size)
	}
	for i := range low {
		least, most := linalg.Smaller(u[i], low[i]), linalg.Larger(u[i], high[i])
		low[i], high[i] = least, most
		travelled[i] += math.Abs(du[i])
		excess = linalg.Larger(math.Abs(e[i])-(0.05*(most-least)+1e-3*size[i]), excess)
	}
	return excess
}

// blend writes the standard deviations for the errors e, which dst may be, given
// that their typical sizes nearby are a multiple of nearby. The scaling keeps the
// squares in range.
func blend(dst, e, nearby []float64, multiple float64) {
	n := len(dst)
	e, nearby = e[:n], nearby[:n]
	if linalg.Vectorized(dst) {
		blendAVX2(dst, e, nearby, multiple)
		return
	}
	for i := range dst {
		own, typical := math.Abs(e[i]), multiple*nearby[i]
		larger := linalg.Larger(own, typical)
		inverse := 1 / (larger + 1e-300)
		a, b := own*inverse, typical*inverse
		dst[i] = larger * math.Sqrt((2*a*a+b*b)*0.3333333333333333)
	}
}
