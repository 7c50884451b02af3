package defect

import (
	"context"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// A Sweep estimates the error along a finished path of the dense layout.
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
	m, states := s.Model, s.Posterior.States()
	m.Equation = measure.NewEquation(m.Equation.Definition())
	m.Equation.Confine(s.Stretch(0))
	e := NewEstimator(&m, s.Posterior.Layout(), s.Y0)
	defer func() { s.Worst, s.Evaluations = e.Worst(), m.Equation.Evaluations() }()
	s.Track = NewTrack(s.Posterior.Layout())
	for n := 1; n < len(states); n++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if states[n].Restarted {
			m.Equation.Confine(s.Stretch(n))
			s.jump(e, n)
		}
		if err := e.Step(&states[n-1], &states[n], s.Posterior.GridMean(n-1), s.Posterior.GridMean(n)); err != nil {
			return err
		}
		s.Track.Keep(n, e)
	}
	return nil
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
