package boundary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// The prior's standard deviations at T0, in those of a step. The curve tells y well,
// and its higher derivatives hardly at all.
const startWidth, derivativeWidth = 1e3, 1e6

// smooth returns the posterior of the problem as it is linearised along a curve.
func (s *solver) smooth(curve *defect.Curve, scale []float64, sizes *linalg.Matrix) (*smoother.Path, *defect.Smoothed, error) {
	if err := s.equation.Evaluate(s.ctx, curve); err != nil {
		return nil, nil, err
	}
	if err := s.equation.Linearize(s.ctx, curve, scale, defect.PointsPerInterval); err != nil {
		return nil, nil, err
	}
	chain, first := s.chain(curve, sizes)
	path, means, err := smoother.SolveLinear(s.ctx, chain, s.Smoother, s.Workers)
	if err != nil {
		return nil, nil, err
	}
	return path, defect.NewSmoothed(curve.Mesh, path.States(), means, first), nil
}

// chain lays out the linear problem: the start, the conditions at T0, the steps
// and the conditions at T1. It also returns the node from which the steps set out.
func (s *solver) chain(curve *defect.Curve, sizes *linalg.Matrix) (chain *filter.Chain, first int) {
	mesh, start := curve.Mesh, s.start(curve, sizes.Row(0))
	nodes := s.observe(make([]filter.Node, 1, len(mesh)+4), curve, 0, start.H)
	first = len(nodes) - 1
	for n, t := range mesh[1:] {
		nodes = append(nodes, filter.Node{T: t, H: t - mesh[n], Unit: 1})
	}
	chain = filter.NewChain(s.Model, start, s.observe(nodes, curve, 1, nodes[len(nodes)-1].H))

	last := curve.Intervals() - 1
	length := func(n int) float64 { n = min(max(n, 0), last); return math.Abs(mesh[n+1] - mesh[n]) }
	for n := range last + 1 {
		node := &chain.Nodes[first+n+1]
		// The mesh makes the steps equally rough, so each gets the same noise beside
		// its sizes. A sliver in the user's grid is the exception.
		node.Resize(s.Prior.Derivatives(), max(length(n), min(length(n-1), length(n+1))), sizes.Row(n))
		s.tangent(&node.Slope, node.Residual, curve, (n+1)*defect.PointsPerInterval, node.H)
	}
	return chain, first
}

// tangent writes the equation at a point of the curve as h·y' + slope·y = value.
// Where f is singular the curve's own derivative stands in for it.
func (s *solver) tangent(slope *linalg.Matrix, value []float64, curve *defect.Curve, point int, h float64) {
	linalg.ScaleTo(slope.Data, -h, s.equation.Jacobians.Row(point))
	if s.equation.Singular(point) {
		end := min(point, 1)
		curve.Within(value, 1, end*(curve.Intervals()-1), float64(end))
		return
	}
	for i, f := range s.equation.F.Row(point) {
		value[i] = h*f + floats.Dot(slope.Row(i), curve.Values.Row(point))
	}
}

// start returns the prior at T0 given the equation there: wide, about the curve.
func (s *solver) start(curve *defect.Curve, sizes []float64) filter.State {
	state, d, order := smoother.NewStates(filter.New(s.Model), 1)[0], len(sizes), s.Prior.Derivatives()
	state.T, state.H, state.Unit = s.T0, curve.Mesh[1]-s.T0, 1
	mean, factor := state.Mean(), state.Filtered(0, 0, (order+1)*d)
	for k := range min(order, defect.PointsPerInterval) + 1 {
		curve.Coefficient(mean[k*d:][:d], k, 0)
	}
	slope := linalg.View(make([]float64, d*d), d, d)
	s.tangent(&slope, mean[d:2*d], curve, 0, state.H)
	for i, size := range sizes {
		mean[d+i] -= floats.Dot(slope.Row(i), mean[:d])
		width := startWidth * size
		factor.Set(i, i, width)
		for j := range d {
			factor.Set(d+j, i, -slope.At(j, i)*width)
		}
		for k := 2; k <= order; k++ {
			factor.Set(k*d+i, (k-1)*d+i, derivativeWidth*size)
		}
	}
	return state
}

// observe appends the boundary conditions that involve the given end, 0 or 1.
//
// One that involves both ends is not Markov. But the curve satisfies it, so it
// holds if each end keeps its own term as the curve has it.
func (s *solver) observe(nodes []filter.Node, curve *defect.Curve, end int, h float64) []filter.Node {
	d, point := curve.Values.Cols, end*(curve.Values.Rows-1)
	node := filter.Node{Kind: filter.ObservationNode, T: curve.Time(point), H: h, Unit: 1}
	var slopes []float64
	for i, miss := range s.equation.Residual {
		both := s.equation.BoundaryJacobian.Row(i)
		row := both[end*d:][:d]
		if norm := linalg.Norm(row); norm > 0 {
			share := norm / linalg.Norm(both)
			node.Residual = append(node.Residual, (floats.Dot(row, curve.Values.Row(point))-share*share*miss)/norm)
			slopes = append(slopes, row...)
			floats.Scale(1/norm, slopes[len(slopes)-d:])
		}
	}
	if slopes == nil {
		return nodes
	}
	node.Slope, node.StdDev = linalg.View(slopes, len(node.Residual), d), make([]float64, len(node.Residual))

	// An observation leaves a small share of a wide spread, which a second removes.
	again := node
	again.Residual = slices.Clone(node.Residual)
	return append(nodes, node, again)
}
