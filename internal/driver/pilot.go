package driver

import (
	"context"
	"errors"
	"math"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/prior"
	"github.com/probode/probode/smoother"
)

const (
	coarseOrder = 5

	// A fixed grid of fewer steps is too short for a coarse pilot to save anything.
	shortGrid = 1000

	// A fixed step that spans more steps of a coarse pilot may need rescue.
	mostSpanned = 6
)

// fly runs the pilot: with adaptive steps of its own where that is possible and
// serves, and otherwise on the grid of the solve.
func (it *Iterated) fly(ctx context.Context) (*Result, error) {
	c := *it.Config
	c.Inference, c.SaveAt = smoother.EKS{}, nil
	if it.mayGoCoarse() {
		coarse := c
		order := coarseOrder + c.Equation.Degree() - 1
		if c.Observed { // an operator may ask for any derivative
			order = max(order, c.Prior.Derivatives())
		}
		coarse.Prior = prior.IWP{Order: order}
		coarse.Diffusion, coarse.Grid, coarse.MaxSteps = filter.AutoDiffusion, Grid{}, max(c.Grid.Steps, 4*shortGrid)
		result, err := it.march(ctx, &coarse)
		if err == nil && it.coarseServes() && it.startReaches(ctx) || ctx.Err() != nil || errors.Is(err, fault.ErrInvalid) {
			return result, err
		}
		if err == nil && c.Diffusion != filter.AutoDiffusion { // the textbook filter may go astray on this grid
			it.better = it.guide
		}
	}
	it.onGrid = true
	return it.march(ctx, &c)
}

// march runs a pilot, as often as it asks to begin again.
func (it *Iterated) march(ctx context.Context, c *Config) (*Result, error) {
	for c.Lessons = (&Lessons{}); ; {
		m, err := NewMarch(c)
		if err != nil {
			return nil, err
		}
		if it.pilot != nil {
			it.spent += it.pilot.Evaluations()
		}
		it.pilot = m
		if result, err := m.Run(ctx); !errors.Is(err, ErrBeginAgain) {
			it.guide = result.Posterior
			return result, err
		}
	}
}

// mayGoCoarse reports whether the prior of each step can be found without taking it.
func (it *Iterated) mayGoCoarse() bool {
	switch {
	case it.Grid.Steps == 0 || it.Measured || it.followsJacobian() || it.Diffusion == filter.DynamicDiffusion:
		return false
	case it.Diffusion == filter.AutoDiffusion:
		return it.Grid.Steps >= shortGrid
	}
	return true
}

func (it *Iterated) followsJacobian() bool {
	ioup, ok := it.Prior.(prior.IOUP)
	return ok && ioup.Rate == nil
}

// coarseServes reports whether the fixed grid resolves what the pilot found. Laws
// that are taken anew after a jump need the state that the grid itself gives there.
func (it *Iterated) coarseServes() bool {
	states, next, spanned := it.guide.States(), 1, 0
	for n := 1; n < len(states) && it.Diffusion == filter.AutoDiffusion; n++ {
		for next < it.Grid.Steps && it.Before(it.Grid.Point(next), states[n].T) {
			next, spanned = next+1, 0
		}
		if states[n].T != states[n-1].T {
			spanned++
		}
		if spanned > mostSpanned {
			return false
		}
	}
	return len(it.pilot.stretches) <= 1
}

// startReaches reports whether the derivatives at the start serve for a whole
// step of the grid. Otherwise a march crosses that step by shorter ones.
func (it *Iterated) startReaches(ctx context.Context) bool {
	h, err := it.newHelper()
	if err != nil {
		return false
	}
	err = h.depart(ctx, it.T1)
	it.spent += h.Evaluations()
	return err == nil && math.Abs(it.Grid.Point(1)-it.T0) <= h.reach
}
