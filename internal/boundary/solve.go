package boundary

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/defect"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// Problem is a boundary value problem with its settings, all checked.
type Problem struct {
	*driver.Config
	Conditions *measure.Equation // implicit, with both ends for its arguments
	Smoother   smoother.Iterated
	Workers    int

	Guess     Guess     // nil for none
	GuessMesh []float64 // one that resolves the guess, or nil

	// DefaultAbs lets the absolute tolerances follow a solution that is far smaller
	// or far larger than they suit. Global keeps errors small beside 1+|y| too.
	DefaultAbs, Global bool

	// Report, if set, is called after each linearisation.
	Report func(iterations int)
}

// A Guess writes a state at t to a zeroed y.
type Guess = func(y []float64, t float64)

// Result is a posterior over the whole span.
type Result struct {
	driver.Result
	Intervals, Iterations int
}

// Solve returns the posterior of one solution. If that misses the tolerance it
// comes with an error. If no solution is found there is only the error.
func Solve(ctx context.Context, p *Problem) (*Result, error) {
	s := newSolver(ctx, p)
	curve, err := s.find()
	if err != nil {
		return nil, err
	}
	return s.refine(curve)
}

type solver struct {
	*Problem
	ctx        context.Context
	equation   *defect.TwoPoint
	iterations int

	// The intervals that one mesh may have, and that are left for all the meshes
	// yet to come.
	mostIntervals, budget int
}

func newSolver(ctx context.Context, p *Problem) *solver {
	// The best pass so far is kept beside the one in the making.
	l := p.Layout()
	bytes := 8 * int64(2*l.Size()+defect.TwoPointSize(l.Dim()))
	return &solver{
		Problem: p, ctx: ctx, equation: defect.NewTwoPoint(p.Equation, p.Conditions),
		mostIntervals: int(min(p.MaxMemory/bytes, int64(p.MaxSteps))), budget: p.MaxSteps,
	}
}

var (
	errStalled = noConvergence("Newton's method found no solution: there may be none, or it needs a Guess, or a Start from an easier problem")
	errMesh    = noConvergence("the meshes reached the limit MaxSteps or MaxMemory; the solution may not exist, or not be smooth")
)

func noConvergence(format string, args ...any) error {
	return fmt.Errorf("%w: %s", fault.ErrNoConvergence, fmt.Sprintf(format, args...))
}

// Recoverable reports whether another start may avoid an error.
func Recoverable(err error) bool {
	return errors.Is(err, fault.ErrNoConvergence) || errors.Is(err, fault.ErrNotFinite)
}

// floor returns the size below which the absolute tolerance of each component
// takes over, given their typical sizes.
func (s *solver) floor(typical []float64) []float64 {
	floor, largest := make([]float64, len(typical)), floats.Max(typical)
	for i := range floor {
		if floor[i] = s.Tolerance.Size(i, 0); s.DefaultAbs && largest > 1e-200 {
			floor[i] = min(floor[i], largest)
		}
	}
	return floor
}

// scale returns the size of each component of a curve, as the tolerances see it.
func (s *solver) scale(u *defect.Curve) []float64 {
	scale := u.Typical()
	floats.Add(scale, s.floor(scale))
	return scale
}

// relative returns the largest entry of e beside the size of u there, and the
// root mean square of the same.
func relative(e, u *defect.Curve, scale []float64) (largest, rms float64) {
	for point := range e.Values.Rows {
		y := u.Values.Row(point)
		for i, v := range e.Values.Row(point) {
			v = math.Abs(v) / (math.Abs(y[i]) + scale[i])
			largest, rms = linalg.Larger(largest, v), rms+v*v
		}
	}
	return largest, math.Sqrt(rms / float64(len(e.Values.Data)))
}

// correction linearises along u, which was the last to be evaluated, and returns
// its error.
func (s *solver) correction(u, slopes *defect.Curve, scale []float64) (*defect.Curve, error) {
	s.iterations++
	s.budget -= u.Intervals()
	if s.Report != nil {
		s.Report(s.iterations)
	}
	if err := s.equation.Linearize(s.ctx, u, scale, 1); err != nil {
		return nil, err
	}
	return s.equation.Solve(s.ctx, u, slopes, scale)
}
