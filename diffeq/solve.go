package diffeq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/smoother"
)

// Solve returns the posterior over the solution of p. A nil s means the
// defaults.
//
// If the solve fails part-way, or ctx is cancelled, Solve returns the part
// that was solved together with the error. The Solution is nil only when the
// input was refused, or when no solution of a BVP was found.
func Solve(ctx context.Context, p Problem, s *Settings) (*Solution, error) {
	s = cmp.Or(s, &Settings{})
	if whole, ok := p.(wholeProblem); ok {
		return whole.solve(ctx, s)
	}
	c := &driver.Config{}
	if err := s.configure(c, p); err != nil {
		return nil, err
	}
	solver := &solver{settings: s, config: c}
	if s.GlobalTol > 0 {
		return solver.refine(ctx)
	}
	return solver.pass(ctx)
}

// A wholeProblem cannot be marched through, since it has conditions at both ends.
type wholeProblem interface {
	solve(context.Context, *Settings) (*Solution, error)
}

// A solver holds what the passes of one call share.
type solver struct {
	settings *Settings
	config   *driver.Config
	march    *driver.March
	earlier  Stats // of the marches before this one
}

// pass solves over the span once, beginning anew if the problem proves stiff or
// the steps passed over a pulse.
func (s *solver) pass(ctx context.Context) (*Solution, error) {
	if inference, ok := s.config.Inference.(smoother.Iterated); ok {
		return s.iterate(ctx, inference)
	}
	if s.settings.Start != nil {
		return nil, fault.Invalid("Start is for an iterated smoother, and the Inference is not one")
	}
	s.earlier.Iterations++
	s.config.Progress = s.settings.reporter(s.config, s.stats)
	for {
		march, err := s.settings.newMarch(s.config)
		if err != nil {
			return nil, err
		}
		if s.march != nil {
			s.earlier.FuncEvals += s.march.Evaluations()
		}
		s.march = march
		if result, err := march.Run(ctx); !errors.Is(err, driver.ErrBeginAgain) {
			return newSolution(result, s.config, s.stats()), err
		}
	}
}

func (s *solver) stats() Stats {
	if s.march == nil {
		return s.earlier
	}
	return Stats{s.march.Steps, s.march.Rejected, s.earlier.FuncEvals + s.march.Evaluations(), s.earlier.Iterations}
}

// reporter returns the function through which a march reports its progress, or nil.
func (s *Settings) reporter(c *driver.Config, stats func() Stats) func(t float64) {
	if s.Progress == nil {
		return nil
	}
	furthest := c.T0
	return func(t float64) {
		if c.Before(furthest, t) { // a pass that is made again starts behind
			furthest = t
			s.Progress(Progress{t, math.Abs((t - c.T0) / (c.T1 - c.T0)), stats()})
		}
	}
}

// refine tightens the tolerances until the bars meet GlobalTol.
func (s *solver) refine(ctx context.Context) (*Solution, error) {
	goal, tolerance := s.settings.GlobalTol, &s.config.Tolerance
	var best *Solution
	reached := math.Inf(1)
	for {
		solution, err := s.pass(ctx)
		if err != nil && best == nil {
			return solution, err
		}
		width := math.Inf(1)
		if err == nil {
			if width = solution.widestBand(); width < reached || best == nil {
				best, reached = solution, width
			}
		}
		best.stats.FuncEvals, best.stats.Iterations = s.stats().FuncEvals, s.stats().Iterations
		if reached <= goal {
			return best, nil
		}
		if err != nil || tolerance.Rel <= tightestRelTol {
			failure := fmt.Errorf("%w: two standard deviations came down to %.3g·(1+|y|), not to GlobalTol %g; rounding or chaos may limit the accuracy",
				ErrNoConvergence, reached, goal)
			return best, errors.Join(failure, err)
		}

		// The error is about in proportion to the tolerance. Aim well inside.
		factor := max(1e-4, goal/width/4)
		tolerance.Rel = max(factor*tolerance.Rel, tightestRelTol)
		for i, abs := range tolerance.Abs {
			tolerance.Abs[i] = max(factor*abs, tightestAbsTol)
		}
	}
}
