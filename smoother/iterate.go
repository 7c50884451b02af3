package smoother

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// A Problem is what [Iterate] solves.
type Problem struct {
	// Chain has the first state, the grid and the prior's noise. The rest of it
	// is overwritten.
	Chain *filter.Chain

	// Guess holds a Nordsieck vector for each node. Only the arguments of the
	// equation and of the instants matter. It is overwritten.
	Guess []float64

	// Instant linearises the n-th node, which is not a step, for deviations from
	// the Nordsieck vector left of the node before and right of its own. No two
	// calls at a time have the same worker.
	Instant func(worker, n int, left, right []float64) error

	// Iterations and Evaluations count the linearisations of the whole path, and
	// the calls of f that its steps took.
	Iterations, Evaluations int
}

const (
	maxIterations = 50

	// A correction of this relative size is taken whole, without a test.
	safeCorrection = 1e-3

	// The Jacobians are kept after a correction this small, or after so many that
	// were no smaller than a safe one before them.
	settledCorrection, mostStalls = 1e-7, 3

	// The error that the iteration may leave is this share of the tolerance.
	iterationShare = 1e-5
)

// Iterate finds the most probable path by the damped Gauss–Newton method. The
// solver must be one for p.Chain.
//
// Each linear problem is posed for the deviation from the last path, so its
// rounding errors shrink with that deviation.
func Iterate(ctx context.Context, p *Problem, solver Solver) (*Path, error) {
	it := newIteration(p, solver)
	defer it.count()
	last, least, stalls := math.NaN(), math.Inf(1), 0
	for it.number = 1; it.number <= maxIterations; it.number++ {
		p.Iterations++
		// The noise in differenced Jacobians would keep the path moving for ever.
		// Once they have nothing more to tell, they stay as they are.
		if !it.frozen && (last < settledCorrection || stalls >= mostStalls) {
			it.frozen, it.history = true, nil
		}
		if err := it.correct(ctx, it.correction, it.path, !it.frozen); err != nil {
			return nil, err
		}
		size := it.largestCorrection(ctx)
		if converged(size, last, p.Chain.Model.Tolerance.Rel) {
			return it.finish(ctx)
		}
		if size < 0.9*least {
			least, stalls = size, 0
		} else if least < safeCorrection {
			stalls++
		}
		if err := it.move(ctx, size, last); err != nil {
			return nil, err
		}
		last = size
	}
	return nil, fmt.Errorf("%w: the iterated smoother still moved the path by %.3g of its size after %d iterations; use shorter steps or a better Start",
		fault.ErrNoConvergence, last, maxIterations)
}

// converged judges from the sizes of the last two corrections whether those yet
// to come are negligible, or would be rounding alone.
func converged(size, last, tolerance float64) bool {
	goal, rate := max(iterationShare*min(tolerance, 1e-6), 100*linalg.Epsilon), size/last
	return size <= goal || rate < 0.5 && size*rate <= goal*(1-rate) || rate >= 0.9 && size < min(tolerance, 1e-6)
}

type iteration struct {
	*Problem
	solver    Solver
	layout    filter.Layout
	start     []float64 // the mean of the first state
	equations []*measure.Equation
	filters   []*filter.Filter // by worker, as the equations are

	path, correction  []float64
	trial, simplified []float64
	history           []visit
	number            int
	frozen            bool // whether the Jacobians are final
}

func newIteration(p *Problem, solver Solver) *iteration {
	it := &iteration{
		Problem: p, solver: solver, layout: p.Chain.Model.Layout(), start: slices.Clone(p.Chain.Start.Mean()),
		path: p.Guess, correction: make([]float64, len(p.Guess)),
	}
	workers := min(solver.Workers(), len(p.Chain.Nodes))
	it.equations, it.filters = make([]*measure.Equation, workers), make([]*filter.Filter, workers)
	return it
}

func (it *iteration) count() {
	for _, e := range it.equations {
		if e != nil {
			it.Evaluations += e.Evaluations()
		}
	}
}

// correct writes the Gauss–Newton correction of the path x. Without slopes it
// uses the Jacobians of the last time.
func (it *iteration) correct(ctx context.Context, dst, x []float64, slopes bool) error {
	if err := it.linearizeAll(ctx, x, slopes); err != nil {
		return err
	}
	return it.solver.Smooth(ctx, dst)
}

func (it *iteration) linearizeAll(ctx context.Context, x []float64, slopes bool) error {
	linalg.ScaleAndSubtract(it.Chain.Start.Mean(), 1, it.start, x)
	return crew.Ranges(ctx, len(it.filters), len(it.Chain.Nodes)-1, func(worker, from, to int) (err error) {
		for n := from + 1; n <= to && err == nil; n++ {
			err = it.linearize(worker, n, x, slopes)
		}
		return err
	})
}

func (it *iteration) linearize(worker, n int, x []float64, slopes bool) error {
	node, before, size := &it.Chain.Nodes[n], &it.Chain.Nodes[n-1], len(it.start)
	left, right := x[(n-1)*size:][:size], x[n*size:][:size]
	if node.Kind != filter.StepNode {
		return it.Instant(worker, n, left, right)
	}
	if it.filters[worker] == nil { // made by its own goroutine, it shares no cache line with another's
		m := it.Chain.Model
		m.Equation = measure.NewEquation(m.Equation.Definition())
		it.equations[worker], it.filters[worker] = m.Equation, filter.New(m)
	}
	t := node.T
	if node.Break {
		t = math.Nextafter(t, before.T)
	}
	it.equations[worker].Confine(before.T, t)
	it.filters[worker].Drift(node, left, right, before.H)
	return it.filters[worker].Linearize(node, right, slopes)
}

// largestCorrection returns the largest change of any y, relative to its size.
func (it *iteration) largestCorrection(ctx context.Context) float64 {
	d, tolerance, byWorker := it.layout.Dim(), &it.Chain.Model.Tolerance, make([]float64, len(it.filters))
	_ = crew.Ranges(context.WithoutCancel(ctx), len(byWorker), len(it.Chain.Nodes), func(worker, from, to int) error { // no task fails
		largest := byWorker[worker]
		for i := range d {
			floor := tolerance.Size(i, 0)
			for j := from*len(it.start) + i; j < to*len(it.start); j += len(it.start) {
				size := math.Abs(it.path[j]+it.correction[j]) + math.Abs(it.path[j+d]+it.correction[j+d]) + floor
				if change := math.Abs(it.correction[j]); !(change <= largest*size) {
					largest = change / size
				}
			}
		}
		byWorker[worker] = largest
		return nil
	})
	return slices.Max(byWorker)
}

// finish turns the last pass, which was of deviations, into the posterior.
func (it *iteration) finish(ctx context.Context) (*Path, error) {
	path, err := it.solver.Path(ctx)
	if err != nil {
		return nil, err
	}
	path.means = it.correction
	return path, crew.Ranges(ctx, len(it.filters), path.Len(), func(_, from, to int) error {
		for n, size := from, len(it.start); n < to; n++ {
			filtered, smoothed, x := path.states[n].Mean(), path.means[n*size:][:size], it.path[n*size:]
			linalg.ScaleAndAdd(filtered, 1, x, filtered)
			linalg.ScaleAndAdd(smoothed, 1, x, smoothed)
		}
		return nil
	})
}
