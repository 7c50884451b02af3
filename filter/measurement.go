package filter

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// measurement is the equation, linearised at a predicted mean m⁻ and put in
// Nordsieck's scaling: it asks that H·(x - m⁻) = residual.
type measurement struct {
	*Model
	layout *shape

	residual []float64
	h        linalg.Matrix // a row for each component; without the identity of an explicit equation
	noise    []float64     // the standard deviation of each row, in Units; nil for none

	arguments, value, sizes []float64    // of the equation's function
	first, moved            []float64    // IteratedEK0's first residual, and where that leads
	rate                    mat.Matrix   // the Jacobian for EKL
	shared                  *sharedSolve // SharedEK1's
	stiffness               float64
}

func (m *measurement) init(model *Model, s *shape) {
	d, n := s.Dim(), s.measured()*s.Dim()
	*m = measurement{Model: model, layout: s, residual: make([]float64, d), value: make([]float64, d)}
	if s.measured() > 1 {
		m.arguments = make([]float64, n)
	}
	if m.Linearization == measure.IteratedEK0 {
		m.first, m.moved = make([]float64, d), make([]float64, s.Degree*d)
	}
	if ioup, ok := m.Prior.(prior.IOUP); ok {
		m.rate = ioup.Rate
	}
	if m.Linearization != measure.EK0 && m.Linearization != measure.IteratedEK0 || s.FullRank {
		rows, cols := s.Groups*s.Block, s.measured()*s.Block
		m.h, m.sizes = linalg.View(make([]float64, rows*cols), rows, cols), make([]float64, n)
	}
	if m.Linearization == measure.SharedEK1 {
		m.shared = newSharedSolve(m.Equation, s.Order)
		m.h.Data[0] = stiffMode
	}
	if m.Noise != nil {
		m.noise = make([]float64, d)
	}
}

// unscaled returns the equation's arguments at the Nordsieck vector x.
func (m *measurement) unscaled(x []float64, h float64) []float64 {
	d, n := len(m.value), m.Equation.Arguments()
	if n == d {
		return x[:d]
	}
	Arguments(m.arguments[:n], x, d, h)
	return m.arguments[:n]
}

// scale returns h^p/p!, which takes the equation's values to Nordsieck's scaling.
func (m *measurement) scale(h float64) float64 {
	if m.layout.Degree == 2 {
		return h * h / 2
	}
	return h
}

// measure evaluates the residual of s with the equation's function taken at
// the given arguments.
func (m *measurement) measure(s *State, arguments []float64) error {
	if err := m.Equation.Eval(m.value, s.T, arguments); err != nil {
		return err
	}
	scale, d := m.scale(s.H), len(m.value)
	if m.Equation.Implicit() {
		linalg.ScaleTo(m.residual, scale, m.value)
		return nil
	}
	linalg.ScaleAndSubtract(m.residual, scale, m.value, s.data[m.layout.Degree*d:][:d])
	return nil
}

// linearize sets the residual and H at the mean of s.
func (m *measurement) linearize(s *State) error {
	arguments := m.unscaled(s.data, s.H)
	if err := m.measure(s, arguments); err != nil || m.h.Data == nil {
		return err
	}

	d, b, n := len(m.value), m.layout.Block, m.Equation.Arguments()/len(m.value)
	jac := linalg.Matrix{Data: m.h.Data, Rows: m.h.Rows, Cols: n * b, Stride: m.h.Stride}
	for k, scale := 0, 1.0; k < n; k, scale = k+1, scale/math.Abs(s.H) {
		abs := m.Tolerance.Abs[min(k, m.layout.Degree-1)*d:]
		ProbeSizes(m.sizes[k*d:][:d], s.data[k*d:], s.data[min(k+1, m.layout.Order)*d:], abs, scale)
	}
	if m.layout.FullRank {
		RaiseProbes(m.sizes[:m.layout.Degree*d], m.Tolerance.Abs)
	}
	if m.Equation.Implicit() {
		linalg.ScaleTo(m.sizes[d:], 1/math.Abs(s.H), m.sizes)
	}
	at := measure.Point{T: s.T, Arguments: arguments, Value: m.value, Sizes: m.sizes}
	if m.shared != nil {
		return m.shared.solve(m.residual, s, &at)
	}
	if err := m.Equation.Linearize(&jac, m.Linearization, m.rate, &at); err != nil {
		return err
	}
	linalg.ScaleTo(m.h.Data, -m.scale(s.H), m.h.Data)
	for i := 0; i < m.h.Rows && m.h.Cols > b; i++ {
		row := m.h.Row(i)
		linalg.ScaleTo(row[b:n*b], 1/s.H, row[b:])
		if m.layout.FullRank && !m.Equation.Implicit() {
			row[n*b+i] = 1
		}
	}
	return nil
}

// radius estimates the largest |hλ| of an explicit equation with a dense H.
func (m *measurement) radius() float64 {
	if m.layout.Degree == 1 {
		return loopGain(&m.h, 0)
	}
	return math.Sqrt(2*loopGain(&m.h, 0)) + 2*loopGain(&m.h, m.h.Rows)
}

// loopGain sums the loops of one and of two links in a square block of h. Whatever
// the units, no stable mode of this Jacobian is much faster: it would show in the trace of the
// block or of its square.
func loopGain(h *linalg.Matrix, first int) float64 {
	var own, mutual float64
	for i := range h.Rows {
		row := h.Data[i*h.Stride+first:][:i+1]
		own += math.Abs(row[i])
		for j, v := range row[:i] {
			mutual += math.Abs(v * h.At(j, first+i))
		}
	}
	return own + math.Sqrt(mutual)
}

// iterate measures the residual again where the update would put the mean.
func (m *measurement) iterate(s *State, c *covariance, weights []float64) error {
	copy(m.first, m.residual)
	copy(m.moved, s.data)
	for group := range m.layout.Groups {
		c.preview(m.moved, s, group, m.residual)
	}
	if err := m.measure(s, m.unscaled(m.moved, s.H)); err != nil {
		if errors.Is(err, fault.ErrNotFinite) {
			return nil // the first measurement stands
		}
		return err
	}

	// Of an equation of second order, it is the velocity's move that tells. The factor
	// puts the limit of a stiff spring where that of first order is; a damper's is beyond.
	last, factor := len(m.moved)-len(m.first), float64(m.layout.Degree*m.layout.Degree)
	if moved, changed := distances(m.moved[last:], s.data[last:], m.residual, m.first, weights[last:]); moved > 0 {
		m.stiffness = factor * changed / moved
	}
	return nil
}

// RaiseProbes enlarges the sizes for an implicit or a noisy equation. One that
// adds a tiny component to large terms would swallow its probe, and leave the
// Jacobian singular or the component's noise with no effect.
func RaiseProbes(sizes, abs []float64) {
	const probe, visible = 0x1p-26, 1e-11
	largest := slices.Max(sizes)
	for i, size := range sizes {
		sizes[i] = max(size, min(abs[i], visible*largest)/probe)
	}
}
