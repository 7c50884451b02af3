package defect

import (
	"context"
	"slices"
	"sync"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// A Sweep estimates the error along a finished path of the dense layout. With
// several workers, they first evaluate f and solve the collocation equations of
// all the steps, and then carry the error over a part of the path each.
type Sweep struct {
	Model     filter.Model
	Posterior *smoother.Posterior
	Workers   int
	Longest   float64 // as for an Estimator

	// Stretch returns the times between which f may be called from the n-th state
	// on. Action returns the derivative of a Restarted state by the one before.
	Stretch func(n int) (from, to float64)
	Action  func(n int) *linalg.Matrix

	// The results.
	Track       *Track
	Worst       float64
	Evaluations int

	matrices  []float64 // of the steps that are solved; one that begins with NaN is not
	mu        sync.Mutex
	equations []*measure.Equation
}

// Run fills in the results.
func (s *Sweep) Run(ctx context.Context) error {
	states := s.Posterior.States()
	s.Track = NewTrack(s.Posterior.Layout())
	s.Track.records = make([]record, len(states))
	defer func() {
		for _, e := range s.equations {
			s.Evaluations += e.Evaluations()
		}
	}()
	if s.Workers > 1 && !s.Model.Equation.Implicit() {
		if err := s.solveSteps(ctx); err != nil {
			return err
		}
		if done, err := s.carryInParts(ctx); done || err != nil {
			return err
		}
	}
	c := s.newCarrier(0)
	err := c.carry(ctx, len(states)-1, true)
	s.Worst = c.Worst()
	return err
}

// A carrier is an estimator with an equation of its own, at a state of the path.
type carrier struct {
	*Estimator
	sweep    *Sweep
	equation *measure.Equation
	state    int
}

// newCarrier returns one that has no error at the n-th state.
func (s *Sweep) newCarrier(n int) *carrier {
	m := s.Model
	m.Equation = measure.NewEquation(m.Equation.Definition())
	m.Equation.Confine(s.Stretch(n))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.equations = append(s.equations, m.Equation)
	e := NewEstimator(&m, s.Posterior.Layout(), s.mean(n))
	e.Longest = s.Longest
	return &carrier{e, s, m.Equation, n}
}

// carry goes on to the state last. It may keep the steps in the sweep's track.
func (c *carrier) carry(ctx context.Context, last int, keep bool) error {
	s, states := c.sweep, c.sweep.Posterior.States()
	if dense, ok := c.collocation.(*dense); ok && s.matrices != nil {
		c.collocation = &solved{dense, c}
	}
	own := Track{records: s.Track.records} // for an arena that no other carrier uses
	for c.state < last {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.state++
		n := c.state
		if states[n].Restarted {
			c.equation.Confine(s.Stretch(n))
			signed, typical := c.Deviations()
			s.act(signed, n)
			s.act(typical, n)
			c.Moved(s.mean(n))
		}
		if err := c.Step(&states[n-1], &states[n], s.Posterior.GridMean(n-1), s.Posterior.GridMean(n)); err != nil {
			return err
		}
		if keep {
			own.Keep(n, c.Estimator)
		}
	}
	return nil
}

// mean returns that of the n-th state, with y' too for an equation of second order.
func (s *Sweep) mean(n int) []float64 {
	l := s.Posterior.Layout()
	y := make([]float64, l.Degree*l.Dim())
	filter.Arguments(y, s.Posterior.GridMean(n), l.Dim(), s.Posterior.States()[n].H)
	return y
}

// act puts a deviation through the action that led to the n-th state.
func (s *Sweep) act(v []float64, n int) {
	after, before := linalg.View(v, len(v), 1), linalg.View(slices.Clone(v), len(v), 1)
	linalg.Mul(&after, s.Action(n), &before)
}
