package driver

import (
	"context"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/internal/start"
	"github.com/probode/probode/measure"
)

// A helper is a march that never moves. It lends one goroutine an equation, a
// starter and conditions of its own, with which to linearise instants.
type helper struct {
	*March
	bound *measure.Start // from which its laws were taken
}

func (it *Iterated) newHelper() (*helper, error) {
	c := *it.Config
	c.Raw, c.KeepNothing, c.Lessons = true, true, nil
	m, err := NewMarch(&c)
	return &helper{March: m}, err
}

// instant is the Instant of the smoother's problem.
func (it *Iterated) instant(ctx context.Context, worker, n int, left, right []float64) (err error) {
	if it.helpers[worker] == nil {
		if it.helpers[worker], err = it.newHelper(); err != nil {
			it.helpers[worker] = nil
			return err
		}
	}
	h, node, what := it.helpers[worker], &it.problem.Chain.Nodes[n], it.instants[n]
	if node.Kind == filter.RestartNode {
		return it.restart(ctx, h, n, left, right)
	}
	h.Equation.Confine(it.confinement(node.T, false))
	batches := h.batches
	switch {
	case what.origin == nil:
		batches, err = h.dataBatches(what.from, what.to)
	case what.origin != h.bound:
		err = h.bindLaws(what.origin.T, what.origin.Y)
		h.bound, batches = what.origin, h.batches
	}
	if err != nil {
		return err
	}
	if what.batch >= len(batches) {
		return fault.Invalid("an operator has fewer Conditions at t=%g than at the start", node.T)
	}
	linalg.ScaleAndSubtract(node.Shift, 1, left, right)
	return batches[what.batch].Linearize(node, right)
}

// restart linearises the jumps of a node, and the start of the stretch after them.
func (it *Iterated) restart(ctx context.Context, h *helper, n int, left, right []float64) (err error) {
	node, before, what, size := &it.problem.Chain.Nodes[n], it.problem.Chain.Nodes[n-1].H, it.instants[n], len(it.Y0)
	act := func(out []float64, t float64, y []float64) error {
		copy(out, y)
		for _, s := range h.stops[what.from:what.to] {
			if s.action != nil {
				s.action(out)
			}
		}
		if i := linalg.FirstNonFinite(out); i >= 0 {
			return fault.NotFinite("an Action set component %d to %g at t=%g", i, out[i], t)
		}
		return nil
	}
	at := jacobian.Point{T: node.T, Arguments: make([]float64, size), Value: make([]float64, size), Sizes: make([]float64, size)}
	filter.Arguments(at.Arguments, left, it.Equation.Dim(), before)
	for i, y := range at.Arguments {
		at.Sizes[i] = it.Tolerance.Size(i, y)
	}
	what.action = linalg.New(size, size)
	if err := act(at.Value, node.T, at.Arguments); err != nil {
		return err
	}
	if err := jacobian.NewDifferences(size, size, act).Columns(&what.action, 0, size, &at); err != nil {
		return err
	}
	if err := it.begin(ctx, h, node.Shift, node, at.Value, false); err != nil {
		return err
	}
	node.Slope, err = h.filter.RestartSlope(node, node.Shift, before, &what.action)
	if it.Noise != nil && err == nil {
		it.carryNoise(node, left)
	}
	linalg.ScaleAndAdd(node.Shift, -1, right, node.Shift)
	return err
}

// carryNoise sets the derivatives after a restart where the equation has noise,
// which goes on regardless: they differ from the pilot's as they did before it.
func (it *Iterated) carryNoise(node *filter.Node, left []float64) {
	before, after := it.around(node.T)
	for i := len(it.Y0); i < len(left); i++ {
		scaled := func(s *filter.State) float64 { return s.Mean()[i] * math.Pow(node.H/s.H, float64(i/it.Equation.Dim())) }
		node.Shift[i] = node.Slope.At(i, i)*left[i] - scaled(before) + scaled(after)
	}
}

// begin writes the Nordsieck vector with which a stretch leaves the state y.
func (it *Iterated) begin(ctx context.Context, h *helper, dst []float64, node *filter.Node, y []float64, first bool) error {
	p := start.Problem{Y: slices.Clone(y), T: node.T, Adjust: !first, Cautious: it.Rescue}
	if first {
		p.Given = it.Derivatives
	}
	from, to := it.confinement(node.T, !first)
	h.Equation.Confine(from, to)
	if p.End = to; h.same(node.T, to) {
		p.End = node.T
	}
	h.next.H = node.H
	if _, err := h.starter.Fill(ctx, &h.next, &p); err != nil {
		return err
	}
	d := it.Equation.Dim()
	for k, scale := 0, 1.0; k*d < len(dst); k, scale = k+1, scale*node.H/h.next.H {
		linalg.ScaleTo(dst[k*d:][:d], scale, h.next.Mean()[k*d:])
	}
	return nil
}
