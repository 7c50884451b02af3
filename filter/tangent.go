package filter

import "github.com/probode/probode/internal/linalg"

// A Tangent is the derivative of a filter's pass over a [Chain] by the mean from
// which the pass set out. Each mean counts in the Unit of its own state.
type Tangent struct {
	// Mean is that of the newest state, and Innovation that of its node.
	Mean, Innovation linalg.Matrix

	layout *Layout
	before linalg.Matrix
}

// NewTangent returns the tangent of a pass that has yet to begin.
func NewTangent(l *Layout) *Tangent {
	n := l.Rows()
	matrix := func(rows int) linalg.Matrix { return linalg.View(make([]float64, rows*n), rows, n) }
	t := &Tangent{Mean: matrix(n), Innovation: matrix(l.Block), layout: l, before: matrix(n)}
	t.Mean.SetDiagonal(1)
	return t
}

func (t *Tangent) predict(a *linalg.Matrix, units float64) {
	t.Mean.Data, t.before.Data = t.before.Data, t.Mean.Data
	columns := len(t.Mean.Data) / a.Rows
	to, from := linalg.View(t.Mean.Data, a.Rows, columns), linalg.View(t.before.Data, a.Rows, columns)
	if linalg.Mul(&to, a, &from); units != 1 {
		linalg.ScaleTo(to.Data, units, to.Data)
	}
}

// measure sets Innovation to the derivative of the residual, still to be whitened.
func (t *Tangent) measure(slope *linalg.Matrix, identity bool) {
	clear(t.Innovation.Data)
	if identity {
		copy(t.Innovation.Data, t.Mean.Data[t.layout.Degree*len(t.Innovation.Data):])
	}
	rows := t.Innovation
	rows.Rows = slope.Rows
	linalg.MulAdd(&rows, slope, &t.Mean)
	linalg.ScaleTo(rows.Data, -1, rows.Data)
}

func (t *Tangent) update(s *State) {
	gain := s.Factor(0)
	gain.Cols = t.layout.Block
	linalg.MulAdd(&t.Mean, &gain, &t.Innovation)
}

// observe takes the tangent through an observation, whose residual it overwrites.
// The whitening matrix is read off column by column, from unit residuals.
func (t *Tangent) observe(f *Filter, next, prev *State, o *Observation) error {
	t.measure(&o.H, false)
	measured := linalg.View(t.before.Data, t.layout.Block, t.Mean.Cols)
	copy(measured.Data, t.Innovation.Data)
	clear(t.Innovation.Data)
	for i := range o.Residual {
		clear(o.Residual)
		o.Residual[i] = prev.Unit
		if err := f.Observe(next, prev, o); err != nil {
			return err
		}
		column, row := linalg.View(next.Innovation(0), t.layout.Block, 1), measured.Slice(i, 0, 1, measured.Cols)
		linalg.MulAdd(&t.Innovation, &column, &row)
	}
	t.update(next)
	return nil
}

func (t *Tangent) restart(slope *linalg.Matrix) {
	t.Mean.Data, t.before.Data = t.before.Data, t.Mean.Data
	linalg.Mul(&t.Mean, slope, &t.before)
	clear(t.Innovation.Data)
}
