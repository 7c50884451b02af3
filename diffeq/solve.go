package diffeq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/probode/probode/internal/driver"
)

// Solve returns the posterior over the solution of p. A nil s means the
// defaults.
//
// If the solve fails part-way, or ctx is cancelled, Solve returns the part
// that was solved together with the error. The Solution is nil only when the
// input was refused.
func Solve(ctx context.Context, p Problem, s *Settings) (*Solution, error) {
	s = cmp.Or(s, &Settings{})
	c, err := configure(p, s)
	if err != nil {
		return nil, err
	}
	solver := &solver{settings: s, config: c}
	if s.GlobalTol > 0 {
		return solver.refine(ctx)
	}
	return solver.pass(ctx)
}

// A solver holds what the passes of one call share.
type solver struct {
	settings *Settings
	config   *driver.Config
	stiff    bool
	passes   int
}

// pass solves over the span once, beginning anew if the problem proves stiff.
func (s *solver) pass(ctx context.Context) (*Solution, error) {
	c := s.config
	s.passes++
	if report := s.settings.Progress; report != nil {
		furthest := 0.0
		c.Progress = func(t float64, steps, rejected int) {
			if fraction := (t - c.T0) / (c.T1 - c.T0); fraction > furthest {
				furthest = fraction
				report(Progress{t, fraction, s.stats(steps, rejected)})
			}
		}
	}
	for {
		s.settings.choose(c, s.stiff)
		if err := c.CheckMemory(); err != nil {
			return nil, err
		}
		result, err := driver.Run(ctx, c)
		if errors.Is(err, driver.ErrStiff) {
			s.stiff = true
			continue
		}
		result.Scale *= math.Sqrt(cmp.Or(s.settings.DiffusionScale, 1))
		return newSolution(result, c, s.stats(result.Steps, result.Rejected)), err
	}
}

func (s *solver) stats(steps, rejected int) Stats {
	return Stats{steps, rejected, s.config.Equation.Evaluations(), s.passes}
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
		best.stats = s.stats(best.stats.Steps, best.stats.Rejected)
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
