package defect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// An integration takes the slopes at the Lobatto nodes to the changes from the
// first node to each of the others.
type integration [stages][stages + 1]float64

// Flags for the ends of the span at which f is singular, and is left out.
const openStart, openEnd = 1, 2

// lobatto holds the integration for each combination of open ends.
var lobatto = func() (all [4]integration) {
	for open := range all {
		first, end := open&openStart, stages+1-(open&openEnd)/openEnd
		monomials := interpolation(lobattoNodes[first:end])
		for j, node := range lobattoNodes[1:] {
			basis(all[open][j][first:end], -1, node, &monomials)
		}
	}
	return all
}()

// TwoPoint is the equation for the error of a curve u as the solution of a
// boundary value problem,
//
//	e' = J·e + f(t, u) - u',   B₀·e(T0) + B₁·e(T1) = -g(u(T0), u(T1)).
//
// For a poor u its solution is the step of Newton's method.
type TwoPoint struct {
	Equation   *measure.Equation
	Conditions *measure.Equation // g, as an implicit equation whose arguments are both ends

	// Speed multiplies f. It is 1 for the problem itself.
	Speed float64

	// Evaluate sets these, and Linearize the Jacobians: a d×d block for each
	// point, and [B₀ B₁].
	F, Jacobians     linalg.Matrix
	Residual         []float64
	BoundaryJacobian linalg.Matrix
	open             int

	ends, sizes []float64
	staircase   staircase
}

// NewTwoPoint returns the workspace for a problem.
func NewTwoPoint(equation, conditions *measure.Equation) *TwoPoint {
	d := equation.Dim()
	return &TwoPoint{
		Equation: equation, Conditions: conditions, Speed: 1, Residual: make([]float64, d),
		BoundaryJacobian: linalg.New(d, 2*d), ends: make([]float64, 2*d), sizes: make([]float64, 2*d),
	}
}

// TwoPointSize returns the number of float64 values that an interval takes, with
// those of a few curves.
func TwoPointSize(d int) int { return (stages*(stages+2)+3)*d*d + 10*stages*d }

// reshape gives m a new shape, in its old storage if that suffices.
func reshape(m *linalg.Matrix, rows, cols int) {
	*m = linalg.View(slices.Grow(m.Data[:0], rows*cols), rows, cols)
}

// pointsPerCheck is how many evaluations pass between looks at the context.
const pointsPerCheck = 16

// Evaluate finds f along u, and g.
func (p *TwoPoint) Evaluate(ctx context.Context, u *Curve) error {
	d, last := u.Values.Cols, u.Values.Rows-1
	reshape(&p.F, last+1, d)
	p.open = 0
	for point := range last + 1 {
		err := p.Equation.Eval(p.F.Row(point), u.Time(point), u.Values.Row(point))
		if err != nil && point%last == 0 && errors.Is(err, fault.ErrNotFinite) {
			p.open, err = p.open|openStart<<(point/last), nil
			clear(p.F.Row(point))
		}
		if err == nil && point%pointsPerCheck == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
	copy(p.ends, u.Values.Row(0))
	copy(p.ends[d:], u.Values.Row(last))
	return p.ofConditions(p.Conditions.Eval(p.Residual, u.Mesh[0], p.ends))
}

// ofConditions puts the right name on a failure of g.
func (p *TwoPoint) ofConditions(err error) error {
	switch i, d := linalg.FirstNonFinite(p.Residual), len(p.Residual); {
	case err == nil:
		return nil
	case errors.Is(err, fault.ErrInvalid):
		return fault.Invalid("BC did not assign every entry of its result: there must be Dim conditions")
	case i >= 0:
		return fault.NotFinite("BC gave %g for condition %d at the ends %g and %g", p.Residual[i], i, p.ends[:d], p.ends[d:])
	default:
		return fault.NotFinite("BC has no derivative at the ends %g and %g", p.ends[:d], p.ends[d:])
	}
}

// Singular reports whether Evaluate found f so at a point, which is then an end.
func (p *TwoPoint) Singular(point int) bool {
	return point == 0 && p.open&openStart != 0 || point == p.F.Rows-1 && p.open&openEnd != 0
}

// Jacobian returns that of f at a point.
func (p *TwoPoint) Jacobian(point int) linalg.Matrix {
	return linalg.View(p.Jacobians.Row(point), p.F.Cols, p.F.Cols)
}

// Linearize finds the Jacobians along the curve that was last evaluated, at
// every point or at the given interval. scale is the positive size of each
// component.
func (p *TwoPoint) Linearize(ctx context.Context, u *Curve, scale []float64, interval int) error {
	d := len(scale)
	reshape(&p.Jacobians, u.Values.Rows, d*d)
	at, jacobian := measure.Point{Sizes: p.sizes[:d]}, p.Jacobian(0)
	for point := 0; point < u.Values.Rows; point += interval {
		if jacobian.Data = p.Jacobians.Row(point); p.Singular(point) {
			clear(jacobian.Data)
			continue
		}
		at.T, at.Arguments, at.Value = u.Time(point), u.Values.Row(point), p.F.Row(point)
		for i, y := range at.Arguments {
			at.Sizes[i] = math.Abs(y) + scale[i]
		}
		err := p.Equation.Linearize(&jacobian, measure.EK1, nil, &at)
		if err == nil && point%pointsPerCheck == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}

	// A probe must show beside the residual, which may be far larger than u.
	miss := linalg.Norm(p.Residual)
	for i, y := range p.ends {
		p.sizes[i] = math.Abs(y) + scale[i%d] + 1e-3*miss
	}
	at = measure.Point{T: u.Mesh[0], Arguments: p.ends, Value: p.Residual, Sizes: p.sizes}
	return p.ofConditions(p.Conditions.Linearize(&p.BoundaryJacobian, measure.EK1, nil, &at))
}

// Miss returns the largest residual of the conditions, as the relative change in
// the ends that it takes to make it up.
func (p *TwoPoint) Miss(scale []float64) (largest float64) {
	for i, residual := range p.Residual {
		largest = max(largest, math.Abs(residual)/p.reach(i, scale))
	}
	return largest
}

// reach returns how far a condition moves if the ends change by their own size.
func (p *TwoPoint) reach(condition int, scale []float64) (sum float64) {
	for j, slope := range p.BoundaryJacobian.Row(condition) {
		sum += math.Abs(slope) * (math.Abs(p.ends[j]) + scale[j%len(scale)])
	}
	return sum
}

// Divergence returns the trace of the Jacobian at a point.
func (p *TwoPoint) Divergence(point int) (trace float64) {
	for i, jacobian := 0, p.Jacobians.Row(point); i < len(jacobian); i += p.F.Cols + 1 {
		trace += jacobian[i]
	}
	return trace
}

// Solve returns the error of the curve that was last evaluated, with the
// Jacobians that were last found. slopes is u' at the points. If it is nil, u
// counts for no more than its values, and u + e solves the collocation equations.
func (p *TwoPoint) Solve(ctx context.Context, u, slopes *Curve, scale []float64) (*Curve, error) {
	d := len(scale)
	return p.solve(ctx, u, scale, p.Residual, func(n, j, i int, a *integration) (change float64) {
		first := stages*n*d + i
		for k, weight := range a[j] {
			delta := p.Speed * p.F.Data[first+k*d]
			if slopes != nil {
				delta -= slopes.Values.Data[first+k*d]
			}
			change += weight * delta
		}
		if change *= u.Mesh[n+1] - u.Mesh[n]; slopes == nil {
			change -= u.Values.Data[first+(j+1)*d] - u.Values.Data[first]
		}
		return change
	})
}

// Rounding returns how far the solution moves if each interval and each condition
// errs, in a fixed and irregular pattern, by the rounding of u. No value counts as
// less than its floor.
func (p *TwoPoint) Rounding(ctx context.Context, u *Curve, scale, floor []float64) (*Curve, error) {
	d, residual := len(scale), make([]float64, len(scale))
	pattern := func(n int) float64 {
		return linalg.Epsilon * float64(int64(rand.NewPCG(uint64(n), 1).Uint64())) / (1 << 63)
	}
	for i := range residual {
		residual[i] = pattern(-1-i) * p.reach(i, floor)
	}
	return p.solve(ctx, u, scale, residual, func(n, j, i int, _ *integration) float64 {
		return lobattoNodes[j+1] * pattern(n*d+i) * (math.Abs(u.Middle(n)[i]) + floor[i])
	})
}

// A forcing returns what the defect adds to component i between the start of the
// n-th interval and its stage j.
type forcing func(n, j, i int, a *integration) float64

var errSingular = fmt.Errorf("%w: the linearised problem is singular; the conditions may not determine one solution", fault.ErrNoConvergence)

func (p *TwoPoint) solve(ctx context.Context, u *Curve, scale, residual []float64, right forcing) (*Curve, error) {
	s := &p.staircase
	s.begin(u.Intervals(), scale)
	for n := range u.Intervals() {
		if n%pointsPerCheck == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		open := 0
		if n == 0 {
			open = p.open & openStart
		}
		if n == u.Intervals()-1 {
			open |= p.open & openEnd
		}
		p.collocate(n, u.Mesh[n+1]-u.Mesh[n], &lobatto[open], right)
		s.absorb(n)
	}
	e := NewCurve(u.Mesh, len(scale))
	s.finish(&e.Values, &p.BoundaryJacobian, residual)
	if linalg.FirstNonFinite(e.Values.Data) >= 0 {
		return nil, errSingular
	}
	return e, nil
}

// collocate writes e_j - e_0 - h·Σ_k a_jk·J_k·e_k = right for the n-th interval,
// with each component in units of its scale.
func (p *TwoPoint) collocate(n int, h float64, a *integration, right forcing) {
	s, d := &p.staircase, p.F.Cols
	block, jacobians := s.block(n), p.Jacobians.Data[stages*n*d*d:]
	for j := range stages {
		for i, inverse := range s.inverse {
			row := block.Row(j*d + i)
			for k, weight := range a[j] {
				to, c := row[s.column(k):][:d], -h*weight*p.Speed*inverse
				for m, slope := range jacobians[(k*d+i)*d:][:d] {
					to[m] = c * slope * s.scale[m]
				}
			}
			row[s.column(j+1)+i]++
			row[s.column(0)+i]--
			row[len(row)-1] = right(n, j, i, a) * inverse
		}
	}
}
