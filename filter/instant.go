package filter

import (
	"math"

	"github.com/probode/probode/internal/linalg"
)

// An Observation says that H·(x - mean) = Residual + noise at one instant, for
// the Nordsieck vector x. It may have as many rows as there are components.
type Observation struct {
	H                linalg.Matrix // its columns are those of the first derivatives
	Residual, StdDev []float64
}

// LeastNoise is the noise that every observation gets, relative to the spread
// of the terms that it sums. One that says nothing new then does nothing.
const LeastNoise = 1e-7

// mostSurprise bounds an observation's innovation, in standard deviations. Where
// the prior has predicted exactly, the spread is next to nothing, and rounding in
// the residual would overflow the smoother.
const mostSurprise = 1e20

// Observe conditions prev on an observation, into next. The layout is dense.
func (f *Filter) Observe(next, prev *State, o *Observation) error {
	next.T, next.H, next.Unit, next.Restarted, next.Inner, next.Gentle = prev.T, prev.H, prev.Unit, false, prev.Inner, prev.Gentle
	copy(next.Mean(), prev.Mean())
	c, factor := &f.single, prev.Filtered(0, 0, f.shape.Rows())
	c.beginInstant(next, 0)
	rows := c.link.V.Slice(0, c.Block, o.H.Rows, factor.Cols)
	linalg.Mul(&rows, &o.H, &factor)
	for i := range rows.Rows {
		var spread float64
		for j, h := range o.H.Row(i) {
			if h != 0 {
				spread += math.Abs(h) * linalg.Norm(factor.Row(j))
			}
		}
		c.triangle.Set(i, i, min(max(o.StdDev[i]/next.Unit, LeastNoise*spread, math.Abs(o.Residual[i])/next.Unit/mostSurprise), 1e140))
	}
	c.link.Absorb(&c.triangle)

	residual := f.measurement.residual
	clear(residual)
	copy(residual, o.Residual)
	c.innovate(next, 0, residual)
	c.endInstant(next, 0, &factor)
	c.moveMean(next, 0)
	return checkFinite(next)
}

// Deviations returns vectors whose outer products sum to the covariance of the
// state, in Units. Unless the layout is dense that is just one, which holds each
// component's standard deviation and ignores its correlations.
func (s *State) Deviations() (vectors [][]float64) {
	l, d := s.shape, s.shape.Dim()
	if l.Block != d {
		v := make([]float64, l.Degree*d)
		s.StdDev(v)
		return [][]float64{v}
	}
	factor := s.Filtered(0, 0, l.Rows())
	for j := range factor.Cols {
		v := make([]float64, l.Degree*d)
		for i := range v {
			v[i] = factor.At(i, j)
		}
		Unscale(v[d:], 1, s.H)
		vectors = append(vectors, v)
	}
	return vectors
}

// Jump makes next the state y, an instant after prev. moved is prev's
// Deviations as the jump has changed them. The derivatives are left to Restart.
func (f *Filter) Jump(next, prev *State, y []float64, moved [][]float64) {
	next.T, next.H = prev.T, prev.H
	copy(next.Mean(), prev.Mean())
	next.SetArguments(y)
	l, d, before := f.shape, f.shape.Dim(), prev.Deviations()[0]
	f.carry(next, prev, func(group int, rows *linalg.Matrix) {
		for i := range l.Degree * l.Block {
			row, first := rows.Row(i), (i*l.Groups+group)*l.Copies
			if l.Block != d {
				linalg.ScaleTo(row, linalg.Norm(moved[0][first:][:l.Copies])/(linalg.Norm(before[first:][:l.Copies])+1e-300), row)
				continue
			}
			for j, v := range moved {
				if row[j] = v[i]; i >= d {
					row[j] *= next.H
				}
			}
		}
	})
}

// Restart carries the uncertainty in prev's state into next, whose mean is the
// start of a new stretch. The higher derivatives deviate with the state as the
// linearised equation says; otherwise the next step would learn the state from
// their disagreement.
func (f *Filter) Restart(next, prev *State) error {
	l, m := f.shape, &f.measurement
	linear := m.h.Data != nil && m.shared == nil && m.noise == nil && !f.rosenbrock && !f.model.Equation.Implicit()
	if linear {
		if err := m.linearize(next); err != nil {
			return err
		}
	}
	b, p := l.Block, l.Degree

	// Under noise, the shorter the step the wider the derivatives spread. If an event
	// has cut the last to a sliver, their spread says nothing of the next.
	h := f.calibration.lengths
	sliver := f.model.Noise != nil && h[0] < h[1]/2 && h[0] == math.Abs(prev.H)
	f.carry(next, prev, func(group int, rows *linalg.Matrix) {
		if sliver {
			clear(rows.Data[p*b*rows.Stride:])
		}
		for k := 1; k <= l.Order; k++ {
			higher := rows.Data[k*b*rows.Stride:]
			linalg.ScaleTo(higher, next.H/prev.H, higher)
		}
		slope := &f.single.slope
		for k := 0; linear && k+p <= l.Order; k++ {
			// y^(k+p) = Σ J_j·y^(k+j), in Nordsieck's scaling.
			h := f.single.slopeOf(m, group)
			for i := range b * p {
				c := -float64(p) / float64(k+p)
				if p == 2 && i%p == 0 {
					c /= float64(k + 1)
				}
				linalg.ScaleTo(slope.Data[i*b:][:b], c, h.Row(i / p)[i%p*b:])
			}
			to, from := rows.Slice((k+p)*b, 0, b, rows.Cols), rows.Slice(k*b, 0, p*b, rows.Cols)
			linalg.Mul(&to, slope, &from)
		}
	})
	return nil
}

// carry links next to prev by an instant that observes nothing. For each group,
// change is given a factor that has prev's rows for the state and zeros below.
// Noise in the equation goes on regardless, so with that it has all prev's rows.
func (f *Filter) carry(next, prev *State, change func(group int, rows *linalg.Matrix)) {
	next.Unit, next.Restarted, next.Inner, next.Gentle = prev.Unit, true, false, false
	c := &f.single
	for group := range f.shape.Groups {
		c.beginInstant(next, group)
		c.link.Absorb(&c.triangle)
		clear(next.Innovation(group))
		clear(c.carried.Data)
		from := prev.Filtered(group, 0, c.Degree*c.Block)
		if f.model.Noise != nil {
			from.Rows = c.Rows()
		}
		for i := range from.Rows {
			copy(c.carried.Row(i), from.Row(i))
		}
		change(group, &c.carried)
		c.endInstant(next, group, &c.carried)
	}
}

// beginInstant lays out a step that takes no time. Its rows below slot 0 are the
// previous sources themselves, so that absorbing gives those in terms of (ν, ξ).
func (c *covariance) beginInstant(s *State, group int) {
	if c.carried.Data == nil {
		c.carried, c.product = linalg.New(c.Rows(), c.Rank()), linalg.New(c.Rows(), c.Sources())
	}
	s.shape = c.shape
	c.bind(s, group)
	clear(c.triangle.Data)
	clear(c.link.V.Data)
	for i := c.Block; i < c.triangle.Rows; i++ {
		c.link.V.Set(i, i, 1)
	}
}

// endInstant expresses a factor in the previous sources in the new ones.
func (c *covariance) endInstant(s *State, group int, factor *linalg.Matrix) {
	previous, result := c.triangle.Slice(c.Block, 0, c.Rank(), c.Sources()), s.Factor(group)
	linalg.Mul(&c.product, factor, &previous)
	result.Copy(&c.product)
}
