package sweep

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/ensemble"
	"github.com/probode/probode/internal/fault"
)

// Model says how to solve each case. Its functions run concurrently.
type Model struct {
	// Problem gets its own copy of a case's parameters, which its closures may keep.
	Problem func(params []float64) diffeq.Problem

	// Times lists, in order, where the solutions are summarised.
	Times []float64

	// A case is solved by diffeq.Solve with Solver, which may be nil. If Random is
	// set, it is solved by ensemble.Run with that and the case's Seed instead. Times
	// takes the place of either's SaveAt.
	Solver *diffeq.Settings
	Random *ensemble.Settings
}

// Case is one element of a sweep.
type Case struct {
	Params []float64
	Seed   uint64
}

// Result is the outcome of one case.
type Result struct {
	Case    Case
	Summary Summary
}

var models sync.Map

// Register gives a model a name. A function cannot be sent to another machine, so
// call it from init, which each of Beam's workers runs too. Like other registries,
// it panics if the name is taken.
func Register(name string, m Model) {
	m.Times = slices.Clone(m.Times)
	if _, taken := models.LoadOrStore(name, m); taken {
		panic("sweep: two models are registered as " + name)
	}
}

func lookUp(name string) (Model, error) {
	m, ok := models.Load(name)
	if !ok {
		return Model{}, fault.Invalid("no model is registered as %q: call sweep.Register from init", name)
	}
	return m.(Model), m.(Model).check()
}

func (m Model) check() error {
	switch {
	case m.Problem == nil:
		return fault.Invalid("the model's Problem is nil")
	case len(m.Times) == 0:
		return fault.Invalid("the model has no Times")
	case m.Solver != nil && m.Random != nil:
		return fault.Invalid("the model has both Solver and Random: set one")
	}
	return nil
}

// Solve solves one case here and now, as a worker would. A failure is part of the
// result, which keeps the times before it.
func (m Model) Solve(ctx context.Context, c Case) Result {
	points, err := m.points(ctx, c)
	s := Summary{Cases: 1}
	if err != nil {
		s.Failed, s.Failure = 1, err.Error()
	}
	for p := range points {
		s.Rows = append(s.Rows, Row{T: p.T, Cases: 1, Mean: p.Mean, Between: make([]float64, len(p.Mean)), Solver: p.StdDev})
	}
	return Result{c, s}
}

func (m Model) points(ctx context.Context, c Case) (iter.Seq[diffeq.Point], error) {
	none := slices.Values([]diffeq.Point(nil))
	if err := m.check(); err != nil {
		return none, err
	}
	problem := m.Problem(slices.Clone(c.Params))
	if m.Random != nil {
		s := *m.Random
		s.Seed, s.SaveAt, s.SummaryOnly = c.Seed, m.Times, true
		e, err := ensemble.Run(ctx, problem, &s)
		if e == nil {
			return none, err
		}
		return e.Points(), err
	}
	s := *cmp.Or(m.Solver, &diffeq.Settings{})
	s.SaveAt = m.Times
	sol, err := diffeq.Solve(ctx, problem, &s)
	if sol == nil {
		return none, err
	}
	return sol.Points(), err
}
