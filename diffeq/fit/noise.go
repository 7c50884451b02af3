package fit

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Noise is the law of a measurement, given the model's value m and a level s.
// The kinds that need a positive m take a smaller one for 1e-30 of the
// measurement, which makes it very unlikely but not impossible.
type Noise int

const (
	// Gaussian has mean m and standard deviation s.
	Gaussian Noise = iota

	// Proportional is Gaussian with standard deviation s·|m|.
	Proportional

	// LogNormal has a logarithm with mean log m and standard deviation s.
	LogNormal

	// Poisson is counts with mean m. It has no level.
	Poisson

	// NegativeBinomial is counts with mean m and variance m + (s·m)².
	NegativeBinomial
)

const (
	leastShare   = 1e-30
	logRootTwoPi = 0.91893853320467274178
)

func (n Noise) counts() bool { return n == Poisson || n == NegativeBinomial }

// admits reports whether a measurement can have the value y.
func (n Noise) admits(y float64) bool {
	switch {
	case n == LogNormal:
		return y > 0
	case n == Proportional:
		return y != 0
	case n.counts():
		return y >= 0 && y == math.Floor(y)
	}
	return true
}

// residual returns the r for which the density of y is exp(-r²/2 - logScale).
// For counts it is the signed root of the deviance.
func (n Noise) residual(y, m, s float64) float64 {
	switch n {
	case Gaussian:
		return (m - y) / s
	case Proportional:
		return (m - y) / (s * max(math.Abs(m), leastShare*math.Abs(y)))
	case LogNormal:
		return math.Log(max(m/y, leastShare)) / s
	}
	m = max(m, leastShare*y)
	half := m - y
	if n == NegativeBinomial {
		size := 1 / (s * s)
		half = (y + size) * math.Log1p((m-y)/(y+size))
	}
	if y > 0 && m > y/2 {
		half -= y * math.Log1p((m-y)/y)
	} else if y > 0 {
		half -= y * math.Log(m/y)
	}
	return math.Copysign(math.Sqrt(2*max(half, 0)), m-y)
}

func (n Noise) logScale(y, m, s float64) float64 {
	switch {
	case n == Gaussian:
		return math.Log(s) + logRootTwoPi
	case n == Proportional:
		return math.Log(s*max(math.Abs(m), leastShare*math.Abs(y))) + logRootTwoPi
	case n == LogNormal:
		return math.Log(s*y) + logRootTwoPi
	case y == 0:
		return 0
	}
	poisson := -distuv.Poisson{Lambda: y}.LogProb(y)
	if n == Poisson {
		return poisson
	}
	size := 1 / (s * s)
	return poisson + math.Log1p(y/size)/2 + stirling(size) - stirling(size+y)
}

// stirling returns log Γ(x) less Stirling's formula, which for a large x cannot
// be had by subtraction.
func stirling(x float64) float64 {
	if x > 100 {
		return (1 - 1/(30*x*x)) / (12 * x)
	}
	logGamma, _ := math.Lgamma(x)
	return logGamma - (x-0.5)*math.Log(x) + x - logRootTwoPi
}

// slope returns the residual's derivative by m.
func (n Noise) slope(y, m, s float64) float64 {
	if n == Gaussian {
		return 1 / s
	}
	if n.counts() { // the expected slope, since the deviance has a cusp at zero
		if m = max(m, y/2, 0.5); n == Poisson {
			s = 0
		}
		return 1 / math.Sqrt(m+s*s*m*m)
	}
	probe := 1e-5 * max(math.Abs(m), leastShare*math.Abs(y))
	return (n.residual(y, m+probe, s) - n.residual(y, m-probe, s)) / (2 * probe)
}

func (n Noise) draw(m, s float64, rng *rand.Rand) float64 {
	switch {
	case n == Gaussian:
		return m + s*rng.NormFloat64()
	case n == Proportional:
		return m * (1 + s*rng.NormFloat64())
	case n == LogNormal:
		return m * math.Exp(s*rng.NormFloat64())
	case m <= 0:
		return 0
	case n == NegativeBinomial:
		m *= distuv.Gamma{Alpha: 1 / (s * s), Beta: 1 / (s * s), Src: rng}.Rand()
	}
	return distuv.Poisson{Lambda: m, Src: rng}.Rand()
}
