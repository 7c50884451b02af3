package smoother

import (
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/prior"
)

// A Span is the mean on one step: the prior's mean given the Nordsieck vectors
// at both ends.
type Span struct {
	T0, T1 float64
	H      float64 // the scale of the Nordsieck vectors, which is T1-T0 unless that is zero
	Priors []prior.Process
	Ends   []float64 // the left vector, and then the surprise of the right one
}

// Interpolant makes spans and evaluates them. It keeps what it has computed for
// one step for as long as the steps are alike, and is not safe for concurrent use.
type Interpolant struct {
	layout *filter.Layout
	bridge *bridge
	row    linalg.Matrix // of weights
	excess []float64

	priors []prior.Process // for which, with h, the rest holds
	h      float64
	lessA  []linalg.Matrix
	tables map[tableKey][]linalg.Matrix
}

// A tableKey names a set of points on part of a step.
type tableKey struct {
	points   *float64
	from, to float64
}

// NewInterpolant returns an interpolant for states of the given layout.
func NewInterpolant(l *filter.Layout) *Interpolant {
	return &Interpolant{layout: l, row: linalg.New(l.PriorBlock(), 2*(l.Order+1)*l.PriorBlock())}
}

func (p *Interpolant) bridged() *bridge {
	if p.bridge == nil {
		p.bridge = newBridge(p.layout)
	}
	return p.bridge
}

// prepare drops what was computed for steps unlike that of s.
func (p *Interpolant) prepare(s *Span) {
	_, everyStep := s.Priors[0].(prior.IWP)
	if p.priors != nil && (everyStep || &p.priors[0] == &s.Priors[0] && filter.SameStep(s.H, p.h)) {
		return
	}
	p.priors, p.h = s.Priors, s.H
	clear(p.tables)
	for i, process := range s.Priors {
		if i == len(p.lessA) {
			p.lessA = append(p.lessA, linalg.New(p.row.Cols/2, p.row.Cols/2))
		}
		p.bridged().lessA(&p.lessA[i], process, s.H, 1)
	}
}

// Join makes s, whose Ends has room for two Nordsieck vectors, the span from
// prev to next with the given means.
func (p *Interpolant) Join(s *Span, prev, next *filter.State, left, right []float64) {
	s.T0, s.T1, s.H, s.Priors = prev.T, next.T, next.H, next.Priors()
	if prev.T == next.T {
		copy(s.Ends, right)
		return
	}
	p.prepare(s)
	begin(s.Ends, left, right, p.layout.Order, next.H/prev.H)
	for i := range p.lessA {
		scaled := p.layout.ForPrior(s.Ends[:len(left)], p.layout.Order+1, i, len(p.lessA))
		surprise := p.layout.ForPrior(s.Ends[len(left):], p.layout.Order+1, i, len(p.lessA))
		linalg.MulAdd(&surprise, &p.lessA[i], &scaled)
	}
	if p.layout.Degree == 2 {
		p.excuseRounding(s.Ends[len(left):], right)
	}
}

// excuseRounding moves the surprise of each position, by no more than its rounding,
// toward the one that the derivatives imply. On a short step the velocity would
// otherwise have to make up for that rounding, and lose its own digits.
func (p *Interpolant) excuseRounding(surprise, right []float64) {
	d, q := p.layout.Dim(), p.layout.Order
	p.excess = slices.Grow(p.excess[:0], d)[:d]
	excess, top, surprises := linalg.View(p.excess, 1, d), linalg.View(hermites[q]().top[:], 1, q+1), linalg.View(surprise, q+1, d)
	linalg.Mul(&excess, &top, &surprises)
	for i, v := range p.excess {
		rounding := 2 * linalg.Epsilon * math.Abs(right[i])
		surprise[i] -= linalg.Larger(-rounding, linalg.Smaller(v, rounding))
	}
}

// weigh sets dst to the weights of the derivatives from first on, for the i-th
// prior at the given place in a span.
func (p *Interpolant) weigh(dst *linalg.Matrix, s *Span, i, first int, before, after float64) {
	if _, polynomial := s.Priors[i].(prior.IWP); polynomial {
		for k := range dst.Rows {
			hermites[p.layout.Order]().weights(dst.Row(k), first+k, before)
		}
		return
	}
	b := p.bridged()
	b.set(s.Priors[i], s.H, before, after)
	rows := b.weights.Slice(first*b.block, 0, dst.Rows, dst.Cols)
	dst.Copy(&rows)
}

// At writes the k-th derivative at t. If ahead is set it is extrapolated from
// the left end alone.
func (p *Interpolant) At(dst []float64, s *Span, k int, t float64, ahead bool) {
	l := p.layout
	if dst = dst[:l.Dim()]; t == s.T0 {
		copy(dst, s.Ends[k*l.Dim():])
	}
	for i := 0; i < len(s.Priors) && t != s.T0; i++ {
		p.weigh(&p.row, s, i, k, (t-s.T0)/s.H, (s.T1-t)/s.H)
		out, weights, ends := l.ForPrior(dst, 1, i, len(s.Priors)), p.row, l.ForPrior(s.Ends, 2*(l.Order+1), i, len(s.Priors))
		if ahead {
			weights.Cols /= 2
		}
		linalg.Mul(&out, &weights, &ends)
	}
	filter.Unscale(dst, k, s.H)
}

// Tabulate writes the first entries of the Nordsieck vector at several points,
// one point after another. The points are fractions of the part of the span
// between from and to; their slice must not change from call to call.
func (p *Interpolant) Tabulate(dst []float64, s *Span, points []float64, from, to float64) {
	l, key := p.layout, tableKey{&points[0], from, to}
	rows := len(dst) / l.Dim()
	p.prepare(s)
	table := p.tables[key]
	if table == nil {
		for i := range s.Priors {
			weights := linalg.New(rows*l.PriorBlock(), p.row.Cols)
			for j, point := range points {
				n := weights.Rows / len(points)
				part := weights.Slice(j*n, 0, n, weights.Cols)
				p.weigh(&part, s, i, 0, from+point*(to-from), 1-to+(1-point)*(to-from))
			}
			table = append(table, weights)
		}
		if p.tables == nil {
			p.tables = map[tableKey][]linalg.Matrix{}
		}
		p.tables[key] = table
	}
	for i := range table {
		out, ends := l.ForPrior(dst, rows, i, len(table)), l.ForPrior(s.Ends, 2*(l.Order+1), i, len(table))
		linalg.Mul(&out, &table[i], &ends)
	}
}

// State writes the k-th derivative of the state: of y and, for an equation of
// second order, of y'.
func (p *Interpolant) State(dst []float64, s *Span, k int, t float64) {
	for j := range p.layout.Degree {
		p.At(dst[j*p.layout.Dim():], s, k+j, t, false)
	}
}
