package diffeq

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/boundary"
	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

// BVP is the boundary value problem y' = F(t, y), BC(y(T0), y(T1)) = 0.
//
// An unknown parameter is a further component whose derivative is zero, with a
// further condition. F may be singular at T0 or T1, as in spherical symmetry, if
// the solution is smooth there.
//
// The tolerances of [Settings] bound the error of the answer, not that of a step:
// it is within AbsTol + RelTol·(|y| + the mean of |y|), and most often within a
// twentieth of that. If that cannot be reached [Solve] returns ErrNoConvergence,
// with its best Solution if that has three digits, and otherwise with none.
type BVP struct {
	F Func

	// BC writes Dim residuals of y(T0) and y(T1). They may be nonlinear, and may
	// couple the ends.
	BC func(res, y0, y1 []float64)

	Dim    int
	T0, T1 float64

	// Guess writes a rough solution at t to a zeroed y. It is optional, and
	// chooses among the solutions if there are several.
	Guess func(y []float64, t float64)
}

func (p BVP) describe(*driver.Config) error {
	return fault.Invalid("a BVP has conditions at both ends, so it cannot be solved a step at a time")
}

func (p BVP) solve(ctx context.Context, s *Settings) (*Solution, error) {
	problem, err := p.configure(s)
	if err != nil {
		return nil, err
	}
	result, err := boundary.Solve(ctx, problem)
	if result == nil {
		return nil, err
	}
	solution := boundarySolution(result, problem)
	if err == nil && s.GlobalTol > 0 {
		if width := solution.widestBand(); width > s.GlobalTol {
			err = fmt.Errorf("%w: two standard deviations came down to %.3g·(1+|y|), not to GlobalTol %g", ErrNoConvergence, width, s.GlobalTol)
		}
	}
	if err == nil && s.Progress != nil {
		s.Progress(Progress{p.T1, 1, solution.stats})
	}
	return solution, err
}

// SolveAll collects the distinct solutions of a problem that may have several.
// It starts where [Solve] would, then from each of the given guesses, and then
// from about a hundred smooth guesses of its own, which are the same every time.
// No search can promise to find all there are.
//
// Each solution meets the tolerance. The error tells of any that was found and
// did not, or else why none was found.
func SolveAll(ctx context.Context, p BVP, s *Settings, guesses ...func(y []float64, t float64)) ([]*Solution, error) {
	problem, err := p.configure(cmp.Or(s, &Settings{}))
	if err != nil {
		return nil, err
	}
	results, err := boundary.SolveAll(ctx, problem, guesses)
	var solutions []*Solution
	for _, result := range results {
		solutions = append(solutions, boundarySolution(result, problem))
	}
	return solutions, err
}

func boundarySolution(r *boundary.Result, p *boundary.Problem) *Solution {
	return newSolution(&r.Result, p.Config, Stats{Steps: r.Intervals, FuncEvals: p.Equation.Evaluations(), Iterations: r.Iterations})
}

const (
	// Beyond this, the rounding of a whole mesh outweighs what a finer one gains.
	tightestBoundaryTol = 1e-12

	// With so many intervals F is sampled in every hundredth of the span, so that
	// a narrow load or source is seen.
	leastIntervals = 33
)

func (p BVP) configure(s *Settings) (*boundary.Problem, error) {
	definition := boundary.Definition{F: p.F, BC: p.BC, Dim: p.Dim, T0: p.T0, T1: p.T1}
	if err := cmp.Or(definition.Check(), s.checkBoundary()); err != nil {
		return nil, err
	}
	if d, limit := float64(p.Dim), float64(cmp.Or(s.MaxMemory, defaultMaxMemory)); 8*d*d > limit && limit > 0 {
		return nil, fault.Invalid("Dim is %d, and a BVP needs dense matrices, which are over the limit MaxMemory of %.3g", p.Dim, limit)
	}
	c := &driver.Config{}
	if err := s.configure(c, IVP{F: p.F, Y0: make([]float64, p.Dim), T0: p.T0, T1: p.T1}); err != nil {
		return nil, err
	}
	c.Tolerance.Rel = max(min(c.Tolerance.Rel, cmp.Or(s.GlobalTol, 1)), tightestBoundaryTol)
	c.MaxStep = cmp.Or(s.MaxStep, math.Abs(p.T1-p.T0)/leastIntervals)
	c.Linearization, c.Prior = measure.EK1, s.prior(boundaryOrder(c), c)
	if err := c.CheckMemory(); err != nil {
		return nil, err
	}

	problem := &boundary.Problem{
		Config: c, Conditions: definition.Conditions(), Guess: p.Guess, Smoother: smoother.IEKS{}, Workers: s.Workers,
		DefaultAbs: s.AbsTol == 0 && s.AbsTols == nil, Global: s.GlobalTol > 0,
	}
	if iterated, ok := s.Inference.(smoother.Iterated); ok {
		problem.Smoother = iterated
	}
	if s.Progress != nil {
		problem.Report = func(iterations int) {
			s.Progress(Progress{T: p.T0, Stats: Stats{FuncEvals: c.Equation.Evaluations(), Iterations: iterations}})
		}
	}
	if s.Start != nil {
		return problem, startFrom(problem, s.Start)
	}
	return problem, nil
}

// checkBoundary refuses the settings that have no meaning for a BVP.
func (s *Settings) checkBoundary() error {
	_, joint := s.Prior.(prior.Joint)
	switch {
	case s.Inference != nil && !s.Inference.Smooths():
		return fault.Invalid("a BVP needs an Inference that smooths, since a condition lies at T1")
	case s.Linearization != measure.Auto && s.Linearization != measure.EK1:
		return fault.Invalid("a BVP needs the Linearization EK1, not %v", s.Linearization)
	case s.Diffusion != filter.AutoDiffusion:
		return fault.Invalid("a BVP takes its Diffusion from the mesh: leave it unset")
	case len(s.Operators) > 0:
		return fault.Invalid("a BVP takes no Operators")
	case joint:
		return fault.Invalid("a BVP needs a Prior with independent components, not a %T", s.Prior)
	}
	return nil
}

func boundaryOrder(c *driver.Config) int {
	if c.Grid.Steps > 0 {
		return 4
	}
	return int(min(max(math.Round(4-math.Log10(c.Tolerance.Rel)/3), 4), 7))
}

// startFrom makes an earlier solution the guess, stretched to the problem's span.
func startFrom(p *boundary.Problem, start *Solution) error {
	from := start.span
	if start.fit.Posterior == nil || start.saveAt != nil || from.from == from.to || start.dim() != p.Equation.Dim() {
		return fault.Invalid("Start must be a solution of %d components over some span, made without SaveAt", p.Equation.Dim())
	}
	stretch := (p.T1 - p.T0) / (from.to - from.from)
	p.Guess = func(y []float64, t float64) {
		inside, _ := from.clamp(from.from + (t-p.T0)/stretch)
		start.fit.Mean(y, 0, start.fit.Posterior.Locate(inside))
	}
	for at := range start.places {
		p.GuessMesh = append(p.GuessMesh, p.T0+(at.T-from.from)*stretch)
	}
	p.GuessMesh[len(p.GuessMesh)-1] = p.T1
	return nil
}
