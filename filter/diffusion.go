package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// Diffusion says how the variance σ² that drives the prior is found.
type Diffusion int

const (
	// AutoDiffusion is estimated on every step, changes smoothly from one to
	// the next, and is in proportion to each component's tolerance, so that
	// components of very different sizes do not disturb one another.
	AutoDiffusion Diffusion = iota

	// DynamicDiffusion is zᵀ(H·Q·Hᵀ)⁻¹z/d on each step, from its residual z.
	DynamicDiffusion

	// FixedDiffusion is the one value that is most likely over all the steps.
	FixedDiffusion

	// UnitDiffusion is 1.
	UnitDiffusion
)

// calibrate explains the residual by the step's own noise alone. That gives
// the most likely diffusion and the local error, and needs no covariance, so a
// rejected step is cheap.
//
// With the noise factor N and the shape W, y gains N₀₀·W·ω₀ and the residual
// gains N₁₁·W·ω₁ + (N₁₀ - N₀₀·hJ)·W·ω₀. Both are divided by W here.
func (f *Filter) calibrate() {
	b := f.layout.Block
	n00, n10, n11 := f.noise.At(0, 0), f.noise.At(1, 0), f.noise.At(1, 1)
	l, v := &f.localFactor, &f.localLink.V
	clear(l.Data)
	clear(v.Data)
	for i := range b {
		row, slopes, scale := v.Row(i), f.slope.Row(i), -n00/f.shape[i]
		for j := range row {
			row[j] = scale * slopes[j] * f.shape[j]
		}
		row[i] += n10
		l.Set(i, i, n11)
		v.Set(b+i, i, n00)
	}
	f.localLink.Absorb(l)

	whitened, correction := linalg.View(f.whitened, b, f.layout.Copies), linalg.View(f.localError, b, f.layout.Copies)
	for i, z := range f.residual {
		f.whitened[i] = z / f.shape[i]
	}
	linalg.SolveLower(&whitened, l)
	gain := l.Slice(b, 0, b, b)
	linalg.Mul(&correction, &gain, &whitened)
	for i := range f.localError {
		f.localError[i] *= f.shape[i] / f.weights[i]
	}
}

// AutoDiffusion's level and shape keep these shares of their last values at
// least. A residual or a component that passes through zero would otherwise
// make one step's noise tiny, and EK1 would put that step's residual down to
// errors made long before.
const (
	slowestFall      = 0.8
	slowestShapeFall = 0.95
)

// level returns the size σ·|h|^(q+½) of the step's noise, per unit of shape.
func (f *Filter) level(h float64) float64 {
	switch f.diffusion {
	case AutoDiffusion:
		f.lastLevel = linalg.Larger(linalg.RMS(f.whitened), slowestFall*f.lastLevel)
		return f.lastLevel
	case DynamicDiffusion:
		return linalg.RMS(f.whitened)
	}
	// The power of the first step is left to Scale, since it may underflow.
	if f.firstStep == 0 {
		f.firstStep = h
	}
	return f.growth(h / f.firstStep)
}

// growth returns ratio^(q+½).
func (f *Filter) growth(ratio float64) float64 {
	power := math.Sqrt(math.Abs(ratio))
	for range f.layout.Order {
		power *= math.Abs(ratio)
	}
	return power
}

// Scale returns the factor by which every standard deviation of the pass so
// far is still to be multiplied.
func (f *Filter) Scale() float64 {
	switch {
	case f.diffusion == UnitDiffusion:
		return f.growth(f.firstStep)
	case f.diffusion == FixedDiffusion && f.observed > 0:
		return f.innovationNorm / math.Sqrt(float64(f.observed))
	}
	return 1
}
