package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// calibration explains a step's residual by that step's noise alone. That gives
// the most likely diffusion and the local error, and needs no covariance, so a
// rejected step is cheap. The local error is the correction that this noise
// makes to the state, which unlike the residual is not inflated by stiffness.
type calibration struct {
	*Model
	layout *shape
	diffusionMemory

	weights                    []float64 // the tolerance of each entry of the state, in Nordsieck's scaling
	shares                     []float64 // of the noise, for each component of a block of each group
	whitened                   []float64
	whitenedRMS, proposedLevel float64
	proposedOwn                []float64
	scale                      []float64
	roughness                  []float64 // the least noise of the prior, where the equation has noise

	// For a block of several components.
	laidOut                   []float64 // the triangle, then the link's block
	placements                placements
	triangle, z, arguments    linalg.Matrix
	link                      linalg.Rotations
	gain, sources, correction linalg.Matrix
}

func (c *calibration) init(m *Model, s *shape) {
	b, d := s.Block, s.Dim()
	*c = calibration{Model: m, layout: s, weights: make([]float64, s.Degree*d), shares: make([]float64, b*s.Groups), whitened: make([]float64, d)}
	if m.Noise != nil {
		c.roughness = make([]float64, d)
	}
	switch m.Diffusion {
	case FixedDiffusion:
		c.norms = make([]float64, 1)
	case ComponentFixedDiffusion:
		c.norms = make([]float64, d)
	}
	if !c.scalar() {
		c.initBlock()
		if c.scaled() && m.Linearization == measure.EK1 {
			c.own, c.proposedOwn = make([]float64, d), make([]float64, d)
		}
	}
}

// initBlock lays out the noise of the equation's own derivatives, in the slots of
// a covariance.
func (c *calibration) initBlock() {
	s, b := c.layout, c.layout.Block
	rows, n := (s.Degree+1)*b, s.measured()*b
	first := rows * linalg.Pad(b)
	c.laidOut = make([]float64, first+(b+n)*linalg.Pad(n))
	v := linalg.Padded(c.laidOut[first:], b+n, n)
	c.triangle, c.z, c.arguments = linalg.Padded(c.laidOut, rows, b), v.Slice(0, 0, b, n), v.Slice(b, 0, n, n)
	c.link = linalg.Rotations{V: v.Slice(0, 0, rows, n), Coefficients: make([]float64, b*linalg.CoefficientsPerRotation)}
	c.gain, c.sources = c.triangle.Slice(b, 0, rows-b, b), linalg.View(c.whitened, b, 1)
	c.correction = linalg.View(make([]float64, rows-b), rows-b, 1)
	c.placements = s.place(s.Degree, func(row, j, m int) int {
		if j < s.measured() {
			return first + row*v.Stride + j*b + m
		}
		return row*c.triangle.Stride + m
	})
}

func (c *calibration) scalar() bool { return c.layout.Block == 1 && !c.layout.FullRank }

// scaled reports whether each component's noise follows its tolerance.
func (c *calibration) scaled() bool { return c.Diffusion == AutoDiffusion && !c.layout.Coupled }

// estimate returns the local error as a multiple of the tolerance.
func (c *calibration) estimate(next, prev *State, m *measurement, steps []transition) float64 {
	d, rel := len(c.whitened), c.Tolerance.Rel
	widest := weigh(c.weights[:d], c.Tolerance.Abs, rel, prev.data, next.data)
	tightest := c.weights[len(c.weights)-d:] // the velocities', in an equation of second order
	if h := math.Abs(next.H); len(c.weights) > d {
		linalg.ScaleTo(c.whitened, h, c.Tolerance.Abs[d:])
		linalg.ScaleTo(tightest, h/prev.H, prev.data[d:])
		widest = weigh(tightest, c.whitened, rel, tightest, next.data[d:])
	}
	switch {
	case c.Diffusion != AutoDiffusion:
		linalg.Fill(c.shares, 1)
	case c.scalar() || c.layout.Coupled || c.sharing == Evenly:
		linalg.Fill(c.shares, widest)
	case c.sharing == ByMagnitude && c.own != nil && c.Noise == nil:
		for i := range c.shares {
			c.shares[i] = c.magnitudeShare(i, next, m)
		}
	default:
		copy(c.shares, tightest)
	}

	if c.Noise != nil {
		c.allowForNoise(next.H, m, &steps[0].noise)
	}

	if m.h.Data != nil && m.shared == nil {
		c.allowForRounding(next, m)
	}

	var square float64
	if c.scalar() {
		square = c.estimateScalars(m, steps)
	} else {
		square = c.estimateBlock(m, &steps[0].noise)
	}
	relativeError := math.Sqrt(square / float64(len(c.weights)))
	if c.Noise != nil {
		return max(relativeError, c.spreadError(m))
	}
	return relativeError
}

// allowForRounding raises the tolerance of a stiff component above the rounding
// noise of its prediction, which is some eight times that of the others.
func (c *calibration) allowForRounding(s *State, m *measurement) {
	noise := linalg.Epsilon * float64(int(64)<<c.layout.Order)
	for i := 0; i < m.h.Rows && c.Tolerance.Rel < noise; i++ {
		j := len(c.weights) - m.h.Rows + i
		c.weights[j] += noise * min(1, math.Abs(m.h.At(i, (c.layout.Degree-1)*c.layout.Block+i%c.layout.Block))) * math.Abs(s.data[j])
	}
}

// magnitudeShare returns a component's tolerance, or less if the component is
// far below its absolute tolerance. Noise much larger than a stiff component
// would let its slope, which nothing then pins down, take the blame for the
// residuals of the slow ones. Its own residual has room, but no more than the
// tolerance: with far more noise than its position, a velocity would meet a sudden
// force by its slope alone, and the step would seem to have no error.
func (c *calibration) magnitudeShare(i int, s *State, m *measurement) float64 {
	d := len(c.shares)
	j := len(c.weights) - d + i
	share := min(c.weights[j], 3*c.Tolerance.Rel*(math.Abs(s.data[j])+math.Abs(s.data[j+d]))+1e-9*c.weights[j])
	if c.layout.FullRank { // the i-th residual need not be that of the i-th component
		return max(share, 1e-4*c.weights[j])
	}
	return share + min(c.weights[j], 0.1*math.Abs(m.residual[i])/(1+math.Abs(m.h.At(i, j))))
}

// estimateScalars is estimateBlock for blocks of one component, for which the
// rotation comes down to a norm.
func (c *calibration) estimateScalars(m *measurement, steps []transition) (square float64) {
	p, copies, d, scaled := c.layout.Degree, c.layout.Copies, len(c.whitened), c.scaled()
	var levels float64
	for group := range c.layout.Groups {
		n := &steps[min(group, len(steps)-1)].corner
		first, second, third := n[2][0], n[2][1], n[2][2] // of H·N
		if m.h.Data != nil {
			h := m.h.Data[group*p:][:p]
			first += h[0]*n[0][0] + h[p-1]*n[1][0]
			second += h[p-1] * n[1][1]
		}
		from, inverse := group*copies, 1/(first*first+second*second+third*third)
		residual := m.residual[from:][:copies]
		gain, weighted := (n[1][0]*first+n[1][1]*second)*inverse, linalg.SumOfSquaredRatios(residual, c.weights[(p-1)*d+from:])
		square += gain * gain * weighted
		levels += weighted * inverse
		if p == 2 {
			gain = n[0][0] * first * inverse
			square += gain * gain * linalg.SumOfSquaredRatios(residual, c.weights[from:])
		}
		if !scaled {
			linalg.ScaleTo(c.whitened[from:][:copies], math.Sqrt(inverse), residual)
		}
	}
	if c.whitenedRMS = math.Sqrt(levels * (1 / float64(d))); !scaled {
		c.whitenedRMS = linalg.RMS(c.whitened)
	}
	return square
}

// estimateBlock absorbs the residual's noise H·N, with the noise of the state
// in tow. It returns the sum of the squared, weighted corrections.
func (c *calibration) estimateBlock(m *measurement, noise *linalg.Matrix) (square float64) {
	b, p, inverse := c.layout.Block, c.layout.Degree, 1/c.shares[0]
	linalg.ScaleTo(c.whitened, inverse, c.shares)
	clear(c.laidOut)
	c.placements.put(c.laidOut, noise.Data, c.whitened)
	if m.h.Data != nil {
		linalg.MulAdd(&c.z, &m.h, &c.arguments)
	}
	c.link.Absorb(&c.triangle)
	linalg.SolveLowerTo(&c.sources, &c.triangle, m.residual)
	linalg.Mul(&c.correction, &c.gain, &c.sources)
	c.whitenedRMS = linalg.RMS(c.whitened) * inverse
	for i := range c.proposedOwn {
		c.proposedOwn[i] = math.Abs(c.correction.Data[(p-1)*b+i]) / noise.At(p-1, 0)
	}
	return linalg.SumOfSquaredRatios(c.correction.Data, c.weights)
}
