// Package blocks filters the parts of a chain side by side, each from a state
// that a scan has found, and joins them into one forward pass.
package blocks

import (
	"context"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/smoother"
)

// Cut splits a chain near the given nodes, which are in order. It returns the
// last node of each block. Every block but the first begins with a step, whose
// noise makes it well posed even from a state that is known exactly.
func Cut(nodes []filter.Node, count int, near func(block int) int) (ends []int) {
	last := 0
	for k := 0; k < count-1; k++ {
		end := near(k)
		if end <= last {
			continue
		}
		for end+1 < len(nodes) && nodes[end+1].Kind != filter.StepNode {
			end++
		}
		if last = end; end+1 < len(nodes) {
			ends = append(ends, end)
		}
	}
	return append(ends, len(nodes)-1)
}

// A Pass is a forward pass over a chain, made block by block.
type Pass struct {
	Chain  *filter.Chain
	Ends   []int // the last node of each block
	States []filter.State

	starts  []filter.State   // from which the blocks set out
	filters []*filter.Filter // by worker
}

// NewPass returns the storage for a pass.
func NewPass(c *filter.Chain, ends []int, workers int) *Pass {
	f := filter.New(c.Model)
	return &Pass{c, ends, make([]filter.State, len(c.Nodes)), smoother.NewStates(f, len(ends)), make([]*filter.Filter, workers)}
}

// Filter returns a worker's own.
func (p *Pass) Filter(worker int) *filter.Filter {
	if p.filters[worker] == nil {
		p.filters[worker] = filter.New(p.Chain.Model)
	}
	return p.filters[worker]
}

// Range returns the nodes of a block, from the first to beyond the last.
func (p *Pass) Range(block int) (from, to int) {
	if block > 0 {
		from = p.Ends[block-1] + 1
	}
	return from, p.Ends[block] + 1
}

// SetStart gives a block, not the first, the filtered state before it. The mean
// is a column, and it and the square factor are in the Unit of that state.
func (p *Pass) SetStart(block int, mean, factor *linalg.Matrix) {
	s, node := &p.starts[block], &p.Chain.Nodes[p.Ends[block-1]]
	s.T, s.H, s.Unit = node.T, node.H, node.Unit
	for i := range mean.Rows {
		s.Mean()[i] = s.Unit * mean.At(i, 0)
	}
	l := s.Layout()
	triangle, link := linalg.New(l.Rows(), l.Rank()), linalg.NewRotations(l.Rank(), l.Rows(), factor.Cols)
	for i := range l.Rows() {
		copy(link.V.Row(Place(l, i)), factor.Row(i))
	}
	link.Absorb(&triangle)
	filtered := s.Filtered(0, 0, l.Rows())
	for i := range l.Rows() {
		copy(filtered.Row(i), triangle.Row(Place(l, i)))
	}
}

// Place orders the rows of a filtered factor so that the first Rank of them
// determine the others, which an explicit equation has fixed.
func Place(l *filter.Layout, row int) int {
	switch fixed := l.Degree * l.Block; {
	case l.FullRank || row < fixed:
		return row
	case row < fixed+l.Block:
		return row - fixed + l.Rank()
	}
	return row - l.Block
}

// Forward filters a block from its start.
func (p *Pass) Forward(ctx context.Context, worker, block int) error {
	from, to := p.Range(block)
	if block == 0 {
		return smoother.Begin(ctx, p.Filter(worker), p.States[:to], p.Chain)
	}
	return smoother.Forward(ctx, p.Filter(worker), p.States[from:to], &p.starts[block], p.Chain.Nodes[from:to])
}

// Join links a filtered block to the last state of the one before, in place of
// its start. The two are the same Gaussian, but in different sources. Join
// returns the Q for which ξ_start = Q·ξ_last.
func (p *Pass) Join(block int) linalg.Matrix {
	from, _ := p.Range(block)
	l := p.States[from].Layout()
	start, last := p.starts[block].Filtered(0, 0, l.Rows()), p.States[from-1].Filtered(0, 0, l.Rows())
	q, link := Align(&start, &last), p.States[from].Link(0)
	directions, turned := link.V.Slice(0, l.Block, link.V.Rows, l.Rank()), linalg.New(link.V.Rows, l.Rank())
	linalg.Mul(&turned, &directions, &q)
	directions.Copy(&turned)
	return q
}
