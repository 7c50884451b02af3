package parallel_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/parallel"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// The loop needs no initial value: y' = -y² from a wide start, with y(1) = 1/2,
// has the solution 1/(1+t).
func TestWideStartAndAConditionAtTheEnd(t *testing.T) {
	const steps, size = 101, 5
	model := filter.Model{
		Prior: prior.IWP{Order: size - 1}, Linearization: measure.EK1, Tolerance: filter.Tolerance{Rel: 1e-6, Abs: []float64{1e-9}},
		Equation: measure.NewEquation(measure.Definition{Dim: 1, Degree: 1, F: func(dy []float64, _ float64, y []float64) { dy[0] = -y[0] * y[0] }}),
	}
	for _, inference := range []smoother.Iterated{smoother.IEKS{}, parallel.IEKS{Workers: 4}, parallel.IEKS{Block: 1}} {
		start := smoother.NewStates(filter.New(model), 1)[0]
		start.H, start.Unit = 1.0/steps, 1
		wide := start.Filtered(0, 0, size)
		wide.Set(0, 0, 1e6)
		for k := 2; k < size; k++ {
			wide.Set(k, k-1, 1e6)
		}
		start.Mean()[1] = -start.H // the slope is fixed, and happens to be right

		nodes := make([]filter.Node, steps+2)
		for n := 1; n <= steps; n++ {
			nodes[n] = filter.Node{T: float64(n) / steps, H: start.H, Unit: 1}
		}
		nodes[steps+1] = filter.Node{Kind: filter.ObservationNode, T: 1, H: start.H, Unit: 1,
			Slope: linalg.Identity(1), Residual: []float64{0}, StdDev: []float64{0}}
		p := &smoother.Problem{Chain: filter.NewChain(model, start, nodes), Guess: make([]float64, size*len(nodes))}
		for n := range nodes {
			p.Guess[n*size] = 0.5
			linalg.Fill(nodes[n].Noise, 1)
		}
		p.Instant = func(_, n int, left, right []float64) error {
			linalg.ScaleAndSubtract(nodes[n].Shift, 1, left, right)
			nodes[n].Residual[0] = 0.5 - right[0]
			return nil
		}

		solver, err := inference.NewSolver(p.Chain, 0)
		require.NoError(t, err)
		path, err := smoother.Iterate(t.Context(), p, solver)
		require.NoError(t, err)
		posterior, worst := smoother.NewPosterior(path), 0.0
		for n, node := range nodes {
			worst = max(worst, math.Abs(posterior.GridMean(n)[0]-1/(1+node.T)))
		}
		assert.Less(t, worst, 1e-7, "%#v", inference)
	}
}
