package law

import "github.com/probode/probode/internal/linalg"

// LeastChange solves H·x = -r for the x that is smallest relative to the given
// sizes. Rows of H that repeat others, or vanish, are ignored.
type LeastChange struct {
	sizes    []float64
	triangle linalg.Matrix
	link     linalg.Rotations
}

// NewLeastChange factors H.
func NewLeastChange(h *linalg.Matrix, sizes []float64) *LeastChange {
	c := &LeastChange{sizes, linalg.New(h.Rows, h.Rows), linalg.NewRotations(h.Rows, h.Rows, h.Cols)}
	for i := range h.Rows {
		row := c.link.V.Row(i)
		for j, v := range h.Row(i) {
			row[j] = v * sizes[j]
		}
		c.triangle.Set(i, i, 1e-7*linalg.Norm(row))
	}
	c.link.Absorb(&c.triangle)
	return c
}

// Undo returns the change that cancels the residuals r.
func (c *LeastChange) Undo(r []float64) []float64 {
	x, y := linalg.New(1, len(r)), linalg.New(1, len(c.sizes))
	column := linalg.View(x.Data, len(r), 1)
	linalg.SolveLowerTo(&column, &c.triangle, r)
	c.link.Undo(&x, &y)
	change := y.Row(0)
	for j, size := range c.sizes {
		change[j] *= -size
	}
	return change
}
