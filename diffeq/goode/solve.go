package goode

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/boundary"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
)

const (
	// The iteration ends once the node values change by this, relative to the
	// largest of them. A long length-scale's rounding may keep the change above that,
	// so it also ends at one below noisy that has stopped falling.
	settled, noisy = 1e-6, 1e-3
	maxIterations  = 50

	// An estimated error beyond this share of the solution's size is a failure.
	largestError = 0.1
)

// Solve returns the posterior over the solution of p. A nil s means the defaults.
//
// The error is a diffeq.ErrNoConvergence if the iteration settles at no
// length-scale. It is that too, beside the Solution, if the nodes are so few that
// the estimated error is over a tenth of the solution's size.
func Solve(ctx context.Context, p diffeq.BVP, s *Settings) (*Solution, error) {
	definition := boundary.Definition{F: p.F, BC: p.BC, Dim: p.Dim, T0: p.T0, T1: p.T1}
	if err := definition.Check(); err != nil {
		return nil, err
	}
	settings, err := cmp.Or(s, &Settings{}).complete(p.Dim)
	if err != nil {
		return nil, err
	}
	nodes := floats.Span(make([]float64, settings.Nodes), p.T0, p.T1)
	nodes[len(nodes)-1] = p.T1
	start, err := boundary.Tabulate(p.Guess, nodes, p.Dim)
	if err != nil {
		return nil, err
	}

	equation := measure.NewEquation(measure.Definition{F: p.F, Dim: p.Dim, Degree: 1})
	solver := solver{settings, defect.NewTwoPoint(equation, definition.Conditions())}
	best, err := solver.search(ctx, start)
	if err != nil {
		return nil, err
	}
	if best.amplitude = settings.Amplitude; best.amplitude == 0 {
		best.calibrate()
	}
	if best.relativeError > largestError {
		err = fmt.Errorf("%w: the estimated error is %.2g of the solution's size; use more Nodes, or diffeq.Solve", fault.ErrNoConvergence, best.relativeError)
	}
	return best, err
}

type solver struct {
	Settings
	problem *defect.TwoPoint
}

// search solves at each length-scale, and returns the best solution.
func (s solver) search(ctx context.Context, start *defect.Curve) (best *Solution, failure error) {
	for _, lengthScale := range s.lengthScales(math.Abs(start.Mesh[1] - start.Mesh[0])) {
		sol, err := s.iterate(ctx, start, lengthScale)
		switch {
		case err != nil && !boundary.Recoverable(err):
			return nil, err
		case err != nil:
			failure = cmp.Or(failure, err)
		case best == nil, s.Criterion == LeastError && sol.relativeError < best.relativeError,
			s.Criterion == MostLikely && sol.logLikelihood > best.logLikelihood:
			if best = sol; sol.relativeError < largestError {
				start = sol.values // which saves iterations, and keeps to one solution
			}
		}
	}
	if best == nil {
		return nil, failure
	}
	return best, nil
}

// iterate is quasilinearisation from the curve u.
func (s solver) iterate(ctx context.Context, u *defect.Curve, lengthScale float64) (*Solution, error) {
	sol := &Solution{regression: newRegression(prior{s.Kernel, lengthScale}, s.Components, u)}
	for previous := math.Inf(1); sol.iterations < maxIterations; {
		sol.iterations++
		if err := s.linearize(ctx, u, defect.PointsPerInterval); err != nil {
			return nil, err
		}
		sol.linearize(s.problem, u)
		if err := sol.fit(); err != nil {
			return nil, err
		}
		values := sol.curve(0)
		var change float64
		for point := 0; point < u.Values.Rows; point += defect.PointsPerInterval {
			change = math.Hypot(change, floats.Distance(values.Values.Row(point), u.Values.Row(point), 2))
		}
		if size := floats.Norm(values.Values.Data, math.Inf(1)); change <= settled*size || change <= noisy*size && change >= previous {
			sol.values = values
			return sol, s.estimate(ctx, sol)
		}
		u, previous = values, change
	}
	return nil, fmt.Errorf("%w: the mean had not settled after %d iterations; there may be no solution, or it needs a Guess or more Nodes",
		fault.ErrNoConvergence, maxIterations)
}

func (s solver) linearize(ctx context.Context, u *defect.Curve, interval int) error {
	if err := s.problem.Evaluate(ctx, u); err != nil {
		return err
	}
	return s.problem.Linearize(ctx, u, sizes(u), interval)
}

// estimate solves the error equation along a solution's mean.
func (s solver) estimate(ctx context.Context, sol *Solution) (err error) {
	if err = s.linearize(ctx, sol.values, 1); err != nil {
		return err
	}
	scale := sizes(sol.values)
	if sol.estimate, err = s.problem.Solve(ctx, sol.values, sol.curve(1), scale); err != nil {
		return err
	}
	errors := sol.estimate.Typical()
	floats.Div(errors, scale)
	sol.relativeError = floats.Max(errors)
	return nil
}

// sizes returns the positive size of each component.
func sizes(u *defect.Curve) []float64 {
	typical := u.Typical()
	floats.AddConst(cmp.Or(1e-3*floats.Max(typical), 1), typical)
	return typical
}
