package diffeq

import (
	"cmp"
	"context"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// iterate is pass for an iterated smoother.
func (s *solver) iterate(ctx context.Context, inference smoother.Iterated) (*Solution, error) {
	c, settings := s.config, s.settings
	if l := settings.Linearization; l != measure.Auto && l != measure.EK1 {
		return nil, fault.Invalid("an iterated smoother is the Gauss–Newton method, which needs the whole Jacobian: use EK1, not %v", l)
	}
	c.Linearization = measure.EK1
	c.Prior = settings.prior(defaultOrder(c), c)
	it := &driver.Iterated{Config: c, Inference: inference, Workers: settings.Workers}
	if err := cmp.Or(it.Check(), checkCombination(c), c.CheckMemory(), settings.checkStart(c)); err != nil {
		return nil, err
	}
	if settings.Start != nil {
		it.Start = settings.Start.fit.Posterior
	}

	stats := func() Stats {
		steps, rejected, evaluations, iterations := it.Counts()
		return Stats{steps, rejected, s.earlier.FuncEvals + evaluations, s.earlier.Iterations + iterations}
	}
	c.Progress = settings.reporter(c, stats)
	result, err := it.Run(ctx)
	if result == nil {
		return nil, err
	}
	s.earlier = stats()
	return newSolution(result, c, s.earlier), err
}

func (s *Settings) checkStart(c *driver.Config) error {
	start := s.Start
	if start == nil {
		return nil
	}
	if start.fit.Posterior == nil {
		return fault.Invalid("Start is not a Solution that Solve returned")
	}
	_, begins := start.span.clamp(c.T0)
	_, ends := start.span.clamp(c.T1)
	switch l := start.fit.Posterior.Layout(); {
	case l.Dim() != c.Equation.Dim() || l.Degree != c.Equation.Degree():
		return fault.Invalid("Start solves %d equations of order %d, and the problem has %d of order %d", l.Dim(), l.Degree, c.Equation.Dim(), c.Equation.Degree())
	case !begins || !ends:
		return fault.Invalid("Start runs from %g to %g, and the problem from %g to %g", start.span.from, start.span.to, c.T0, c.T1)
	case start.saveAt != nil:
		return fault.Invalid("Start was made with SaveAt, and is not known in between")
	}
	return nil
}
