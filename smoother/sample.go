package smoother

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/probode/probode/internal/linalg"
)

// Deviations writes one joint draw of y less its mean to dst, a row for each
// place. The places may come in any order.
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
		return cmp.Or(cmp.Compare(a.state, b.state), cmp.Compare((a.T-b.T)/states[a.state].H, 0))
	})

	d := &draw{Posterior: p, rng: rng, scratch: make([]float64, l.Rows()*l.Copies), bridge: p.bridges.Get().(*Bridge)}
	defer p.bridges.Put(d.bridge)
	w, known, rest, previous := newWalker(l), columns(l, l.Rows()), columns(l, l.Rows()), columns(l, l.Rank())
	innovation, sources := known.Data[:l.Dim()], linalg.View(known.Data[l.Dim():], l.Rank(), l.Copies)
	d.normals(sources.Data)
	for n := len(states) - 1; len(order) > 0; n-- {
		clear(innovation)
		if !p.path.smooth {
			d.normals(innovation)
		}
		for len(order) > 0 && places[order[len(order)-1]].T == states[n].T && places[order[len(order)-1]].state == n {
			copy(dst.Row(order[len(order)-1]), d.state(n, &sources).Data)
			order = order[:len(order)-1]
		}
		if n == 0 {
			break
		}
		first := len(order)
		for first > 0 && places[order[first-1]].state == n {
			first--
		}
		var right linalg.Matrix
		if first < len(order) {
			right = d.state(n, &known)
		}

		d.normals(rest.Data)
		if gap := p.path.gaps[n]; gap != nil {
			linalg.Mul(&previous, &gap.gain, &sources)
			linalg.MulAdd(&previous, &gap.noise, &rest)
		} else {
			w.back(&previous, &states[n], &known, &rest)
		}
		copy(sources.Data, previous.Data)

		if first < len(order) {
			d.fill(dst, places, order[first:], d.state(n-1, &sources), right)
			order = order[:first]
		}
	}
}

type draw struct {
	*Posterior
	rng     *rand.Rand
	bridge  *Bridge
	scratch []float64
}

func (d *draw) normals(dst []float64) {
	for i := range dst {
		dst[i] = d.rng.NormFloat64()
	}
}

// state returns the deviation of the n-th state for the given sources.
func (d *draw) state(n int, sources *linalg.Matrix) linalg.Matrix {
	x := linalg.View(make([]float64, len(d.scratch)), d.layout.Order+1, d.layout.Dim())
	d.path.states[n].Spread(x.Data, sources, d.scratch)
	return x
}

// fill draws the rows for places inside one step, each on the bridge from the
// one before to the step's right end.
func (d *draw) fill(dst *linalg.Matrix, places []Place, rows []int, left, right linalg.Matrix) {
	n := places[rows[0]].state
	next, t, leftH := &d.path.states[n], d.path.states[n-1].T, d.path.states[n-1].H
	ends, noise := linalg.New(2*left.Rows, left.Cols), linalg.View(d.scratch, left.Rows, left.Cols)
	for _, row := range rows {
		if at := places[row].T; at != t {
			d.bridge.Set(next.H, (at-t)/next.H, (next.T-at)/next.H)
			d.bridge.Ends(&ends, &left, &right, leftH, next.H, (next.T-t)/next.H)
			for i := range noise.Data {
				noise.Data[i] = next.Unit * next.Noise()[i/d.layout.Copies%d.layout.Block] * d.rng.NormFloat64()
			}
			linalg.Mul(&left, &d.bridge.Weights, &ends)
			linalg.MulAdd(&left, &d.bridge.Noise, &noise)
			t, leftH = at, next.H
		}
		copy(dst.Row(row), left.Row(0))
	}
}
