package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// Diffusion says how the variance σ² that drives the prior is found.
type Diffusion int

const (
	// AutoDiffusion is estimated on every step, and is in proportion to each
	// component's tolerance, so that components of very different sizes do not
	// disturb one another.
	AutoDiffusion Diffusion = iota

	// DynamicDiffusion is zᵀ(H·Q·Hᵀ)⁻¹z/d on each step, from its residual z.
	DynamicDiffusion

	// FixedDiffusion is the one value that is most likely over all the steps.
	FixedDiffusion

	// UnitDiffusion is 1.
	UnitDiffusion

	// ComponentDynamicDiffusion is DynamicDiffusion for each component by itself.
	// The components must stay independent, as with EK0 and DiagonalEK1.
	ComponentDynamicDiffusion

	// ComponentFixedDiffusion is the same for FixedDiffusion.
	ComponentFixedDiffusion
)

func (d Diffusion) byComponent() bool {
	return d == ComponentDynamicDiffusion || d == ComponentFixedDiffusion
}

const (
	// AutoDiffusion keeps this share of its last value at least. A residual that
	// passes through zero would otherwise make one step's noise tiny, and EK1
	// would put the next residual down to errors made long before.
	slowestFall = 0.85

	// On equal steps a constant diffusion gives the smoother several more digits.
	slowestFixedFall = 0.9995

	// With EK1, each component gets the noise that its own local error
	// shows, and at least this share of what its tolerance would give it. Noise
	// for a component that needs none lets EK1 blame it for the others' residuals.
	commonShare = 0.15

	// quietest is the least noise of a step, relative to the spread that it
	// inherits. It keeps the innovation's variance from vanishing where the prior
	// predicts the solution exactly.
	quietest = 1e-60

	// Under a prior with a rate, the residual does not depend on y, but only by
	// cancellation. The noise must stay well above the root of its rounding, although an
	// unstable rate makes the spread of y grow without bound.
	unseenShare = 1e-4

	// The Unit stays as it is while the noise is within this factor of it.
	unitRange    = 1e10
	smallestUnit = 1e-200
)

// diffusionMemory is what the diffusion carries from step to step.
type diffusionMemory struct {
	level     float64 // of AutoDiffusion
	sharing   Sharing
	own       []float64 // its noise for each component, with EK1
	firstStep float64   // of the constant kinds
	norms     []float64 // of the innovations, for the fixed kinds
	steps     int
	lengths   [2]float64 // of the last step, and of the one before
}

// setNoise sets the size σ·|h|^(q+½) of the step's noise, and the Unit.
func (c *calibration) setNoise(next, prev *State, m *measurement) {
	s, level, fall, trust := c.layout, c.whitenedRMS, slowestFall, 1.0
	if c.sharing != ByMagnitude {
		fall = slowestFixedFall
	} else if s.Order >= ringingOrder {
		trust = trustAfterCut(next.H / prev.H)
	}
	switch c.Diffusion {
	case AutoDiffusion:
		level = trust * linalg.Larger(level, fall*c.level)
		c.proposedLevel = level
	case FixedDiffusion, UnitDiffusion, ComponentFixedDiffusion:
		if c.firstStep == 0 {
			c.firstStep = next.H
		}
		// Where only ratios matter the rest is left to Scale, since it may underflow.
		if level = growth(next.H/c.firstStep, s.Order); c.Measured {
			level *= c.firstLevel()
		}
	}

	// What is remembered is the noise of a velocity, not of its Nordsieck entry. That
	// would swamp the inherited covariance as the steps shrink, and shrink them further.
	scale := 1.0
	if s.Degree == 2 {
		scale = math.Abs(next.H)
	}
	sizes, unit := next.data[s.noise:][:len(c.shares)], smallestUnit
	for i, share := range c.shares {
		if sizes[i] = level * share; c.Diffusion == ComponentDynamicDiffusion {
			sizes[i] = math.Abs(c.whitened[i])
		}
		if c.own != nil && c.sharing != Evenly {
			sizes[i] = linalg.Larger(commonShare*sizes[i], trust*linalg.Larger(c.proposedOwn[i], fall*c.own[i]*scale))
			c.proposedOwn[i] = sizes[i] / scale
		}
		if m.rate != nil {
			row := prev.Filtered(i/s.Block, i%s.Block, 1)
			sizes[i] = linalg.Larger(sizes[i], unseenShare*prev.Unit*linalg.Norm(row.Row(0)))
		}
		if m.noise != nil && c.Diffusion == AutoDiffusion {
			sizes[i] = linalg.Larger(sizes[i], c.roughness[i])
		}
		unit = linalg.Larger(unit, sizes[i])
	}
	if next.Unit = prev.Unit; !(unit > prev.Unit/unitRange && unit < prev.Unit*unitRange) {
		first := prev.Filtered(0, 0, s.Block)
		for i := range first.Rows {
			unit = linalg.Larger(unit, prev.Unit*linalg.Norm(first.Row(i)))
		}
		next.Unit = unit
	}
	inverse := 1 / next.Unit
	for i, size := range sizes {
		sizes[i] = linalg.Larger(size*inverse, quietest)
	}
	for i := range m.noise {
		m.noise[i] = c.modelNoise(i, next.H, m) * inverse
	}
}

// From this order on, a step that is cut must not put its residual down to noise alone.
const ringingOrder = 6

// trustAfterCut returns the share of its estimated noise that a step gets, given its
// ratio to the one before. After a cut, the residual is mostly inherited. Fresh noise
// of that size would throw the high derivatives so far that the next step is cut too.
func trustAfterCut(ratio float64) float64 {
	share := linalg.Smaller(linalg.Larger(ratio*(1/0.8), 0.25), 1)
	return share * share
}

// Sharing is how AutoDiffusion shares the noise among the components of a dense
// block. The less the errors have to do with the tolerances, the more even it
// should be.
type Sharing int

// These suit adaptive steps, fixed ones, and fixed ones that pass over a transient.
const (
	ByMagnitude Sharing = iota
	ByTolerance
	Evenly
)

// Share sets the sharing from now on.
func (f *Filter) Share(s Sharing) { f.calibration.sharing = s }

// firstLevel returns the noise of the first step under UnitDiffusion.
func (c *calibration) firstLevel() float64 {
	return math.Sqrt(c.Variance) * growth(c.firstStep, c.layout.Order)
}

// growth returns |ratio|^(q+½).
func growth(ratio float64, order int) float64 {
	power := math.Sqrt(math.Abs(ratio))
	for range order {
		power *= math.Abs(ratio)
	}
	return power
}

// record takes in the innovations of a finished step.
func (c *calibration) record(s *State) {
	innovations := s.data[c.layout.innovation:c.layout.noise]
	for i, norm := range c.norms {
		n := len(innovations) / len(c.norms)
		c.norms[i] = math.Hypot(norm, linalg.Norm(innovations[i*n:][:n]))
	}
	c.level = c.proposedLevel
	if c.own != nil {
		copy(c.own, c.proposedOwn)
	}
	c.steps++
	c.lengths[0], c.lengths[1] = math.Abs(s.H), c.lengths[0]
}

// Scale returns the factors by which the standard deviations of the pass so far
// are still to be multiplied: one for all components, or one for each. They
// hold until the next call.
func (f *Filter) Scale() []float64 {
	c := &f.calibration
	c.scale = c.scale[:0]
	switch {
	case c.norms != nil && c.steps > 0:
		for _, norm := range c.norms {
			c.scale = append(c.scale, norm/math.Sqrt(float64(c.steps*f.shape.Dim()/len(c.norms))))
		}
	case c.Diffusion == UnitDiffusion && !c.Measured:
		c.scale = append(c.scale, c.firstLevel())
	default:
		c.scale = append(c.scale, 1)
	}
	return c.scale
}
