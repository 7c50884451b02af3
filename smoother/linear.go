package smoother

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
)

// SolveLinear smooths a chain of steps and observations whose equation is explicit
// and already linear. It returns the path and its smoothed means, and may change
// the chain.
//
// A scan's blocks meet only to within a rounding error, which a wide start
// magnifies. So any solver but the sequential one goes over the chain again, for
// the deviation from its first answer, and the cheap backward pass for the means
// is sequential.
func SolveLinear(ctx context.Context, c *filter.Chain, inference Iterated, workers int) (*Path, []float64, error) {
	solver, err := inference.NewSolver(c, workers)
	if err != nil {
		return nil, nil, err
	}
	defer solver.Close()
	size := len(c.Start.Mean())
	means := make([]float64, len(c.Nodes)*size)
	err = solver.Smooth(ctx, means)

	var origin []float64
	if _, exact := solver.(*sequential); !exact && err == nil {
		origin, means = means, make([]float64, len(means))
		recentre(c, origin)
		err = solver.Smooth(ctx, means)
	}
	if err != nil {
		return nil, nil, err
	}
	path, err := solver.Path(ctx)
	if err != nil {
		return nil, nil, err
	}
	if origin != nil {
		NewMeans(c.Start.Layout()).Smooth(means, path.states)
		floats.Add(means, origin)
		for n := range path.states {
			floats.Add(path.states[n].Mean(), origin[n*size:][:size])
		}
	}
	path.means = means
	return path, means, nil
}

// recentre turns a chain with no Shift into that of the deviations from x.
func recentre(c *filter.Chain, x []float64) {
	f, size := filter.New(c.Model), len(c.Start.Mean())
	highest := f.Layout().Degree * f.Layout().Dim()
	floats.Sub(c.Start.Mean(), x[:size])
	for n := 1; n < len(c.Nodes); n++ {
		node, left, right := &c.Nodes[n], x[(n-1)*size:][:size], x[n*size:][:size]
		for i := range node.Residual {
			node.Residual[i] -= floats.Dot(node.Slope.Row(i), right[:node.Slope.Cols])
		}
		if node.Kind == filter.StepNode {
			floats.Sub(node.Residual, right[highest:][:len(node.Residual)])
			f.Drift(node, left, right, c.Nodes[n-1].H)
		} else {
			floats.SubTo(node.Shift, left, right)
		}
	}
}
