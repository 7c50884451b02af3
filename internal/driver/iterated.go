package driver

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/law"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Iterated is a solve by an iterated smoother.
//
// A march goes first, as a pilot. It finds the first path, the prior's noise and,
// unless that is fixed, the grid.
type Iterated struct {
	*Config
	Inference smoother.Iterated
	Workers   int
	Start     *smoother.Posterior // the first path, if not the pilot's

	pilot  *March
	guide  *smoother.Posterior // the pilot's
	better *smoother.Posterior // an earlier pilot's, if that is the better first path
	onGrid bool                // whether the pilot took the steps of the solve
	spent  int                 // calls of f that no march in use has counted

	plan
	problem smoother.Problem
	helpers []*helper // by worker
}

// Check refuses what an iterated smoother cannot do.
func (it *Iterated) Check() error {
	switch {
	case len(it.Events) > 0:
		return fault.Invalid("an iterated smoother needs its grid in advance, and Events move it; use Jumps or smoother.EKS")
	case it.Delay != nil:
		return fault.Invalid("an iterated smoother links each step to the one before alone, and a delay links it to earlier ones; use smoother.EKS")
	}
	return it.checkSize(it.Grid.Steps)
}

func (it *Iterated) checkSize(nodes int) error {
	l := it.Layout()
	const headers = 64 // of a node, a state and a record
	size := l.Size() + 6*l.Rows() + l.Block*(l.Rest()-l.Rank()) + headers
	if !it.Raw {
		size += defect.StepSize(&l)
	}
	if need := 8 * float64(nodes) * float64(size); need > float64(it.MaxMemory) {
		return fault.Invalid("an iterated smoother keeps all %d steps, which needs %.3g bytes, over the limit MaxMemory of %.3g",
			nodes, need, float64(it.MaxMemory))
	}
	return nil
}

// Counts returns the work so far.
func (it *Iterated) Counts() (steps, rejected, evaluations, iterations int) {
	evaluations = it.spent + it.pilot.Evaluations() + it.problem.Evaluations
	for _, h := range it.helpers {
		if h != nil {
			evaluations += h.Evaluations()
		}
	}
	if it.onGrid {
		return it.pilot.Steps, it.pilot.Rejected, evaluations, it.problem.Iterations
	}
	return cmp.Or(it.steps, it.pilot.Steps), 0, evaluations, it.problem.Iterations
}

// Run solves to the end. With an error it returns what the pilot solved, or nil
// if the input is refused or the inference has no solver for it.
func (it *Iterated) Run(ctx context.Context) (*Result, error) {
	first, err := it.fly(ctx)
	if err != nil || it.T0 == it.T1 {
		return first, err
	}
	if err := it.lay(ctx); err != nil {
		return first, it.abandon(ctx, err)
	}
	solver, err := it.Inference.NewSolver(it.problem.Chain, it.Workers)
	if err != nil {
		return nil, err
	}
	defer solver.Close()
	result, err := it.smooth(ctx, solver)
	if err != nil {
		return first, it.abandon(ctx, err)
	}
	return result, nil
}

// abandon returns the error that goes with the pilot's result.
func (it *Iterated) abandon(ctx context.Context, err error) error {
	if it.steps = 0; ctx.Err() != nil {
		return fmt.Errorf("diffeq: stopped with the first guess of the iterated smoother: %w", ctx.Err())
	}
	return err
}

func (it *Iterated) smooth(ctx context.Context, solver smoother.Solver) (*Result, error) {
	others := min(solver.Workers(), len(it.problem.Chain.Nodes)) - 1
	it.helpers = append(it.helpers, make([]*helper, max(0, others))...)
	it.problem.Instant = func(worker, n int, left, right []float64) error { return it.instant(ctx, worker, n, left, right) }
	path, err := it.search(ctx, solver)
	if err != nil {
		return nil, err
	}

	r := &Result{Reached: it.T1}
	r.Fit = defect.Fit{Posterior: smoother.NewPosterior(path), Scale: it.scale(path.States()), Measured: it.Measured}
	if !it.Raw {
		if err := it.estimate(ctx, r); err != nil {
			return nil, err
		}
	}
	if len(it.pilot.stretches) > 0 {
		r.Projection = law.Project(ctx, r.Posterior, &it.Tolerance, it.pilot.stretchOf(r.Posterior))
	}
	return r, ctx.Err()
}

// scale returns the factor that the diffusion leaves to the end.
func (it *Iterated) scale(states []filter.State) []float64 {
	switch {
	case it.Diffusion == filter.UnitDiffusion && !it.Measured:
		return []float64{math.Sqrt(it.Variance) * math.Pow(math.Abs(it.firstStep), float64(it.Prior.Derivatives())+0.5)}
	case it.Diffusion != filter.FixedDiffusion:
		return []float64{1}
	}
	steps := slices.DeleteFunc(slices.Clone(states), func(s filter.State) bool { return s.Noise(0)[0] == 0 })
	return []float64{innovationNorm(steps) / math.Sqrt(float64(it.steps*it.Equation.Dim()))}
}

// estimate carries the error along the finished path.
func (it *Iterated) estimate(ctx context.Context, r *Result) error {
	nodes := it.problem.Chain.Nodes
	sweep := defect.Sweep{
		Model: it.Model, Posterior: r.Posterior, Workers: len(it.helpers), Longest: it.longestPart(),
		Stretch: func(n int) (from, to float64) { return it.confinement(nodes[n].T, nodes[n].Kind == filter.RestartNode) },
		Action:  func(n int) *linalg.Matrix { return &it.instants[n].action },
	}
	err := sweep.Run(ctx)
	r.Track, r.Worst = sweep.Track, sweep.Worst
	it.spent += sweep.Evaluations
	return err
}
