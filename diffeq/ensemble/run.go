package ensemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/checked"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
)

// Run draws paths of p by a randomised method. A nil s means the defaults.
//
// The problem may be an IVP, a SecondOrderIVP or a DDE, with or without Jumps,
// or a BVP: see [Ensemble.Branches]. Events, a Mass and implicit equations need
// [diffeq.Solve] or [Propagate].
//
// If any path fails, or ctx is cancelled, Run returns what was drawn together
// with an error. The Ensemble is nil if no path was begun.
func Run(ctx context.Context, p diffeq.Problem, s *Settings) (*Ensemble, error) {
	s = cmp.Or(s, &Settings{})
	plan, err := newPlan(ctx, p, s)
	if err != nil {
		return nil, err
	}
	paths, kept := cmp.Or(s.Paths, defaultPaths), cmp.Or(len(s.SaveAt), plan.grid.rows)
	if !s.SummaryOnly {
		if err := checkBytes(float64(paths)*(8*float64(kept)*float64(plan.dim)+200), "set SaveAt or SummaryOnly"); err != nil {
			return nil, err
		}
	}
	courses, branches, err := plan.courses(ctx, s, paths)
	if err != nil {
		return nil, err
	}
	e := plan.newEnsemble(plan.config.SaveAt, s.SummaryOnly)
	e.branches = branches
	err = plan.fill(ctx, e, paths, courses)
	if errors.Is(err, fault.ErrNotFinite) || errors.Is(err, fault.ErrNoConvergence) {
		err = fmt.Errorf("%w; try a shorter Step, or ImplicitMidpoint if the problem is stiff", err)
	}
	return e, err
}

// Calibrate returns a copy of s with the step and the noise that Run would
// choose for p. It saves Run that work on problems like p, as in a sampler that
// draws a path or two for each value of the parameters.
func Calibrate(ctx context.Context, p diffeq.Problem, s *Settings) (*Settings, error) {
	settled := *cmp.Or(s, &Settings{})
	plan, err := newPlan(ctx, p, &settled)
	if err != nil {
		return nil, err
	}
	if plan.boundary != nil {
		return nil, fault.Invalid("each solution of a BVP has a noise of its own: leave the calibration to Run")
	}
	r := plan.recipe
	r.calibratedAt = plan.step
	if r.calibrated, err = plan.noiseFrom(ctx, plan.config.Y0, settled.Seed); err != nil {
		return nil, err
	}
	settled.Method, settled.Step = &calibratedMethod{r}, plan.step
	return &settled, nil
}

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

// noiseFrom returns the noise for paths from y0.
func (p *plan) noiseFrom(ctx context.Context, y0 []float64, seed uint64) (*noise, error) {
	switch {
	case p.calibrated != nil:
		return p.calibrated, nil
	case p.scale == 0:
		return p.calibrate(ctx, y0, seed)
	}
	n, level := newNoise(1, p.dim), math.Sqrt(p.scale)*math.Pow(p.grid.longest, p.power)
	if p.clocked && level > mostRelativeStep {
		return nil, fault.Invalid("Scale %g would make some steps negative: lower it, or the Step", p.scale)
	}
	linalg.Fill(n.levels, level)
	return n, nil
}

// courses returns the means to find the course of each path.
func (p *plan) courses(ctx context.Context, s *Settings, paths int) (func(path int) *course, []Branch, error) {
	if p.boundary != nil {
		return p.branchCourses(ctx, s, paths)
	}
	noise, err := p.noiseFrom(ctx, p.config.Y0, s.Seed)
	only := &course{p.config.Y0, noise, s.Seed}
	return func(int) *course { return only }, nil, err
}

func (p *plan) newEnsemble(saveAt []float64, summaryOnly bool) *Ensemble {
	e := &Ensemble{dim: p.dim, times: saveAt, saved: len(saveAt) > 0, summaryOnly: summaryOnly}
	if !e.saved {
		e.times = p.grid.times()
	}
	return e
}

// fill draws paths into an ensemble.
func (p *plan) fill(ctx context.Context, e *Ensemble, paths int, courseOf func(path int) *course) error {
	return e.collect(ctx, paths, p.workers, 8*len(e.times)*p.dim, func() func(int) Path {
		w := p.newWalker(ctx)
		var buffer []float64
		return func(index int) Path {
			values, err := w.draw(buffer, courseOf(index), index)
			whole := &drawnPath{grid: p.grid, dim: p.dim, values: values}
			if !e.saved {
				return Path{Weight: 1 / float64(paths), Err: err, reader: whole}
			}
			buffer = values
			return Path{Weight: 1 / float64(paths), Err: err, reader: tabulate(whole, e.times)}
		}
	})
}
