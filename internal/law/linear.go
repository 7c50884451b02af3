package law

import (
	"slices"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/linalg"
)

// Linearize makes an observation node the batch's tangent at the Nordsieck
// vector x, for deviations from x.
func (b *Batch) Linearize(n *filter.Node, x []float64) error {
	d, o := b.layout.Dim(), &b.observation
	b.at.T = n.T
	copy(b.at.Arguments, x)
	for k := 1; k*d < len(b.at.Arguments); k++ {
		filter.Unscale(b.at.Arguments[k*d:][:d], k, n.H)
	}
	if err := b.evaluate(); err != nil {
		return err
	}
	if err := b.linearize(fineProbe); err != nil {
		return err
	}
	if n.Residual == nil {
		n.Slope, n.Residual, n.StdDev = linalg.New(o.H.Rows, o.H.Cols), make([]float64, o.H.Rows), slices.Clone(o.StdDev)
	}
	linalg.ScaleTo(n.Residual, -1, b.at.Value)
	n.Slope.Copy(&o.H)
	for i := range o.H.Rows {
		for k := 1; k*d < o.H.Cols; k++ {
			filter.Unscale(n.Slope.Row(i)[k*d:][:d], k, n.H)
		}
	}
	return nil
}
