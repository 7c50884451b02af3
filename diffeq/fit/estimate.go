package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/scoring"
)

// Estimate returns the parameters of greatest likelihood within their bounds. A
// nil s means the defaults.
//
// If the optimiser does not converge, Estimate returns its best Result with
// diffeq.ErrNoConvergence, and if ctx is cancelled, with that error. The Result is
// nil only if the input was refused or no point could be solved.
func Estimate(ctx context.Context, p Problem, s *Settings) (*Result, error) {
	t, err := newTask(ctx, p, s)
	if err != nil {
		return nil, err
	}
	if err := t.settings.checkDeterministic(); err != nil {
		return nil, err
	}
	switch method := t.settings.Method; {
	case p.LogLikelihood != nil:
		return nil, fault.Invalid("Problem.LogLikelihood is for Sample only")
	case method == Matching:
		return t.match()
	case len(p.Experiments) == 0:
		return nil, fault.Invalid("Experiments is empty")
	case method == TwoStage:
		return t.twoStage()
	case method == Profiling:
		return t.profiling()
	}
	return t.estimate()
}

func (t *task) estimate() (*Result, error) {
	x, err := t.locate()
	if x == nil && (t.exact.ctx.Err() != nil || errors.Is(err, diffeq.ErrInvalid)) {
		return nil, err
	}
	if x == nil {
		return nil, fmt.Errorf("fit: the likelihood fails at the start, and no better point was found: %w", err)
	}
	if err != nil {
		return t.newResult(x), err
	}
	o, solverError, err := t.polish(x, negligible)
	if o == nil && errors.Is(err, diffeq.ErrInvalid) {
		return nil, err
	}
	if o == nil {
		return t.newResult(x), err
	}
	r := t.newResult(o.X)
	r.describe(o, solverError)
	r.maximum = r.Converged
	return r, r.finish(o, err)
}

// finish adds the solutions, and returns the error that goes with the result.
func (r *Result) finish(o *scoring.Optimum, err error) error {
	if cancelled := r.task.exact.ctx.Err(); cancelled != nil {
		return cancelled
	}
	if err = cmp.Or(err, r.solve()); r.Converged {
		return err
	}
	r.warn("the optimiser did not converge")
	return errors.Join(fmt.Errorf("%w: the optimiser stopped where the log-likelihood may still rise by %.3g; raise MaxIterations, or look for a discontinuity in the parameters",
		diffeq.ErrNoConvergence, o.Remaining), err)
}

// locate returns a point from which to descend to the answer.
func (t *task) locate() ([]float64, error) {
	s, x := t.newSearch(), t.start
	switch t.settings.Method {
	case AutoMethod:
		return s.run()
	case Tempering:
		if tempered := s.temper(x, cmp.Or(t.settings.Likelihood, Filtering)); tempered != nil {
			x = tempered
		}
	}
	if s.descend(x, 0); s.best == nil {
		return nil, s.failure
	}
	return s.best.X, t.exact.ctx.Err()
}

const (
	finalGain = 1e-9 // the log-likelihood that may be left

	// The solver's error is negligible once it moves the standardised residuals by
	// less than this distance, which bounds how far it moves an estimate, in
	// standard errors.
	negligible = 2e-3

	refinement, finestTolerance = 1e-2, 2e-13
)

// polish descends on a frozen grid, and then checks that grid at the optimum
// against a finer one, until the two agree within the goal. It returns the
// distance left between them, and leaves t.exact with the tolerances it came to.
func (t *task) polish(x []float64, goal float64) (o *scoring.Optimum, solverError float64, err error) {
	// A grid is good only near where it was made, so come close before freezing it.
	if o, err = t.optimizer(scoring.Negligible).Minimize(t.exact.ctx, t.exact.terms, x); o == nil || t.exact.ctx.Err() != nil {
		return o, 0, err
	}
	optimizer := t.optimizer(finalGain)
	optimizer.Central = true
	terms, x := o.Terms, o.X
	for {
		f := t.exact.terms
		if terms.Smooth != nil && !o.Rough { // else restarts may have moved from under the grid
			f = terms.Smooth
		}
		var next *scoring.Optimum
		if next, err = optimizer.Minimize(t.exact.ctx, f, x); next != nil {
			o, x = next, next.X
		}
		if err != nil || terms.Smooth == nil {
			break
		}
		finer := t.exact
		finer.solver = scaled(finer.solver, refinement)
		if terms, err = finer.terms(x); err != nil {
			return o, math.Inf(1), t.exact.ctx.Err()
		}
		if solverError, o.Terms = floats.Distance(terms.Residuals, o.Residuals, 2), terms; solverError < goal || finer.solver.RelTol < finestTolerance {
			break
		}
		t.exact = finer
	}
	return o, solverError, err
}
