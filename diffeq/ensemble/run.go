package ensemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/probode/probode/diffeq"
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
