package fit

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/spline"
	"github.com/probode/probode/measure"
)

// A relaxation is the inner problem of generalized profiling: the spline x from
// the model's initial state that minimises
//
//	Σ r² + penalty·w·∫ |x' - f(x)|²,
//
// over a span of 1. r is the residuals of the data, and w their mean weight.
type relaxation struct {
	*gauge
	equation *measure.Equation
	t0, span float64
	weight   float64 // the root of penalty·w
	curve    spline.Curve

	at          jacobian.Point
	slope, row  []float64
	jacobian    linalg.Matrix
	differences *jacobian.Differences
	floor       float64 // the least size of a component
}

// Four nodes an interval are exact for a linear equation.
var nodes, nodeWeights = func() (x, w [4]float64) {
	quad.Legendre{}.FixedLocations(x[:], w[:], 0, 1)
	return x, w
}()

// newRelaxation begins from a curve, or from the initial state if that has no
// coefficients.
func newRelaxation(g *gauge, from spline.Curve, penalty float64) (*relaxation, error) {
	c, err := g.describe(g.theta)
	if err != nil {
		return nil, err
	}
	d := len(c.Y0)
	r := &relaxation{
		gauge: g, equation: c.Equation.FirstOrder(), t0: c.T0, span: c.T1 - c.T0, curve: spline.NewCurve(c.Y0, from.Intervals),
		at:    jacobian.Point{Arguments: make([]float64, d), Value: make([]float64, d), Sizes: make([]float64, d)},
		slope: make([]float64, d), row: make([]float64, d), jacobian: linalg.New(d, d), floor: 1e-2*linalg.Norm(c.Y0) + 1e-6,
	}
	r.differences = jacobian.NewDifferences(d, d, r.equation.Eval)
	if from.Coefficients != nil {
		copy(r.curve.Coefficients[d:], from.Coefficients[d:])
	}
	var variance float64
	for _, m := range g.moments {
		for _, datum := range m.data {
			variance += math.Pow(g.Noise.slope(datum.value, datum.value, g.levelOf(datum)), -2) / float64(g.count)
		}
	}
	r.weight = math.Sqrt(penalty / variance)
	return r, nil
}

// state returns the curve at t, in storage that the next call reuses.
func (r *relaxation) state(t float64) ([]float64, error) {
	b := r.curve.Basis((t - r.t0) / r.span)
	r.curve.Combine(r.at.Arguments, b.First, &b.Value)
	return r.at.Arguments, nil
}

// squares returns the objective, and adds its linearisation to s unless that is nil.
func (r *relaxation) squares(s *spline.System) (sum float64, err error) {
	y := r.at.Arguments
	for _, m := range r.moments {
		b := r.curve.Basis((m.t - r.t0) / r.span)
		r.curve.Combine(y, b.First, &b.Value)
		for _, d := range m.data {
			model, err := r.linearize(r.row, d, m.t, y, r.floor)
			if err != nil {
				return 0, err
			}
			residual := r.Noise.residual(d.value, model, r.levelOf(d))
			if sum += residual * residual; s != nil {
				s.Add(&b, residual, r.row, 0, 0)
			}
		}
	}
	n := float64(r.curve.Intervals)
	for interval := range r.curve.Intervals {
		for k, node := range nodes {
			part, err := r.defect(s, (float64(interval)+node)/n, r.weight*math.Sqrt(nodeWeights[k]/n))
			if err != nil {
				return 0, err
			}
			sum += part
		}
	}
	return sum, nil
}

// defect is squares for the equation at one node.
func (r *relaxation) defect(s *spline.System, u, weight float64) (sum float64, err error) {
	b, at := r.curve.Basis(u), &r.at
	r.curve.Combine(at.Arguments, b.First, &b.Value)
	r.curve.Combine(r.slope, b.First, &b.Slope)
	at.T = r.t0 + u*r.span
	if err = r.equation.Eval(at.Value, at.T, at.Arguments); err == nil && s != nil {
		for i, y := range at.Arguments {
			at.Sizes[i] = math.Abs(y) + r.floor
		}
		err = r.differences.Central(&r.jacobian, 1e-5, at)
	}
	for i := 0; i < len(r.slope) && err == nil; i++ {
		residual := weight * (r.slope[i] - r.span*at.Value[i])
		if sum += residual * residual; s != nil {
			s.Add(&b, residual, floats.ScaleTo(r.row, -weight*r.span, r.jacobian.Row(i)), i, weight)
		}
	}
	return sum, err
}

// solve takes damped Gauss–Newton steps, until less than the given share of the
// objective remains to be gained or it has taken so many.
func (r *relaxation) solve(ctx context.Context, tolerance float64, iterations int) error {
	for range iterations {
		system := r.curve.NewSystem()
		value, err := r.squares(system)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		change, promised := system.Solve()
		if change == nil || !finite(promised) {
			return fault.NotFinite("the fit of a spline to the equation overflowed")
		}
		from := slices.Clone(r.curve.Coefficients)
		for share := 1.0; ; share /= 3 {
			floats.AddScaledTo(r.curve.Coefficients, from, share, change)
			if promised <= tolerance*value {
				return nil
			}
			if next, err := r.squares(nil); err == nil && next < value {
				break
			}
			if share < 1e-5 {
				copy(r.curve.Coefficients, from)
				return nil
			}
		}
	}
	return nil
}
