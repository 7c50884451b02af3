package smoother

import (
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// Posterior is the Gaussian process that a finished path defines. The backward
// passes for the means and for the covariances each run when first needed. It
// is safe for concurrent use.
type Posterior struct {
	path    *Path
	layout  filter.Layout
	means   func() []float64 // smoothed Nordsieck vectors
	factors func() []float64 // of the smoothed sources
	bridges sync.Pool
}

// NewPosterior returns the posterior of a path that was filtered with the
// given prior. The path must not change afterwards.
func NewPosterior(path *Path, process prior.Process) *Posterior {
	p := &Posterior{path: path, layout: path.states[0].Layout()}
	p.means, p.factors = sync.OnceValue(p.smoothMeans), sync.OnceValue(p.smoothFactors)
	p.bridges.New = func() any { return NewBridge(process) }
	return p
}

func (p *Posterior) smoothMeans() []float64 {
	means := make([]float64, p.path.Len()*p.layout.Rows()*p.layout.Copies)
	NewMeans(p.layout).smooth(means, p.path.states, p.path.gaps)
	return means
}

func (p *Posterior) smoothFactors() []float64 {
	r, last := p.layout.Rank(), p.path.Len()-1
	size := r * linalg.Pad(r)
	factors := make([]float64, (last+1)*size)
	w, step, carried := newWalker(p.layout), newConditional(p.layout), linalg.NewRotations(r, r, r)
	late := linalg.Padded(factors[last*size:], r, r)
	late.SetDiagonal(1)
	for n := last; n > 0; n-- {
		c := p.path.gaps[n]
		if c == nil {
			c = step
			c.reset()
			w.extend(c, &p.path.states[n], true)
		}
		early := linalg.Padded(factors[(n-1)*size:], r, r)
		copy(early.Data, c.noise.Data)
		linalg.Mul(&carried.V, &c.gain, &late)
		carried.Absorb(&early)
		late = early
	}
	return factors
}

// A Place is a time on the path.
type Place struct {
	T     float64
	state int // the first at or after T
}

// Len returns the number of grid points kept.
func (p *Posterior) Len() int { return p.path.Len() }

// GridPoint returns the place of the n-th grid point kept.
func (p *Posterior) GridPoint(n int) Place { return Place{p.path.states[n].T, n} }

// Locate returns the place of t, which must lie on a step that was kept.
func (p *Posterior) Locate(t float64) Place {
	states := p.path.states
	forward := states[len(states)-1].T > states[0].T
	return Place{t, sort.Search(len(states)-1, func(n int) bool {
		return states[n].T == t || (states[n].T > t) == forward
	})}
}

// Step returns the step by which the Nordsieck vector at a place is scaled.
func (p *Posterior) Step(at Place) float64 { return p.path.states[at.state].H }

// smoothed reports whether later information bears on the n-th state.
func (p *Posterior) smoothed(n int) bool { return p.path.smooth && n < p.path.Len()-1 }

func (p *Posterior) gridMean(n int) linalg.Matrix {
	mean := p.path.states[n].Mean()
	if p.smoothed(n) {
		mean.Data = p.means()[n*len(mean.Data):][:len(mean.Data)]
	}
	return mean
}

// Mean writes the mean of entry k of the Nordsieck vector to dst.
func (p *Posterior) Mean(dst []float64, k int, at Place) {
	right := p.gridMean(at.state)
	if at.T == p.path.states[at.state].T {
		copy(dst, right.Row(k))
		return
	}
	left := p.gridMean(at.state - 1)
	bridge := p.interpolate(dst, k, at, &left, &right)
	p.bridges.Put(bridge)
}

// interpolate writes entry k of the mean between the states on either side of
// a place, or of their factors. A filter extrapolates from the left one.
func (p *Posterior) interpolate(dst []float64, k int, at Place, left, right *linalg.Matrix) *Bridge {
	prev, next := &p.path.states[at.state-1], &p.path.states[at.state]
	bridge, ends := p.bridges.Get().(*Bridge), linalg.New(2*left.Rows, left.Cols)
	bridge.Set(next.H, (at.T-prev.T)/next.H, (next.T-at.T)/next.H)
	bridge.Ends(&ends, left, right, prev.H, next.H, 1)
	weights, out := bridge.Weights.Slice(k, 0, 1, ends.Rows), linalg.View(dst, 1, len(dst))
	if !p.path.smooth {
		weights.Cols = left.Rows
	}
	linalg.Mul(&out, &weights, &ends)
	return bridge
}

// Factor returns a factor of the covariance of entry k of the Nordsieck vector,
// with a row for each component of a block, and the unit that it is in.
func (p *Posterior) Factor(k int, at Place) (factor linalg.Matrix, unit float64) {
	b, r, n := p.layout.Block, p.layout.Rank(), p.layout.Rows()
	next := &p.path.states[at.state]
	sources := p.sourceFactor(at.state)
	if at.T == next.T {
		factor = linalg.New(b, r)
		rows := filtered(next, k*b, b)
		linalg.Mul(&factor, &rows, &sources)
		return factor, next.Unit
	}

	// Express both ends in the same sources: the right end's own, then those
	// that only the left end has, then the bridge's.
	prev := &p.path.states[at.state-1]
	leftSources, width := linalg.New(r, 2*r), 2*r+n
	if p.path.smooth {
		c := newConditional(p.layout)
		newWalker(p.layout).extend(c, next, true)
		shared, own := leftSources.Slice(0, 0, r, r), leftSources.Slice(0, r, r, r)
		linalg.Mul(&shared, &c.gain, &sources)
		own.Copy(&c.noise)
	} else {
		leftSources.SetDiagonal(1)
	}
	floats.Scale(prev.Unit/next.Unit, leftSources.Data)
	left, right := linalg.New(n, width), linalg.New(n, width)
	to, rows := left.Slice(0, 0, n, 2*r), filtered(prev, 0, n)
	linalg.Mul(&to, &rows, &leftSources)
	to, rows = right.Slice(0, 0, n, r), filtered(next, 0, n)
	linalg.Mul(&to, &rows, &sources)

	factor = linalg.New(b, width)
	left, right = p.layout.ByDerivative(&left), p.layout.ByDerivative(&right)
	bridge := p.interpolate(factor.Data, k, at, &left, &right)
	defer p.bridges.Put(bridge)
	noise := bridge.Noise
	if !p.path.smooth {
		noise = bridge.ahead
	}
	for i, size := range next.Noise() {
		for j, v := range noise.Row(k) {
			factor.Set(i, 2*r+j*b+i, size*v)
		}
	}
	return factor, next.Unit
}

// sourceFactor returns the factor of the posterior of the n-th state's sources.
func (p *Posterior) sourceFactor(n int) linalg.Matrix {
	r := p.layout.Rank()
	if !p.smoothed(n) {
		return linalg.Identity(r)
	}
	return linalg.Padded(p.factors()[n*r*linalg.Pad(r):], r, r)
}

// filtered returns rows of the factor of a state's filtered covariance.
func filtered(s *filter.State, first, rows int) linalg.Matrix {
	factor := s.Factor()
	return factor.Slice(first, s.Layout().Block, rows, s.Layout().Rank())
}

// Layout returns the layout of the covariance.
func (p *Posterior) Layout() filter.Layout { return p.layout }

// Unscale turns entry k of a Nordsieck vector for the step h into the k-th
// derivative.
func Unscale(x []float64, k int, h float64) {
	for j := 1; j <= k; j++ {
		floats.Scale(float64(j)/h, x)
	}
}
