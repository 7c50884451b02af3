package law

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/smoother"
)

// Projection moves the posterior back onto the laws: the conditions on the
// state alone that hold exactly and at all times. The laws cannot be called
// once a solve is over, so it keeps the correction of the mean on each step as
// a Chebyshev interpolant.
type Projection struct {
	states []projected
}

type projected struct {
	t0, t1      float64
	corrections linalg.Matrix  // at the grid point, then at the nodes of the step before it
	linear      *linalg.Matrix // the gradients of the laws that are linear
}

// A Stretch is the conditions that hold at every grid point from one restart to
// the next.
type Stretch []measure.Condition

const nodes = 16

func node(j int) (fraction, weight float64) {
	angle := math.Pi * (float64(j) + 0.5) / nodes
	return (1 - math.Cos(angle)) / 2, float64(1-2*(j%2)) * math.Sin(angle)
}

// Project returns the projection of a posterior. stretchOf gives the conditions
// in force at each of its states. It leaves out what it cannot evaluate, and
// all that remains once ctx is cancelled.
func Project(ctx context.Context, posterior *smoother.Posterior, tolerance *filter.Tolerance, stretchOf func(state int) *Stretch) *Projection {
	states := posterior.States()
	p := &Projection{make([]projected, len(states))}
	var stretch *Stretch
	var laws *Batch
	var linear *linalg.Matrix
	for n := 0; n < len(states) && ctx.Err() == nil; n++ {
		at, here := smoother.Place{T: states[n].T, State: n}, &p.states[n]
		if s := stretchOf(n); s != stretch {
			stretch, laws = s, lawsOf(s, posterior.Layout(), tolerance)
			if laws != nil {
				laws.read(posterior, at)
				linear = laws.linearGradients(states[len(states)-1].T)
			}
		}
		if laws == nil {
			continue
		}
		*here = projected{at.T, at.T, linalg.New(1, len(laws.at.Arguments)), linear}
		if posterior.Bridged(n) && states[n-1].T != at.T {
			here.t0, here.corrections = states[n-1].T, linalg.New(1+nodes, len(laws.at.Arguments))
		}
		for j := range here.corrections.Rows {
			if fraction, _ := node(j - 1); j > 0 {
				at.T = here.t0 + fraction*(here.t1-here.t0)
			}
			laws.read(posterior, at)
			laws.correct(here.corrections.Row(j))
		}
	}
	return p
}

func lawsOf(s *Stretch, l *filter.Layout, tolerance *filter.Tolerance) *Batch {
	if s == nil {
		return nil
	}
	laws := slices.DeleteFunc(slices.Clone(*s), func(c measure.Condition) bool { return c.Derivatives > 0 || c.StdDev != nil })
	if len(laws) == 0 {
		return nil
	}
	return newBatch(laws, l, tolerance)
}

func (b *Batch) read(posterior *smoother.Posterior, at smoother.Place) {
	b.at.T = at.T
	for k := range b.layout.Degree {
		posterior.Mean(b.at.Arguments[k*b.layout.Dim():], k, at)
	}
}

// correct writes the least relative change of the arguments that satisfies the laws.
func (b *Batch) correct(dst []float64) {
	if b.evaluate() != nil || b.linearize(fineProbe) != nil {
		return
	}
	smallest := NewLeastChange(&b.observation.H, b.at.Sizes)
	for range maxIterations {
		if b.holds(b.at.Arguments) {
			return
		}
		change := smallest.Undo(b.at.Value)
		floats.Add(b.at.Arguments, change)
		if b.evaluate() != nil {
			return
		}
		floats.Add(dst, change)
	}
}

// linearGradients returns those that are the same at a state some way off,
// and at another time.
func (b *Batch) linearGradients(other float64) *linalg.Matrix {
	h := &b.observation.H
	if b.linearize(coarseProbe) != nil {
		return nil
	}
	first := *h
	first.Data = slices.Clone(h.Data)
	b.at.T += 0.618 * (other - b.at.T)
	for j, size := range b.at.Sizes {
		b.at.Arguments[j] += size * (0.1 + 0.05*math.Sin(float64(j)))
	}
	if b.linearize(coarseProbe) != nil {
		return nil
	}
	linear := linalg.New(h.Rows, h.Cols)
	linear.Rows = 0
	for i := range h.Rows {
		if size := linalg.Norm(h.Row(i)); floats.Distance(first.Row(i), h.Row(i), 2) < 1e-7*size {
			copy(linear.Row(linear.Rows), h.Row(i))
			linear.Rows++
		}
	}
	if linear.Rows == 0 {
		return nil
	}
	return &linear
}

// Correct moves the mean of the state at a place onto the laws.
func (p *Projection) Correct(mean []float64, at smoother.Place) {
	s := &p.states[at.State]
	if s.corrections.Rows == 0 {
		return
	}
	if at.T == s.t1 {
		floats.Add(mean, s.corrections.Row(0))
		return
	}
	var weights [nodes]float64 // barycentric
	for j := range weights {
		fraction, weight := node(j)
		weights[j] = weight / ((at.T-s.t0)/(s.t1-s.t0) - fraction + 1e-200)
	}
	sum := floats.Sum(weights[:])
	for j, weight := range weights {
		floats.AddScaled(mean, weight/sum, s.corrections.Row(1+j))
	}
}

// Linear returns the gradients of the linear laws at a place, or nil.
func (p *Projection) Linear(at smoother.Place) *linalg.Matrix { return p.states[at.State].linear }
