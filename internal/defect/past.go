package defect

import (
	"slices"
	"sort"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Past is the recent solution of a delay equation: the filter's mean, or the
// estimator's mean plus its error. It forgets what lies beyond its horizon.
type Past struct {
	horizon     float64
	interpolant *smoother.Interpolant
	records     []record // those from first on are in use
	first       int
	scratch     record
}

// NewPast returns an empty past.
func NewPast(l *filter.Layout, horizon float64) *Past {
	p := &Past{horizon: horizon, interpolant: smoother.NewInterpolant(l)}
	p.scratch.span.Ends = make([]float64, 2*(l.Order+1)*l.Dim())
	return p
}

// AddMean appends the filter's step from prev to next.
func (p *Past) AddMean(prev, next *filter.State) {
	p.interpolant.Join(&p.scratch.span, prev, next, prev.Mean(), next.Mean())
	p.scratch.end = next.Mean()[:next.Layout().Dim()]
	p.add(&p.scratch)
}

// Revise moves the end of the last step as an observation there has moved the
// filter's mean. Otherwise the past would jump at every grid point.
func (p *Past) Revise(before, after *filter.State) {
	if len(p.records) == 0 || before.Restarted {
		return
	}
	last, mean := &p.records[len(p.records)-1], after.Mean()
	if last.span.T1 != after.T || last.span.H != after.H {
		return
	}
	surprise := last.span.Ends[len(mean):]
	for i, v := range before.Mean() {
		surprise[i] += mean[i] - v
	}
	copy(last.end, mean)
}

func (p *Past) add(r *record) {
	for p.first < len(p.records) && p.records[p.first].span.T1 < r.span.T0-2*p.horizon {
		p.first++
	}
	if n := len(p.records) - p.first; p.first >= n && p.first > 0 {
		for i := range n { // the old ones go to the end, where their storage is used again
			p.records[i], p.records[p.first+i] = p.records[p.first+i], p.records[i]
		}
		p.records, p.first = p.records[:n], 0
	}
	p.records = slices.Grow(p.records, 1)[:len(p.records)+1]
	last := &p.records[len(p.records)-1]
	*last = r.movedTo(slices.Grow(last.span.Ends[:0], r.size())[:r.size()])
}

// CopyFrom fills an empty past with another's steps.
func (p *Past) CopyFrom(other *Past) {
	for i := range other.records[other.first:] {
		p.add(&other.records[other.first+i])
	}
}

// At writes the solution at t and returns true, unless t lies ahead.
func (p *Past) At(dst []float64, t float64) bool {
	records := p.records[p.first:]
	n := sort.Search(len(records), func(n int) bool { return records[n].span.T1 >= t })
	if n == len(records) {
		return false
	}
	records[n].corrected(dst, p.interpolant, t)
	return true
}

// corrected writes the mean at t, plus its error as far as that is known.
func (r *record) corrected(dst []float64, p *smoother.Interpolant, t float64) {
	r.mean(dst, p, 0, t)
	if len(r.pieces) == 0 {
		return
	}
	rows, _, theta := r.piece(t)
	var weights [stages + 1]float64
	basis(weights[:], 0, theta, &radau.monomials)
	for j, weight := range weights {
		linalg.ScaleAndAdd(dst, weight, rows[j*len(dst):], dst)
	}
}
