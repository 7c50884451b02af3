package diffeq

import (
	"cmp"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

const (
	defaultRelTol    = 1e-6
	defaultAbsTol    = 1e-9
	defaultMaxSteps  = 1_000_000
	defaultMaxMemory = 4 << 30

	tightestRelTol = 1e-13
	tightestAbsTol = 1e-290
	maxFixedSteps  = 1e9
)

// configure checks a problem and its settings, and fills in every default but
// the order and the linearisation, which may change in the course of a solve.
func (s *Settings) configure(c *driver.Config, p Problem) error {
	if p == nil || nilPointer(p) {
		return fault.Invalid("the problem is nil")
	}
	c.Workers = crew.Size(s.Workers)
	c.Lessons = &driver.Lessons{}
	c.Inference = cmp.Or[filter.Inference](s.Inference, smoother.EKS{})
	c.Diffusion, c.Variance, c.Raw = s.Diffusion, cmp.Or(s.DiffusionScale, 1), s.RawPosterior
	c.MaxSteps, c.MaxMemory = cmp.Or(s.MaxSteps, defaultMaxSteps), cmp.Or(s.MaxMemory, defaultMaxMemory)
	c.Rescue = s.Linearization == measure.Auto && s.Diffusion == filter.AutoDiffusion && s.Prior == nil
	for _, step := range []func(*driver.Config) error{
		p.describe, s.checkRanges, s.checkPrior, s.checkConflicts, s.setTolerance, s.setGrid, s.setSaveAt, s.setOperators,
	} {
		if err := step(c); err != nil {
			return err
		}
	}
	fewestSteps := 10.0
	if c.Noise != nil { // which takes a step or two to reach the state
		fewestSteps = 200
	}
	c.MaxStep = cmp.Or(s.MaxStep, math.Abs(c.T1-c.T0)/fewestSteps)
	return nil
}

func (s *Settings) checkRanges(*driver.Config) error {
	for _, field := range []struct {
		name  string
		value float64
	}{
		{"RelTol", s.RelTol}, {"AbsTol", s.AbsTol}, {"GlobalTol", s.GlobalTol}, {"Step", s.Step},
		{"MaxSteps", float64(s.MaxSteps)}, {"MaxMemory", float64(s.MaxMemory)}, {"DiffusionScale", s.DiffusionScale},
	} {
		if !finite(field.value) || field.value < 0 {
			return fault.Invalid("%s is %g: it must be finite and not negative", field.name, field.value)
		}
	}
	switch {
	case !(s.MaxStep >= 0):
		return fault.Invalid("MaxStep is %g: it must not be negative", s.MaxStep)
	case s.Linearization < measure.Auto || s.Linearization > measure.SharedEK1:
		return fault.Invalid("Linearization %d is unknown", int(s.Linearization))
	case s.Diffusion < filter.AutoDiffusion || s.Diffusion > filter.ComponentFixedDiffusion:
		return fault.Invalid("Diffusion %d is unknown", int(s.Diffusion))
	}
	return nil
}

func (s *Settings) checkPrior(c *driver.Config) error {
	switch s.Prior.(type) {
	case *prior.IWP, *prior.IOUP, *prior.Matern:
		return fault.Invalid("the Prior is a %T: give it by value", s.Prior)
	}
	p := s.prior(1, c)
	if order := p.Derivatives(); order < 1 || order > prior.MaxOrder {
		return fault.Invalid("the Order of the Prior is %d: it must be from 1 to %d", order, prior.MaxOrder)
	}
	switch p := p.(type) {
	case prior.IOUP:
		return checkSquare("the Rate of the Prior", p.Rate, c.Equation.Dim())
	case prior.Matern:
		if !(p.LengthScale > 0) {
			return fault.Invalid("the LengthScale of the Prior is %g: it must be positive", p.LengthScale)
		}
	}
	return nil
}

func (s *Settings) checkConflicts(*driver.Config) error {
	fixed := s.Step > 0 || s.Grid != nil
	switch {
	case s.Step > 0 && s.Grid != nil:
		return fault.Invalid("Step and Grid both fix the steps: set one")
	case s.AbsTol > 0 && s.AbsTols != nil:
		return fault.Invalid("AbsTol and AbsTols are both set: set one")
	case s.GlobalTol > 0 && fixed:
		return fault.Invalid("GlobalTol refines the steps, which Step or Grid fixes")
	case s.GlobalTol > 0 && s.RawPosterior:
		return fault.Invalid("GlobalTol needs the error estimate, which RawPosterior turns off")
	case s.DiffusionScale > 0 && s.Diffusion != filter.UnitDiffusion:
		return fault.Invalid("DiffusionScale applies to filter.UnitDiffusion only")
	case s.MaxStep > 0 && s.Step > s.MaxStep:
		return fault.Invalid("Step %g is longer than MaxStep %g", s.Step, s.MaxStep)
	}
	return nil
}

func (s *Settings) setTolerance(c *driver.Config) error {
	rel, abs := defaultRelTol, defaultAbsTol
	if s.GlobalTol > 0 {
		rel = min(s.GlobalTol, 1e-3)
		abs *= rel / defaultRelTol
	}
	c.Tolerance = filter.Tolerance{
		Rel: max(cmp.Or(s.RelTol, rel), tightestRelTol),
		Abs: slices.Repeat([]float64{cmp.Or(s.AbsTol, abs)}, len(c.Y0)),
	}
	if s.AbsTol == 0 {
		tightenForSmall(c.Tolerance.Abs, c.Y0, len(c.Y0) <= mostDense && s.Step == 0 && s.Grid == nil)
	}
	if s.AbsTols != nil && len(s.AbsTols) != len(c.Y0) {
		return fault.Invalid("AbsTols has %d values for %d components", len(s.AbsTols), len(c.Y0))
	}
	for i, tolerance := range s.AbsTols {
		if !finite(tolerance) || tolerance < 0 {
			return fault.Invalid("AbsTols[%d] is %g: it must be finite and not negative", i, tolerance)
		}
		c.Tolerance.Abs[i] = max(tolerance, tightestAbsTol)
	}
	return nil
}

// tightenForSmall lowers the default absolute tolerances where the start is so
// small that they would swallow it: in a problem with small units, or in the seed
// of an instability. Unless each is to count, the largest speaks for all: among
// many components a tiny one is more likely the tail of a profile, and fixed steps
// cannot honour a tolerance anyway.
func tightenForSmall(abs, y0 []float64, each bool) {
	const ordinary = defaultAbsTol / defaultRelTol
	largest := linalg.LargestMagnitude(y0)
	for i, y := range y0 {
		size := math.Abs(y)
		if !each || size < 1e-15*largest {
			size = largest
		}
		if size > 0 && size < ordinary {
			abs[i] = max(abs[i]*(size/ordinary), tightestAbsTol)
		}
	}
}

func (s *Settings) setGrid(c *driver.Config) error {
	if s.Step > 0 && c.T0 != c.T1 {
		if steps := driver.UniformSteps(c.T0, c.T1, s.Step); steps > maxFixedSteps && !c.KeepNothing {
			return fault.Invalid("Step %g implies %.3g steps, over the limit of %.0e", s.Step, steps, maxFixedSteps)
		}
		if far := max(math.Abs(c.T0), math.Abs(c.T1)); finite(far) && s.Step < filter.SmallestStep(far) {
			return fault.Invalid("Step %g is below what float64 resolves at t=%g", s.Step, far)
		}
		c.Grid = driver.UniformGrid(c.T0, c.T1, s.Step)
	}
	if s.Grid == nil {
		return nil
	}

	span, points := span{c.T0, c.T1}, slices.Clone(s.Grid)
	if len(points) == 0 || !span.same(points[0], c.T0) || !span.same(points[len(points)-1], c.T1) {
		return fault.Invalid("Grid must begin at T0 (%g) and end at T1 (%g)", c.T0, c.T1)
	}
	points[0], points[len(points)-1] = c.T0, c.T1
	for i := 1; i < len(points); i++ {
		if !span.before(points[i-1], points[i]) {
			return fault.Invalid("Grid[%d] is %g after %g: the points must run strictly from T0 to T1", i, points[i], points[i-1])
		}
		if s.MaxStep > 0 && math.Abs(points[i]-points[i-1]) > s.MaxStep*(1+1e-9) {
			return fault.Invalid("the step to Grid[%d] is longer than MaxStep %g", i, s.MaxStep)
		}
	}
	c.Grid = driver.GridOf(points)
	return nil
}

func (s *Settings) setSaveAt(c *driver.Config) error {
	span := span{c.T0, c.T1}
	for i, t := range s.SaveAt {
		inside, ok := span.clamp(t)
		if !ok {
			return fault.Invalid("SaveAt[%d] is %g, outside the span from %g to %g", i, t, c.T0, c.T1)
		}
		if i > 0 && span.before(t, s.SaveAt[i-1]) {
			return fault.Invalid("SaveAt[%d] is %g after %g: the times must run from T0 to T1", i, t, s.SaveAt[i-1])
		}
		c.SaveAt = append(c.SaveAt, inside)
	}
	return nil
}

func (s *Settings) setOperators(c *driver.Config) error {
	c.Operators = slices.Clone(s.Operators)
	for i, operator := range s.Operators {
		if operator == nil {
			return fault.Invalid("Operators[%d] is nil", i)
		}
		conditions, err := operator.Conditions(measure.Start{T: c.T0, Y: slices.Clone(c.Y0), Equation: c.Equation})
		if err != nil {
			return err
		}
		for _, condition := range conditions {
			c.Observed, c.Measured = true, c.Measured || condition.StdDev != nil
		}
		if ode, ok := operator.(measure.ODE); ok && slices.ContainsFunc(ode.Noise, func(s float64) bool { return s > 0 }) {
			if c.Noise != nil {
				return fault.Invalid("Operators has two measure.ODE with noise")
			}
			c.Noise, c.Measured = slices.Clone(ode.Noise), true
		}
	}
	return nil
}
