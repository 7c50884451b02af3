package diffeq

import (
	"cmp"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

const (
	// Up to this many components EK1's longer steps make up for its cost, stiff
	// problem or not.
	alwaysDense = 4

	// Beyond this many, a stiff problem gets SharedEK1.
	mostDense = 16

	// Up to this many, EK1 takes over where SharedEK1 is not stable enough.
	mostAffordable = 64

	// What a step of SharedEK1 costs, in steps of IteratedEK0.
	sharedCost = 10

	// The highest order at which SharedEK1 is stable.
	sharedOrder = 4
)

// newMarch makes the choices that the settings leave open, for one pass over the
// span.
func (s *Settings) newMarch(c *driver.Config) (*driver.March, error) {
	c.Linearization, c.StiffCost = s.Linearization, 0
	if c.Linearization == measure.Auto {
		s.chooseLinearization(c)
	}
	c.Prior = s.prior(defaultOrder(c), c)
	// The prediction amplifies rounding, about twofold with each order.
	attainable := *c
	attainable.Tolerance.Rel = max(c.Tolerance.Rel, math.Ldexp(linalg.Epsilon, c.Prior.Derivatives()+3))
	if err := cmp.Or(checkCombination(c), c.CheckMemory()); err != nil {
		return nil, err
	}
	return driver.NewMarch(&attainable)
}

func (s *Settings) chooseLinearization(c *driver.Config) {
	stiff := c.Lessons.Stiffness > 0
	d := float64(c.Equation.Dim())
	denseCost := 2 + d*d*d/40 // in steps of IteratedEK0
	ioup, exponential := s.prior(1, c).(prior.IOUP)
	_, joint := s.Prior.(prior.Joint)
	shared := d > mostDense && c.Equation.Degree() == 1 && s.prior(1, c).Derivatives() <= sharedOrder
	switch {
	case c.Diffusion >= filter.ComponentDynamicDiffusion && !exponential:
		c.Linearization = measure.DiagonalEK1
	case exponential && (d > alwaysDense && ioup.Split() != nil || c.Diffusion >= filter.ComponentDynamicDiffusion) && !c.Equation.Implicit():
		c.Linearization = measure.EKL
	case d <= alwaysDense || joint || c.Observed || c.Noise != nil || c.Equation.Implicit():
		c.Linearization = measure.EK1
	case !stiff && shared:
		c.Linearization, c.StiffCost = measure.IteratedEK0, sharedCost
	case !stiff:
		c.Linearization, c.StiffCost = measure.IteratedEK0, denseCost
	case shared && c.Lessons.Stiffness == 1:
		if c.Linearization = measure.SharedEK1; d <= mostAffordable && c.Grid.Steps == 0 {
			c.StiffCost = denseCost / sharedCost
		}
	default:
		c.Linearization = measure.EK1
	}
}

// defaultOrder rises with the digits asked for, as far as stability lets it pay.
func defaultOrder(c *driver.Config) int {
	digits := -math.Log10(c.Tolerance.Rel)
	order := 2 + 0.55*digits
	switch {
	case c.Grid.Steps > 0 && c.Noise == nil && c.Rescue && c.Linearization == measure.EK1:
		order = 4
	case c.Grid.Steps > 0 || c.Noise != nil:
		order = 3 // stable on the coarse grids that people choose, and no use beyond with noise
	case c.Linearization == measure.SharedEK1:
		order = min(order, sharedOrder)
	case c.Linearization != measure.EK1 && c.Linearization != measure.IteratedEK0:
		order = 1.5 + 0.4*digits
	}
	return int(min(max(math.Round(order), 3), 8)) + c.Equation.Degree() - 1
}

// prior returns that of the settings, with what it leaves open filled in.
func (s *Settings) prior(order int, c *driver.Config) prior.Process {
	switch p := s.Prior.(type) {
	case nil:
		return prior.IWP{Order: order}
	case prior.IWP:
		return prior.IWP{Order: cmp.Or(p.Order, order)}
	case prior.IOUP:
		// Beyond order 3, cancellation costs it its exactness on stiff rates.
		return prior.IOUP{Order: cmp.Or(p.Order, min(order, 2+c.Equation.Degree())), Rate: p.Rate}
	case prior.Matern:
		return prior.Matern{Order: cmp.Or(p.Order, order), LengthScale: cmp.Or(p.LengthScale, math.Abs(c.T1-c.T0), 1)}
	}
	return s.Prior
}

// checkCombination refuses parts that make no sense together.
func checkCombination(c *driver.Config) error {
	l, order := c.Layout(), c.Prior.Derivatives()
	_, exponential := c.Prior.(prior.IOUP)
	switch {
	case order < l.Degree:
		return fault.Invalid("an equation of second order needs a Prior of Order 2 or more")
	case c.Linearization == measure.EKL && !exponential:
		return fault.Invalid("EKL takes its Jacobian from the Rate of a prior.IOUP, and the Prior is not one")
	case exponential && c.Equation.Implicit() && (c.Linearization == measure.EKL || c.Prior.(prior.IOUP).Rate == nil):
		return fault.Invalid("an implicit equation does not give y' as a function, which EKL and a prior.IOUP without a Rate need")
	case c.Linearization == measure.IteratedEK0 && c.Equation.Implicit():
		return fault.Invalid("IteratedEK0 iterates on y' = f, and the equation is implicit")
	case c.Linearization == measure.SharedEK1 && (l.Copies != l.Dim() || l.FullRank || l.Degree > 1 || c.Observed || exponential):
		return fault.Invalid("SharedEK1 needs an explicit equation of first order, one covariance for all components, and no Operators")
	case c.Linearization == measure.SharedEK1 && order > sharedOrder:
		return fault.Invalid("SharedEK1 is unstable at Order %d: the limit is %d", order, sharedOrder)
	case c.Diffusion >= filter.ComponentDynamicDiffusion && (l.Block > 1 || l.FullRank):
		return fault.Invalid("a Diffusion for each component needs independent components: EK0 or DiagonalEK1, and no Operators")
	case c.Measured && (c.Diffusion == filter.FixedDiffusion || c.Diffusion == filter.ComponentFixedDiffusion):
		return fault.Invalid("FixedDiffusion rescales the whole posterior, which would rescale the noise of the Operators too")
	}
	return nil
}
