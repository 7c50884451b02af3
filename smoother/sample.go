package smoother

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
)

// Deviations writes one joint draw of the state less its mean to dst, a row for
// each place. The places may come in any order.
//
// A filter's marginals are not those of any one conditional process. Its draw
// is of the errors that it would make on a solution drawn from the prior,
// which have those marginals: the smoother's recursion, with the innovations
// drawn too.
func (p *Posterior) Deviations(dst *linalg.Matrix, places []Place, rng *rand.Rand) {
	states, l := p.path.states, p.layout
	order := make([]int, len(places))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := places[i], places[j]
		return cmp.Or(cmp.Compare(a.State, b.State), cmp.Compare((a.T-b.T)/states[a.State].H, 0))
	})
	space := p.workspaces.Get().(*workspace)
	defer p.workspaces.Put(space)
	d := &draw{
		Posterior: p, rng: rng, dst: dst, places: places, walker: newWalker(l), bridge: space.bridged(),
		known: columns(l, l.Sources()), rest: columns(l, l.Rest()), previous: columns(l, l.Rank()),
		left: columns(l, l.Rows()), right: columns(l, l.Rows()), scratch: columns(l, l.Sources()),
	}
	for d.group = range l.Groups {
		d.walk(order)
	}
}

// A draw is a sample in the making, one group at a time.
type draw struct {
	*Posterior
	rng    *rand.Rand
	dst    *linalg.Matrix
	places []Place
	group  int

	walker                *walker
	bridge                *bridge
	known, rest, previous linalg.Matrix // (ν, ξ), η and the ξ before
	left, right, scratch  linalg.Matrix
}

// walk draws the sources backward, as far as the first of the given rows.
func (d *draw) walk(rows []int) {
	l, states := d.layout, d.path.states
	innovation := d.known.Data[:l.Block*l.Copies]
	sources := linalg.View(d.known.Data[len(innovation):], l.Rank(), l.Copies)
	d.normals(sources.Data)
	for n := len(states) - 1; ; n-- {
		for ; len(rows) > 0 && d.places[rows[len(rows)-1]] == (Place{states[n].T, n}); rows = rows[:len(rows)-1] {
			d.deviation(&d.right, n, &sources)
			d.emit(rows[len(rows)-1], &d.right, states[n].H)
		}
		if len(rows) == 0 {
			return
		}
		clear(innovation)
		if !d.path.smooth {
			d.normals(innovation)
		}
		first := len(rows)
		for first > 0 && d.places[rows[first-1]].State == n {
			first--
		}
		if first < len(rows) {
			d.deviation(&d.right, n, &d.known)
		}

		d.normals(d.rest.Data)
		if gap := d.path.gaps[n]; gap != nil {
			linalg.Mul(&d.previous, &gap[d.group].Gain, &sources)
			linalg.MulAdd(&d.previous, &gap[d.group].Noise, &d.rest)
		} else {
			d.walker.back(&d.previous, &states[n], d.group, &d.known, &d.rest)
		}
		copy(sources.Data, d.previous.Data)

		if first < len(rows) {
			d.deviation(&d.left, n-1, &sources)
			d.fill(rows[first:], &states[n-1], &states[n])
			rows = rows[:first]
		}
	}
}

func (d *draw) normals(dst []float64) {
	for i := range dst {
		dst[i] = d.rng.NormFloat64()
	}
}

// deviation writes that of the n-th state for the last of its sources.
func (d *draw) deviation(dst *linalg.Matrix, n int, sources *linalg.Matrix) {
	s := &d.path.states[n]
	factor := s.Factor(d.group)
	factor = factor.Slice(0, factor.Cols-sources.Rows, factor.Rows, sources.Rows)
	linalg.Mul(dst, &factor, sources)
	linalg.ScaleTo(dst.Data, s.Unit, dst.Data)
}

// emit writes the group's part of a row from its Nordsieck vector for the step h.
func (d *draw) emit(row int, x *linalg.Matrix, h float64) {
	n := d.layout.Block * d.layout.Copies
	for k := range d.layout.Degree {
		to := d.dst.Row(row)[k*d.layout.Dim()+d.group*n:][:n]
		copy(to, x.Data[k*n:])
		filter.Unscale(to, k, h)
	}
}

// fill draws the rows for places inside one step, each on the bridge from the
// one before to the step's right end.
func (d *draw) fill(rows []int, prev, next *filter.State) {
	b, n := d.bridge, d.bridge.a.Rows
	process, sizes := next.Priors()[min(d.group, len(next.Priors())-1)], next.Noise(d.group)
	t, ratio := prev.T, next.H/prev.H
	ends, lessA := make([]float64, 2*len(d.left.Data)), linalg.New(n, n)
	x, noise := linalg.View(d.left.Data, n, len(d.left.Data)/n), linalg.View(d.scratch.Data, n, len(d.left.Data)/n)
	for _, row := range rows {
		if at := d.places[row].T; at != t {
			b.lessA(&lessA, process, next.H, (next.T-t)/next.H)
			joined := b.join(ends, d.left.Data, d.right.Data, ratio, &lessA)
			b.set(process, next.H, (at-t)/next.H, (next.T-at)/next.H)
			for i := range noise.Data {
				noise.Data[i] = next.Unit * sizes[i/d.layout.Copies%len(sizes)] * d.rng.NormFloat64()
			}
			linalg.Mul(&x, &b.weights, &joined)
			linalg.MulAdd(&x, &b.noise, &noise)
			t, ratio = at, 1
		}
		d.emit(row, &d.left, next.H)
	}
}
