package driver

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/linalg"
)

// setNoise fixes the prior of an iterated smoother. Each step gets the constant
// diffusion, or the one that the pilot found there. An instant keeps the Unit of
// the node before.
func (it *Iterated) setNoise(ctx context.Context, steps []plannedStep) error {
	err := crew.Ranges(ctx, min(it.planners(), len(steps)), len(steps), func(_, from, to int) error {
		it.setStepNoise(steps[from:to])
		return nil
	})
	for n, nodes := 1, it.problem.Chain.Nodes; n < len(nodes); n++ {
		if it.instants[n] != nil {
			nodes[n].Unit = nodes[n-1].Unit
		}
	}
	return err
}

func (it *Iterated) setStepNoise(steps []plannedStep) {
	nodes, order := it.problem.Chain.Nodes, it.Prior.Derivatives()
	constant := !it.Measured && (it.Diffusion == filter.UnitDiffusion || it.Diffusion == filter.FixedDiffusion)
	noise, change, noiseOf := slices.Repeat([]float64{1}, it.Equation.Dim()), make([]float64, it.Equation.Dim()), 0
	var unit float64
	for _, step := range steps {
		node, index := &nodes[step.node], step.guide
		guide := &it.guide.States()[index]
		if node.Unit = guide.Unit; it.followsJacobian() {
			node.Prior = guide.Priors()[0]
		}
		switch {
		case constant:
			node.Unit = 1
			node.Resize(order, it.firstStep, noise)
		case it.onGrid:
			copy(node.Noise, guide.Noise(0))
		default:
			if noiseOf != index {
				it.envelope(noise, index, order+1)
				it.envelope(change, index, 1)
				unit = max(guide.Unit, roundingNoise*slices.Max(change))
				linalg.ScaleTo(noise, 1/unit, noise)
				linalg.ScaleTo(change, 1/unit, change)
			}
			node.Unit = unit
			node.Resize(order, guide.H, noise)
			for i, ratio := 0, math.Abs(node.H/guide.H); i < len(change); i++ { // the term shrinks as ratio^(q+1)
				node.Noise[i] = linalg.Larger(node.Noise[i]*math.Sqrt(ratio), roundingNoise*ratio*change[i])
			}
			noiseOf = index
		}
	}
}

const (
	// An envelope reaches over this many steps of the pilot on either side.
	envelopeReach = 3

	// No component gets less noise than this share of the pilot's own, or than the
	// rounding of its change over a step.
	leastShare, roundingNoise = 1e-3, 16 * linalg.Epsilon
)

// envelope writes the size that entry k of the Nordsieck vector has near the
// coarse pilot's n-th step, for that step. The first entry that
// the prior lacks is the noise that it needs.
//
// The most probable path shuns whatever the prior finds surprising. A diffusion
// that is too small for one component, or for a moment, therefore bends it.
func (it *Iterated) envelope(dst []float64, n, k int) {
	states, d := it.guide.States(), len(dst)
	own := &states[n]
	// A step that is short by chance must not pass for a rough solution.
	short := math.Abs(own.H/(it.T1-it.T0)) * float64(len(states))
	linalg.ScaleTo(dst, own.Unit*leastShare*math.Pow(min(short, 1), float64(k)), own.Noise(0))
	known := min(k, own.Layout().Order)
	for _, s := range states[max(1, n-envelopeReach):min(len(states), n+envelopeReach+1)] {
		scale := math.Pow(math.Abs(own.H/s.H), float64(known)) * math.Pow(short, float64(k-known))
		for i, term := range s.Mean()[known*d:][:d] {
			dst[i] = max(dst[i], math.Abs(term)*scale)
		}
	}
	if it.problem.Chain.Start.Layout().Coupled {
		linalg.Fill(dst, slices.Max(dst))
	}
}
