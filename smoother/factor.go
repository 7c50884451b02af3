package smoother

import (
	"context"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/crew"
	"github.com/probode/probode/internal/linalg"
)

// smoothFactors returns, for each state and group, a triangular factor of the
// posterior of its sources.
func (p *Posterior) smoothFactors() []float64 {
	l, r, last, leaps := p.layout, p.layout.Rank(), p.path.Len()-1, p.path.leaps
	size := r * linalg.Pad(r)
	factors := make([]float64, (last+1)*l.Groups*size)
	for group := range l.Groups {
		late := linalg.Padded(factors[(last*l.Groups+group)*size:], r, r)
		late.SetDiagonal(1)
	}
	if len(leaps) == 0 {
		p.carryFactors(factors, last, 0)
		return factors
	}

	hub := leaps[len(leaps)-1].State
	p.carryFactors(factors, last, hub)
	_ = crew.Do(context.Background(), p.path.workers, len(leaps), func(_, k int) error { // nothing here fails
		leap, first := leaps[k], 0
		if k > 0 {
			first = leaps[k-1].State + 1
		}
		if leap.State != hub {
			early, late := linalg.Padded(factors[leap.State*size:], r, r), linalg.Padded(factors[hub*size:], r, r)
			leap.spread(&early, &late)
		}
		p.carryFactors(factors, leap.State, first)
		return nil
	})
	return factors
}

// carryFactors goes back from the state last, whose factors are known, to first.
func (p *Posterior) carryFactors(factors []float64, last, first int) {
	l, r := p.layout, p.layout.Rank()
	size := r * linalg.Pad(r)
	w, both := newWalker(l), linalg.NewRotations(r, r, l.Rest()+r)
	own, carried := both.V.Slice(0, 0, r, l.Rest()), both.V.Slice(0, l.Rest(), r, r)
	early, late := linalg.Padded(factors, r, r), linalg.Padded(factors, r, r)
	for n := last; n > first; n-- {
		gap := p.path.gaps[n]
		for group := range l.Groups {
			early.Data, late.Data = factors[((n-1)*l.Groups+group)*size:], factors[(n*l.Groups+group)*size:]
			if gap != nil {
				own.Zero()
				early.Copy(&gap[group].Noise)
				linalg.Mul(&carried, &gap[group].Gain, &late)
			} else {
				w.expand(&p.path.states[n], group, nil)
				own.Copy(&w.rest.V)
				linalg.Mul(&carried, &w.bySources, &late)
			}
			both.Absorb(&early)
		}
	}
}

// inSources writes rows of the n-th state's factor, times the factor of the
// posterior of its sources.
func (p *Posterior) inSources(dst, rows *linalg.Matrix, n, group int) {
	if r := p.layout.Rank(); p.smoothed(n) {
		sources := linalg.Padded(p.factors()[(n*p.layout.Groups+group)*r*linalg.Pad(r):], r, r)
		linalg.Mul(dst, rows, &sources)
	} else {
		dst.Copy(rows)
	}
}

// Factor returns a factor of the covariance of count derivatives from the k-th
// on, and the unit that it is in. It has a row for each derivative, group and
// component of a block, in that order. Different groups are independent,
// although they share the columns.
func (p *Posterior) Factor(k, count int, at Place) (factor linalg.Matrix, unit float64) {
	l, next := p.layout, &p.path.states[at.State]
	b, perDerivative := l.Block, l.Groups*l.Block
	if at.T == next.T {
		factor = linalg.New(count*perDerivative, l.Rank())
		for j := range count * l.Groups {
			to, rows := factor.Slice(j*b, 0, b, factor.Cols), next.Filtered(j%l.Groups, (k+j/l.Groups)*b, b)
			p.inSources(&to, &rows, at.State, j%l.Groups)
		}
	} else {
		factor = p.interpolatedFactor(k, count, at)
	}
	for j := range count {
		filter.Unscale(factor.Data[j*perDerivative*factor.Stride:][:perDerivative*factor.Stride], k+j, next.H)
	}
	return factor, next.Unit
}

// interpolatedFactor expresses both ends of a step in the same sources: the
// right end's own, then those that only the left end has. The bridge's follow.
func (p *Posterior) interpolatedFactor(k, count int, at Place) linalg.Matrix {
	l, prev, next := p.layout, &p.path.states[at.State-1], &p.path.states[at.State]
	b, r, n, width := l.Block, l.Rank(), l.Rows(), l.Rank()+l.Rest()+l.Rows()
	factor, left, right := linalg.New(count*l.Groups*b, width), linalg.New(n, width), linalg.New(n, width)
	ends, linked := make([]float64, 2*len(left.Data)), linalg.New(n, r)
	space := p.workspaces.Get().(*workspace)
	defer p.workspaces.Put(space)
	w, bridge := newWalker(l), space.bridged()
	space.span.H, space.span.Priors = next.H, next.Priors()
	space.prepare(&space.span)

	for group := range l.Groups {
		from, shared, own := prev.Filtered(group, 0, n), left.Slice(0, 0, n, r), left.Slice(0, r, n, l.Rest())
		if p.path.smooth {
			w.expand(next, group, nil)
			linalg.Mul(&linked, &from, &w.bySources)
			p.inSources(&shared, &linked, at.State, group)
			linalg.Mul(&own, &from, &w.rest.V)
			from, shared = next.Filtered(group, 0, n), right.Slice(0, 0, n, r)
			p.inSources(&shared, &from, at.State, group)
		} else {
			shared.Copy(&from)
		}
		linalg.ScaleTo(left.Data, prev.Unit/next.Unit, left.Data)

		which := min(group, len(space.lessA)-1)
		if which == group {
			bridge.set(next.Priors()[which], next.H, (at.T-prev.T)/next.H, (next.T-at.T)/next.H)
		}
		joined, noise := bridge.join(ends, left.Data, right.Data, next.H/prev.H, &space.lessA[which]), &bridge.noise
		for j := range count {
			rows := factor.Slice((j*l.Groups+group)*b, 0, b, width)
			out, weights := linalg.View(rows.Data, bridge.block, joined.Cols), bridge.weights.Slice((k+j)*bridge.block, 0, bridge.block, joined.Rows)
			if !p.path.smooth {
				weights.Cols, noise = weights.Cols/2, &bridge.ahead
			}
			linalg.Mul(&out, &weights, &joined)
			for i, size := range next.Noise(group) {
				for m, v := range noise.Row((k+j)*bridge.block + i%bridge.block) {
					rows.Set(i, width-n+m*(b/bridge.block)+i/bridge.block, size*v)
				}
			}
		}
	}
	return factor
}
