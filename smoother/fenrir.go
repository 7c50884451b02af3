package smoother

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/internal/linalg"
)

// Fenrir is a Kalman filter for data that runs backward along a posterior, which
// in that direction is a Markov chain (Tronarp, Bosch and Hennig 2022). Its
// innovations factor the marginal likelihood of the data. Every step of the path
// must have been kept.
//
// It filters the deviation of the sources from their posterior mean. A strand is
// the sources of one copy in one group. Strands are independent until an
// observation couples them, and those that are never observed cost nothing.
type Fenrir struct {
	*Posterior
	scale  []float64
	joint  bool
	chains []*chain // by first strand
	state  int
	walker *walker
	mean   []float64 // of the posterior, at the state
}

// A chain is the belief N(mean, factor·factorᵀ) about some consecutive strands.
type chain struct {
	first, strands, state int
	mean, moved           []float64
	factor                linalg.Matrix
	wide                  linalg.Rotations
	slope, spread         []float64
}

// NewFenrir returns the filter at the last state. scale multiplies the
// posterior's standard deviations: one value for all components, or one for each.
// Unless joint is set, each observation is of one component.
func (p *Posterior) NewFenrir(scale []float64, joint bool) *Fenrir {
	l := p.layout
	return &Fenrir{
		Posterior: p, scale: scale, joint: joint, chains: make([]*chain, l.Groups*l.Copies),
		state: p.path.Len() - 1, walker: newWalker(l), mean: make([]float64, l.Degree*l.Dim()),
	}
}

// Retreat moves to the n-th state, which is not after the present one.
func (f *Fenrir) Retreat(n int) {
	f.state = n
	for k := range f.layout.Degree {
		f.Posterior.Mean(f.mean[k*f.layout.Dim():], k, Place{f.path.states[n].T, n})
	}
}

// Forget moves to the n-th state, and believes of it only what the forward pass
// did there. The path is a filter's.
func (f *Fenrir) Forget(n int) {
	f.Retreat(n)
	for _, c := range f.chains {
		if c != nil {
			c.reset(n)
		}
	}
}

// Mean returns that of a component of the state, given the observations so far.
func (f *Fenrir) Mean(component int) float64 {
	c, offset, row, unit := f.locate(component)
	return f.mean[component] + unit*floats.Dot(row, c.mean[offset:][:len(row)])
}

// Observe conditions on residual + slopes·(y - Mean) being standard normal noise,
// for the given components y. It returns the standard deviation that the residual
// had beforehand.
func (f *Fenrir) Observe(components []int, slopes []float64, residual float64) float64 {
	c, _, _, _ := f.locate(components[0])
	clear(c.slope)
	for i, component := range components {
		_, offset, row, unit := f.locate(component)
		floats.AddScaled(c.slope[offset:][:len(row)], unit*slopes[i], row)
	}

	// Potter's update of a factor L, with a = Lᵀ·slope and s² = 1 + aᵀa.
	a, slope := linalg.View(c.spread, 1, len(c.mean)), linalg.View(c.slope, 1, len(c.mean))
	linalg.Mul(&a, &slope, &c.factor)
	s := math.Hypot(1, linalg.Norm(c.spread))
	for i := range c.mean {
		row := c.factor.Row(i)
		gain := floats.Dot(row, c.spread) / s
		c.mean[i] -= gain * residual / s
		floats.AddScaled(row, -gain/(s+1), c.spread)
	}
	return s
}

// locate returns a component's chain, brought to the present state. The
// component's deviation is unit·row times the sources from offset on.
func (f *Fenrir) locate(component int) (c *chain, offset int, row []float64, unit float64) {
	l, s := f.layout, &f.path.states[f.state]
	k, i := component/l.Dim(), component%l.Dim()
	strand := i / l.Block
	first, strands := strand, 1
	if f.joint {
		first, strands = 0, len(f.chains)
	}
	if f.chains[first] == nil {
		f.chains[first] = f.newChain(first, strands)
	}
	for c = f.chains[first]; c.state > f.state; c.state-- {
		f.step(c)
	}
	rows := s.Filtered(strand%l.Groups, k*l.Block+i%l.Block, 1)
	if unit = s.Unit * f.scale[i%len(f.scale)]; k == 1 {
		unit /= s.H
	}
	return c, (strand - first) * l.Rank(), rows.Row(0), unit
}

func (f *Fenrir) newChain(first, strands int) *chain {
	n := strands * f.layout.Rank()
	c := &chain{
		first: first, strands: strands, factor: linalg.New(n, n), wide: linalg.NewRotations(n, n, n+strands*f.layout.Rest()),
		mean: make([]float64, n), moved: make([]float64, n), slope: make([]float64, n), spread: make([]float64, n),
	}
	if c.reset(f.path.Len() - 1); !f.path.smooth {
		c.state = f.state
	}
	return c
}

func (c *chain) reset(state int) {
	c.state = state
	clear(c.mean)
	clear(c.factor.Data)
	c.factor.SetDiagonal(1)
}

// step predicts the sources of the state before the chain's.
func (f *Fenrir) step(c *chain) {
	l, w, n := f.layout, f.walker, len(c.mean)
	r := l.Rank()
	clear(c.wide.V.Data)
	for j := range c.strands {
		if j == 0 || l.Groups > 1 {
			w.expand(&f.path.states[c.state], (c.first+j)%l.Groups, nil)
		}
		to, from := linalg.View(c.moved[j*r:], r, 1), linalg.View(c.mean[j*r:], r, 1)
		linalg.Mul(&to, &w.bySources, &from)
		to, from = c.wide.V.Slice(j*r, 0, r, n), c.factor.Slice(j*r, 0, r, n)
		linalg.Mul(&to, &w.bySources, &from)
		own := c.wide.V.Slice(j*r, n+j*l.Rest(), r, l.Rest())
		own.Copy(&w.rest.V)
	}
	c.mean, c.moved = c.moved, c.mean
	clear(c.factor.Data)
	c.wide.Absorb(&c.factor)
}
