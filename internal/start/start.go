// Package start finds the derivatives of a solution at its first point from
// values of f alone.
//
// Picard's iteration on Chebyshev nodes solves the equation to rounding in a
// short window, and the interpolant is then differentiated. The window shrinks
// until the iteration converges and the last coefficients are negligible.
package start

import (
	"context"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// Starter starts the stretches of one solve.
type Starter struct {
	model    *filter.Model
	explicit *explicitForm // nil unless the equation is implicit
	window   window
	x        linalg.Matrix // the Nordsieck vector of the state
}

// New returns a starter for the model.
func New(m *filter.Model) *Starter {
	s, order := &Starter{model: m}, m.Prior.Derivatives()+1-m.Equation.Degree()
	equation := m.Equation.FirstOrder()
	if equation.Implicit() {
		s.explicit = newExplicitForm(m)
		equation = s.explicit.equation
	}
	s.x = linalg.View(make([]float64, (order+1)*equation.Dim()), order+1, equation.Dim())
	s.window = window{equation: equation, tolerance: &m.Tolerance, rule: rules[order](), slope: make([]float64, equation.Dim()), explicit: s.explicit}
	return s
}

// Problem is the start of one stretch.
type Problem struct {
	Y      []float64   // the state
	T, End float64     // f is called only between these; End may be infinite
	Given  [][]float64 // y', y'', ... as far as they are known; for an implicit equation, a guess at y'

	// Adjust lets the algebraic components change to satisfy their equations.
	Adjust bool

	// Cautious distrusts the derivatives far beyond the window, even if they are
	// exact: they may belong to a transient.
	Cautious bool
}

// Fill writes the time, the scale and the mean of a state. It returns the
// longest first step for which the derivatives serve.
func (s *Starter) Fill(ctx context.Context, state *filter.State, p *Problem) (reach float64, err error) {
	w, x, given := &s.window, &s.x, p.Given
	clear(x.Data)
	copy(x.Row(0), p.Y)
	w.y0, w.t0, w.end = x.Row(0), p.T, p.End
	if s.explicit != nil {
		if err := s.explicit.settle(p, w.y0); err != nil {
			return 0, err
		}
		given = nil
	}
	if err := w.equation.Eval(w.slope, p.T, w.y0); err != nil {
		return 0, err
	}

	reach, w.length = math.Inf(1), state.H
	if p.End != p.T {
		w.length = w.longest()
	}
	found := p.End != p.T && (x.Rows > max(2, len(given)+1) || s.explicit != nil)
	if found {
		if err := s.setLinearPart(p.T); err != nil {
			return 0, err
		}
		if reach, err = w.fit(ctx, x, p.Cautious); err != nil {
			return 0, err
		}
	} else {
		linalg.ScaleTo(x.Row(1), w.length, w.slope)
	}
	scale := 1.0
	for k, derivative := range given[:min(x.Rows-1, len(given))] {
		scale *= w.length / float64(k+1)
		linalg.ScaleTo(x.Row(k+1), scale, derivative)
	}

	state.T, state.H = p.T, w.length
	mean, d := state.Mean(), s.model.Equation.Dim()
	copy(mean, x.Data)
	for k := 1; x.Cols > d && k <= x.Rows; k++ { // the positions integrate the velocities
		linalg.ScaleTo(mean[k*d:][:d], w.length/float64(k), x.Row(k - 1)[d:])
	}
	return reach, nil
}

// setLinearPart tells the window what the prior solves exactly.
func (s *Starter) setLinearPart(t float64) (err error) {
	m := s.model
	ioup, ok := m.Prior.(prior.IOUP)
	if !ok || m.Equation != s.window.equation {
		return nil
	}
	if s.window.rate = ioup.Rate; ioup.Rate == nil {
		s.window.rate, err = m.Equation.LinearPart(t, s.window.y0, m.Tolerance.Abs)
	}
	return err
}

// Release drops the workspace, which for a large system is worth having back.
func (s *Starter) Release() {
	s.window.y, s.window.increments, s.window.shifts = linalg.Matrix{}, linalg.Matrix{}, linalg.Matrix{}
}

// longest returns a window in which no component moves by more than the size of
// the largest.
func (w *window) longest() float64 {
	span := math.Abs(w.end - w.t0)
	size, speed := linalg.LargestMagnitude(w.y0), linalg.LargestMagnitude(w.slope)
	if size == 0 {
		size = 1
	}
	if math.IsInf(span, 0) {
		span = max(1, 1e6*filter.SmallestStep(w.t0))
	}
	return math.Copysign(min(span, max(size/speed, 1e-6*span)), w.end-w.t0)
}
