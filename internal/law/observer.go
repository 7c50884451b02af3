// Package law applies the conditions of information operators: to the filter as
// it goes, and to the finished posterior, whose smoothing disturbs them.
package law

import (
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/jacobian"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// A Batch is conditions that are applied together.
type Batch struct {
	conditions  []measure.Condition
	layout      *filter.Layout
	tolerance   *filter.Tolerance
	differences []*jacobian.Differences // by condition

	at          jacobian.Point
	copied      []float64
	scales      []float64 // from the Nordsieck vector to the arguments
	observation filter.Observation
}

// Batches checks conditions, and splits them into as few batches as the filter
// can take.
func Batches(conditions []measure.Condition, l *filter.Layout, tolerance *filter.Tolerance) ([]*Batch, error) {
	var batches []*Batch
	first, rows := 0, 0
	for i, c := range conditions {
		switch {
		case c.Residual == nil || c.Size < 1 || c.Size > l.Block || c.StdDev != nil && len(c.StdDev) != c.Size:
			return nil, fault.Invalid("an operator's Condition needs a Residual, a Size from 1 to %d, and no StdDev or one for each value", l.Block)
		case c.Derivatives < 0 || l.Degree-1+c.Derivatives > l.Order:
			return nil, fault.Invalid("an operator needs derivative %d, and the prior has order %d", l.Degree-1+c.Derivatives, l.Order)
		}
		if rows += c.Size; rows > l.Block {
			batches, first, rows = append(batches, newBatch(conditions[first:i], l, tolerance)), i, c.Size
		}
	}
	if rows > 0 {
		batches = append(batches, newBatch(conditions[first:], l, tolerance))
	}
	return batches, nil
}

func newBatch(conditions []measure.Condition, l *filter.Layout, tolerance *filter.Tolerance) *Batch {
	b := &Batch{conditions: conditions, layout: l, tolerance: tolerance}
	n := 0
	for i, c := range conditions {
		n = max(n, b.arguments(i))
		b.observation.StdDev = append(append(b.observation.StdDev, c.StdDev...), make([]float64, c.Size-len(c.StdDev))...)
		b.differences = append(b.differences, jacobian.NewDifferences(c.Size, b.arguments(i), func(out []float64, t float64, x []float64) error {
			return b.residual(i, out, t, x)
		}))
	}
	rows := len(b.observation.StdDev)
	b.observation.H, b.observation.Residual = linalg.New(rows, n), make([]float64, rows)
	b.at = jacobian.Point{Arguments: make([]float64, n), Value: make([]float64, rows), Sizes: make([]float64, n)}
	b.copied, b.scales = make([]float64, n), make([]float64, n)
	return b
}

func (b *Batch) arguments(condition int) int {
	return (b.layout.Degree + b.conditions[condition].Derivatives) * b.layout.Dim()
}

func (b *Batch) residual(condition int, out []float64, t float64, x []float64) error {
	n := copy(b.copied, x[:b.arguments(condition)])
	linalg.Fill(out, math.NaN())
	b.conditions[condition].Residual(out, t, b.copied[:n:n])
	if i := linalg.FirstNonFinite(out); i >= 0 {
		return fmt.Errorf("%w: an operator's residual is %g at t=%g", fault.ErrNotFinite, out[i], t)
	}
	return nil
}

// evaluate sets the residuals at b.at.
func (b *Batch) evaluate() error {
	row := 0
	for i, c := range b.conditions {
		if err := b.residual(i, b.at.Value[row:][:c.Size:c.Size], b.at.T, b.at.Arguments); err != nil {
			return err
		}
		row += c.Size
	}
	return nil
}

// The probes of the differences, as shares of each argument's size.
const fineProbe, coarseProbe = 1e-5, 1e-2

// linearize sets H to the residuals' derivative by the arguments at b.at.
func (b *Batch) linearize(probe float64) error {
	for j, x := range b.at.Arguments {
		b.at.Sizes[j] = b.tolerance.Size(j%len(b.tolerance.Abs), x)
	}
	clear(b.observation.H.Data)
	row := 0
	for i, c := range b.conditions {
		n := b.arguments(i)
		rows, at := b.observation.H.Slice(row, 0, c.Size, n), b.at
		at.Arguments = at.Arguments[:n]
		if c.Jacobian != nil {
			c.Jacobian(rows.Dense(), at.T, slices.Clone(at.Arguments))
		} else if err := b.differences[i].Central(&rows, probe, &at); err != nil {
			return err
		}
		row += c.Size
	}
	return nil
}

// holds reports whether every residual is down at the rounding of its terms.
// H is by the given x.
func (b *Batch) holds(x []float64) bool {
	for i, r := range b.at.Value {
		var terms float64
		for j, h := range b.observation.H.Row(i) {
			terms += math.Abs(h * x[j])
		}
		if b.observation.StdDev[i] == 0 && math.Abs(r) > 16*linalg.Epsilon*terms {
			return false
		}
	}
	return true
}

const maxIterations = 6

// Apply conditions prev on the batch, into next. It linearises anew at its own
// result until the conditions without noise hold.
func (b *Batch) Apply(f *filter.Filter, next, prev *filter.State) error {
	d, o, predicted := b.layout.Dim(), &b.observation, prev.Mean()
	linalg.Fill(b.scales, 1)
	for k := 1; k*d < len(b.scales); k++ {
		filter.Unscale(b.scales[k*d:][:d], k, prev.H)
	}
	b.at.T = prev.T
	x, previous := predicted, math.Inf(1)
	for iteration := 0; ; iteration++ {
		for j, scale := range b.scales {
			b.at.Arguments[j] = scale * x[j]
		}
		if err := b.evaluate(); err != nil {
			return err
		}
		size := linalg.Norm(b.at.Value)
		if iteration > 0 && (b.holds(x) || size > previous/2 || iteration == maxIterations) {
			return nil
		}
		if err := b.linearize(fineProbe); err != nil {
			return err
		}
		for i, r := range b.at.Value {
			o.Residual[i] = -r
			row := o.H.Row(i)
			for j, scale := range b.scales {
				row[j] *= scale
				o.Residual[i] += row[j] * (x[j] - predicted[j])
			}
		}
		if err := f.Observe(next, prev, o); err != nil {
			return err
		}
		x, previous = next.Mean(), size
	}
}
