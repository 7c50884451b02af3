package smoother

import (
	"context"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
)

// IEKS is the iterated extended Kalman smoother. It linearises the equation
// along its own last mean and smooths again, until nothing changes. That is the
// Gauss–Newton method for the most probable path (Bell 1994).
type IEKS struct{}

// Smooths returns true.
func (IEKS) Smooths() bool { return true }

// NewSolver implements [Iterated] with one forward and one backward pass.
func (IEKS) NewSolver(c *filter.Chain, workers int) (Solver, error) {
	f := filter.New(c.Model)
	return &sequential{c, f, NewMeans(f.Layout()), make([]filter.State, len(c.Nodes)), crew.Size(workers)}, nil
}

// Iterated is an inference that [Iterate] carries out. Such inferences differ
// only in how they solve the linear problems.
type Iterated interface {
	filter.Inference

	// NewSolver returns a solver for the chain. workers is that of diffeq.Settings.
	NewSolver(c *filter.Chain, workers int) (Solver, error)
}

// A Solver smooths one chain again and again. In between, the values of its
// Start and of each node's Shift, Slope, Residual and StdDev may change.
type Solver interface {
	// Workers returns the number of goroutines that may call the user's functions.
	Workers() int

	// Smooth writes the posterior mean of each node, one after another, to dst.
	Smooth(ctx context.Context, dst []float64) error

	// Path returns the forward pass of the last Smooth, with a state for each
	// node. It holds until the next.
	Path(ctx context.Context) (*Path, error)

	// Close releases what the solver holds, other than the path.
	Close()
}

type sequential struct {
	chain   *filter.Chain
	filter  *filter.Filter
	means   *Means
	states  []filter.State
	workers int
}

func (s *sequential) Workers() int { return s.workers }

func (s *sequential) Close() {}

func (s *sequential) Smooth(ctx context.Context, dst []float64) error {
	if err := Begin(ctx, s.filter, s.states, s.chain); err != nil {
		return err
	}
	return s.means.Resume(ctx, dst, s.states, make([]float64, s.filter.Layout().Rank()))
}

func (s *sequential) Path(context.Context) (*Path, error) { return PathOf(s.states), nil }

// NewStates returns the storage for a forward pass.
func NewStates(f *filter.Filter, count int) []filter.State {
	size := f.Layout().Size()
	states, storage := make([]filter.State, count), make([]float64, count*size)
	for n := range states {
		states[n] = f.NewState(storage[n*size:][:size:size])
	}
	return states
}

// Begin filters the first nodes of a chain, as many as dst holds.
func Begin(ctx context.Context, f *filter.Filter, dst []filter.State, c *filter.Chain) error {
	dst[0] = NewStates(f, 1)[0]
	dst[0].CopyFrom(&c.Start)
	return Forward(ctx, f, dst[1:], &dst[0], c.Nodes[1:len(dst)])
}

// Forward filters consecutive nodes, which follow the state prev, into dst. Where
// dst has zero States it makes their storage, a little at a time.
func Forward(ctx context.Context, f *filter.Filter, dst []filter.State, prev *filter.State, nodes []filter.Node) error {
	for n := range nodes {
		if n%betweenChecks == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if n%betweenChecks == 0 && dst[n].H == 0 {
			copy(dst[n:], NewStates(f, min(betweenChecks, len(nodes)-n)))
		}
		if err := f.Advance(&dst[n], prev, &nodes[n], nil); err != nil {
			return err
		}
		prev = &dst[n]
	}
	return nil
}
