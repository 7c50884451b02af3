package defect

import (
	"context"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// A Sweep estimates the error along a finished path of the dense layout. With
// several workers, they first evaluate f and solve the collocation equations of
// all the steps, which leaves the estimator one small product for each.
type Sweep struct {
	Model     filter.Model
	Posterior *smoother.Posterior
	Y0        []float64
	Workers   int

	// Stretch returns the times between which f may be called from the n-th state
	// on. Action returns the derivative of a Restarted state by the one before.
	Stretch func(n int) (from, to float64)
	Action  func(n int) *linalg.Matrix

	// The results.
	Track       *Track
	Worst       float64
	Evaluations int
}

// Run fills in the results.
func (s *Sweep) Run(ctx context.Context) error {
	e, equation := s.newEstimator()
	defer func() { s.Worst, s.Evaluations = e.Worst(), s.Evaluations+equation.Evaluations() }()
	states, known := s.Posterior.States(), &solved{}
	if dense, ok := e.collocation.(*dense); ok && s.Workers > 1 && !equation.Implicit() {
		if err := s.solveSteps(ctx, known); err != nil {
			return err
		}
		known.dense, e.collocation = dense, known
	}

	equation.Confine(s.Stretch(0))
	s.Track = NewTrack(s.Posterior.Layout())
	s.Track.records = make([]record, 0, len(states))
	for n := 1; n < len(states); n++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if known.step = n; states[n].Restarted {
			equation.Confine(s.Stretch(n))
			s.jump(e, n)
		}
		if err := e.Step(&states[n-1], &states[n], s.Posterior.GridMean(n-1), s.Posterior.GridMean(n)); err != nil {
			return err
		}
		s.Track.Keep(n, e)
	}
	return nil
}

// newEstimator returns one with an equation of its own.
func (s *Sweep) newEstimator() (*Estimator, *measure.Equation) {
	m := s.Model
	m.Equation = measure.NewEquation(m.Equation.Definition())
	return NewEstimator(&m, s.Posterior.Layout(), s.Y0), m.Equation
}

// jump carries the error through the action that led to the n-th state.
func (s *Sweep) jump(e *Estimator, n int) {
	signed, typical := e.Deviations()
	for _, v := range [][]float64{signed, typical} {
		after, before := linalg.View(v, len(v), 1), linalg.View(slices.Clone(v), len(v), 1)
		linalg.Mul(&after, s.Action(n), &before)
	}
	y := make([]float64, len(s.Y0))
	filter.Arguments(y, s.Posterior.GridMean(n), s.Posterior.Layout().Dim(), s.Posterior.States()[n].H)
	e.Moved(y)
}
