// Package shifted solves (I - γ·J)·x = b for the Jacobian J of a large system:
// by a banded factorisation where the band is given or is cheap to find, and
// otherwise by a Krylov method that needs only values of f.
package shifted

import (
	"math/cmplx"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/internal/linalg"
	"github.com/probode/probode/measure"
)

// The most components for which the whole Jacobian is formed to find its band,
// by differences and by the user's Jac.
const mostDifferenced, mostGiven = 400, 2000

// Solver holds one Jacobian at a time of an explicit equation of first order.
type Solver struct {
	equation *measure.Equation
	known    measure.Definition
	at       measure.Point

	// For a factorisation: entry (i, j) of the Jacobian is jacobian.At(i, j),
	// where that is within the width.
	jacobian linalg.Matrix
	width    int
	real     band[float64]
	complex  [2]band[complex128]
	current  bool // whether the Jacobian is that at the point
	z        []complex128

	// For the iteration.
	rate     mat.Matrix
	diagonal linalg.Matrix
	krylov   krylov
	weights  []float64
	state    []float64
}

// New returns a solver. rate is a linear part of the equation whose diagonal
// makes a good preconditioner, or nil.
func New(e *measure.Equation, rate mat.Matrix) *Solver {
	s, d := &Solver{equation: e, known: e.Definition(), rate: rate}, e.Dim()
	hinted := s.known.Preconditioner != nil || s.known.JacDiagonal != nil || rate != nil
	switch s.width = min(s.known.Bandwidth, d-1); {
	case s.known.Bandwidth > 0:
		s.jacobian = linalg.Matrix{Data: make([]float64, d*(2*s.width+1))[s.width:], Rows: d, Cols: d, Stride: 2 * s.width}
	case !hinted && (d <= mostDifferenced || s.known.Jac != nil && d <= mostGiven):
		s.jacobian = linalg.New(d, d)
	default:
		s.weights, s.state = make([]float64, d), make([]float64, d)
		if hinted && s.known.Preconditioner == nil {
			s.diagonal = linalg.View(make([]float64, d), d, 1)
		}
	}
	return s
}

// Linearize moves to a point, whose slices must stay as they are until the last
// solve there.
func (s *Solver) Linearize(at *measure.Point) error {
	if s.at, s.current = *at, false; s.jacobian.Data != nil {
		return nil // it is differenced only if a new factorisation needs it
	}

	// A Krylov vector mixes all components, so none may count as very small.
	floor := 1e-3 * linalg.RMS(at.Sizes)
	for i, size := range at.Sizes {
		s.weights[i] = size + floor
	}
	s.at.Sizes = s.weights
	switch {
	case s.diagonal.Data == nil:
		return nil
	case s.known.JacDiagonal != nil:
		return s.equation.Linearize(&s.diagonal, measure.DiagonalEK1, nil, at)
	}
	return s.equation.Linearize(&s.diagonal, measure.EKL, s.rate, at)
}

// difference sets the Jacobian and its width.
func (s *Solver) difference() error {
	if s.known.Bandwidth > 0 {
		return s.equation.Differences().Band(s.jacobian.Data, s.jacobian.Stride, s.width, s.width, &s.at)
	}
	err := s.equation.Linearize(&s.jacobian, measure.EK1, nil, &s.at)
	s.width = 0
	for i := range s.jacobian.Rows {
		for j, v := range s.jacobian.Row(i) {
			if v != 0 {
				s.width = max(s.width, i-j, j-i)
			}
		}
	}
	return err
}

// A factorisation serves so many solves, while γ stays within the slack of its own.
const mostUses, slack = 20, 0.08

// refresh makes b a factorisation of I - γ·J, unless it is still near enough to one.
func refresh[T number](b *band[T], s *Solver, gamma T, times func(T, float64) T) error {
	if b.uses++; b.uses <= mostUses && magnitude(gamma-b.gamma) < slack*magnitude(gamma) {
		return nil
	}
	if b.gamma = 0; !s.current {
		if err := s.difference(); err != nil {
			return err
		}
	}
	n := s.jacobian.Rows
	s.current, b.gamma, b.uses = true, gamma, 1
	b.reset(n, s.width)
	for i := range n {
		first := max(0, i-s.width)
		row := b.row(i, first)
		for j, v := range s.jacobian.Data[i*s.jacobian.Stride+first:][:b.last[i]-first+1] {
			row[j] = times(-gamma, v)
		}
		row[i-first]++
	}
	b.factor()
	return nil
}

// Stale reports whether the last Solve used a factorisation from an earlier point.
func (s *Solver) Stale() bool { return s.jacobian.Data != nil && !s.current }

// Discard drops the factorisations.
func (s *Solver) Discard() { s.real.gamma, s.complex[0].gamma, s.complex[1].gamma = 0, 0, 0 }

// Solve overwrites x with about (I - γ·J)⁻¹·x.
func (s *Solver) Solve(x []float64, gamma float64) error {
	if s.jacobian.Data != nil {
		err := refresh(&s.real, s, gamma, func(a, b float64) float64 { return a * b })
		if err == nil {
			s.real.solve(x)
		}
		return err
	}
	return s.krylov.solve(x, func(dst, v []float64) error {
		err := s.equation.Differences().Times(dst, v, &s.at)
		floats.AddScaledTo(dst, v, -gamma, dst)
		return err
	}, func(v []float64) { s.precondition(v, gamma) })
}

// SolveComplex is Solve for a complex γ. x holds the real parts, then the
// imaginary. There is room for two factorisations, between which the last chooses.
func (s *Solver) SolveComplex(x []float64, gamma complex128, which int) error {
	n := len(x) / 2
	if s.jacobian.Data != nil {
		b := &s.complex[which]
		if err := refresh(b, s, gamma, func(a complex128, b float64) complex128 { return complex(real(a)*b, imag(a)*b) }); err != nil {
			return err
		}
		s.z = s.z[:0]
		for i := range n {
			s.z = append(s.z, complex(x[i], x[n+i]))
		}
		b.solve(s.z)
		for i, z := range s.z {
			x[i], x[n+i] = real(z), imag(z)
		}
		return nil
	}

	// As 1/γ - J, the real form's spectrum stays close to that of -J.
	shift, length := 1/gamma, cmplx.Abs(gamma)
	if real(gamma) < 0 {
		length = -length
	}
	for i := range n {
		z := shift * complex(x[i], x[n+i])
		x[i], x[n+i] = real(z), imag(z)
	}
	return s.krylov.solve(x, func(dst, v []float64) error {
		for _, first := range []int{0, n} {
			if err := s.equation.Differences().Times(dst[first:][:n], v[first:][:n], &s.at); err != nil {
				return err
			}
		}
		for i := range n {
			z := shift * complex(v[i], v[n+i])
			dst[i], dst[n+i] = real(z)-dst[i], imag(z)-dst[n+i]
		}
		return nil
	}, func(v []float64) {
		s.precondition(v[:n], length)
		s.precondition(v[n:], length)
	})
}

func (s *Solver) precondition(v []float64, gamma float64) {
	if s.known.Preconditioner != nil {
		copy(s.state, s.at.Arguments)
		s.known.Preconditioner(v, gamma, s.at.T, s.state)
	}
	for i, slope := range s.diagonal.Data {
		v[i] /= 1 + linalg.Larger(0, -gamma*slope)
	}
}
