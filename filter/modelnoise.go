package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// modelNoise returns the standard deviation of the i-th equation's residual:
// the mean of its white noise over a step h.
func (c *calibration) modelNoise(i int, h float64, m *measurement) float64 {
	return c.Noise[i] / math.Sqrt(math.Abs(h)) * math.Abs(m.scale(h))
}

// negligibleShare is the local error that is allowed, beyond the tolerance, as a
// share of what the model's noise does in the same step.
const negligibleShare = 0.1

// allowForNoise makes room for a solution that noise makes rough. A smoother
// prior would overrule the noise, and with it the uncertainty that it brings.
// The noise of one equation reaches the others through the Jacobian.
func (c *calibration) allowForNoise(h float64, m *measurement, noise *linalg.Matrix) {
	d, p := len(c.roughness), c.layout.Degree
	for i := range c.roughness {
		c.roughness[i] = c.modelNoise(i, h, m)
	}
	for range c.layout.Order {
		copy(c.whitened, c.roughness)
		for i := range c.roughness {
			for j, slope := range m.h.Row(i)[:p*d] {
				c.roughness[i] = linalg.Larger(c.roughness[i], min(1, math.Abs(slope))*c.whitened[j%d])
			}
		}
	}
	for i := range c.weights {
		c.weights[i] += negligibleShare * c.roughness[i%d]
	}
	block := c.layout.PriorBlock()
	linalg.ScaleTo(c.roughness, 1/linalg.Norm(noise.Row(p*block)), c.roughness)
}

// longestNoisyStep is the |h·J| up to which a step spreads the noise rightly.
const longestNoisyStep = 0.25

// spreadError is the counterpart of the local error for the covariance, which
// must be resolved even where the mean is at rest. It takes the rate of each
// component from the loops of one and of two links in the Jacobian.
func (c *calibration) spreadError(m *measurement) float64 {
	d, p := len(c.roughness), c.layout.Degree
	var square float64
	for i, rough := range c.roughness {
		if rough == 0 {
			continue
		}
		for j := range d {
			square = max(square, math.Abs(m.h.At(i, (p-1)*d+j)*m.h.At(j, (p-1)*d+i)))
		}
		if p == 2 {
			square = max(square, 2*math.Abs(m.h.At(i, i)))
		}
	}
	return math.Pow(math.Sqrt(square)/longestNoisyStep, float64(c.layout.Order+1)) / caution
}
