package driver

import (
	"cmp"
	"context"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// search iterates from the Start, or else from the pilot's path. A poor Start can
// lead to a false optimum. So if it leads far from the pilot's path, that is
// tried too, and the more probable result stands.
func (it *Iterated) search(ctx context.Context, solver smoother.Solver) (*smoother.Path, error) {
	iterate := func(guess []float64) (*smoother.Path, error) {
		it.problem.Guess = guess
		return smoother.Iterate(ctx, &it.problem, solver)
	}
	piloted := it.guess(ctx, cmp.Or(it.better, it.guide))
	if it.Start == nil {
		return iterate(piloted)
	}
	path, err := iterate(it.guess(ctx, it.Start))
	if err != nil || it.near(it.problem.Guess, piloted) {
		return path, err
	}
	first, misfit := it.problem.Guess, innovationNorm(path.States())
	if path, err = iterate(piloted); err == nil && innovationNorm(path.States()) <= misfit {
		return path, nil
	}
	return iterate(first)
}

// guess reads a Nordsieck vector for each node off a posterior. If ctx is
// cancelled it leaves the rest, and the iteration then stops at once.
func (it *Iterated) guess(ctx context.Context, from *smoother.Posterior) []float64 {
	chain := it.problem.Chain
	size, l := len(chain.Start.Mean()), chain.Start.Layout()
	guess := make([]float64, size*len(chain.Nodes))
	copy(guess, chain.Start.Mean())
	readers := make([]*smoother.Reader, len(it.helpers))
	_ = crew.Ranges(ctx, len(it.helpers), len(chain.Nodes), func(worker, begin, end int) error {
		if readers[worker] == nil {
			readers[worker] = from.NewReader()
		}
		for n := max(begin, 1); n < end; n++ {
			node := &chain.Nodes[n]
			at := from.Locate(node.T)
			if node.Kind == filter.RestartNode {
				at = afterJumps(from, at)
			}
			readers[worker].Nordsieck(guess[n*size:][:(l.Degree+1)*l.Dim()], at, node.H)
		}
		return nil
	})
	return guess
}

// nearby is the share of a component's greatest size within which two paths are
// taken to lead to the same optimum.
const nearby = 0.01

func (it *Iterated) near(a, b []float64) bool {
	size := len(it.problem.Chain.Start.Mean())
	for i := range it.Equation.Dim() {
		var greatest, apart float64
		for j := i; j < len(a); j += size {
			greatest, apart = max(greatest, math.Abs(b[j])), max(apart, math.Abs(a[j]-b[j]))
		}
		if apart > nearby*it.Tolerance.Size(i, greatest) {
			return false
		}
	}
	return true
}

// innovationNorm returns the root of the sum of the squared innovations. At an
// optimum that sum is twice the negative log density, less a constant.
func innovationNorm(states []filter.State) (norm float64) {
	for n := range states {
		norm = math.Hypot(norm, linalg.Norm(states[n].Innovation(0)))
	}
	return norm
}
