package ensemble

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/checked"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
)

// A plan is a problem, a method and a grid. Its walkers share it.
type plan struct {
	recipe
	config   *driver.Config
	boundary *conditions // nil for an initial value problem
	dim      int
	workers  int

	step       float64
	grid       *grid
	newStepper func(*walker) stepper
}

func newPlan(ctx context.Context, problem diffeq.Problem, s *Settings) (*plan, error) {
	p := &plan{workers: crew.Size(s.Workers)}
	problem, err := p.takeBoundary(problem, s)
	if err != nil {
		return nil, err
	}
	if p.config, err = checked.Problem(problem, s.Step, s.SaveAt); err != nil {
		return nil, err
	}
	if p.recipe, err = cmp.Or[Method](s.Method, AdditiveNoise{}).recipe(); err != nil {
		return nil, err
	}
	switch p.dim = len(p.config.Y0); {
	case len(p.config.Events) > 0:
		return nil, fault.Invalid("the randomised methods have fixed steps, and do not locate Events; diffeq.Solve and Propagate do")
	case p.config.Equation.Implicit():
		return nil, fault.Invalid("the randomised methods need y' as a function, not a Mass or an ImplicitIVP; diffeq.Solve and Propagate take those")
	case s.Solver != nil:
		return nil, fault.Invalid("Solver is for Propagate: Run solves by its Method")
	case p.calibrated != nil && (p.calibrated.dim != p.dim || p.calibratedAt != s.Step):
		return nil, fault.Invalid("the Method was calibrated for %d components and the Step %g, not for %d and %g", p.calibrated.dim, p.calibratedAt, p.dim, s.Step)
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	if s.Step > 0 {
		return p.withStep(s.Step)
	}
	return p.withDefaultStep(ctx)
}

func (p plan) withStep(step float64) (*plan, error) {
	p.step, p.grid = step, newGrid(p.config, step, &p.recipe)

	// Calibration has a path on a finer grid, and a summary of trial paths.
	perRow := refinement*(4*p.dim+p.tableSize) + 8*p.dim*min(p.workers, trialPaths)
	if err := checkBytes(8*float64(p.grid.rows)*float64(perRow), fmt.Sprintf("its steps are %g long at most", p.grid.longest)); err != nil {
		return nil, err
	}
	return p.on(p.grid), nil
}

func (p plan) on(g *grid) *plan {
	p.grid, p.newStepper = g, p.prepare(g.mostSteps())
	return &p
}

// withDefaultStep halves the step until the error is small, or the work large.
func (p *plan) withDefaultStep(ctx context.Context) (*plan, error) {
	const fewest, most, goal = 100, 12_800, 1e-3
	span := math.Abs(p.config.T1 - p.config.T0)
	if p.boundary != nil || span == 0 {
		return p.withStep(cmp.Or(span, 1) / (4 * fewest))
	}
	var chosen *plan
	for steps := fewest; steps <= most; steps *= 2 {
		trial, err := p.withStep(span / float64(steps))
		if err != nil && chosen == nil {
			return nil, err
		} else if err != nil {
			break
		}
		chosen = trial
		indicator, err := trial.indicate(ctx, p.config.Y0)
		if err != nil {
			return nil, err
		}
		if len(indicator.relative) == trial.grid.rows && slices.Max(indicator.relative) <= goal {
			break
		}
	}
	return chosen, nil
}
