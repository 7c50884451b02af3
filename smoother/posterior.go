package smoother

import (
	"sort"
	"sync"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
)

// Posterior is the Gaussian process that a finished path defines. The backward
// passes for the means and for the covariances each run when first needed. It
// is safe for concurrent use.
type Posterior struct {
	path       *Path
	layout     *filter.Layout
	means      func() []float64 // smoothed Nordsieck vectors
	factors    func() []float64 // of the smoothed sources
	workspaces sync.Pool
}

type workspace struct {
	*Interpolant
	span Span
}

// NewPosterior returns the posterior of a path, which must not change afterwards.
func NewPosterior(path *Path) *Posterior {
	p := &Posterior{path: path, layout: path.states[0].Layout()}
	p.means, p.factors = sync.OnceValue(p.smoothMeans), sync.OnceValue(p.smoothFactors)
	p.workspaces.New = func() any {
		return &workspace{NewInterpolant(p.layout), Span{Ends: make([]float64, 2*len(path.states[0].Mean()))}}
	}
	return p
}

// Layout returns the layout of the covariance.
func (p *Posterior) Layout() *filter.Layout { return p.layout }

// A Place is a time on the path.
type Place struct {
	T     float64
	State int // the index of the state there, or else of the next
}

// States returns the states that were kept.
func (p *Posterior) States() []filter.State { return p.path.states }

// Bridged reports whether the step that led to the n-th state was kept.
func (p *Posterior) Bridged(n int) bool { return n > 0 && p.path.gaps[n] == nil }

// Locate returns the place of t, which must lie on a step that was kept. Among
// states of the same time it is the last before a restart.
func (p *Posterior) Locate(t float64) Place {
	states := p.path.states
	forward := states[0].H > 0
	n := sort.Search(len(states)-1, func(n int) bool { return states[n].T == t || (states[n].T > t) == forward })
	if states[n].T != t {
		return Place{t, n}
	}
	return p.Settle(n)
}

// Settle returns the place of the n-th state, once all that is observed at its
// time is in.
func (p *Posterior) Settle(n int) Place {
	states := p.path.states
	for n+1 < len(states) && states[n+1].T == states[n].T && !states[n+1].Restarted {
		n++
	}
	return Place{states[n].T, n}
}

// smoothed reports whether later information bears on the n-th state.
func (p *Posterior) smoothed(n int) bool { return p.path.smooth && n < p.path.Len()-1 }

func (p *Posterior) smoothMeans() []float64 {
	if p.path.means != nil {
		return p.path.means
	}
	means := make([]float64, p.path.Len()*len(p.path.states[0].Mean()))
	NewMeans(p.layout).smooth(means, p.path.states, p.path.gaps, nil)
	return means
}

// GridMean returns the Nordsieck vector of the n-th state, which must not be changed.
func (p *Posterior) GridMean(n int) []float64 {
	mean := p.path.states[n].Mean()
	if p.smoothed(n) {
		return p.means()[n*len(mean):][:len(mean)]
	}
	return mean
}

// Mean writes the mean of the k-th derivative to dst. Between grid points a
// filter extrapolates.
func (p *Posterior) Mean(dst []float64, k int, at Place) {
	next, d := &p.path.states[at.State], p.layout.Dim()
	if at.T == next.T {
		copy(dst[:d], p.GridMean(at.State)[k*d:])
		filter.Unscale(dst[:d], k, next.H)
		return
	}
	w := p.workspaces.Get().(*workspace)
	w.Join(&w.span, &p.path.states[at.State-1], next, p.GridMean(at.State-1), p.GridMean(at.State))
	w.At(dst, &w.span, k, at.T, !p.path.smooth)
	p.workspaces.Put(w)
}

// A Reader reads the means of a posterior at places that mostly lie on
// the same step as the last. It is not safe for concurrent use.
type Reader struct {
	*Posterior
	space  *workspace
	joined int // the state at which the span in hand ends
}

// NewReader returns a reader of p.
func (p *Posterior) NewReader() *Reader { return &Reader{p, p.workspaces.New().(*workspace), 0} }

// Nordsieck writes as many entries as dst holds of the Nordsieck vector for the step h.
func (r *Reader) Nordsieck(dst []float64, at Place, h float64) {
	d, w, next := r.layout.Dim(), r.space, &r.path.states[at.State]
	if at.State == 0 { // a place may lie before the start by rounding
		at.T = next.T
	}
	if at.T != next.T && at.State != r.joined {
		w.Join(&w.span, &r.path.states[at.State-1], next, r.GridMean(at.State-1), r.GridMean(at.State))
		r.joined = at.State
	}
	for k, scale := 0, 1.0; k*d < len(dst); k, scale = k+1, scale*h/float64(k+1) {
		if at.T == next.T {
			r.Mean(dst[k*d:], k, at)
		} else {
			w.At(dst[k*d:], &w.span, k, at.T, false)
		}
		linalg.ScaleTo(dst[k*d:][:d], scale, dst[k*d:])
	}
}
